import json
from pathlib import Path

import pytest


def commands(space):
    create = {"type": "create_space", "space": space, "decision": ["é", "é", "b"], "beta": 0}
    add = {"type": "add_structure", "space": space, "name": "a\u2028", "columns": {"a": [1, 2, 2]}}
    return [json.dumps(command, ensure_ascii=False) for command in (create, add)]


def test_send_and_show_give_the_papers_sets(cli, both_modes, cases, space):
    text = (cases / "students.jsonl").read_text().replace('"students"', json.dumps(space))
    Path("commands.jsonl").write_text(text)
    assert [event["version"] for event in cli("send", "commands.jsonl").events] == [*range(1, 10)]
    for line in (cases / "students.expected.jsonl").read_text().splitlines():
        expected = json.loads(line)
        shown = cli("show", space, "--json", "--at", expected["version"]).json["models"]
        for model, classes in expected["sets"].items():
            for label, sets in classes.items():
                assert {side: shown[model]["classes"][label][side] for side in sets} == sets


def test_a_bad_line_is_rejected_like_any_other(cli, both_modes, space):
    create, add = (command.encode() for command in commands(space))
    Path("c.jsonl").write_bytes(b"\n".join([create, b"", b"{oops", b'"\xff"', add, add]))
    result = cli("send", "c.jsonl", status=1)
    outcomes = [event.get("code", event["type"]) for event in result.events]
    assert outcomes == ["changed", "malformed", "malformed", "changed", "structure_exists"]
    assert result.err.startswith("Rejected 3 of 5 commands, first on line 3: ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("separator", ["\n", "\r\n", "\r", "\r\n \r\n\n", "\n\ufeff"])
def test_files_as_editors_save_them(cli, encoding, separator):
    Path("c.jsonl").write_bytes(separator.join(commands("s")).encode(encoding))
    _, added = cli("send", "c.jsonl").events
    assert added["cause"]["name"] == "a\u2028"
    assert {(c["class"], *c["added"]) for c in added["changes"] if c["set"] == "lower"} == {
        ("é", "1")
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"\n\n", "no command"),
        ("{}".encode("utf-16") + b"\x00", "not whole utf-16 text"),
    ],
)
def test_an_unreadable_file(cli, content, message):
    if content is not None:
        Path("c.jsonl").write_bytes(content)
    assert message in cli("send", "c.jsonl", status=2).err


def test_a_slow_pipe_gets_each_outcome_before_its_next_line(both_modes, spawn, space):
    sender = spawn("send", "-")
    create, add = (command.encode() + b"\n" for command in commands(space))
    for version, piece in enumerate([create + add[:20], add[20:]], 1):
        sender.stdin.write(piece)
        sender.stdin.flush()
        assert json.loads(sender.stdout.readline())["version"] == version
    assert sender.communicate() == (b"", b"")
    assert sender.returncode == 0
