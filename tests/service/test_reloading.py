"""Running `load` or `add_table` again says "already there" only when that is true."""

import pytest

from stream_app import Code, Refusal
from stream_app.core.limits import LIMITS

pytestmark = pytest.mark.parametrize("environment", ["embedded"], indirect=True)

TABLE = {"name": list("abcd"), "fever": [1, 1, 0, 0], "ill": ["yes", "yes", "no", "no"]}
FIRST, OTHER = {"fever": TABLE["fever"]}, {"fever": [1, 0, 0, 0]}


@pytest.fixture(autouse=True)
def _loaded(client, space):
    client.load(space, TABLE, "ill", id="name")


def replace(client, space):
    client.replace_table(space, OTHER)


def add_by_hand(client, space):
    client.remove(space, "fever")
    client.add(space, "fever", OTHER["fever"])


def add_from_another_table(client, space):
    client.remove(space, "fever")
    client.add_table(space, OTHER)


def swap_an_object(client, space):
    client.remove_objects(space, ["a"])
    client.add_objects(space, ["e"], ["no"], {"fever": [0]})


@pytest.mark.parametrize("change", [replace, add_by_hand, add_from_another_table, swap_an_object])
def test_values_that_the_space_once_had_are_not_taken_for_its_present_ones(client, space, change):
    change(client, space)
    version, names = client.summary(space)["version"], client.snapshot(space).objects
    with pytest.raises(Refusal, match="already a structure 'fever'") as refusal:
        client.add_table(space, {"name": names, "cough": [1, 1, 1, 0], **FIRST})
    assert refusal.value.code == Code.STRUCTURE_EXISTS
    with pytest.raises(Refusal):
        client.load(space, TABLE, "ill", id="name")
    assert client.summary(space)["version"] == version


def test_a_column_that_was_removed_and_added_anew_can_be_added_again(client, space):
    for table in (OTHER, FIRST, OTHER):
        client.remove(space, "fever")
        assert client.add_table(space, table).added == ["fever"]
        assert client.add_table(space, table).added == []
    assert client.snapshot(space).lower("yes", "optimistic") == ["a"]


def test_no_column_goes_in_after_someone_changed_the_objects(client, space):
    def meddle(stage, done, total):
        if not done:
            swap_an_object(client, space)

    with pytest.raises(Refusal, match=r"version 4 .* changed its objects"):
        client.add_table(space, {"cough": [1, 1, 1, 0]}, progress=meddle)
    assert client.summary(space)["structures"] == ["fever"]


def test_other_peoples_columns_and_labels_do_not_stop_a_table(client, space):
    def meddle(stage, done, total):
        if not done:
            client.add(space, "theirs", [1, 2, 3, 4])
            client.label_objects(space, {"a": None})

    assert client.add_table(space, {"cough": [1, 1, 1, 0]}, progress=meddle).added == ["cough"]


def test_too_many_classes_for_the_columns_stop_a_load_before_it_starts(client, space):
    table = {f"c{n}": [0, 1] * 1001 for n in range(1000)} | {"label": list(range(1001)) * 2}
    with pytest.raises(Refusal, match="classes times structures"):
        client.load(f"{space}-2", table, "label")
    assert f"{space}-2" not in [each["space"] for each in client.spaces()]


def test_a_label_in_another_spelling_is_noted_as_a_new_class(client, space):
    relabelled = client.label_table(space, {"name": ["a"], "ill": ["Yes"]}, "name", "ill")
    assert relabelled.notes == ["Classes new to the space: 'Yes'."]
    rows = {"name": ["e", "f"], "fever": [1, 0], "ill": ["no", "on"]}
    added = client.add_objects_table(space, rows, "name", "ill")
    assert added.notes == ["Classes new to the space: 'on'."]


def test_a_header_in_another_letter_case_is_not_a_second_column(client, space):
    client.add_table(space, {"cough": [1, 1, 1, 0]})
    assert client.add_table(space, {"Cough": [1, 1, 1, 0]}).added == []


def test_too_much_tolerance_work_stops_a_table_before_anything_is_sent(client, space, monkeypatch):
    monkeypatch.setitem(vars(LIMITS), "estimated_tolerance_seconds", 0)
    table = {"plain": ["a", "a", "b", "b"], "range": ["1..2", "1..3", "4..5", "4..6"]}
    client.label_objects(space, {"a": None})
    before = client.spaces()
    with pytest.raises(Refusal, match="'range': estimated tolerance seconds"):
        client.load("other", table | {"label": [1, 1, 2, 2]}, "label")
    with pytest.raises(Refusal, match="'range': estimated tolerance seconds"):
        client.add_table(space, table)
    assert client.spaces() == before
