"""Streams of decisions, and one object's, against the oracle in both modes."""

import json
import threading

import numpy as np
import pytest

from stream_app import Gone, NotFound
from stream_app.service.cache.layout import PAGE_BYTES
from stream_app.service.history import standing
from tests.connectors.deciding import Truth, folded, outlook
from tests.sampling import quick_only
from tests.service.ageing.living import embedded_only, live, script_for, ward
from tests.service.driving import Tampering


def keyed(records):
    return [(each["object"], each) for each in records]


def changes(records):
    return {(each["version"], each["object"], outlook(each)) for each in records}


def looked_up(client, space, objects, model=None):
    return {object: outlook(client.decision(space, object, model)) for object in objects}


@pytest.mark.parametrize("seed", quick_only([0], range(8)))
def test_a_record_comes_exactly_when_an_outlook_changes(client, space, seed, monkeypatch):
    monkeypatch.setattr(standing, "_CELLS", 40)
    script = script_for(space, seed, deletes=True)
    truths = {model: Truth(script, model) for model in (None, "pessimistic", "own")}
    streams = {model: (client.decisions(space, model=model), []) for model in truths}
    for _ in range(8):
        start, late = len(script.valid), client.decisions(space)
        live(client, script, 7)
        for stream, records in streams.values():
            records += stream.drain()
        now = truths[None].at()
        assert folded(keyed(late.drain()), truths[None]) == now == looked_up(client, space, now)
        if all(each["type"] != "delete_space" for each in script.valid[start:]):
            resumed = list(client.decisions(space, start).drain())
            assert resumed == [each for each in streams[None][1] if each["version"] > start]
    for model, (_, records) in streams.items():
        assert folded(keyed(records), truths[model]) == truths[model].at()
        assert changes(records) == truths[model].changes()


def test_a_record_is_flat_and_its_json_is_the_same(client, space):
    client.create(space, ["good", "bad", None], 0, ['a"\\é', "bo", "cy"], ["optimistic"])
    added = client.add(space, "a", [1, 2, 3])
    removal = client.remove_objects(space, ['a"\\é'])
    versions = list(client.decisions_by_version(space, 1).drain())
    assert next(iter(versions[0])) == {
        "object": 'a"\\é',
        "decision": "good",
        "possible": ["good"],
        "previous": None,
        "model": "optimistic",
        "version": 2,
        "time": added.time,
    }
    gone = {"decision": None, "possible": [], "previous": "good", "removed": True}
    assert next(iter(versions[1])).items() >= (gone | {"time": removal.time}).items()
    for each in versions:
        assert [json.loads(line) for lines in each.as_json() for line in lines] == list(each)


@embedded_only
@pytest.mark.parametrize("encoding", ["ids", "roaring"])
def test_a_renumbering_changes_no_record_and_a_missed_version_is_an_error(client, space, encoding):
    ward(client, space, encoding)
    client.remove_objects(space, ["p0", "p1", "p2", "p3"])
    prompt, slow = client.decisions(space), client.decisions(space)
    records, _ = prompt.poll(), slow.poll()
    client.label_objects(space, {"p4": "ill"})
    records += prompt.drain()
    client.compact(0)
    client.upsert(space, [{"object": "new", "values": {"fever": "high"}}])
    now = looked_up(client, space, ["p4", "p5", "p6", "p7", "new"])
    assert (client.summary(space)["numbering"], now["new"]) == (4, ("ill", ("ill",)))
    assert folded(keyed([*records, *prompt.drain()])) == now
    assert folded(keyed(client.decisions(space, 0).drain())) == now
    with pytest.raises(Gone):
        slow.poll()
    with pytest.raises(Gone):
        client.decisions(space, 3)


@embedded_only
def test_a_quiet_stream_passes_a_compaction_and_a_late_one_a_removed_model(client, space):
    ward(client, space)
    quiet = client.decisions(space, 2)
    client.put_model(space, "own", kind="pessimistic")
    assert list(quiet.drain()) == []
    client.create("neighbour", [1], 0)
    client.compact(0)
    client.upsert(space, [{"object": "new"}])
    assert [each["object"] for each in quiet.drain()] == ["new"]
    client.remove_model(space, "own")
    assert set(map(outlook, client.decisions(space, 4, "own").drain())) == {(None, ())}
    with pytest.raises(NotFound, match="no model 'owm'"):
        client.decisions(space, 4, "owm")


def test_a_name_that_is_not_there_is_said(client, space):
    with pytest.raises(NotFound, match="no space"):
        client.decision(space, "p0")
    ward(client, space)
    with pytest.raises(NotFound, match="has no object 'p00'"):
        client.decision(space, "p00")
    for ask in (client.decisions, lambda *a, model: client.decision(*a, "p0", model)):
        with pytest.raises(NotFound, match="no model 'optimist'; the choices are: 'optimistic'"):
            ask(space, model="optimist")


@embedded_only
def test_default_ids_are_found_also_when_they_have_left_and_returned(client, space):
    client.create(space, [None, None], 0)
    assert outlook(client.decision(space, 2)) == (None, ())
    client.label_objects(space, {1: "a", 2: "b"})
    client.add(space, "v", [1, 2])
    client.remove_objects(space, [2])
    for absent in ("2", "3", "01", "0"):
        with pytest.raises(NotFound):
            client.decision(space, absent)
    client.upsert(space, [{"object": "2", "values": {"v": 1}}])
    assert looked_up(client, space, "12") == dict.fromkeys("12", ("a", ("a",)))


def test_a_lookup_is_right_across_pages_and_while_its_neighbours_come_and_go(client, space):
    count, done = PAGE_BYTES // 4 + 10, threading.Event()
    ids, odd = [f"{number:07}" for number in range(count)], np.arange(count) % 2
    client.create(space, odd, 0, ids)
    client.add(space, "v", odd)
    # Their bounds, their text and their links each cross a page or begin one.
    rows = [0, PAGE_BYTES // 8 - 1, PAGE_BYTES // 7, PAGE_BYTES // 4, count - 1]
    right = {ids[row]: (str(row % 2), (str(row % 2),)) for row in rows}

    def churn():
        for turn in range(4):
            passing = [f"{turn}-{number}" for number in range(12_000)]
            client.upsert(space, [{"object": each} for each in passing])
            client.remove_objects(space, passing)
        done.set()

    (writer := threading.Thread(target=churn)).start()
    try:
        while not done.is_set() and writer.is_alive():
            assert looked_up(client, space, right) == right
    finally:
        writer.join()
    assert (done.is_set(), looked_up(client, space, right)) == (True, right)
    assert client.audit(space)["passed"]


@pytest.mark.parametrize(
    ("section", "field"),
    [("index", "shape:0"), ("index", "heads:0"), ("sets", "optimistic:upper:ill")],
)
def test_a_lookup_that_meets_a_lost_key_has_it_rebuilt(client, space, section, field):
    ward(client, space)
    Tampering(client, space).alter(section, field, None)
    assert client.decision(space, "p1")["decision"] == "ill"
    rebuilds = client.audit(space)["rebuilds"]
    assert [each["section"] for each in rebuilds if each["space"] == space] == [section]
