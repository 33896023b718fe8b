"""Nothing that an ordinary Kafka client can send blocks a partition or exhausts the worker."""

import asyncio

import orjson
import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from stream_app import Unavailable
from stream_app.backends.kafka.batches import Batches
from stream_app.backends.kafka.cancelling import cancel
from stream_app.contract import BATCH_BYTES
from stream_app.core.limits import LIMITS
from stream_app.service.history.commands import CommandFinder
from stream_app.service.ports import Page
from tests.operations.operating import Stranger, creation, peak_memory

UNBOUNDED = {"message.max.bytes": 10**9, "batch.size": 10**9}


def chunk(upload, index, count):
    return {"rs-upload": upload, "rs-index": str(index), "rs-count": str(count)}


def survives_a_rebuild(client, space):
    """A rebuild reads the log itself, while a running worker is fed by Faust."""
    return client.audit(space, repair=True)["passed"]


def test_odd_messages_get_one_outcome_each(served, space):
    stranger = Stranger(served, space)
    odd = [
        ("malformed", None, {}),
        ("malformed", None, {"key": None}),
        ("wrong_key", creation(space), {"key": None}),
        ("wrong_key", creation(space), {"key": b"\xff"}),
        ("wrong_key", creation(space), {"key": b"k" * 500_000}),
        ("bad_chunk", creation(space), {"headers": {"rs-upload": None}}),
        ("malformed", None, {"headers": {"rs-origin": None}}),
        ("malformed", None, {"headers": {"rs-origin": "999:0"}}),
        ("malformed", None, {"headers": {"rs-origin": f"0:{10**17}"}}),
        ("changed", creation(space), {"headers": [("", None), ("é\n", b"\xff"), ("", b"")]}),
        ("space_exists", creation(space), {"headers": [("h", b"")] * 20_000}),
        ("space_exists", creation(space), {"timestamp": 1}),
    ]
    for _, value, fields in odd:
        stranger.send(value, **fields)
    assert stranger.codes(len(odd)) == [code for code, _, _ in odd]
    assert survives_a_rebuild(served, space)


def test_a_command_that_a_stale_leader_denies_is_not_taken_for_missing(served, space, monkeypatch):
    stranger, log = Stranger(served, space), served._backend.log
    stranger.send(creation(space), partition=(stranger.partition + 1) % log.partitions)
    (cause,) = (each["cause"] for each in stranger.outcomes(1))
    place, end = (cause["partition"], cause["offset"]), log.end
    pointer = log.commands(*place).records[0]
    monkeypatch.setattr(log, "arrivals", lambda partition, offset, until: Page([], offset))
    monkeypatch.setattr(log, "end", lambda t, *a, **k: end(t, *a, **k) * (t != log.topics.commands))
    with pytest.raises(Unavailable, match="did not return the command"):
        served.audit(space)
    # It may lead the marks as well.
    monkeypatch.setattr(log, "mark", lambda partition: None)
    with pytest.raises(Unavailable, match="did not return the forwarded command"):
        CommandFinder(log).followed(pointer)


@pytest.mark.slow
def test_a_pointer_that_only_claims_to_be_a_worker_s_waits_until_it_is_rejected(served, space):
    stranger, log = Stranger(served, space), served._backend.log
    offset = log.end(log.topics.commands, stranger.partition, settled=False)
    stranger.send(b"", headers={"rs-origin": f"0:{10**17}", "rs-seen": ""})
    stranger.send(creation(space))
    stranger.flush()
    cancel(served.deployment, stranger.partition, offset)
    assert stranger.codes(2) == ["cancelled", "changed"]


@pytest.mark.parametrize("codec", ["none", "zstd"])
def test_a_header_name_that_is_not_text(served, space, codec):
    stranger, command = Stranger(served, space, **{"compression.type": codec}), creation(space)
    stranger.send(command[:9], headers=chunk("u", 0, 2))
    stranger.send(command[9:], headers=[(b"\xff\xfe", b"v"), *chunk("u", 1, 2).items()])
    stranger.send(command + b" " * 999)
    assert stranger.codes(2) == ["changed", "space_exists"]
    assert survives_a_rebuild(served, space)


def test_no_timestamp_and_snappy_as_java_frames_it(served, space):
    stranger = Stranger(served, space)

    async def send():
        options = {"bootstrap_servers": served.deployment.kafka, "compression_type": "snappy"}
        async with AIOKafkaProducer(**options) as producer:
            place = stranger.log.topics.commands, creation(space) + b" " * 99_999, stranger.key
            await producer.send_and_wait(*place, stranger.partition, timestamp_ms=-1)

    asyncio.run(send())
    assert stranger.codes(1) == ["changed"]
    assert survives_a_rebuild(served, space)


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_each_codec_is_read_up_to_the_limit(served, space, codec):
    stranger = Stranger(served, space, **UNBOUNDED, **{"compression.type": codec})
    stranger.send(creation(space) + b" " * BATCH_BYTES)
    stranger.flush()
    stranger.send(creation(space) + b" " * (BATCH_BYTES - 1000))
    refused, accepted = stranger.outcomes(2)
    assert (refused["code"], accepted["type"]) == ("limit_exceeded", "changed")
    assert "decompressed" in refused["message"]
    assert survives_a_rebuild(served, space)


def test_a_batch_that_decompresses_to_a_great_size(served, worker, space):
    stranger = Stranger(served, space, **UNBOUNDED, **{"compression.type": "zstd"})
    before = peak_memory(worker)
    for _ in range(4):
        stranger.send(bytes(100_000_000))
    stranger.flush()
    stranger.send(creation(space))
    outcomes = stranger.outcomes(5)
    assert [each.get("code") for each in outcomes] == ["limit_exceeded"] * 4 + [None]
    assert len({each["cause"]["offset"] for each in outcomes}) == 5
    assert peak_memory(worker) - before < 200_000_000


def test_a_fetch_of_many_compressed_batches_is_unpacked_a_share_at_a_time():
    builder = DefaultRecordBatchBuilder(2, 4, False, -1, -1, -1, 1 << 30)
    builder.append(0, 0, None, bytes(BATCH_BYTES // 2), [])
    fetch, records = Batches(bytes(builder.build()) * 1000), []
    while fetch.has_next():
        records += fetch.next_batch()
    assert [len(record.value) for record in records] == [BATCH_BYTES // 2] * 2


def test_chunks_out_of_order_and_repeated_make_one_change(served, space):
    stranger, command = Stranger(served, space), creation(space)
    pieces = command[:10], command[10:20], command[20:]
    for index in (2, 2, 0, 1, 1, 2):
        stranger.send(pieces[index], headers=chunk("u", index, 3))
    # This one is abandoned no earlier than the repeats would be.
    stranger.send(b"{", headers=chunk("lost", 0, 2))
    changed, abandoned = stranger.outcomes(2)
    last = changed["cause"]["offset"]
    assert changed["cause"]["chunks"] == [last - 1, last, last - 2]
    assert (abandoned["code"], abandoned["cause"]["offset"]) == ("abandoned", last + 3)
    assert "1 of 2 chunks are missing" in abandoned["message"]
    stranger.send(b"}", headers=chunk("lost", 1, 2))
    stranger.send(command)
    assert stranger.codes(1) == ["space_exists"]
    assert survives_a_rebuild(served, space)


def test_too_many_unfinished_commands_crowd_out_the_oldest(served, space):
    stranger, uploads = Stranger(served, space), LIMITS.unfinished_uploads + 3
    command = orjson.dumps({"type": "remove_structure", "space": space, "name": "a"})
    for index, piece in enumerate([command[:9], command[9:]]):
        for upload in range(uploads):
            stranger.send(piece, headers=chunk(str(upload), index, 2))
    stranger.send(creation(space))
    finished = ["unknown_space"] * LIMITS.unfinished_uploads
    assert stranger.codes(uploads + 1) == ["abandoned"] * 3 + finished + ["changed"]
    assert not stranger.log.mark(stranger.partition).uploads.open
