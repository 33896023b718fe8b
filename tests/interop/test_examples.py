"""Each program in examples/, against real servers and a worker, agrees with our own client."""

import json
import sys
import zlib
from itertools import count, islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from aiokafka.partitioner import murmur2

from scripts.servers.jars import example_classpath
from stream_app import Space
from tests.interop.outside import PARTITIONS, eventually, members_of, run
from tests.oracle import read_case
from tests.service.driving import renamed, sets_of


def astray(space):
    """A name that librdkafka's default partitioner does not send home."""
    keys = (f"{space}: café {number}".encode() for number in count())
    return next(key for key in keys if (zlib.crc32(key) - murmur2(key)) % PARTITIONS).decode()


def printed_sets(output):
    return {
        (each["model"], each["class"], each["set"]): set(each["members"])
        for each in map(json.loads, output.splitlines())
        if each["members"]
    }


def most_parts(wire, space, version):
    """By field, the most parts that one of the space's events has spread it over."""
    spread = {}
    while True:
        seen = wire.next()
        event = seen.event if seen.key == space else {}
        for field in ("changes", "objects_added"):
            if event.get(field):
                spread.setdefault(field, []).append(event["version"])
        if event.get("version") == version and event["part"] == event["parts"]:
            return {field: max(map(each.count, each)) for field, each in spread.items()}


def test_kcat_sends_commands_that_are_forwarded_in_order(environment, client, space):
    space = astray(space)
    commands = renamed(read_case("students")[0], space)
    lines = "".join(json.dumps(command) + "\n" for command in commands)
    run(environment, "examples/send_commands.sh", space, input=lines)
    outcomes = list(islice(client.events(space, after=0), len(commands)))
    assert [each["cause"]["name"] for each in outcomes] == [each.get("name") for each in commands]
    assert all("origin" in each["cause"] for each in outcomes)

    expected = Space(commands[0]["decision"], commands[0]["beta"], commands[0]["objects"])
    for command in commands[1:]:
        expected.add(command["name"], command["columns"])
    for model, classes in sets_of(client.snapshot(space)).items():
        assert classes == {
            label: {"lower": expected.lower(label, model), "upper": expected.upper(label, model)}
            for label in ("1", "2")
        }


def test_confluent_kafka_folds_id_lists(environment, client, wire, space):
    random, size = np.random.default_rng(1), 20_000
    ids = [f"Zoë's object number {number}" for number in range(size)]
    groups = random.integers(0, 9, size)
    labels = np.where(groups < 6, groups % 3, random.integers(0, 3, size))
    client.create(space, labels, 0.1, ids, ["optimistic", "pessimistic", "consensus:0.6"])
    client.add(space, "a", groups, id="once")
    client.add(space, "a", groups, id="once")
    client.send({"type": "remove_structure", "space": space, "name": "none"})
    client.remove_objects(space, ids[:100])
    client.label_objects(space, {ids[100]: "new"})
    version = client.add(space, "b", labels[100:]).version
    assert most_parts(wire, space, version)["changes"] > 1

    for at in (2, version):
        output = run(environment, sys.executable, "examples/fold_events.py", space, at)
        assert printed_sets(output) == members_of(client.snapshot(space, at))


def test_the_java_client_folds_roaring_bitmaps(environment, client, wire, space):
    size, joining = 100_000, 5_000
    labels = np.random.default_rng(2).integers(0, 50, size)
    client.create(space, labels, 0, models=["optimistic"], encoding="roaring")
    # A constant column puts every object in every upper set, and its replacement takes most out.
    client.add(space, "a", np.zeros(size, int))
    client.replace(space, "a", np.maximum(labels, 1))
    ids, new = [f"Zoë's newcomer {n:0200}" for n in range(joining)], labels[:joining]
    client.add_objects(space, ids, new, {"a": new})
    client.remove_objects(space, ["1", "7", ids[0]])
    version = client.add_objects(space, ["7"], [None], {"a": [3]}).version
    spread = most_parts(wire, space, version)
    assert spread["changes"] > 1
    assert spread["objects_added"] > 1

    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", example_classpath()]
    output = run(environment, *java, "examples/java/FoldRoaring.java", space, version)
    assert printed_sets(output) == members_of(client.snapshot(space))


def test_pyarrow_sends_a_command_in_chunks(environment, client, space, tmp_path):
    space, twin = astray(space), space
    random, size = np.random.default_rng(3), 200_000
    dose, site = random.random(size), random.choice(["arm", "leg", None], size)
    columns = {"mg/kg ~": dose, "site": pa.array(site).dictionary_encode()}
    pq.write_table(pa.table(columns), tmp_path / "doses.parquet")
    relation = {"kind": "bins", "count": {"mg/kg ~": 5}}
    for name in (space, twin):
        client.create(name, (dose > 0.5) & (site != "leg"), 0.1, models=["optimistic"])
    client.add(twin, "dose", columns, relation)

    arguments = space, "dose", tmp_path / "doses.parquet", "--relation", json.dumps(relation)
    run(environment, sys.executable, "examples/send_arrow.py", *arguments)
    outcome = next(iter(client.events(space, after=1)))
    assert len(outcome["cause"]["chunks"]) > 1
    assert outcome["structure"]["columns"] == list(columns)
    assert members_of(client.snapshot(space)) == members_of(client.snapshot(twin))


def test_redis_cli_looks_up_decisions_by_id(environment, client, space):
    space += " {é}:*'(%)\""

    def ask(*arguments):
        keys = [f"{{roughstream:{partition}}}" for partition in range(PARTITIONS)]
        command = "redis-cli", "-u", environment["ROUGHSTREAM_REDIS"], "--raw", "--eval"
        return run({}, *command, "examples/decision.lua", *keys, ",", space, *arguments)

    assert ask("1").startswith("UNKNOWN")
    client.create(space, ["well", 'ill: "very"', "Well", "well"], 0)
    client.add(space, "a", [1, 2, 3, 3])
    client.remove_objects(space, [1])
    ids = ["1", *(f"é/{number:05}" for number in range(9000))]
    client.upsert(space, [{"object": id, "values": {"a": n % 4}} for n, id in enumerate(ids)])
    client.remove_objects(space, ids[5:7])
    # The last two cross a page: one with its text, and one with its bounds.
    for id in ("1", "2", "3", *ids[1:5], ids[-1], ids[8191], ids[8192]):
        right = client.decision(space, id)
        assert json.loads(ask(id)) == right
    assert json.loads(ask("3", "pessimistic")) == client.decision(space, "3", "pessimistic")
    assert [ask(id).split()[0] for id in (ids[5], "5", "9" * 30)] == ["ABSENT"] * 3
    assert ask("1", "nowhere").startswith("MODEL")


def test_redis_cli_reads_regions(environment, client, space):
    space += " {é}:*'(%)\""
    ill, url = 'ill: "very"', environment["ROUGHSTREAM_REDIS"]

    def ask(*arguments):
        keys = [f"{{roughstream:{partition}}}" for partition in range(PARTITIONS)]
        command = "redis-cli", "-u", url, "--raw", "--eval", "examples/region.lua", *keys, ","
        return run({}, *command, space, *arguments).split()

    assert ask("optimistic", ill, 0)[0] == "UNKNOWN"
    client.create(space, [ill, "well", None, ill, "well"], 0)
    assert (
        eventually(lambda: ask("optimistic", ill, 0)[0], lambda word: word != "UNKNOWN") == "EMPTY"
    )
    client.add(space, "a", [1, 2, 1, 3, 3])
    client.add(space, "b", [1, 2, 2, 3, 3])
    snapshot = client.snapshot(space)
    answers = [ask("optimistic", ill, position) for position in range(5)]
    assert {version for _, version in answers} == {"3"}
    for region in ("accept", "defer", "conflict", "reject"):
        found = [str(position + 1) for position in range(5) if answers[position][0] == region]
        assert found == snapshot.region(ill, region, "optimistic") != []
    assert ask("optimistic", "no such class", 0)[0] == "MISSING"
