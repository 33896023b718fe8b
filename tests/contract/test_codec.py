"""Commands as JSON and as Arrow: round trips, refusals and sizes."""

from dataclasses import replace

import numpy as np
import orjson
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app import BadInput, Refusal
from stream_app.contract import ipc
from stream_app.contract.codec import decode, encode
from stream_app.core.limits import LIMITS
from tests.contract.samples import ADD, COMMANDS, stream
from tests.strategies import seeded

SMALL = replace(LIMITS, command_bytes=1 << 20, objects=500_000)
NAMES = st.text("a/~01é\0", min_size=1, max_size=4)
COLUMNS = [
    pa.array([1, None, -(2**63)]),
    pa.array([0.1, None, -0.0]),
    pa.array([True, None, False]),
    pa.array(["a", None, "\0é"]),
    pa.array(["a", None, "a"]).dictionary_encode(),
    pa.array([[0.5, 1.0], None, [None, 2.0]]),
    pa.array(["skipped", "a", "b", "c"])[1:],
    pa.nulls(3),
]


def refusal_of(payload, limits=LIMITS):
    with pytest.raises(Refusal) as refusal:
        decode(payload, limits)
    return refusal.value.code, str(refusal.value)


@pytest.mark.parametrize("command", COMMANDS)
def test_lists_travel_as_json(command):
    assert orjson.loads(encode(command)) == decode(encode(command), LIMITS) == command


@seeded(60)
@given(st.dictionaries(NAMES, st.sampled_from(COLUMNS), min_size=1), st.booleans())
def test_columns_keep_their_names_order_and_values(columns, as_arrow):
    payload = encode(ADD | {"columns": columns}, shortest_for_arrow=0 if as_arrow else 4)
    assert payload.startswith(ipc.MAGIC) == as_arrow
    found = decode(payload, LIMITS)["columns"].items()
    assert [(name, each.to_pylist() if as_arrow else each) for name, each in found] == [
        (name, column.to_pylist()) for name, column in columns.items()
    ]


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
@pytest.mark.parametrize("deltas", [False, True])
def test_batches_and_their_dictionaries_are_joined(compression, deltas):
    pieces = [pa.array(each).dictionary_encode() for each in (["a"], ["a", "b"], ["c"])]
    columns = {"/columns/c": pa.chunked_array(pieces)}
    payload = stream(columns, compression=compression, emit_dictionary_deltas=deltas)
    assert decode(payload, LIMITS)["columns"]["c"].to_pylist() == ["a", "a", "b", "c"]


def test_dictionaries_that_cannot_be_joined_are_malformed():
    indices, values = pa.array(range(100), pa.int8()), pa.array(map(str, range(200)))
    pieces = [
        pa.DictionaryArray.from_arrays(indices, half) for half in (values[:100], values[100:])
    ]
    assert refusal_of(stream({"/columns/c": pa.chunked_array(pieces)}))[0] == "malformed"


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b'{"a":NaN}', "not JSON"),
        (b'{"a":"\\ud800"}', "not JSON"),
        (b'{"a":1,"a":1}', "duplicate"),
        (b'{"a":' * 300 + b"1" + b"}" * 300, "recursion"),
        (b"\x80\x04K\x01.", "not JSON"),
        (stream({"c": [1]}), "not a pointer"),
        (stream({"/space": ["s"]}), "no free place"),
        (stream({"/columns/c/d": [1]}), "no free place"),
        (stream({"/columns/c": [1]}, ADD | {"columns": {"c": [1]}}), "no free place"),
        (stream({"/columns/c": [1]}, ADD | {"columns": 3}), "no free place"),
        (stream({"/columns/c": [1]}, None), "no metadata"),
        (stream({"/columns/c": [b"x"]}), "binary"),
        (stream({"/columns/c": [[[1]]]}), "list<item: list"),
        (stream({"/columns/c": pa.array([b"x"], pa.binary_view())}), "binary_view"),
        (stream({"/columns/c": pa.array([b"\xff"]).view(pa.string())}), "UTF8"),
        (stream({"/columns/c": [1, 2]})[:-16], "Arrow stream"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_command_is_refused_with_the_cause(payload, cause):
    code, message = refusal_of(payload)
    assert code == "malformed"
    assert cause in message


def test_what_json_cannot_say_is_not_sent_as_something_else():
    with pytest.raises(Refusal, match="not finite"):
        encode(ADD | {"columns": {"c": [[0, float("inf")]]}})
    with pytest.raises(Refusal, match="too large"):
        encode(ADD | {"columns": {"c": [2**64]}})
    with pytest.raises(BadInput, match="JSON"):
        encode(ADD | {"source": {"c": {1}}})


def repeated_dictionary():
    one = pa.DictionaryArray.from_arrays(np.zeros(100, np.int8), ["x" * 100_000])
    return stream({"/columns/c": one}, rows_per_batch=1)


@pytest.mark.parametrize(
    "make",
    [
        lambda: stream({"/columns/c": np.zeros(200_000)}, compression="zstd"),
        lambda: stream({"/columns/c": np.zeros(200_000)}, rows_per_batch=9999, compression="lz4"),
        lambda: stream(
            {"/objects": pa.array(["x" * 2**21]).dictionary_encode()}, compression="lz4"
        ),
        lambda: stream({"/columns/c": pa.nulls(200_000)}),
        lambda: stream({"/columns/c": pa.nulls(2000)}, rows_per_batch=1),
        lambda: stream({f"/columns/{name}": np.zeros(400_000, bool) for name in "abc"}),
        repeated_dictionary,
    ],
    ids=["zstd", "lz4", "dictionary", "nulls", "batches", "booleans", "repeated dictionary"],
)
def test_a_short_stream_that_would_fill_memory_is_refused_but_replayed(make):
    payload = make()
    assert len(payload) < SMALL.command_bytes / 4
    code, message = refusal_of(payload, SMALL)
    assert (code, message[:13]) == ("limit_exceeded", "command bytes")
    assert decode(payload, None)["type"] == "add_structure"


def test_json_is_measured_before_it_is_parsed():
    limits = replace(LIMITS, json_command_bytes=100, json_lists_and_objects=10)
    assert "json command bytes: 101 is over 100" in refusal_of(b"?" * 101, limits)[1]
    assert "json lists and objects: 11 is over 10" in refusal_of(b"[" * 11, limits)[1]
