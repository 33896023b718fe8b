"""Every command gets one outcome, and a bad one changes nothing."""

import numpy as np
import orjson
import pytest

from stream_app import Code, Refusal
from stream_app.core import steps
from tests.service.driving import send_students

COLUMN = {"type": "add_structure", "name": "new", "columns": {"new": [1] * 8}}
CREATE = {"type": "create_space", "decision": [1, 2], "beta": 0.1}
FRACTIONS = {"new": [0.5] * 8}

REJECTED = {
    "wrong length": (COLUMN | {"columns": {"new": [1]}}, "wrong_length", "1 values for 8"),
    "repeated name": (COLUMN | {"name": "a1"}, "structure_exists", "'a1'"),
    "typo": (COLUMN | {"relaton": {}}, "invalid", "relaton: unknown field"),
    "unknown type": ({"type": "drop_space"}, "invalid", "drop_space"),
    "beta of a half": (CREATE | {"beta": 0.5}, "invalid", "beta"),
    "space exists": (CREATE, "space_exists", "already"),
    "raw fractions": (COLUMN | {"columns": FRACTIONS}, "relation_needed", "bins"),
    "nested cell": (COLUMN | {"columns": {"new": [{}] * 8}}, "bad_value", "'x1'"),
    "old version": (COLUMN | {"expected_version": 4}, "version_conflict", "at version 5"),
    "unknown structure": ({"type": "remove_structure", "name": "z"}, "unknown_structure", "'z'"),
    "unknown object": ({"type": "label_objects", "labels": {"z": 1}}, "unknown_object", "'z'"),
    "edges for nothing": (COLUMN | {"chosen_edges": {"new": [1]}}, "invalid", "chosen_edges"),
    "long source": (COLUMN | {"source": {"x": "y" * 500_000}}, "limit_exceeded", "description"),
}


@pytest.mark.parametrize("fault", REJECTED)
def test_a_bad_command_is_rejected_and_blocks_nothing(client, space, fault):
    command, code, cause = REJECTED[fault]
    send_students(client, space)
    before = client.snapshot(space).to_dict()
    outcome = client.send(command | {"space": space})
    assert (outcome["type"], outcome["code"]) == ("rejected", code)
    assert (outcome["space"], outcome["version"]) == (space, 5)
    assert cause in outcome["message"]
    assert client.snapshot(space).to_dict() == before
    assert client.send(COLUMN | {"space": space})["version"] == 6


@pytest.mark.parametrize("payload", [b"", b"{", b"[1]", b"\xff\xfe", b'{"a":1,"a":2}', b"[" * 9999])
def test_what_is_not_a_json_object_is_malformed(client, payload):
    outcome = client.send(payload)
    assert (outcome["code"], outcome["space"], outcome["version"]) == ("malformed", None, None)


def test_a_space_must_be_created_first(client, space):
    with pytest.raises(Refusal, match="create_space") as refusal:
        client.add(space, "a", [1])
    assert refusal.value.code == Code.UNKNOWN_SPACE


def test_a_retry_is_a_duplicate_however_it_is_spelled(client, space):
    client.create(space, np.arange(2000) % 2, beta=0.1)
    values = np.arange(2000) % 7
    first = client.add(space, "a", values, id="one", expected_version=1)
    client.add(space, "b", values)
    as_json = {"columns": {"a": values.tolist()}, "name": "a", "id": "one", "expected_version": 1}
    again = client.send(orjson.dumps(as_json | {"space": space, "type": "add_structure"}))
    assert (first.type, again["type"], again["version"]) == ("changed", "duplicate", 2)
    assert client.summary(space)["version"] == 3


def test_an_id_is_used_up_only_by_a_change_and_outlives_the_cache(client, space):
    send_students(client, space)
    with pytest.raises(Refusal, match="1 values"):
        client.add(space, "new", [1], id="one")
    client.add(space, "new", [1] * 8, id="one")
    assert client.audit(space, repair=True)["passed"]
    assert client.add(space, "new", [1] * 8, id="one").type == "duplicate"
    with pytest.raises(Refusal, match="version 6 with other content") as refusal:
        client.add(space, "new", [2] * 8, id="one")
    assert refusal.value.code == Code.ID_CONFLICT


def test_commands_and_events_longer_than_a_message(client, space):
    count = 150_000
    ids, values = [f"object-{number}" for number in range(count)], np.arange(count) % 4
    created = client.create(space, values % 2, beta=0.1, objects=ids, encoding="ids")
    assert [id for listed in created.objects_added for id in listed.ids] == ids
    changed = client.add(space, "a", values)
    lower = [each for each in changed.changes if (each.label, each.set) == ("0", "lower")]
    assert len(lower) > 2
    assert [id for each in lower if each.model == "optimistic" for id in each.added] == ids[::2]
    assert client.audit(space, repair=True)["passed"]
    assert client.snapshot(space).lower(0) == ids[::2]


def test_a_large_space_must_ask_for_roaring_and_the_client_does(client, space):
    decision = np.arange(600_000) % 2
    with pytest.raises(Refusal, match='"encoding":"roaring"'):
        client.create(space, decision, beta=0.1, encoding="ids")
    assert client.create(space, decision, beta=0.1).encoding == "roaring"


@pytest.mark.parametrize("environment", ["embedded"], indirect=True)
def test_a_fault_of_ours_rejects_one_command_and_spares_its_batch(client, space, monkeypatch):
    send_students(client, space)
    apply = steps.PutStructure.apply

    def fail_half_way(step):
        change = apply(step)
        assert "unlucky" not in step.state.structures
        return change

    monkeypatch.setattr(steps.PutStructure, "apply", fail_half_way)
    names = ["before", "unlucky", "after"]
    outcomes = list(client.send_all(COLUMN | {"space": space, "name": name} for name in names))
    assert [(each.get("code"), each["version"]) for each in outcomes] == [
        (None, 6),
        ("internal_error", 6),
        (None, 7),
    ]
    assert client.summary(space)["structures"][-2:] == ["before", "after"]
    assert client.audit(space, every_version=True)["passed"]
