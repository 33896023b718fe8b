"""The audit judges all that a reader is given, and a cache that makes no sense is rebuilt."""

import orjson
import pyarrow as pa
import pytest

from stream_app.core.relations.equivalence import Bins
from stream_app.core.table import records
from stream_app.service.cache import arrays, layout, mapping
from tests.service.driving import Tampering, renamed, send_students

pytestmark = pytest.mark.parametrize("environment", ["embedded"], indirect=True)


@pytest.mark.parametrize("field", ["optimistic:lower:2", "present"])
@pytest.mark.parametrize("position", [8, 5000])
def test_a_bit_past_the_last_object(client, space, field, position):
    send_students(client, space)
    Tampering(client, space).flip_bit(field, position)
    difference = client.audit(space)["difference"]
    assert (difference["source"], difference["extra"]) == ("cache", [f"<position {position}>"])


@pytest.mark.parametrize(
    "relation", [{"edges": [1]}, {"edges": {"x": [1]}}, {"count": 2}, {"count": {"x": 2}}]
)
def test_a_column_cut_in_another_way_than_was_asked(client, space, monkeypatch, relation):
    monkeypatch.setattr(Bins, "chosen_for", lambda *_: Bins(edges={"x": [2, 3]}))
    client.create(space, ["a", "b", "b", "b"], beta=0)
    client.add(space, "x", [1, 2, 3, 4], {"kind": "bins", **relation})
    difference = client.audit(space)["difference"]
    assert (difference["source"], difference["version"]) == ("log", 2)
    assert "another structure than its command" in difference["message"]


def corrected(client, space):
    events = send_students(client, space)
    return [*events, client.send({"type": "remove_objects", "space": space, "objects": ["x8"]})]


@pytest.mark.parametrize(
    ("index", "forge"),
    [
        (5, lambda event: event["objects_removed"][0].update(ids=["x1"])),
        (5, lambda event: event["measures"].update(objects=8)),
        (4, lambda event: event["structure"].update(relation={"kind": "bins", "edges": {}})),
        (4, lambda event: event["structure"].update(columns=["other"])),
    ],
)
def test_an_event_that_misreports_its_command(client, space, index, forge):
    event = corrected(client, space)[index]
    forge(event)
    Tampering(client, space).rewrite(index, event)
    assert client.audit(space)["difference"]["version"] == index + 1


def test_an_event_that_passes_named_objects_off_as_numbered(client, space):
    command = {"type": "create_space", "objects": ["p", "q"], "decision": [1, 2], "beta": 0}
    event = client.send(command | {"space": space, "encoding": "roaring"})
    event["objects_added"][0]["ids"] = None
    Tampering(client, space).rewrite(0, event)
    assert "misnames objects" in client.audit(space)["difference"]["message"]


@pytest.mark.parametrize("wrong", [{"beta": 0.2}, {"min_support": 2}, {"numbered": 8}])
def test_a_head_that_our_own_code_wrote_wrongly(client, space, monkeypatch, wrong):
    head_of = mapping.head_of
    monkeypatch.setattr(mapping, "head_of", lambda *space: head_of(*space) | wrong)
    send_students(client, space)
    assert client.audit(space)["difference"]["source"] == "cache"


def test_labels_that_our_own_code_wrote_wrongly(client, space, monkeypatch):
    original = arrays.population_arrays

    def swapped(population):
        return original(population) | {"labels": population.labels % 2 + 1}

    monkeypatch.setattr(arrays, "population_arrays", swapped)
    send_students(client, space)
    assert "label of 'x1'" in client.audit(space)["difference"]["message"]


def test_bins_of_a_text_column_without_values_pass(client, space):
    client.create(space, [0, 1] * 500, beta=0)
    client.add(space, "x", pa.nulls(1000, pa.string()), {"kind": "bins", "edges": [1]})
    assert client.audit(space)["passed"]


def without(field):
    def patch(monkeypatch):
        head_update = layout.head_update

        def update(head):
            return head_update(orjson.loads(orjson.dumps(head).replace(field, b'"old"')))

        monkeypatch.setattr(layout, "head_update", update)

    return patch


def without_a_bitmap(monkeypatch):
    bitmaps = arrays.bitmaps
    monkeypatch.setattr(arrays, "bitmaps", lambda *a: dict(list(bitmaps(*a).items())[1:]))


@pytest.mark.parametrize(
    "lay_out", [without(b'"numbered"'), without(b'"shapes"'), without_a_bitmap]
)
def test_a_cache_in_another_layout_is_rebuilt(client, space, monkeypatch, lay_out):
    with monkeypatch.context() as earlier_release:
        lay_out(earlier_release)
        send_students(client, space)
    assert client.space(space).lower(2) == ["x2", "x3", "x6"]


def shared_and_split(client, space):
    """Structure "u" follows a column that "s" and "t" bring, until they disagree."""
    brings = {"type": "add_structure", "columns": {"p": [1, 2]}}
    commands = [
        {"type": "create_space", "decision": ["a", "b"], "beta": 0},
        brings | {"name": "s", "relation": {"kind": "bins", "edges": [1]}},
        brings | {"name": "t"},
        brings | {"name": "u", "columns": ["p"]},
        {"type": "add_objects", "objects": ["3"], "decision": [None]}
        | {"structures": {"s": {"p": [3]}, "t": {"p": [4]}}},
        {"type": "replace_structure", "name": "s", "columns": {"p": [1, 2, 5]}}
        | {"keep_relation": True},
        {"type": "upsert", "records": [{"object": "3", "values": {"t/p": 7}}]},
    ]
    return list(client.send_all(renamed(commands, space)))


@pytest.mark.parametrize(
    ("index", "forge", "complaint"),
    [
        (2, lambda event: event["structure"].update(stored_as={"p": "t/p"}), "stored columns"),
        (3, lambda event: event["structure"].pop("follows"), "stored columns"),
        (4, lambda event: event.pop("renamed"), "stored columns"),
        (2, lambda event: event["structure"]["relation"].update(missing="value"), "another"),
        (5, lambda event: event["structure"]["relation"].update(edges={"p": [1.5]}), "another"),
        (6, lambda event: event.update(time="2001-01-01T00:00:00.000Z"), "dated before"),
        (6, lambda event: event.pop("time"), "dated before"),
    ],
)
def test_an_event_that_misreports_the_table(client, space, index, forge, complaint):
    event = shared_and_split(client, space)[index]
    assert client.audit(space)["passed"]
    forge(event)
    Tampering(client, space).rewrite(index, event)
    difference = client.audit(space)["difference"]
    assert (difference["source"], difference["version"]) == ("log", index + 1)
    assert complaint in difference["message"]


def test_a_wrong_value_that_moves_no_set(client, space, monkeypatch):
    by_column = records._by_column
    with monkeypatch.context() as fault:
        fault.setattr(records, "_by_column", lambda _: by_column([{"t/p": 8}]))
        shared_and_split(client, space)
    assert "column 't/p' has other values" in client.audit(space)["difference"]["message"]
    assert client.audit(space, repair=True)["passed"]
