"""An exported log gives the same space in the other mode."""

import os
from dataclasses import replace

import numpy as np
import orjson
import pyarrow as pa
import pytest

from stream_app import BadInput, DamagedLog, Refusal
from stream_app.backends import deployment
from stream_app.core.limits import LIMITS
from stream_app.service.write import deciding
from tests.contract.samples import ADD, COMMANDS, CREATE, FIRST
from tests.operations.operating import connected

BINS, TOLERANCE = COMMANDS[2], COMMANDS[4]
NO_MEASURES = {"dependence": None, "classes": {}}
JOIN = {"type": "add_objects", "objects": ["w"], "decision": [2]}
HISTORY = [
    CREATE | {"models": ["optimistic", "consensus:0.8"], "min_support": 2},
    FIRST | {"source": {"from": "a test"}},
    BINS | {"name": "bins"},
    TOLERANCE | {"name": "tolerance"},
    FIRST | {"type": "replace_structure", "columns": {"a": ["u", None, True]}},
    {"type": "remove_structure", "name": "a", "expected_version": 5},
    JOIN | {"structures": {"bins": {"c": [9.5]}, "tolerance": {"c": [[1, 2]]}}},
    {"type": "label_objects", "labels": {"3": 1, "1": None}},
    {"type": "remove_objects", "objects": ["2"]},
]


def history(space):
    return [command | {"space": space, "id": f"id-{n}"} for n, command in enumerate(HISTORY)]


def states(client, space):
    versions = range(1, client.summary(space)["version"] + 1)
    return [client.snapshot(space, at).to_dict() | {"space": None} for at in [*versions, None]]


@pytest.fixture
def laptop(embedded_environment):
    with connected(embedded_environment) as client:
        yield client


@pytest.fixture
def backup(laptop, tmp_path):
    assert {each["type"] for each in laptop.send_all(history("s"))} == {"changed"}
    assert laptop.export_log("s", tmp_path / "s.jsonl") == len(HISTORY)
    return tmp_path / "s.jsonl"


def test_to_a_cluster_and_back_keeps_versions_sets_and_ids(laptop, served, backup, space):
    assert served.import_log(backup, space) == (space, len(HISTORY))
    served.export_log(space, backup)
    assert laptop.import_log(backup) == (space, len(HISTORY))
    for client in (served, laptop):
        assert states(client, space) == states(laptop, "s")
        retries = [(each["type"], each["version"]) for each in client.send_all(history(space))]
        assert retries == [("duplicate", n + 1) for n in range(len(HISTORY))]
        assert client.audit(space, every_version=True)["passed"]


def test_arrow_and_chunks(laptop, served, tmp_path, space):
    values = np.random.default_rng(1).random(150_000)
    served.create(space, values > 0.5, beta=0.1)
    assert served.add(space, "a", values, {"kind": "bins", "count": 7}, id="i").cause.chunks
    served.add(space, "b", pa.array(np.where(values > 0.2, "high", "low")).dictionary_encode())
    served.export_log(space, tmp_path / "log")
    laptop.import_log(tmp_path / "log")
    assert states(laptop, space) == states(served, space)
    assert laptop.add(space, "a", values, {"kind": "bins", "count": 7}, id="i").type == "duplicate"


@pytest.mark.parametrize("mode", ["laptop", "served"])
def test_an_interrupted_import_can_be_run_again(request, laptop, backup, space, mode, monkeypatch):
    client = request.getfixturevalue(mode)
    monkeypatch.setattr("stream_app.backends.windows._WINDOW_COMMANDS", 2)

    def interrupt(stage, done, total):
        if (stage, done) == ("Importing", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        client.import_log(backup, space, interrupt)
    assert client.summary(space)["version"] < len(HISTORY)
    for _ in range(2):
        assert client.import_log(backup, space) == (space, len(HISTORY))
        assert states(client, space) == states(laptop, "s")


def test_a_version_that_was_still_on_its_way_is_no_conflict(laptop, backup, monkeypatch):
    """Commands from an interrupted import stay in the log, and may be answered at any time."""
    list(laptop.send_all(command | {"space": "no ids"} for command in HISTORY))
    laptop.export_log("no ids", backup)
    submit = laptop._backend.submit

    def submit_after_the_earlier_import(commands):
        monkeypatch.undo()
        commands = list(commands)
        list(submit(commands[:4]))
        return submit(commands)

    monkeypatch.setattr(laptop._backend, "submit", submit_after_the_earlier_import)
    assert laptop.import_log(backup, "copy") == ("copy", len(HISTORY))
    assert states(laptop, "copy") == states(laptop, "no ids")


def test_an_import_meets_none_of_today_s_limits(laptop, backup, monkeypatch):
    tightest = dict.fromkeys(vars(LIMITS).keys() - {"chunks"}, 1)
    monkeypatch.setattr(deployment, "LIMITS", replace(LIMITS, **tightest))
    assert laptop.send(history("refused")[0])["code"] == "limit_exceeded"
    assert laptop.import_log(backup, "copy") == ("copy", len(HISTORY))
    assert states(laptop, "copy") == states(laptop, "s")


def test_an_infinite_source_is_refused_but_exported_where_format_1_accepted_it(
    laptop, backup, monkeypatch
):
    command = ADD | {"columns": {"c": [1, 2, 3]}, "id": "i", "source": {"x": ["infinite"]}}
    command["objects_as_of"] = len(HISTORY)
    payload = orjson.dumps(command).replace(b'"infinite"', b"1e999")
    assert laptop.send(payload)["code"] == "invalid"
    with monkeypatch.context() as format_1:
        format_1.setattr(deciding, "require_finite", lambda *_: None)
        assert laptop.send(payload)["type"] == "changed"
    versions = laptop.export_log("s", backup)
    assert laptop.import_log(backup) == ("s", versions)
    laptop.import_log(backup, "copy")
    assert laptop.summary("copy")["descriptions"] == laptop.summary("s")["descriptions"]


def test_another_space_of_that_name_is_left_alone(laptop, backup):
    list(laptop.send_all([history("t")[0], ADD | {"space": "t", "columns": {"c": [1, 1, 1]}}]))
    with pytest.raises(Refusal, match="another version 2"):
        laptop.import_log(backup, "t")
    assert laptop.summary("t")["version"] == 2


def test_an_older_backup_does_not_pass_for_a_way_back(laptop, backup):
    laptop.label_objects("s", {"3": 2})
    with pytest.raises(Refusal, match="past the file's version 9"):
        laptop.import_log(backup)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: b"", "not an exported log"),
        (lambda text: b"[]\n", "not an exported log"),
        (lambda text: text.replace(b'"version":9', b'"version":"x"', 1), "not an exported log"),
        (lambda text: text.replace(b'_log":', b'_log":9'), "later release"),
        (lambda text: text[:-20], "damaged at version 9"),
        (lambda text: text[: text.rindex(b"\n", 0, -1)], "holds 8 of its 9"),
        (lambda text: text.replace(b'{"version":4', b'{"version":5'), "damaged at version 4"),
        (lambda text: text.replace(b"remove_objects", b"remove_objectz"), "damaged at version 9"),
        (lambda text: text.replace(b"[9.5]", b"[9.6]"), "damaged at version 7"),
        (lambda text: text + b"[]\n", "damaged at version 10"),
    ],
)
def test_a_damaged_file_imports_nothing(laptop, backup, damage, cause):
    backup.write_bytes(damage(backup.read_bytes()))
    with pytest.raises(BadInput, match=cause):
        laptop.import_log(backup, "copy")
    assert [each["space"] for each in laptop.spaces()] == ["s"]


def test_other_measures_than_the_recorded_ones_are_reported(laptop, backup, monkeypatch):
    monkeypatch.setattr("stream_app.core.state.State.measures", lambda state: {"m": NO_MEASURES})
    with pytest.raises(DamagedLog, match="version 1 does not give the measures"):
        laptop.import_log(backup, "copy")


def test_an_export_follows_a_link_and_never_replaces_a_pipe(laptop, backup):
    link, pipe = backup.with_name("link"), backup.with_name("pipe")
    link.symlink_to(backup)
    os.mkfifo(pipe)
    laptop.export_log("s", link)
    with pytest.raises(BadInput, match="not a plain file"):
        laptop.export_log("s", pipe)
    assert link.is_symlink()
    assert pipe.is_fifo()


def test_a_failed_export_keeps_the_earlier_backup(laptop, backup):
    before = backup.read_bytes()

    def interrupt(stage, done, total):
        if stage == "Exporting":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        laptop.export_log("s", backup, interrupt)
    assert backup.read_bytes() == before
    assert sorted(each.name for each in backup.parent.iterdir()) == ["data", "s.jsonl"]
