"""Later tables: `upsert`, and how the other commands find their objects and keep relations."""

import json
from pathlib import Path

import pytest

import stream_app

NAMES = [f"p{number}" for number in range(1, 13)]
DEBTS = {
    "n": NAMES,
    "debt": [100 * number + 0.5 for number in range(12)],
    "age": [20.5, 60.5, 40.5] * 4,
    "town": ["x", "y"] * 6,
    "d": [*"aaaaaabbbbbb"],
}


@pytest.fixture
def stored(cli, space):
    """A column's values, by object."""

    def read(column):
        with stream_app.connect() as client:
            values = client.space(space).values()
        return dict(zip(values["object"].to_pylist(), values[column].to_pylist(), strict=True))

    return read


@pytest.fixture
def summary(cli, space):
    return lambda: cli("show", space, "--json").json


@pytest.fixture
def relations(summary):
    return lambda: {name: each["relation"] for name, each in summary()["descriptions"].items()}


@pytest.fixture
def load_debts(cli, space, write):
    naming = "--space", space, "--id", "n", "--decision", "d", "--no-evaluate"
    return lambda *flags: cli("load", write("debts.csv", **DEBTS), *naming, *flags)


def test_upsert_changes_what_it_names(cli, both_modes, space, load_patients, write, lower, stored):
    load_patients()
    table = write("t.csv", NAME=["q", "p5", "q"], Fever=["none", "high", "high"])
    lines = cli("upsert", space, table).lines
    assert "Version 5: upserted records, which added 1 object (q)" in lines
    assert "Note: Rows that repeat an id: 1. The later row counts." in lines
    assert lower()["flu"] == "p1 p2 p3 p4 p5 q"
    assert (stored("cough")["p5"], stored("cough")["q"]) == ("wet", None)
    cli("upsert", space, write("t.csv", who=["p6"], illness=["cold"]), "--id", "who")
    assert lower()["cold"] == "p6 p7 p8 p9 p10 p11 p12"
    assert cli("audit", space, "--every-version", "--json").json["passed"]


def test_an_empty_cell_takes_a_value_back_unless_it_is_skipped(
    cli, space, load_patients, write, stored
):
    load_patients()
    table = write("t.csv", name=["p1", "p2"], fever=["", "none"], illness=["cold", ""])
    cli("upsert", space, table, "--skip-empty")
    labels = [cli("explain", space, name, "--json").json["label"] for name in NAMES[:2]]
    assert (labels, [*stored("fever").values()][:2]) == (["cold", "flu"], ["high", "none"])
    assert "now missing: 2. --skip-empty" in cli("upsert", space, table).out
    assert stored("fever")["p1"] is cli("explain", space, "p2", "--json").json["label"] is None


def test_upsert_reads_cells_as_load_did(cli, space, write, stored):
    first = {"n": [*"ab"], "code": ["007", "1"], "lo": [1, 2], "hi": [3, 4], "c": ["Red", "red"]}
    flags = "--interval", "span=lo,hi", "--letter-case", "fold", "--missing", "NA"
    cli(
        "load",
        write("t.csv", **first, d=[1, 2]),
        "--space",
        space,
        "--id",
        "n",
        "--decision",
        "d",
        *flags,
    )
    cli(
        "upsert",
        space,
        write("t.csv", n=[*"bz"], code=[2, "NA"], lo=[5, 6], hi=[7, 8], c=["RED"] * 2),
    )
    assert stored("code") == {"a": "007", "b": "2", "z": None}
    assert (stored("span")["z"], stored("c")["z"]) == ([6, 8], "red")
    assert "no column 'hi'" in cli("upsert", space, write("t.csv", n=["a"], lo=[1]), status=2).err


@pytest.mark.parametrize(
    ("columns", "status", "message"),
    [
        ({"n": ["p1"], "dept": [1]}, 2, "no column 'dept'. Did you mean 'debt'?"),
        ({"who": ["p1"], "debt": [1]}, 2, "no column 'n' (--id)"),
        ({"n": ["p1", ""], "debt": [1, 2]}, 2, "row 3: the id is missing"),
        ({"n": ["p1"], "debt": ["much"]}, 2, "row 2: 'much' is not a finite number"),
        ({"n": ["p1"], "d": ["c"]}, 1, "'c'"),
    ],
)
def test_a_mistaken_upsert_changes_nothing(
    cli, space, load_debts, write, summary, columns, status, message
):
    load_debts("--classes", "a,b")
    assert message in cli("upsert", space, write("t.csv", **columns), status=status).err
    assert summary()["version"] == 4


def test_watch_and_show_give_times_and_what_the_space_remembers(cli, space, load_debts, write):
    load_debts("--classes", "a,b")
    (event,) = cli("upsert", space, write("t.csv", n=["p1"], age=[1]), "--json").events
    watched = cli("watch", space, "--after", 4, "--until", 5).lines
    assert watched[1:3] == [event["time"], "Version 5: upserted records"]
    facts = f"time: {event['time']}; id column: n; decision column: d; allowed classes: a, b"
    assert facts in cli("show", space).lines


def test_add_goes_by_the_remembered_id_and_leaves_the_decision_out(
    cli, space, load_patients, write, stored
):
    load_patients("--only", "fever")
    table = write("t.csv", name=["p9", "p2"], rash=["no", "yes"], illness=["cold", "flu"])
    assert [each["name"] for each in cli("what-if", space, table, "--json").json["candidates"]] == [
        "rash"
    ]
    result = cli("add", space, table, "--json").json
    assert result["added"] == ["rash"]
    assert "Objects without a row: 10 of 12. Values left missing: 10." in result["notes"]
    assert stored("rash") == dict.fromkeys(NAMES) | {"p2": "yes", "p9": "no"}
    assert cli("add", space, table, "--json").json["added"] == []
    unknown = write("t.csv", name=["p9", "p99"], itch=[0, 1])
    assert "unknown to the space: 'p99'" in cli("add", space, unknown, status=2).err


def test_a_space_that_remembers_nothing_is_not_scrambled(cli, space, write, stored):
    ids, labels = list(range(101, 113)), DEBTS["d"]
    with stream_app.connect() as client:
        client.create(space, labels, 0.1, ids)
    table = write("t.csv", n=ids[::-1], x=[0] * 11 + [1], d=labels[::-1])
    assert "ids in another order" in cli("add", space, table, "--only", "x", status=2).err
    assert "Give --id" in cli("upsert", space, table, status=2).err
    assert cli("add", space, table, "--id", "n", "--json").json["added"] == ["x"]
    assert stored("x")["101"] == 1


def test_the_decision_gives_a_shuffled_table_away(cli, space, write):
    cli(
        "load",
        write("t.csv", town=DEBTS["town"], d=DEBTS["d"]),
        "--space",
        space,
        "--decision",
        "d",
    )
    table = write("t.csv", area=DEBTS["town"], d=DEBTS["d"][::-1])
    assert "seem to be in another order" in cli("add", space, table, status=2).err
    assert cli("add", space, table, "--ignore", "d", "--json").json["added"] == ["area"]


def test_rows_do_not_go_by_order_after_an_object_left_and_came_back(cli, space, load_debts, write):
    load_debts()
    cli("remove-objects", space, "p1")
    assert "by their order" in cli("add", space, write("t.csv", x=[0] * 10 + [1])).out
    cli("upsert", space, write("t.csv", n=["p1"], town=["x"]))
    assert "gained and lost" in cli("add", space, write("t.csv", y=[0, 1] * 6), status=2).err


def test_add_objects_takes_some_columns_and_names_the_others(cli, space, load_debts, write, stored):
    load_debts()
    table = write("t.csv", n=["q", "r"], dept=[1, 2], age=[3, 4], d=["a", "b"])
    note = "no column 'debt', 'town'. Values left missing: 4. Not used: 'dept'."
    assert note in cli("add-objects", space, table).out
    assert (stored("debt")["q"], stored("age")["q"]) == (None, 3)
    assert cli("explain", space, "r", "--json").json["label"] == "b"
    assert "Give --id" in cli("add-objects", space, write("t.csv", age=[1]), status=2).err


@pytest.mark.parametrize("flags", [(), ("--pairs",), ("--relative-error", 0.1)])
@pytest.mark.parametrize("repeated", [False, True])
def test_replace_keeps_relations_and_leaves_one_column(
    cli, space, load_debts, write, summary, relations, stored, flags, repeated
):
    load_debts(*flags)
    before, table = relations(), write("t.csv", **DEBTS | {"debt": [9000.5] * 12})
    cli("replace", space, table, *(flags if repeated else ()))
    assert relations() == before
    assert sorted(summary()["columns"]) == ["age", "debt", "town"]
    assert stored("debt")["p1"] in (9000.5, [8100.45, 9900.55])


def test_replace_changes_only_what_it_is_told(cli, space, load_debts, write, relations):
    load_debts("--missing-is-value", "--edges", "age=30,50")
    before, table = relations(), write("t.csv", n=NAMES, debt=range(12), age=range(12))
    assert before["age"] == {"kind": "bins", "edges": {"age": [30, 50]}, "missing": "value"}
    cli("replace", space, table, "--edges", "debt=0,7000")
    assert relations() == before | {"debt": before["debt"] | {"edges": {"debt": [0, 7000]}}}
    cli("replace", space, table, "--only", "age", "--bins", 5, "--no-missing-is-value")
    assert relations()["age"] == {"kind": "bins", "edges": {"age": [2, 4, 6, 8]}}
    assert "use upsert" in cli("replace", space, write("t.csv", n=["p1"], age=[1]), status=2).err


@pytest.mark.parametrize(("flags", "sure"), [((), "3"), (("--missing-is-value",), "1 2 3")])
def test_a_gap_is_evidence_only_if_asked(cli, space, write, lower, flags, sure):
    table = write("t.csv", x=["?", "?", "u", "v"], d=["a", "", "a", "b"])
    result = cli("load", table, "--space", space, "--decision", "d", *flags)
    assert ("count as no evidence" in result.out) == (not flags)
    assert lower()["a"] == sure


def test_a_combined_structure_keeps_edges_and_follows(cli, space, load_debts, write, relations):
    load_debts()
    cli("combine", space, "debt", "town")
    cli("combine", space, "debt", "age", "--name", "own", "--bins", 2, "--edges", "age=50")
    assert relations()["debt+town"] == relations()["debt"]
    assert relations()["own"]["edges"] == {"debt": [500.5], "age": [50]}
    assert "Follows: debt, age" in cli("show", space, "--structure", "own").lines
    cli("upsert", space, write("t.csv", n=["p1"], debt=[900], age=[70]))
    assert "debt > 500.5 and age > 50" in json.dumps(cli("explain", space, "p1", "--json").json)
    assert cli("classify", space, "debts.csv", "--json").json[0]["object"] == "p1"


def test_a_column_kept_under_another_name_is_noted(cli, space, load_debts, write, stored):
    load_debts()
    table = write("t.csv", n=NAMES, town=["z"] * 12, floor=[1, 2] * 6)
    assert "is kept as 'g/town'" in cli("add", space, table, "--group", "g=town,floor").out
    cli("upsert", space, write("t.csv", n=["p1"], town=["y"]))
    cli("upsert", space, write("t.csv", **{"n": ["p2"], "g/town": ["w"]}))
    assert [[*stored(name).values()][:2] for name in ("town", "g/town")] == [["y", "y"], ["z", "w"]]


def test_load_goes_on_in_a_space_that_the_first_release_stored(cli, cases):
    """Its `load` was given `--only x`, and a gap was then one more value."""
    cli("import-log", cases / "first-release.log")
    Path("t.csv").write_text("n,x,y,d\na,,1.5,p\nb,,2.5,p\nc,u,3.5,q\n")
    load = "load", "t.csv", "--space", "old", "--id", "n", "--decision", "d", "--json"
    assert cli(*load).json["added"] == ["y"]
    assert cli(*load).json["added"] == []
