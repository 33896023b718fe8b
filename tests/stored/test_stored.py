"""Every release opens whole what each earlier format stored. `make.py` wrote the folders."""

import gzip
import sqlite3
from base64 import b64decode
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from uuid import uuid4

import orjson
import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from scripts.servers import Worker
from stream_app.backends.sqlite.database import FILE_NAME
from stream_app.contract import STORED_FORMAT, ipc
from stream_app.contract.outcomes import OUTCOME
from tests.operations.operating import complaints, connected, eventually
from tests.stored.histories import by_name

FORMATS = [f"format-{number}" for number in range(1, STORED_FORMAT + 1)]


@pytest.fixture(params=[*FORMATS, "format-1-clashing"])
def folder(request):
    return Path(__file__).with_name(request.param)


def read(folder, name):
    return gzip.decompress((folder / f"{name}.gz").read_bytes())


def kafka_records(folder):
    records = map(orjson.loads, read(folder, "kafka.jsonl").splitlines())
    return [record | {"value": b64decode(record["value"])} for record in records]


def rows(folder, table):
    with closing(sqlite3.connect(":memory:")) as database:
        content = bytearray(read(folder, FILE_NAME))
        content[18:20] = b"\1\1"  # A database in memory cannot be in WAL mode.
        database.deserialize(content)
        return [value for (value,) in database.execute(f"SELECT value FROM {table}")]


def covers(found, stored):
    """A later release may add fields."""
    if isinstance(stored, dict):
        return all(name in found and covers(found[name], each) for name, each in stored.items())
    return found == stored


def require_whole(client, folder, scratch):
    expected = orjson.loads(read(folder, "expected.json"))
    for space, states in expected.items():
        for state in states:
            state.pop("time", None)  # Each back end's fixture was made in its own time.
        assert covers(client.snapshot(space).to_dict(), states[-1])
        for version, state in enumerate(states, 1):
            assert covers(client.snapshot(space, version).to_dict(), state)
        assert client.audit(space, every_version=True)["passed"]
    first_time = [
        each for each in map(orjson.loads, rows(folder, "events")) if each.get("part", 1) == 1
    ]
    for before, now in zip(first_time, client.send_all(rows(folder, "commands")), strict=True):
        if before["type"] != "rejected":
            assert (now["type"], now["version"]) == ("duplicate", before["version"])
    for space, states in expected.items():
        require_to_go_on(client, space, len(states))
        client.export_log(space, scratch / "log")
        copy, versions = client.import_log(scratch / "log", f"copy of {space}")
        for version in range(1, versions + 1):
            original, copied = (client.snapshot(each, version).to_dict() for each in (space, copy))
            assert copied["models"] == original["models"]
            assert copied["descriptions"] == original["descriptions"]
            assert original["time"] in (None, copied["time"])
        assert client.space(copy).values() == client.space(space).values()
        assert client.audit(copy, every_version=True)["difference"] is None


def require_to_go_on(client, space, version):
    assert client.label_objects(space, {"new": "low"}).version == version + 1
    columns = client.summary(space)["columns"]
    records = [
        {"object": "new", "values": dict.fromkeys(columns)},
        {"object": "newest", "values": dict.fromkeys(columns, 2), "label": "high"},
    ]
    event = client.send({"type": "upsert", "space": space, "records": records})
    assert (event["type"], event["version"]) == ("changed", version + 2)
    assert client.audit(space)["difference"] is None
    assert client.audit(space, repair=True)["passed"]


@pytest.mark.parametrize("folder", FORMATS, indirect=True)
def test_the_fixture_holds_everything(folder):
    records = kafka_records(folder)
    published = [each["value"] for each in records if each["topic"] == "events"]
    for values in (rows(folder, "events"), published):
        outcomes = list(map(OUTCOME.validate_json, values))
        changes = [each for each in outcomes if each.type == "changed"]
        assert {each.type for each in outcomes} == {"changed", "duplicate", "rejected"}
        assert len({each.cause.type for each in changes}) == (
            7 if folder.name == "format-1" else 10
        )
        assert len({each.structure["relation"]["kind"] for each in changes if each.structure}) == 3
        assert {each.encoding for each in changes if each.parts > 1} == {"ids", "roaring"}
    assert len({(bool(each.cause.chunks), bool(each.cause.origin)) for each in changes}) == 4
    assert any(each["value"].startswith(ipc.MAGIC) for each in records)
    assert any(value.startswith(ipc.MAGIC) for value in rows(folder, "commands"))


def test_the_sqlite_file(folder, tmp_path):
    (tmp_path / FILE_NAME).write_bytes(read(folder, FILE_NAME))
    assert complaints({"ROUGHSTREAM_DATA": str(tmp_path)}) == []
    with connected({"ROUGHSTREAM_DATA": str(tmp_path)}) as client:
        require_whole(client, folder, tmp_path)


def test_a_compaction_can_be_the_first_use(folder, tmp_path):
    (tmp_path / FILE_NAME).write_bytes(read(folder, FILE_NAME))
    with connected({"ROUGHSTREAM_DATA": str(tmp_path)}) as client:
        client.compact(0)
        for space, states in orjson.loads(read(folder, "expected.json")).items():
            assert covers(client.snapshot(space, len(states)).to_dict(), states[-1])
            client.export_log(space, tmp_path / "log")
            copy, version = client.import_log(tmp_path / "log", f"copy of {space}")
            require_to_go_on(client, copy, version)


def test_the_exported_logs(folder, client, tmp_path):
    for log in folder.glob("*.jsonl"):
        client.import_log(log)
    require_whole(client, folder, tmp_path)


def restore(records, deployment):
    """At the same offsets: each gap is the marker that ends a transaction."""
    producer = Producer({"bootstrap.servers": deployment.kafka, "transactional.id": uuid4().hex})
    producer.init_transactions(60)
    padding = Producer({"bootstrap.servers": deployment.kafka})
    admin = AdminClient({"bootstrap.servers": deployment.kafka})
    marks = {r["partition"]: orjson.loads(r["value"]) for r in records if r["topic"] == "marks"}
    starts = {
        partition: mark.get("root", {}).get("starts", {}) for partition, mark in marks.items()
    }
    for (name, partition), group in groupby(records, itemgetter("topic", "partition")):
        topic, own = f"{deployment.prefix}.{name}", list(group)
        start = starts.get(partition, {}).get(name, 0)
        end = own[0]["offset"] * bool(start)
        for _ in range(end):
            padding.produce(topic, b"", partition=partition)
        assert padding.flush(60) == 0
        producer.begin_transaction()
        for record in own:
            if record["offset"] > end:
                producer.commit_transaction(60)
                producer.begin_transaction()
            message = {field: record[field] for field in ("value", "key", "headers")}
            producer.produce(topic, partition=partition, **message)
            end = record["offset"] + 1
        producer.commit_transaction(60)
        if start:
            (deleting,) = admin.delete_records([TopicPartition(topic, partition, start)]).values()
            deleting.result(60)


def test_the_kafka_topics(folder, servers, tmp_path):
    own = {"ROUGHSTREAM_PREFIX": f"stored-{uuid4().hex[:8]}", "ROUGHSTREAM_PARTITIONS": "2"}
    environment = servers.environment | own | {"ROUGHSTREAM_TIMEOUT": "60"}
    with connected(environment) as client:
        assert client.spaces() == []
        restore(kafka_records(folder), client.deployment)
        eventually(lambda: len(complaints(environment)) == 1)
        with Worker(environment):
            eventually(lambda: "late" in [each["space"] for each in client.spaces()])
            for space in orjson.loads(read(folder, "expected.json")):
                times = [event.time for event in client.follow(space).drain()]
                assert times == sorted(filter(None, times))
                assert times[-1] == client.summary(space)["time"]
            require_whole(client, folder, tmp_path)
            assert complaints(environment) == []


AGED = Path(__file__).with_name("format-2-aged")


def require_aged(client, has_the_grave=True):
    for state in orjson.loads(read(AGED, "expected.json")):
        state = {name: each for name, each in state.items() if name not in ("time", "numbering")}
        assert covers(client.snapshot("aged", state["version"]).to_dict(), state)
    assert client.audit("aged", every_version=True, repair=True)["difference"] is None
    assert client.send(by_name()[1] | {"space": "aged", "id": "id-1"})["type"] == "duplicate"
    require_to_go_on(client, "aged", state["version"])
    assert client.create("deleted", [2], 0).version == (3 if has_the_grave else 1)
    client.compact(0)


def test_a_compacted_sqlite_file_and_its_export(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(read(AGED, FILE_NAME))
    with connected({"ROUGHSTREAM_DATA": str(tmp_path)}) as client:
        require_aged(client)
    with connected({"ROUGHSTREAM_DATA": str(tmp_path / "other")}) as client:
        client.import_log(AGED / "aged.jsonl")
        require_aged(client, has_the_grave=False)


def test_compacted_topics(servers, space):
    environment = servers.environment | {"ROUGHSTREAM_PREFIX": space, "ROUGHSTREAM_PARTITIONS": "2"}
    with connected(environment | {"ROUGHSTREAM_TIMEOUT": "60"}) as client:
        assert client.spaces() == []
        restore(kafka_records(AGED), client.deployment)
        eventually(lambda: len(complaints(environment)) == 1)
        with Worker(environment):
            require_aged(client)
