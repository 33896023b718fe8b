"""Positions that objects have left are given up, and nobody can take a new one for an old one."""

import sys
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
import redis
from pyroaring import BitMap

from scripts.servers.jars import example_classpath
from stream_app import Space
from stream_app.core.content import is_wasteful, tidied
from tests.folding import FoldedSets
from tests.interop.outside import members_of, run
from tests.interop.test_examples import printed_sets
from tests.service.ageing.living import cluster_only, embedded_only, sets_at, ward
from tests.service.driving import Tampering


def window(start, size, classes):
    """These objects join, and as many before them leave."""
    numbers = np.arange(max(0, start - size), start + size)
    fields = {"objects": [f"o{n}" for n in numbers], "remove": (numbers < start).tolist()}
    return fields | {"columns": {"v": numbers % classes}, "decision": numbers % classes}


@pytest.mark.parametrize("encoding", ["ids", "roaring"])
def test_a_window_is_renumbered_unasked(client, space, encoding):
    client.create(space, [], 0.1, [], ["optimistic"], encoding=encoding)
    client.add(space, "v", [])
    client.upsert(space, [{"object": "stayer", "values": {"v": 7}}])
    follower, folded = client.follow(space), FoldedSets()
    commands = (
        {"type": "upsert", "space": space} | window(n, 3000, 1000) for n in range(0, 27_000, 3000)
    )
    assert {each["type"] for each in client.send_all(commands)} == {"changed"}
    snapshot = client.snapshot(space)
    assert (snapshot.summary["numbering"], len(snapshot.sets.ids)) == (18_000, 9_001)
    for event in follower.drain():
        folded.apply_event(event.model_dump())
    assert folded.equals(sets_at(client, space))
    assert client.explain(space, "stayer")["last_moved"]["optimistic"]["version"] == 4
    moved = client.diff(space, 4, 12)
    assert (len(moved["objects_added"]), len(moved["objects_removed"])) == (3000, 3000)
    assert client.audit(space, repair=True)["difference"] is None


def test_the_engine_alone_renumbers_too():
    space = Space([], 0.1, [], ["optimistic"])
    space.add("v", [])
    for start in range(0, 30_000, 3000):
        fields = window(start, 3000, 1000)
        rows = zip(fields["objects"], fields["remove"], fields["decision"].tolist(), strict=True)
        space.upsert(
            [
                {"object": id} | ({"remove": True} if leaves else {"values": {"v": v}, "label": v})
                for id, leaves, v in rows
            ]
        )
        assert not is_wasteful(space.state)
    assert len(space.state.population.ids) < 20_000
    assert space.lower(0) == ["o27000", "o28000", "o29000"]


def test_a_learned_model_is_judged_as_honestly_as_before():
    random = np.random.default_rng(0)
    space = Space(random.integers(0, 2, 600), 0.3)
    for name in "abcd":
        space.add(name, random.random(600), {"kind": "bins", "count": 5})
    space.remove_objects(range(1, 100))
    space.learn(structures=16)
    space.remove_objects(range(100, 600, 2))
    renumbered = Space.of(tidied(space.state))
    assert len(renumbered.state.population.ids) == 251
    assert renumbered.evaluate() == space.evaluate()
    for each in (space, renumbered):
        each.learn(structures=16)
    assert renumbered.definition() == space.definition()


@embedded_only
def test_default_ids_go_on_counting(client, space):
    client.create(space, [1, 2] * 4, 0)
    client.add(space, "a", [1, 2] * 4)
    client.remove_objects(space, [1, 2, 8])
    client.compact(0)
    # These numbers are a filtered frame's, and not ids.
    client.add(space, "b", pd.Series(list("vwxyz"), index=[7, 6, 5, 4, 3]))
    assert client.space(space).values()["b"].to_pylist() == list("vwxyz")
    client.add_objects_table(space, pd.DataFrame({"a": [1], "b": ["v"]}))
    assert client.snapshot(space).objects == ["3", "4", "5", "6", "7", "9"]


def test_the_cache_shrinks_to_that_of_a_fresh_space(client, space):
    for name, starts in ((space, range(0, 50_000, 1000)), (f"{space}-fresh", [0])):
        client.create(name, [], 0.1, [], ["optimistic", "consensus:0.8"], encoding="roaring")
        client.add(name, "v", [])
        client.send_all({"type": "upsert", "space": name} | window(n, 1000, 2) for n in starts)
    fresh = len(Tampering(client, f"{space}-fresh").stored())
    assert len(Tampering(client, space).stored()) > 30 * fresh
    client.compact(0)
    assert len(Tampering(client, space).stored()) < 2 * fresh


@cluster_only
def test_programs_that_know_no_renumbering_fail_and_the_examples_go_on(client, space, environment):
    for name, encoding in ((space, "roaring"), (f"{space}-ids", "ids")):
        ward(client, name, encoding)
        client.remove_objects(name, ["p0", "p1", "p2"])
    client.compact(0)
    event = client.label_objects(space, {"p3": "well"})
    client.label_objects(f"{space}-ids", {"p3": "well"})
    with pytest.raises(ValueError):  # noqa: PT011
        BitMap.deserialize(b64decode(event.changes[0].added))

    why = client.explain(space, "p4")
    tag = f"{{{client.deployment.prefix}:{event.cause.partition}}}"
    assert (why["position"], why["numbering"], event.numbering) == (1, 3, 3)
    with redis.from_url(client.deployment.redis) as server:
        assert not server.exists(f"{tag}:{space}:sets:optimistic:lower:well")
        assert server.getbit(f"{tag}:{space}:sets:@3:optimistic:lower:well", 1)
    script = "redis-cli", "-u", client.deployment.redis, "--raw", "--eval", "examples/region.lua"
    asked = *script, tag, ",", space, "optimistic", "well"
    assert run({}, *asked, 4).startswith("RENUMBERED")
    assert run({}, *asked, 1, 3).split() == ["accept", "4"]
    client.create(f"{space}-again", [1], 0)
    client.delete(f"{space}-again")
    client.create(f"{space}-again", [1], 0)
    home = client.add(f"{space}-again", "a", [1]).cause.partition
    client.spaces()
    asked = (
        *script,
        f"{{{client.deployment.prefix}:{home}}}",
        ",",
        f"{space}-again",
        "optimistic",
        1,
    )
    assert run({}, *asked, 0).startswith("DELETED")
    assert run({}, *asked, 0, 0, 3).split() == ["accept", "4"]

    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", example_classpath()]
    programs = {
        space: [*java, "examples/java/FoldRoaring.java"],
        f"{space}-ids": [sys.executable, "examples/fold_events.py"],
    }
    for name, program in programs.items():
        assert printed_sets(run(environment, *program, name, 4)) == members_of(
            client.snapshot(name)
        )
        with pytest.raises(AssertionError, match="no longer give the whole sets of version 2"):
            run(environment, *program, name, 2)
