"""A space goes for good, and one that takes its name is never taken for it."""

import pandas as pd
import pytest

from stream_app import Code, Gone, NotFound, Refusal
from tests.folding import FoldedSets
from tests.service.ageing.living import places_with, sets_at, ward
from tests.service.driving import Tampering


def test_it_is_gone_from_every_read_and_from_the_cache(client, space, tmp_path):
    ward(client, space)
    ward(client, f"{space}:neighbour")
    event = client.delete(space)
    assert (event.type, event.version, event.deleted) == ("changed", 3, True)
    reads = [client.summary, client.snapshot, client.space, client.audit]
    reads += [lambda s: client.snapshot(s, 2), lambda s: client.snapshot(s, 3)]
    reads += [lambda s: client.snapshot(s, "2999-01-01"), lambda s: client.diff(s, 1, 2)]
    reads += [lambda s: client.history(s, "p0"), lambda s: client.export_log(s, tmp_path / "log")]
    for _ in range(2):
        for read in reads:
            with pytest.raises(NotFound, match="there is no space"):
                read(space)
        assert [each["space"] for each in client.spaces()] == [f"{space}:neighbour"]
        assert Tampering(client, space).stored() == b""
        assert client.audit(f"{space}:neighbour")["passed"]
        Tampering(client, space).lose_cache()
    assert list(client.follow(space).drain()) == []
    client.delete(f"{space}:neighbour")
    client.compact(0)
    assert places_with(client, "fever", "optimistic") == set()


@pytest.mark.parametrize("encoding", ["ids", "roaring"])
def test_a_follower_empties_its_sets_and_goes_on_with_the_new_space(client, space, encoding):
    ward(client, space, encoding)
    follower, folded = client.follow(space), FoldedSets()
    client.delete(space)
    assert client.create(space, ["x", "y"], 0, encoding="roaring", expected_version=0).version == 4
    client.add(space, "a", [1, 2])
    events = list(follower.drain())
    assert [(each.version, each.deleted) for each in events] == [(v, v == 3) for v in range(1, 6)]
    for event in events:
        folded.apply_event(event.model_dump())
    assert folded.equals(sets_at(client, space))
    assert [each.version for each in client.follow(space).drain()] == [4, 5]
    assert [each.version for each in client.follow(space, 3).drain()] == [4, 5]
    for read in (client.follow, client.events, client.snapshot):
        with pytest.raises(Gone, match="has been deleted; the oldest is 4"):
            read(space, 2)
    assert client.audit(space, every_version=True, repair=True)["oldest"] == 4


@pytest.mark.parametrize("then", ["nothing", "a rebuild", "a compaction"])
def test_a_retry_never_reaches_the_new_space(client, space, then):
    ward(client, space)
    client.label_objects(space, {"p0": "ill"}, id="relabel")
    client.delete(space, id="deletion")

    def interlude():
        if then == "a compaction":
            client.compact(0)
        if then != "nothing":
            Tampering(client, space).lose_cache()

    interlude()
    with pytest.raises(Refusal, match="made version 1 of a space that has been deleted"):
        ward(client, space)
    client.create(space, ["well"], 0, ["p0"], id="creation")
    interlude()
    assert client.delete(space, id="deletion").type == "duplicate"
    guards = {Code.SPACE_DELETED: {"id": "relabel"}, Code.VERSION_CONFLICT: {"expected_version": 1}}
    for code, guard in guards.items():
        with pytest.raises(Refusal) as refusal:
            client.label_objects(space, {"p0": "ill"}, **guard)
        assert refusal.value.code == code
    assert client.explain(space, "p0")["label"] == "well"


def test_a_lost_grave_is_noticed(client, space):
    ward(client, space)
    client.delete(space)
    Tampering(client, space).lose_graves()
    assert client.create(space, [1], 0).version == 4


def test_a_table_loads_again_after_a_deletion_and_after_a_compaction(client, space):
    table = pd.DataFrame({"fever": ["high", "none"] * 3, "ward": list("aabbcc"), "ill": [1, 0] * 3})
    for versions in (3, 7):
        assert client.load(space, table, "ill").added == ["fever", "ward"]
        client.compact(0)
        again = client.load(space, table, "ill")
        assert (again.added, again.version) == ([], versions)
        client.delete(space)
    client.load(space, table, "ill")
    client.remove(space, "ward")
    client.compact(0)
    assert [client.load(space, table, "ill").added for _ in range(2)] == [["ward"], []]


@pytest.mark.parametrize("is_compacted", [False, True])
def test_a_backup_returns_under_its_name_with_later_versions(client, space, tmp_path, is_compacted):
    ward(client, space)
    if is_compacted:
        client.compact(0)
    client.add(space, "b", [1] * 8, objects_as_of=2)
    before = client.snapshot(space).to_dict()
    client.export_log(space, tmp_path / "log")
    client.delete(space)
    version = 6 if is_compacted else 7
    for _ in range(2):
        assert client.import_log(tmp_path / "log") == (space, version)
    assert client.snapshot(space).to_dict() == before | {"version": version}
    assert client.add(space, "fever", ["none", "high"] * 4, id="fever").version == version - 1
    assert client.audit(space, every_version=True, repair=True)["passed"]
    client.export_log(space, tmp_path / "later")
    assert client.import_log(tmp_path / "later", f"{space}-copy") == (f"{space}-copy", version)
    assert client.audit(f"{space}-copy", repair=True)["oldest"] == 5


def test_a_retry_is_known_whatever_later_spaces_did_with_its_id(client, space):
    for label in ("first", "second"):
        client.create(space, [label], 0, id="creation")
        client.delete(space)
    with pytest.raises(Refusal, match="made version 1 of a space that has been deleted"):
        client.create(space, ["first"], 0, id="creation")
