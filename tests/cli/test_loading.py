import json

import pytest


def test_load_says_what_it_did_and_evaluates(both_modes, load_patients, lower):
    lines = load_patients().lines
    assert "12 objects, 2 classes, 3 structures; beta 0.1, min_support 1" in lines
    assert "2 distinct values: fever, cough, ward" in lines
    assert any(line.startswith("Note: Chose beta 0.1") for line in lines)
    first_model = lines[lines.index("Model Decided Coverage Right Accuracy Baseline") + 1]
    assert first_model == "consensus:0.8 8 66.7% 8 100.0% 50.0%"
    assert lower() == {"cold": "p9 p10 p11 p12", "flu": "p1 p2 p3 p4"}


def test_load_can_be_run_again(load_patients):
    assert load_patients("--json").json["added"] == ["fever", "cough", "ward"]
    again = load_patients("--json").json
    assert (again["added"], again["version"]) == ([], 4)
    assert "already had 3 of these" in load_patients().out


def test_load_with_other_flags_says_that_earlier_structures_stay(load_patients):
    assert "earlier structure" not in load_patients().out + load_patients().out
    assert "also keeps 3 earlier structures" in load_patients("--pairs").out


def test_load_passes_its_settings_on(cli, space, load_patients):
    models = "--models", "pessimistic, consensus:0.6", "--models", "optimistic"
    flags = "--beta", 0.3, "--min-support", 2, "--event-encoding", "roaring", "--no-evaluate"
    assert "Evaluation" not in load_patients(*models, *flags, "--ignore", "ward").out
    shown = cli("show", space, "--json").json
    assert list(shown["models"]) == ["pessimistic", "consensus:0.6", "optimistic"]
    assert (shown["beta"], shown["min_support"], shown["encoding"]) == (0.3, 2, "roaring")
    assert shown["structures"] == ["fever", "cough"]


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--beta", "0.5"),
        ("--beta", "nan"),
        ("--models", "best"),
        ("--min-support", 0),
        ("--bins", 1),
    ],
)
def test_a_bad_setting_is_named_before_the_file_is_read(cli, flag, value):
    result = cli("load", "absent.csv", "--space", "s", "--decision", "d", flag, value, status=2)
    assert result.err.startswith(f"Error: {flag} must be")


def test_warts_loads_with_one_command(cli, both_modes, cases, space):
    result = cli("load", cases / "warts.csv", "--space", space, "--decision", "d", "--id", "id")
    assert "intervals, tolerance at similarity 0.5: a1, a2, a3, a4, a5, a6, a7" in result.lines
    assert "Chose min_support 2" in result.out


def test_warts_gives_the_papers_sets(cli, cases):
    flags = "--id", "id", "--only", "a3,a7", "--beta", 0, "--min-support", 1
    cli("load", cases / "warts.csv", "--space", "w", "--decision", "d", *flags)
    expected = json.loads((cases / "warts.expected.jsonl").read_text().splitlines()[-1])["sets"]
    shown = cli("show", "w", "--json").json["models"]
    for model, classes in expected.items():
        for label, sets in classes.items():
            assert {side: shown[model]["classes"][label][side] for side in sets} == sets


def test_load_reports_the_bins_that_ties_leave(cli, write):
    table = write(
        "t.csv", even=[n / 2 for n in range(20)], tied=[0.5] * 16 + [1.5] * 4, d=[0, 1] * 10
    )
    lines = cli("load", table, "--space", "s", "--decision", "d").lines
    assert {"5 equal-frequency bins: even", "2 bins (ties leave no more): tied"} <= set(lines)


def test_the_header_flag_has_three_states(cli, tmp_path):
    (tmp_path / "t.csv").write_text("1,2,a\n1,3,b\n2,2,a\n")
    load = "load", "t.csv", "--no-evaluate", "--space"
    assert "--no-header" in cli(*load, "s", "--decision", "c3", status=2).err
    assert "3 objects" in cli(*load, "s", "--decision", "c3", "--no-header").out
    assert "2 objects" in cli(*load, "t", "--decision", "a", "--header").out


def test_a_missing_decision_names_the_last_of_many_columns(cli, write):
    table = write("t.csv", **{f"a{n}": [1, 2] for n in range(20)}, outcome=["x", "y"])
    error = cli("load", table, "--space", "s", "--decision", "class", status=2).err
    assert "of which the last is 'outcome'" in error


def test_a_space_without_structures_can_be_read(cli, space, load_patients):
    assert "No column became a structure" in load_patients("--only", "illness").out
    assert "no approximations" in cli("show", space).out
    assert "no structures" in cli("evaluate", space).out
    assert "in no region" in cli("explain", space, "p1").out
    assert "nothing to keep" in cli("reduce", space).out
    assert "No rules" in cli("rules", space).out


def test_add_matches_rows_by_id(cli, both_modes, space, load_patients, write, lower):
    load_patients("--only", "fever")
    table = write(
        "more.csv",
        name=[f"p{number}" for number in range(12, 0, -1)],
        rash=["yes"] * 3 + ["no"] * 9,
        illness=["cold"] * 6 + ["flu"] * 6,
    )
    result = cli("add", space, table, "--id", "name", "--decision", "illness")
    assert "consensus:0.8 0.333 0.583" in result.lines
    assert f"roughstream diff {space} 2 3" in result.out
    assert lower() == {"cold": "p10 p11 p12", "flu": "p1 p2 p3 p4"}


def test_add_points_out_a_decision_that_came_along(cli, space, load_patients, write):
    load_patients()
    table = write("t.csv", outcome=["flu"] * 6 + ["cold"] * 6)
    assert "'outcome' decides every object alone" in cli("add", space, table).out
