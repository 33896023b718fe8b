"""Dates, `history`, `delete` and `compact` at the command line."""

import io
from datetime import date, timedelta

import pytest


@pytest.fixture
def answer(monkeypatch):
    return lambda text: monkeypatch.setattr("sys.stdin", io.StringIO(text))


def test_every_command_with_at_takes_a_date_and_names_the_instant(cli, load_patients, write, space):
    load_patients()
    day = date.today() + timedelta(1)
    rows = write("rows.csv", name=["p1"], fever=["high"], cough=["wet"], ward=["east"])
    more = write("more.csv", name=[f"p{n}" for n in range(1, 13)], age=[1, 2] * 6)
    commands = [["show"], ["explain", "p1"], ["evaluate"], ["reduce"], ["rules"]]
    for name, *rest in [*commands, ["classify", rows], ["what-if", more], ["export", "out.csv"]]:
        first = cli(name, space, *rest, "--at", day).lines[0]
        assert first.startswith(f"At {day}T23:59:59.999")
        assert first.endswith("the space was at version 4.")
    assert cli("show", space, "--at", day, "--json").json["at"].startswith(str(day))
    assert "version 4." in cli("diff", space, 1, day, "--json").err
    assert "2027-01-04" in cli("show", space, "--at", "last week", status=2).err


def test_history(cli, load_patients, write, space):
    load_patients()
    cli("upsert", space, write("new.csv", name=["p1"], fever=["none"], illness=["cold"]))
    cli("remove-objects", space, "p1")
    lines = cli("history", space, "p1", "--model", "optimistic").lines
    assert lines[0] == f"Object 'p1' in '{space}', versions 1 to 6"
    assert lines[-6].endswith("by upsert")
    assert lines[-5:-3] == ["values: fever 'high' -> 'none'", "label: 'flu' -> 'cold'"]
    assert lines[-3].startswith("optimistic: 'flu' -> ")
    assert lines[-1].endswith("removed by remove_objects")
    assert cli("history", space, "p1", "--since", 5, "--json").json["since"] == 5
    assert "has had no object 'P1'" in cli("history", space, "P1", status=2).err


@pytest.mark.parametrize("refusal", ["", "no\n", "\n"])
def test_both_say_what_goes_and_ask_first(cli, load_patients, answer, space, refusal):
    load_patients()
    answer(refusal)
    assert "12 objects and 3 structures" in cli("delete", space, status=2).out
    answer(refusal)
    assert f"{space} 3 4" in cli("compact", "--keep", 0, status=2).lines
    assert cli("compact", "--keep", 0, "--dry-run", "--json").json["events"] == 4
    assert cli("show", space, "--at", 1).lines[0].endswith("version 1")
    answer("yes\n")
    cli("compact", "--keep", 0)
    assert "the oldest is 4" in cli("show", space, "--at", 1, status=2).err
    assert "Checkpoint of version 4" in cli("watch", space, "--after", 0, "--until", 4).out
    answer("y\n")
    cli("delete", space)
    assert "no space" in cli("delete", space, status=2).err
