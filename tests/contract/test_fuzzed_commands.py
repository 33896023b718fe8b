"""Whatever arrives gets one well-formed outcome, and is never blamed on a fault of ours."""

import json
from contextlib import suppress
from copy import deepcopy

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app import Refusal
from stream_app.backends.sqlite.cache import SqliteCache
from stream_app.backends.sqlite.database import Database
from stream_app.backends.sqlite.log import SqliteLog
from stream_app.contract import IMPORTED
from stream_app.contract.codec import decode, encode
from stream_app.contract.commands import parse_command
from stream_app.contract.outcomes import OUTCOME
from stream_app.core.limits import LIMITS
from stream_app.service.cache.store import Store
from stream_app.service.history import transfer
from stream_app.service.history.outcomes import outcomes_in
from stream_app.service.ports import Record
from stream_app.service.write.processor import Processor
from stream_app.service.write.uploads import Uploads
from tests.contract.fuzzing import damaged, json_values
from tests.contract.samples import ADD, COMMANDS, CREATE, FIRST, TOLERANCE, stream
from tests.strategies import seeded

WITH_ID = ADD | {"id": "i"}
RELATIONS = [None, {"kind": "equivalence"}, {"kind": "bins", "count": 2}, TOLERANCE]
ARRAYS = [
    pa.array([1, None, 3], pa.int8()),
    pa.array([1, 2, 2**64 - 1], pa.uint64()),
    pa.array([0.5, float("nan"), None], pa.float32()),
    pa.array([1.0, float("inf"), 2.0]),
    pa.array([True, None, False]),
    pa.array(["1", "2", "3"]),
    pa.array(["", None, "é"], pa.large_string()),
    pa.array(["short", None, "too long to lie in its view"], pa.string_view()),
    pa.array(["a", "b", "a"]).dictionary_encode(),
    pa.array([None, None, None], pa.string()).dictionary_encode(),
    pa.array([5, 6, None]).dictionary_encode(),
    pa.DictionaryArray.from_arrays(pa.array([0, 1, 2], pa.uint64()), ["a", None, "a"]),
    pa.array([[0, 1], None, [1, 2]], pa.list_(pa.int16(), 2)),
    pa.array([[], [], []], pa.list_(pa.int16(), 0)),
    pa.array([[0.0, 1.0], [], [1.0]], pa.large_list(pa.float32())),
    pa.nulls(3),
    pa.array([], pa.string()),
    pa.array([], pa.float64()),
]
STREAMS = [
    stream({"/columns/c": array}, WITH_ID, rows, compression=compression)
    for array in ARRAYS
    for rows, compression in ((None, None), (2, "zstd"), (None, "lz4"))
]


@pytest.fixture(scope="module")
def outcome_of(tmp_path_factory):
    """Each command meets the same space, as nothing is saved."""
    database = Database(tmp_path_factory.mktemp("fuzz"))
    store = Store(SqliteCache(database), 0, 1 << 30)
    store.adopt("log", None, range(0))
    processor = Processor(SqliteLog(database), store, LIMITS)
    for offset, command in enumerate([CREATE, FIRST]):
        processor.process([Record(0, offset, b"s", encode(command), {})], Uploads())
    store.save(2)

    def outcome_of(payload, key=b"s"):
        store.forget()
        batch = processor.process([Record(0, 2, key, payload, {})], Uploads())
        (outcome,) = outcomes_in(batch.events)
        OUTCOME.validate_python(outcome)
        assert outcome.get("code") != "internal_error"
        assert len(outcome.get("message", "")) < 2000
        if outcome["type"] == "changed" and outcome["cause"]["id"]:
            assert outcome["cause"]["digest"]
        if outcome["type"] == "changed":
            command = parse_command(decode(payload, None))
            exported = transfer._encode(transfer._fields(command, outcome, outcome["time"]))
            store.forget()
            batch = processor.process([Record(0, 2, key, exported, {IMPORTED: b""})], Uploads())
            assert outcomes_in(batch.events)[0].get("measures") == outcome["measures"]
        return outcome

    yield outcome_of
    database.close()


def places(value):
    for step in value if isinstance(value, dict) else range(len(value)):
        yield value, step
        if isinstance(value[step], dict | list):
            yield from places(value[step])


@pytest.mark.parametrize("command", COMMANDS)
def test_the_undamaged_commands_are_accepted(outcome_of, command):
    assert outcome_of(encode(command), command["space"].encode())["type"] == "changed"


@seeded(500)
@given(st.sampled_from(COMMANDS), st.integers(0, 999), json_values)
def test_any_value_in_any_place(outcome_of, original, index, value):
    command = deepcopy(original) | {"id": "i"}
    found = list(places(command))
    holder, step = found[index % len(found)]
    holder[step] = value
    outcome_of(
        json.dumps(command).replace("Infinity", "1e999").encode(), original["space"].encode()
    )


@pytest.mark.parametrize("array", ARRAYS, ids=lambda array: str(array.type))
def test_any_arrow_type_in_any_place(outcome_of, array):
    for relation in RELATIONS:
        outcome_of(stream({"/columns/c": array}, WITH_ID | {"relation": relation}))
    creation = {"type": "create_space", "space": "t", "beta": 0.1, "id": "i"}
    outcome_of(stream({"/decision": array}, creation), b"t")
    outcome_of(stream({"/objects": array}, creation | {"decision": [1, 2, 1]}), b"t")
    outcome_of(stream({"/objects": array}, {"type": "remove_objects", "space": "s", "id": "i"}))
    joining = {"type": "add_objects", "space": "s", "objects": [4, 5, 6], "decision": [1, 1, 1]}
    outcome_of(stream({"/structures/a/a": array}, joining))


@pytest.mark.parametrize("depth", [100, 197, 198, 199, 200, 5000])
def test_nesting_at_any_depth(outcome_of, depth):
    nested = b'{"source":{"a":' + b"[" * depth + b"]" * depth + b"},"
    outcome = outcome_of(nested + encode(WITH_ID | {"columns": {"c": [1, 2, 3]}})[1:])
    assert outcome["type"] == ("changed" if depth < 200 else "rejected")


@seeded(600)
@given(damaged(STREAMS + [encode(command) for command in COMMANDS]))
def test_damaged_bytes(outcome_of, payload):
    outcome_of(payload)


@seeded(1500)
@given(damaged(STREAMS))
def test_a_damaged_stream_takes_little_memory(payload):
    before = pa.default_memory_pool().total_bytes_allocated()
    with suppress(Refusal):
        decode(payload, LIMITS)
    assert pa.default_memory_pool().total_bytes_allocated() - before < LIMITS.command_bytes + 2**20
