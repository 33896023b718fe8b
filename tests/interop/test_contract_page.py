"""docs/contract.md, followed to the letter with another Kafka client."""

import json
import re
from base64 import b64decode
from datetime import UTC, datetime
from uuid import uuid4

import pyarrow as pa
import pytest
from confluent_kafka import Producer
from pyroaring import BitMap

from stream_app import Code
from stream_app.contract.commands import COMMAND
from tests.interop.outside import COMMANDS, ROOT, blocks, members_of, page, quoted_in, table

PAGE = page("contract.md")
CREATE = {"type": "create_space", "objects": ["a", "b", "c"], "decision": [1, 2, 1], "beta": 0}
COMMON = {"type", "space", "id", "expected_version", "time"}
ADD = {"type": "add_structure", "name": "s"}


def arrow(fields, columns, writer=pa.ipc.new_stream):
    data = pa.table(columns, metadata={"roughstream.command": json.dumps(fields)})
    sink = pa.BufferOutputStream()
    with writer(sink, data.schema) as stream:
        stream.write_table(data, max_chunksize=2)
    return sink.getvalue().to_pybytes()


def test_the_commands_get_the_outcomes_shown(wire):
    lines, *shown = blocks(PAGE, "json")
    commands = [line.encode() for line in lines.splitlines()]
    seen = [wire.ask("ward", command) for command in [*commands, commands[1], commands[-1]]]
    assert [each.event["type"] for each in seen[:10]] == ["changed"] * 10
    for each, expected in zip((seen[5], *seen[10:]), map(json.loads, shown), strict=True):
        event = each.event
        # These depend on what else the log holds, and on the producer.
        event["cause"].pop("origin", None)
        event["cause"]["offset"] = expected["cause"]["offset"]
        assert datetime.fromisoformat(event["time"]).tzinfo == UTC
        assert event | {"time": expected["time"]} == expected
        assert each.partition == expected["cause"]["partition"]
        assert each.headers.keys() == {quoted_in(row[0])[0] for row in table(PAGE, "Header", 1)}


def test_every_command_field_and_rejection_code_is_listed():
    assert [quoted_in(row[0])[0] for row in table(PAGE, "`code`")] == list(Code)
    listed, kinds = {}, []
    for names, field, _ in table(PAGE, "`type`"):
        kinds = quoted_in(names) or kinds
        for kind in kinds:
            required = not field.startswith("[")
            listed.setdefault(kind, {}).update(dict.fromkeys(quoted_in(field), required))
    models = [
        each for each in COMMAND.json_schema()["$defs"].values() if "space" in each["properties"]
    ]
    assert listed == {
        model["properties"]["type"]["const"]: {
            field: field in model["required"] for field in model["properties"].keys() - COMMON
        }
        for model in models
    }


def test_every_example_is_linked():
    linked = re.findall(r"\]\(\.\./(examples/[^)]+)\)", PAGE + page("redis.md"))
    programs = [*ROOT.glob("examples/*.*"), *ROOT.glob("examples/java/*.java")]
    assert {ROOT / link for link in linked} == set(programs)


def test_the_roaring_strings_mean_what_is_said():
    rows = table(PAGE, "String")
    decoded = [list(BitMap.deserialize(b64decode(text.strip("`")))) for text, _ in rows]
    assert decoded == [list(map(int, re.findall("[0-9]+", said))) for _, said in rows] != []


def test_arrow_carries_each_list_in_each_type(wire, client, space):
    head = {"space": space}
    columns = {
        "int": pa.array([1, 2, None], pa.uint8()),
        "float": pa.array([0.1, float("nan"), 0.1], pa.float32()),
        "text": pa.array(["x", "y", None], pa.large_string()),
        "bool": pa.array([True, False, None]),
        "null": pa.nulls(3),
        "dictionary": pa.array([7, 8, 7]).dictionary_encode(),
    }
    as_json = {name: column.to_pylist() for name, column in columns.items()}
    as_json |= {"float": [0.1, None, 0.1]}
    add = ADD | head | {"id": "once", "relation": {"kind": "equivalence"}}
    joining = {"/objects": ["d", "e", "f"], "/decision": [2, None, 1]}
    joining |= {f"/structures/s/{name}": column for name, column in columns.items()}
    commands = [
        arrow(CREATE | head | {"objects": None}, {"/objects": CREATE["objects"]}),
        arrow(add, {f"/columns/{name}": column for name, column in columns.items()}),
        add | {"columns": as_json},
        arrow({"type": "add_objects"} | head, joining),
        arrow({"type": "remove_objects"} | head, {"/objects": ["a", "e", "f"]}),
    ]
    kinds = [wire.ask(space, command).event["type"] for command in commands]
    assert kinds == ["changed", "changed", "duplicate", "changed", "changed"]
    assert client.snapshot(space).objects == ["b", "c", "d"]

    alike = {
        "kind": "tolerance",
        "similarity": 1,
        "min_agree": 1,
        "max_oppose": 0,
        "max_unknown": 0,
    }
    intervals, spans = [[1, 2], None, [1, 3]], ADD | head | {"name": "spans", "relation": alike}
    wire.ask(space, spans | {"id": "spans", "objects_as_of": 4, "columns": {"x": intervals}})
    for kind in (pa.list_(pa.int8()), pa.large_list(pa.float32()), pa.list_(pa.float64(), 2)):
        command = arrow(spans | {"id": "spans"}, {"/columns/x": pa.array(intervals, kind)})
        assert wire.ask(space, command).event["type"] == "duplicate"

    rows = {"/objects": ["g", "b"], "/columns/int": [5, 6], "/decision": [1, None]}
    wire.ask(space, arrow({"type": "upsert"} | head, rows | {"/remove": [False, True]}))
    assert client.snapshot(space).objects == ["c", "d", "g"]

    as_file = arrow(ADD | head, {"/columns/x": [1, 2, 3]}, pa.ipc.new_file)
    dates = arrow(ADD | head, {"/columns/x": pa.array([1, 2, 3], pa.date32())})
    assert [wire.ask(space, each).event["code"] for each in (as_file, dates)] == ["malformed"] * 2


def test_chunks_may_come_in_any_order_with_commands_between(wire, client, space):
    payload = json.dumps(ADD | {"space": space, "columns": {"x": [1, 2, 1]}}).encode()
    slices, upload = [payload[:10], payload[10:20], payload[20:]], uuid4().hex

    def send(index):
        values = upload, str(index), "3"
        names = (quoted_in(row[0])[0] for row in table(PAGE, "Header"))
        return wire.send(space, slices[index], dict(zip(names, values, strict=True)))

    send(2)
    assert wire.ask(space, CREATE | {"space": space}).event["version"] == 1
    send(0)
    (seen,) = wire.outcome(send(1))
    first, last, earliest = seen.event["cause"]["chunks"]
    assert earliest < first < last == seen.event["cause"]["offset"]
    assert members_of(client.snapshot(space))["optimistic", "1", "lower"] == {"a", "c"}


@pytest.mark.parametrize("compression", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_commands_go_straight_home_with_murmur2(environment, client, space, compression):
    settings = {"compression.type": compression, "partitioner": "murmur2_random"}
    producer = Producer(settings | {"bootstrap.servers": environment["ROUGHSTREAM_KAFKA"]})
    command = CREATE | {"space": space, "objects": None, "decision": [1] * 1000}
    producer.produce(COMMANDS, json.dumps(command), space)
    assert producer.flush(30) == 0
    outcome = next(iter(client.events(space, after=0)))
    assert outcome["type"] == "changed"
    assert "origin" not in outcome["cause"]


@pytest.mark.parametrize("key", [None, "another"])
def test_a_wrong_key_is_rejected_under_the_commands_own_space(wire, space, key):
    seen = wire.ask(key, CREATE | {"space": space})
    assert (seen.event["code"], seen.key, seen.event["version"]) == ("wrong_key", space, None)
    assert seen.partition == seen.event["cause"]["partition"]


@pytest.mark.parametrize("key", [None, "a", "b", "c"])
def test_whoever_watches_a_space_sees_a_wrong_key(client, space, key):
    watching = client.events(space)
    producer = Producer({"bootstrap.servers": client.deployment.kafka})
    command = {"type": "remove_structure", "space": space, "name": "a"}
    producer.produce("roughstream.commands", json.dumps(command), key)
    assert producer.flush(30) == 0
    assert next(iter(watching))["code"] == "wrong_key"
