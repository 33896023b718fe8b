import csv
import json
import signal
from pathlib import Path

import pyarrow.parquet as parquet
import pytest
from python_calamine import load_workbook


def test_show_has_the_models_and_each_structure(cli, both_modes, space, load_patients):
    load_patients()
    lines = cli("show", space).lines
    start = lines.index("consensus:0.8 0.667")
    assert lines[start + 1 : start + 3] == ["cold 4 4 0 4 0.500", "flu 4 4 0 4 0.500"]
    assert "Structure Relation Dependence cold flu" in lines
    assert "fever equivalence 0.333 1.000 0.667" in lines
    assert f"{space} 4 12 2 3" in cli("spaces").lines


def test_show_narrows_down(cli, space, load_patients):
    load_patients()
    result = cli("show", space, "--members", "--model", "optimistic", "--class", "flu", "--at", 2)
    assert {"lower set of flu: p1, p2, p3, p4", f"{space}, version 2"} <= set(result.lines)
    assert not any(word in result.out for word in ("cold", "pessimistic", "cough"))
    assert "cold 4 8 0 0 0.667" in cli("show", space, "--structure", "cough").lines
    assert "'cold', 'flu'" in cli("show", space, "--class", "Flu", status=2).err
    assert "whole space" in cli("show", space, "--class", "flu", "--json", status=2).err


@pytest.mark.slow
def test_many_classes_and_structures_stay_readable(cli, write):
    labels = [f"class-{number % 300}" for number in range(900)]
    columns = {f"a{width}": [row % width for row in range(900)] for width in range(2, 60)}
    table = write("t.csv", **columns, telling=labels, d=labels)
    cli("load", table, "--space", "s", "--decision", "d", "--no-evaluate")
    for arguments in (("show",), ("evaluate",), ("explain", 5), ("diff", 1, 60), ("reduce",)):
        lines = cli(arguments[0], "s", *arguments[1:]).lines
        assert len(lines) < 120
        assert any("them all" in line for line in lines)
    lines = cli("show", "s").lines
    assert lines[lines.index("Structure Relation Dependence Roughness") + 1].startswith("telling")
    assert len(cli("show", "s", "--all").lines) > 3 * 300 + 59


def test_diff(cli, both_modes, space, load_patients):
    load_patients()
    changes = cli("diff", space, 2, 4, "--json").json["changes"]
    gained = {"model": "consensus:0.8", "class": "cold", "set": "lower", "removed": [], "size": 4}
    assert {**gained, "added": ["p9", "p10", "p11", "p12"]} in changes
    assert "consensus:0.8 cold lower 0 -4" in cli("diff", space, 4, 2).lines
    assert "No set changed." in cli("diff", space, 4, 4).lines
    assert "no version 9" in cli("diff", space, 1, 9, status=2).err


@pytest.mark.parametrize("encoding", ["ids", "roaring"])
def test_watch_replays_a_range(cli, space, load_patients, encoding):
    load_patients("--event-encoding", encoding)
    lines = cli("watch", space, "--after", 0, "--until", 2).lines
    assert [line for line in lines if line.startswith("Version")] == [
        "Version 1: created the space with 12 objects",
        "Version 2: added structure 'fever'",
    ]
    assert "consensus:0.8 flu lower 4 +4" in lines
    assert cli("watch", space, "--until", 3).out == ""


def test_watch_follows_until_ctrl_c(cli, both_modes, spawn, space, load_patients):
    watcher = spawn("watch", space, "--json")
    assert b"does not exist yet" in watcher.stderr.readline()
    load_patients("--only", "fever")
    cli("remove-objects", space, "nobody", status=1)
    events = [json.loads(watcher.stdout.readline()) for _ in range(3)]
    assert [(event["type"], event["version"]) for event in events] == [
        ("changed", 1),
        ("changed", 2),
        ("rejected", 2),
    ]
    watcher.send_signal(signal.SIGINT)
    assert watcher.communicate() == (b"", b"")
    assert watcher.returncode == 130


def read_back(path):
    if path.suffix == ".xlsx":
        workbook = load_workbook(path)
        return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    if path.suffix == ".csv":
        return list(csv.reader(path.read_text().splitlines()))
    table = parquet.read_table(path)
    return [
        table.column_names,
        *([value or "" for value in row.values()] for row in table.to_pylist()),
    ]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_export(cli, space, load_patients, name):
    load_patients()
    cli("remove-objects", space, "p1")
    cli("label", space, "p3=")
    assert "Wrote 11 objects" in cli("export", space, name, "--model", "optimistic").out
    rows = read_back(Path(name))
    assert rows[:3] == [
        ["object", "label", "optimistic/cold", "optimistic/flu", "decision"],
        ["p2", "flu", "reject", "accept", "flu"],
        ["p3", "", "reject", "accept", "flu"],
    ]
    assert rows[11:] == [["p12", "cold", "accept", "reject", "cold"]]


@pytest.mark.parametrize(("name", "text"), [("out.csv", "'=1+1"), ("out.xlsx", "=1+1")])
def test_export_writes_the_values_and_keeps_text_as_text(cli, space, write, name, text):
    table = write("t.csv", decision=["=1+1", "=1+1", "x"], size=[1, "", 2], d=[*"aab"])
    cli("load", table, "--space", space, "--decision", "d", "--models", "optimistic")
    cli("export", space, name, "--values")
    assert [row[4:] for row in read_back(Path(name))[::2]] == [
        ["decision", "values/decision", "size"],
        ["a", text, ""],
    ]


def test_spaces_says_where_it_found_none(cli, monkeypatch, tmp_path):
    monkeypatch.delenv("ROUGHSTREAM_DATA")
    assert f"no spaces under {tmp_path / '.roughstream'}." in cli("spaces").out


def test_watch_gives_the_decisions_that_stand_and_then_their_changes(
    cli, both_modes, client, space, load_patients
):
    load_patients()
    version = client.remove_objects(space, ["p1"]).version
    watch = "watch", space, "--decisions", "--until", version
    assert cli(*watch, "--json").events == client.decisions(space).poll()
    changes = cli(*watch, "--after", version - 1, "--model", "consensus:0.8").lines
    assert changes[2:4] == ["Object Decision Previous Possible", "p1 removed flu -"]
    assert "goes with --decisions" in cli("watch", space, "--model", "learned", status=2).err
