"""It destroys old history, and nothing else."""

import json
import time
from dataclasses import replace
from datetime import timedelta
from random import Random

import numpy as np
import pyarrow as pa
import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from scripts.servers import Worker
from stream_app import BadInput, Client, DamagedLog, Gone, NotFound, Unavailable
from stream_app.service.compaction import running
from tests.folding import FoldedSets
from tests.operations.operating import Stranger, complaints, connected, creation, eventually
from tests.sampling import quick_only
from tests.service.ageing.living import (
    cluster_only,
    embedded_only,
    live,
    places_with,
    right_sets,
    script_for,
    sets_at,
    ward,
)
from tests.service.driving import Tampering


def compact_before(client, moment):
    return client.compact(timedelta(seconds=time.time() - moment))


def a_moment():
    time.sleep(0.05)
    moment = time.time()
    time.sleep(0.05)
    return moment


def folded(events):
    sets = FoldedSets()
    for event in events:
        sets.apply_event(event.model_dump())
    return sets


@pytest.mark.parametrize("seed", quick_only([0], range(6)))
def test_a_space_lives_through_compactions_and_rebuilds(client, space, seed, tmp_path):
    script, random, moments = script_for(space, seed), Random(seed), {}
    follower, followed, oldest = client.follow(space), [], 1
    for keeps_some in (False, True, True, False, True):
        for _ in range(2):
            live(client, script, random.choice([3, 40]))
            moments[len(script.valid)] = a_moment()
        followed += follower.drain()
        if keeps_some:
            oldest = random.choice([each for each in moments if each >= oldest])
            compact_before(client, moments[oldest])
        else:
            oldest = len(script.valid)
            client.compact(0)
        Tampering(client, space).lose_cache()
        assert client.versions(space) == range(oldest, len(script.valid) + 1)
        for version in {oldest, random.randint(oldest, len(script.valid)), len(script.valid)}:
            assert sets_at(client, space, version) == right_sets(script, version)
        assert folded(client.follow(space).drain()).equals(right_sets(script, len(script.valid)))
        assert client.audit(space, every_version=True)["difference"] is None
    assert [each.version for each in followed] == [*range(1, len(script.valid) + 1)]
    assert folded(followed).equals(sets_at(client, space))

    client.export_log(space, tmp_path / "log")
    for name in (space, f"{space}-copy", f"{space}-copy"):
        assert client.import_log(tmp_path / "log", name) == (name, len(script.valid))
    assert client.snapshot(f"{space}-copy").to_dict() | {"space": space, "numbering": 0} == (
        client.snapshot(space).to_dict() | {"numbering": 0}
    )
    assert client.space(f"{space}-copy").values() == client.space(space).values()
    assert client.audit(f"{space}-copy", every_version=True, repair=True)["difference"] is None
    again = client.send_all(script.valid)
    assert [(each["type"], each["version"]) for each in again] == [
        ("duplicate", v) for v in range(1, len(script.valid) + 1)
    ]


def test_nothing_is_left_of_an_object_that_is_removed(client, space):
    secrets = "Zelda-Q", "Zeldatown", "Zelda-class", "zelda-command", "Zelda-unused", "Zelda-key"
    ward(client, space)
    unused = pa.DictionaryArray.from_arrays([0] * 8, ["Oslo", "Zelda-unused"])
    client.add(space, "town", unused)
    record = {"object": "Zelda-Q", "values": {"town": "Zeldatown"}, "label": "Zelda-class"}
    client.upsert(space, [{"object": "Zelda-Q"}])
    client.upsert(space, [record], id="zelda-command")
    client.send_all([{"type": "label_objects", "space": space, "labels": {"p0": "ill"}}] * 40)
    client.send({"type": "upsert", "space": space, "records": [record | {"typo": 1}]})
    client.send({"type": "upsert", "space": "Zelda-key", "records": [record]})
    if client.deployment.kafka:
        eventually(lambda: "checkpoints" in places_with(client, "Zeldatown"))
    client.compact("1d")
    client.label_objects(space, {"p0": "well"})
    client.compact(0)
    client.remove_objects(space, ["Zelda-Q"])
    if client.deployment.kafka:
        settings = {"bootstrap.servers": client.deployment.kafka, "transactional.id": space}
        producer = Producer(settings)
        producer.init_transactions(60)
        producer.begin_transaction()
        for partition in range(2):
            topic = client._backend.log.topics.commands
            producer.produce(topic, json.dumps(record), space, partition)
        producer.flush(60)
        producer.abort_transaction(60)
        stranger = Stranger(client, "Zelda-key")
        for index in "01":
            stranger.send(
                b"?", headers={"rs-upload": "Zelda-Q", "rs-index": index, "rs-count": "2"}
            )
            stranger.flush()
            client.compact("1d")
        assert places_with(client, *secrets) >= {"commands", "events", "bases"}
    assert places_with(client, *secrets)
    client.send({"type": "upsert", "space": "Zelda-key", "records": [record | {"typo": 1}]})

    assert client.compact(0)["held"] == []
    assert places_with(client, *secrets) == set()
    assert places_with(client, "Oslo")
    assert client.upsert(space, [record], id="zelda-command").type == "duplicate"
    with pytest.raises(NotFound, match="has had no object"):
        client.history(space, "Zelda-Q")


@embedded_only
def test_it_names_a_model_that_still_knows_an_erased_value(client, space):
    ward(client, space)
    cuts = [{"values": {"fever": ["high"]}}]
    client.put_model(space, "learned", structures=cuts, leads={"well": {"lower": 1, "upper": 0}})
    client.put_model(space, "own", kind="optimistic", beta={"ill": 0})
    assert client.compact(0)["notes"] == []
    client.remove_objects(space, ["p1", "p3", "p5", "p7"])
    assert [note.split()[2] for note in client.compact(0)["notes"]] == ["learned", "own"]


@embedded_only
def test_it_needs_data_and_leaves_mended_harm_to_the_cache_for_the_auditor(client, space):
    with pytest.raises(NotFound, match="nothing to compact"):
        client.compact(0)
    ward(client, space)
    Tampering(client, space).alter("structures", "fever", None)
    with Client(client.deployment) as other:
        assert other.compact(0)["spaces"] == [{"space": space, "versions": 1, "oldest": 2}]
    assert [each["section"] for each in client.audit(space)["rebuilds"]] == ["structures"]


@embedded_only
def test_a_space_too_wide_to_tidy_stops_no_compaction(client, space):
    client.create(space, [0, 1] * 25_000, 0.1)
    for name in "ab":
        client.add(space, name, np.arange(50_000) / 7, {"kind": "bins", "count": 2})
    with Client(replace(client.deployment, command_memory_mb=1)) as small:
        small.compact(0)
    assert client.versions(space) == range(3, 4)


def test_an_earlier_base_goes_when_its_time_is_up(client, space):
    ward(client, space)
    client.upsert(space, [{"object": "Zelda"}])
    before_removal = a_moment()
    client.remove_objects(space, ["Zelda"])
    after_removal = a_moment()
    compact_before(client, before_removal)
    assert client.explain(space, "Zelda", at=3)["label"] is None
    compact_before(client, after_removal)
    assert places_with(client, "Zelda") == set()


def test_it_says_what_goes_and_a_read_names_the_oldest(client, space):
    ward(client, space)
    client.label_objects(space, {"p0": "ill"})
    moment = a_moment()
    client.label_objects(space, {"p0": "well"})
    keep = timedelta(seconds=time.time() - moment)
    trimmed = {"space": space, "versions": 2, "oldest": 3}
    assert trimmed in client.compact(keep, dry_run=True)["spaces"]
    assert trimmed not in client.compact("1h")["spaces"]
    assert client.versions(space) == range(1, 5)
    assert trimmed in compact_before(client, moment)["spaces"]
    reads = [client.snapshot, client.space, client.follow, client.events]
    reads += [lambda s, v: client.diff(s, v, 4), lambda s, v: client.history(s, "p0", v)]
    for read in reads:
        with pytest.raises(Gone, match=r"version 2 of .* is gone; the oldest is 3") as error:
            read(space, 2)
        assert error.value.oldest == 3
    with pytest.raises(Gone, match="the oldest is 3"):
        client.snapshot(space, "2020-01-01")
    assert [each["type"] for each in client.events(space, 3).drain()][:1] == ["changed"]


@pytest.mark.parametrize("keep", ["30", "6m", "-1d", "", "soon", 7, None, timedelta(-1)])
@embedded_only
def test_an_unclear_duration_deletes_nothing(client, keep):
    with pytest.raises(BadInput, match="not a duration"):
        client.compact(keep)


def test_a_subscriber_goes_on_unless_it_has_missed_a_version(client, space):
    ward(client, space)
    behind, snapshot = client.follow(space, client.snapshot(space)), client.snapshot(space)
    client.label_objects(space, {"p0": "ill"})
    current, latest = client.follow(space, client.snapshot(space)), client.snapshot(space)
    by_number, from_the_start = client.follow(space, 3), client.follow(space)
    ward(client, f"{space}-other")
    client.send({"type": "remove_structure", "space": space, "name": "none"})
    client.compact(0)
    client.label_objects(space, {"p0": "well"})
    assert [(each.type, each.version) for each in from_the_start.drain()] == [
        ("checkpoint", 3),
        ("changed", 4),
    ]
    for subscription in (current, by_number, client.follow(space, latest)):
        assert [each.version for each in subscription.drain()] == [4]
    for read in (behind.poll, behind.poll, lambda: client.events(space, snapshot)):
        with pytest.raises(Gone, match="before they were read, and the oldest is 3"):
            read()


@cluster_only
def test_the_chunks_of_an_unanswered_command_stay_and_that_is_said(client, space):
    stranger, command = Stranger(client, space), creation(space)
    chunk = {"rs-upload": "slow", "rs-count": "2"}
    # It lands away from home, so that it is only pointed to.
    away = 1 - stranger.partition
    stranger.send(command[:20], headers=chunk | {"rs-index": "0"}, partition=away)
    stranger.flush()
    assert client.compact(0)["held"]
    assert client.compact("1d")["held"] == []
    stranger.send(b"?", key=None, partition=away)
    stranger.send(b"?", key=None)
    stranger.flush()
    client.compact("1d")
    assert compact_before(client, a_moment())["held"]
    stranger = Stranger(client, space)
    stranger.send(command[20:], headers=chunk | {"rs-index": "1"}, partition=away)
    assert stranger.codes(1) == ["changed"]
    assert client.audit(space, repair=True)["passed"]
    assert client.compact(0)["held"] == []


@cluster_only
def test_a_pointer_to_what_is_deleted_is_only_rejected(client, space):
    ward(client, space)
    client.compact(0)
    stranger = Stranger(client, space)
    stranger.send(b"", headers={"rs-origin": f"{stranger.partition}:0"})
    stranger.send(b"[1,2]", headers={"rs-order": ""})
    stranger.send(b"{}")
    assert stranger.codes(2) == ["malformed", "invalid"]


def test_of_two_compactions_at_once_the_later_gives_way(client, space, monkeypatch):
    ward(client, space)
    original = running._first_needed

    def overtaken(*arguments):
        monkeypatch.undo()
        client.label_objects(space, {"p0": "ill"})
        needed = original(*arguments)
        client.compact(0)
        return needed

    monkeypatch.setattr(running, "_first_needed", overtaken)
    with pytest.raises(Unavailable, match="another compaction"):
        client.compact(0)
    assert client.audit(space, repair=True)["oldest"] == 3


def test_a_damaged_space_stops_it_until_it_is_deleted(client, space):
    ward(client, space)
    event = client.label_objects(space, {"p0": "ill"}).model_dump()
    Tampering(client, space).publish(event | {"version": 7})
    with pytest.raises(DamagedLog, match=r"Nothing was deleted.*delete it first"):
        client.compact(0)
    assert client.snapshot(space, 1).version == 1
    assert client.delete(space).version == 8
    assert client.send({"type": "delete_space", "space": space})["code"] == "unknown_space"
    client.create(space, [1, 2], 0)
    Tampering(client, space).lose_cache()
    client.compact(0)
    assert client.audit(space, repair=True)["version"] == 9


@pytest.mark.parametrize(
    "stream", quick_only(["events"], ["commands", "events", "checkpoints", "bases"])
)
def test_the_guard_tells_an_accident_from_a_compaction(servers, space, stream):
    settings = servers.environment | {"ROUGHSTREAM_PREFIX": space, "ROUGHSTREAM_PARTITIONS": "1"}
    with Worker(settings) as worker, connected(settings) as client:
        ward(client, space)
        client.compact(0)
        client.label_objects(space, {"p0": "ill"})
        worker.stop()
        worker.start()
        assert complaints(settings) == []
        topic, admin = (
            f"{space}.{stream}",
            AdminClient({"bootstrap.servers": client.deployment.kafka}),
        )
        start = client._backend.log.start(topic, 0)
        (deleting,) = admin.delete_records([TopicPartition(topic, 0, start + 1)]).values()
        deleting.result(60)
        (complaint,) = complaints(settings)
        assert f"{topic} have been deleted, which is more than compact deleted" in complaint
