"""However its chunks arrive, a command gets one outcome."""

from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app import Refusal
from stream_app.backends.kafka.marks import Mark
from stream_app.contract import MESSAGE_BYTES
from stream_app.contract.chunks import COUNT, INDEX, UPLOAD, Chunk, chunk_of, cut
from stream_app.core.limits import LIMITS
from stream_app.service.write.uploads import Uploads
from tests.strategies import seeded

FEW = replace(LIMITS, chunks=4, unfinished_uploads=2, command_bytes=100)
HOUR = 3600


@pytest.mark.parametrize("extra", [-MESSAGE_BYTES, 0, 1, MESSAGE_BYTES, MESSAGE_BYTES + 1])
def test_chunks_fit_and_join_up(extra):
    payload = (bytes(range(251)) * 8000)[: MESSAGE_BYTES + extra]
    values, headers = zip(*cut(payload), strict=True)
    assert b"".join(values) == payload
    assert max(map(len, values)) <= MESSAGE_BYTES
    found = list(map(chunk_of, headers))
    numbered = [Chunk(each.upload, n, len(values)) for n, each in enumerate(found) if extra > 0]
    assert found == (numbered or [None])


NUMBERS = st.sampled_from([b"0", b"1", b"2", b"-1", b"+1", b"1.0", b"9" * 5000, "٣".encode(), None])


@seeded(200)
@given(st.dictionaries(st.sampled_from([UPLOAD, INDEX, COUNT]), NUMBERS | st.binary(), min_size=2))
def test_any_headers_are_a_chunk_or_a_bad_chunk(headers):
    try:
        upload, number, total = chunk_of(headers)
    except Refusal as refusal:
        found = refusal.code
    else:
        assert 0 <= number < total
        assert (upload.encode(), number, total) == (
            headers[UPLOAD],
            int(headers[INDEX]),
            int(headers[COUNT]),
        )
        return
    assert found == "bad_chunk"


class Partition:
    """Keeps its uploads in a mark between chunks, as a worker that restarts would."""

    def __init__(self, limits=FEW):
        self.uploads, self.limits, self.offset, self.outcomes = Uploads(), limits, 0, []
        self.keys = []

    def take(self, space, number, total, size=1):
        self.uploads = Mark.read(Mark(1, uploads=self.uploads).message()).uploads
        arrival = {"bytes": size, "last": self.offset, "seen": 0.0, "origin": None}
        self.keys.append(space)
        self.offset += 1
        chunk = Chunk("u", number, total)
        try:
            if offsets := self.uploads.take(space, arrival, chunk, self.limits):
                self.outcomes.append((space, offsets))
        except Refusal as refusal:
            self.outcomes.append((space, refusal.code))
        self._abandon(self.uploads.crowded_out(self.limits))

    def wait(self, seconds):
        self._abandon(self.uploads.timed_out(seconds, self.limits))
        return self.outcomes

    def _abandon(self, abandoned):
        self.outcomes += [(self.keys[upload["last"]], "abandoned") for upload, _ in abandoned]


@st.composite
def arrivals(draw):
    """Some chunks are lost and some repeated. Only chunk 0 is not, as that means a new attempt."""
    chunks = []
    for space in "abcd":
        total, size = draw(st.integers(2, 5)), draw(st.sampled_from([1, 40]))
        numbers = draw(st.lists(st.integers(1, total - 1), min_size=1, max_size=6))
        chunks += [(space, number, total, size) for number in numbers + [0] * draw(st.booleans())]
    return draw(st.permutations([*chunks, None]))


@seeded(150)
@given(arrivals())
def test_one_outcome_whatever_is_lost_repeated_late_or_out_of_order(chunks):
    partition = Partition()
    for chunk in chunks:
        partition.take(*chunk) if chunk else partition.wait(FEW.upload_idle_seconds + 1)
    outcomes = partition.wait(HOUR)
    assert Counter(space for space, _ in outcomes) == Counter("abcd")
    sent = [chunk for chunk in chunks if chunk]
    for space, offsets in outcomes:
        if isinstance(offsets, list):
            expected = [(space, number, len(offsets)) for number in range(len(offsets))]
            assert [sent[offset][:3] for offset in offsets] == expected
    partition.wait(HOUR)
    assert partition.uploads == Uploads()


@pytest.mark.parametrize(
    ("chunks", "outcomes"),
    [
        ([(2, 3), (0, 3), (1, 3)], [[1, 2, 0]]),
        ([(0, 2), (0, 2), (1, 2), (1, 2)], [[1, 2]]),
        ([(0, 2), (1, 2), (0, 2), (1, 2)], [[0, 1], [2, 3]]),
        ([(0, 3), (1, 2), (2, 3), (0, 2), (1, 2)], ["bad_chunk", [3, 4]]),
        ([(1, 5), (0, 5), (2, 5)], ["limit_exceeded"]),
        ([(0, 3, 60), (1, 3, 60), (2, 3)], ["limit_exceeded"]),
        ([(0, 2)], ["abandoned"]),
    ],
)
def test_example(chunks, outcomes):
    partition = Partition()
    for chunk in chunks:
        partition.take("s", *chunk)
    assert [outcome for _, outcome in partition.wait(HOUR)] == outcomes


def test_an_upload_is_given_its_time():
    partition = Partition()
    partition.take("s", 0, 2)
    assert partition.wait(FEW.upload_idle_seconds) == []


def test_the_fullest_mark_fits_a_message():
    uploads, place = Uploads(), {"partition": 10**8, "offset": 10**18}
    arrival = {"bytes": 1, "last": 10**18, "seen": 2e9, "origin": place}
    for upload in range(2000):
        uploads.take("s", arrival, Chunk(str(upload), 0, LIMITS.chunks), LIMITS)
        list(uploads.crowded_out(LIMITS))
    for upload in uploads.open.values():
        upload["offsets"] = [10**18] * LIMITS.chunks
    assert len(Mark(1, uploads=uploads).message().value) < MESSAGE_BYTES
