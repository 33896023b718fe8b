"""Learning, and models with thresholds of their own, as a user types them."""

import numpy as np
import pytest

DEFAULTS = ["consensus:0.8", "optimistic", "pessimistic"]


@pytest.fixture
def load(cli, write, space):
    def run(*flags, rows=300):
        x, y = np.random.default_rng(0).integers(0, 100, (2, rows))
        table = write("t.csv", x=x, y=y, side=np.where(x > y, "below", "above"))
        return cli("load", table, "--space", space, "--decision", "side", *flags)

    return run


@pytest.fixture
def shown(cli, space):
    return lambda: cli("show", space, "--json").json


def test_load_learns_once_and_the_audit_agrees(cli, both_modes, space, load, shown, write):
    first = load()
    assert "By class under learned" in first.lines
    assert "pessimistic:" not in first.out
    load()
    assert (list(shown()["models"]), shown()["version"]) == (["learned", *DEFAULTS], 4)
    cli("upsert", space, write("new.csv", id=["n"], x=[90], y=[5]), "--id", "id")
    cli("label", space, "n=below")
    lines = cli("explain", space, "n").lines
    assert lines[2] == "learned decides 'below'"
    assert any(line.startswith("x 90 ") for line in lines)
    assert "Of 1 object whose label came later, it had decided 1, 1" in cli("evaluate", space).out
    assert cli("audit", space, "--every-version", "--repair", "--json").json["passed"]
    assert cli("evaluate", space, "--json").json["models"]["learned"]["track_record"]["right"] == 1


@pytest.mark.parametrize(
    ("flags", "rows", "models"),
    [
        ((), 99, DEFAULTS),
        ((), 100, ["learned", *DEFAULTS]),
        (("--beta", 0), 100, DEFAULTS),
        (("--models", "optimistic"), 100, ["optimistic"]),
        (("--models", "learned"), 50, ["learned"]),
        (("--models", "pessimistic,optimistic,learned"), 50, [*DEFAULTS[:0:-1], "learned"]),
    ],
)
def test_the_models_that_load_gives(load, shown, flags, rows, models):
    load(*flags, "--no-evaluate", rows=rows)
    assert list(shown()["models"]) == models


def test_learn_takes_a_promise_by_class(cli, space, load):
    load("--models", "optimistic")
    report = cli("learn", space, "--beta", 0.2, "--beta", "above=0.05", "--json").json["evaluation"]
    assert report["models"]["learned"]["promised"] == {"above": 0.05, "below": 0.2}
    for beta, cause in [("5%", "shares such as 0.1"), ("0,1", "one number")]:
        assert cause in cli("learn", space, "--beta", beta, status=2).err
    assert "no class 'Above'" in cli("learn", space, "--beta", "Above=0.1", status=1).err


def test_a_removed_column_that_the_model_still_uses_is_pointed_out(cli, space, load):
    load()
    assert "learned still uses 'y'" in cli("remove", space, "y").out
    cli("learn", space, "--structures", 8)
    assert list(cli("show", space, "--json").json["columns"]) == ["x"]


def test_put_and_remove_a_model(cli, both_modes, space, load_patients, shown):
    load_patients()
    flags = "--kind", "optimistic", "--lower-beta", "cold=0.25", "--first"
    assert cli("put-model", space, "bold", *flags).lines[0] == "Version 5: put model 'bold'"
    assert len(shown()["models"]["bold"]["classes"]["cold"]["lower"]) == 8
    assert "bold: optimistic; lower_beta 0.25 for cold" in cli("show", space).lines
    assert cli("remove-model", space, "bold").lines[0] == "Version 6: removed model 'bold'"
    assert list(shown()["models"]) == DEFAULTS
    assert "no model 'bold'" in cli("remove-model", space, "bold", status=1).err


def test_the_advice_has_been_tried_and_a_sweep_shows_it(cli, space, cases):
    default = cli("load", cases / "advice.csv", "--space", "other", "--decision", "kind").out
    assert "Try a higher beta of " in " ".join(default.split())
    naming = "--space", space, "--decision", "kind", "--models", "consensus:0.8"
    advice = cli("load", cases / "advice.csv", *naming, "--json").json["evaluation"]["models"]
    assert "Try a higher beta of " in advice["consensus:0.8"]["advice"]
    trials = cli("evaluate", space, "--beta", "0.05,0.4", "--min-support", "1,2", "--json").json
    assert [each["settings"]["beta"] for each in trials["trials"]] == [0.05, 0.05, 0.4, 0.4]
    assert (
        "beta Decided Coverage Accuracy Wrongly rejected"
        in cli("evaluate", space, "--beta", 0.4).lines
    )
