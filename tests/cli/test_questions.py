from pathlib import Path


def test_evaluate(cli, both_modes, space, load_patients):
    load_patients()
    result = cli("evaluate", space, "--json").json["models"]["consensus:0.8"]
    assert (result["decided"], result["right"]) == (8, 8)
    lines = cli("evaluate", space, "--at", 2, "--model", "optimistic").lines
    assert {"By class under optimistic", "flu 6 100.0% 66.7% 0.0%", "cold 6 - 0.0% 0.0%"} <= set(
        lines
    )


def test_classify_writes_nothing_to_the_space(cli, both_modes, space, load_patients, write):
    load_patients("--ignore", "ward")
    table = write(
        "new.csv", Fever=["high", "none", "high"], cough=["wet", "wet", "dry"], n=[*"abc"]
    )
    assert cli("classify", space, table, "--id", "n").lines == [
        "Object Class Lower votes",
        "a flu flu (1)",
        "b (no lower vote)",
        "c (votes disagree) cold (1), flu (1)",
        "consensus:0.8 decided 1 of 3 rows.",
    ]
    first = {"object": "1", "class": "flu", "reason": None, "votes": {"cold": 0, "flu": 1}}
    assert cli("classify", space, table, "--json").json[0] == first
    cli("classify", space, table, "-o", "out.csv")
    assert Path("out.csv").read_text().splitlines()[1] == '"1","flu",,0,1'
    assert cli("show", space, "--json").json["version"] == 3


def test_classify_names_the_values_that_the_space_has_never_seen(cli, space, load_patients, write):
    load_patients("--pairs")
    table = write("new.csv", fever=["HIGH", "none"], cough=["wet", "?"], ward=["east", "west"])
    notes = [line for line in cli("classify", space, table).lines if line.startswith("Note")]
    assert notes == ["Note: Column 'fever' has values new to the space: 'HIGH'."]


def test_notes_keep_out_of_json(cli, space, load_patients):
    load_patients("--ignore", "ward")
    Path("new.csv").write_text("New patients\n\nfever,cough\nhigh,wet\nnone,dry\n")
    result = cli("classify", space, "new.csv", "--json")
    assert [row["class"] for row in result.json] == ["flu", "cold"]
    assert result.err.startswith("Note: ")


def test_explain(cli, both_modes, space, load_patients):
    load_patients()
    lines = cli("explain", space, "p9").lines
    start = lines.index("consensus:0.8 decides 'cold'")
    moved = "last moved at version 3, by add_structure 'cough'"
    assert lines[start + 1].startswith("'cold' has 1 of 3 lower votes and its rival 'flu' has 0;")
    assert lines[start + 2 : start + 5] == ["accept cold", "reject flu", moved]
    assert {'cough = "dry" 4 0 lower cold', 'fever = "none" 6 2 upper for each'} <= set(lines)
    assert cli("explain", space, "p9", "--json").json["decisions"]["pessimistic"] is None
    assert "'p13'" in cli("explain", space, "p13", status=2).err


def test_explain_marks_a_vote_for_oneself(cli, space, load_patients):
    load_patients("--group", "all=fever,cough,ward")
    assert "lower flu (alone)" not in cli("explain", space, "p1").out
    cli("remove-objects", space, "p3")
    assert "lower flu (alone)" in cli("explain", space, "p1").out


def test_what_if_foretells_what_add_does(cli, both_modes, space, load_patients):
    load_patients("--only", "fever")
    table = "patients.csv", "--id", "name", "--decision", "illness"
    plain = cli("what-if", space, *table)
    assert "Skipped 'fever': already in the space" in plain.out
    assert "If 'cough' were added" in plain.lines
    best, worst = cli("what-if", space, *table, "--json").json["candidates"]
    assert (best["name"], best["right"], worst["name"], worst["right"]) == ("cough", 4, "ward", 0)
    assert cli("add", space, *table, "--only", "cough", "--json").json["version"] == 3
    actual = cli("diff", space, 2, 3, "--json").json["changes"]
    assert sorted(best["changes"], key=str) == sorted(actual, key=str)
    assert "no new column" in cli("what-if", space, *table, "--ignore", "ward", status=2).err


def test_reduce(cli, space, load_patients):
    load_patients()
    assert cli("reduce", space, "--json").json["kept"] == ["fever", "cough"]
    result = cli("reduce", space)
    assert {"fever keep 0.333 4 4", "ward drop 0.000 0 -"} <= set(result.lines)
    assert "need not be the smallest" in result.out


def test_rules(cli, space, load_patients):
    load_patients()
    assert cli("rules", space).lines[1:] == [
        'fever = "high" flu 4 100.0%',
        'cough = "dry" cold 4 100.0%',
    ]
    assert [
        rule["structure"] for rule in cli("rules", space, "--class", "cold", "--json").json
    ] == ["cough"]
    assert cli("rules", space, "--min-support", 5, "--json").json == []
    assert "Wrote 1 rule to" in cli("rules", space, "--limit", 1, "-o", "rules.csv").out
    assert len(Path("rules.csv").read_text().splitlines()) == 2
