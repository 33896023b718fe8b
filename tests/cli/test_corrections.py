import asyncio

import pytest

import stream_app


def test_each_correction_from_arguments_then_an_audit(cli, both_modes, space, load_patients, lower):
    load_patients()
    assert "Version 5: removed structure 'cough'" in cli("remove", space, "cough").lines
    assert lower() == {"cold": "", "flu": "p1 p2 p3 p4"}
    assert "Version 6: removed 2 objects" in cli("remove-objects", space, "p4", "p5").lines
    (event,) = cli("label", space, "p6=", "--json").events
    assert (event["type"], event["version"]) == ("changed", 7)
    assert lower() == {"cold": "p6 p7 p8 p9 p10 p11 p12", "flu": "p1 p2 p3"}
    assert "Classes new to the space: '<=flu'" in cli("label", space, "p1=<=flu").out
    assert cli("audit", space, "--every-version", "--json").json["passed"]


def test_each_correction_from_a_table(cli, both_modes, space, load_patients, write, lower):
    load_patients("--only", "fever")
    names = [f"p{number}" for number in range(12, 0, -1)]
    cli("replace", space, write("t.csv", n=names, FEVER=["none"] * 7 + ["high"] * 5), "--id", "n")
    assert lower()["flu"] == "p1 p2 p3 p4 p5"
    table = write("t.csv", n=["q1", "q2"], fever=["high", "mild"], illness=["?", "cold"])
    added = cli("add-objects", space, table, "--id", "n", "--decision", "illness")
    assert "Note: Column 'fever' has values new to the space: 'mild'." in added.lines
    assert lower() == {"cold": "q2", "flu": "p1 p2 p3 p4 p5 q1"}
    table = write("t.csv", n=["q2", "p6"], illness=["flu", ""])
    cli("label", space, "--table", table, "--id", "n", "--decision", "illness")
    assert lower() == {"cold": "p6 p7 p8 p9 p10 p11 p12", "flu": "p1 p2 p3 p4 p5 q1 q2"}
    cli("remove-objects", space, "--table", table, "--id", "n")
    assert lower() == {"cold": "p7 p8 p9 p10 p11 p12", "flu": "p1 p2 p3 p4 p5 q1"}


def test_new_rows_are_numbered_on_and_read_like_the_first(cli, space, write, lower):
    table = write("t.csv", dose=[10, 10, 20, 20], d=[*"aabb"])
    cli("load", table, "--space", space, "--decision", "d", "--relative-error", 0.1)
    cli("remove-objects", space, 2)
    cli("add-objects", space, write("t.csv", dose=[10.1], d=["a"]), "--decision", "d")
    result = cli("add-objects", space, write("t.csv", dose=[19.9, 50]))
    assert "numbered from 6" in result.out
    assert "unlabelled" in result.out
    assert lower() == {"a": "1 5", "b": "3 4 6"}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["remove", "fever", "fevre"], 1, "no structure 'fevre'"),
        (["replace", "patients.csv", "--pairs"], 1, "no structure 'fever+cough'"),
        (["add-objects", "patients.csv"], 1, "'p1'"),
        (["combine", "fever", "couhg"], 1, "no column 'couhg'"),
        (["combine", "fever", "cough", "--edges", "ward=1"], 2, "not among the columns"),
        (["remove-objects"], 2, "either"),
        (["remove-objects", "p1", "--table", "patients.csv", "--id", "name"], 2, "either"),
        (["remove-objects", "p1", "--id", "name"], 2, "either"),
        (["label", "p1"], 2, "not OBJECT=LABEL"),
        (["label", "p1=a", "p1=b"], 2, "twice"),
        (["label", "p1=a", "p99=b"], 1, "'p99'"),
        (["label", "p1=a", "--table", "patients.csv"], 2, "either"),
    ],
)
def test_a_mistake_changes_nothing(cli, space, load_patients, arguments, status, message):
    load_patients("--no-evaluate")
    assert message in cli(arguments[0], space, *arguments[1:], status=status).err
    assert cli("spaces", "--json").json[0]["version"] == 4


def test_python_has_the_same_table_methods(space, load_patients):
    load_patients("--only", "fever")
    rows = {"n": ["q"], "fever": ["high"]}

    async def use():
        async with stream_app.connect_async() as client:
            decided = await client.classify_table(space, rows, id="n")
            added = await client.add_objects_table(space, rows, id="n")
            with pytest.raises(stream_app.BadInput, match="only for tables of new columns"):
                await client.classify_table(space, rows, bins=3)
        return decided.rows["class"].to_pylist(), added.outcomes[0].version

    assert asyncio.run(use()) == (["flu"], 3)
