import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from typer.main import get_command

from stream_app.cli.app import app
from stream_app.cli.terminal import percent

NASTY = "[/]\x1b[2J\x9b:smile:\u202e"
SHOWN = r"[/]\x1b[2J\x9b:smile:\u202e"


@pytest.mark.parametrize("terminal", ["0", "1"])
def test_users_text_is_only_text(cli, write, monkeypatch, terminal):
    monkeypatch.setenv("TTY_COMPATIBLE", terminal)
    monkeypatch.setenv("COLUMNS", "300")
    values = [NASTY + letter for letter in "aabb"]
    table = write("t.csv", id=[NASTY + n for n in "1234"], **{NASTY: values}, d=values)
    for arguments in (
        ("load", table, "--space", NASTY, "--decision", "d", "--id", "id"),
        ("spaces",),
        ("show", NASTY, "--members"),
        ("show", NASTY, "--structure", NASTY),
        ("explain", NASTY, NASTY + "1"),
        ("classify", NASTY, table, "--id", "id"),
        ("what-if", NASTY, table, "--group", f"g={NASTY}", "--only", NASTY),
        ("rules", NASTY),
        ("reduce", NASTY),
        ("diff", NASTY, 1, 2),
        ("watch", NASTY, "--after", 1, "--until", 2),
        ("label", NASTY, f"{NASTY}1={NASTY}"),
        ("audit", NASTY),
    ):
        result = cli(*arguments)
        assert SHOWN in result.out
        assert not re.search("\x1b\\[2J|[\x9b\u202e]", result.out + result.err)
    assert SHOWN in cli("show", NASTY + "?", status=2).err
    result = cli("show", NASTY, "--json")
    assert result.out.isascii()
    assert result.json["space"] == NASTY


def test_a_near_miss_is_not_rounded_to_perfection():
    shares = [0, 0.0001, 0.5, 0.9999, 1]
    assert list(map(percent, shares)) == ["0.0%", "0.1%", "50.0%", "99.9%", "100.0%"]


def test_an_ascii_locale(cli, spawn, write):
    table = write("t.csv", größe=["日本", "b"] * 2, d=["é", "b"] * 2)
    cli("load", table, "--space", "né", "--decision", "d")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    out, err = spawn("show", "né", **locale).communicate()
    assert (rb"gr\xf6\xdfe" in out, err) == (True, b"")
    assert "größe".encode() in spawn("show", "né", "--json", **locale).communicate()[0]


@pytest.mark.parametrize("flags", [[], ["--json"], ["--help"]])
def test_a_closed_pipe_is_quiet(spawn, flags):
    reading, writing = os.pipe()
    os.close(reading)
    process = spawn("spaces", *flags, stdout=writing)
    os.close(writing)
    assert (process.communicate()[1], process.returncode) == (b"", 141)


FULL = "Error: Cannot write the output: No space left on device.\n"


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("spaces >/dev/full", 2, FULL),
        ("spaces --json >/dev/full", 2, FULL),
        ("--help >/dev/full", 2, FULL),
        ("load --help >/dev/full", 2, FULL),
        ("spaces --json >&-", 0, ""),
        ("send - <&-", 2, "Error: There is no command in standard input.\n"),
        ("show nothing 2>&-", 2, ""),
        ("show nothing 2>/dev/full", 2, ""),
        ("no-such-command 2>/dev/full", 2, ""),
    ],
)
def test_a_closed_or_full_stream(cli, line, status, message):
    shell = ["sh", "-c", f'"$0" -m stream_app {line}', sys.executable]
    ended = subprocess.run(shell, capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stdout, ended.stderr) == (status, "", message)


def test_a_terminal_gets_a_bar_that_stays_out_of_the_output(spawn, space, load_patients):
    load_patients()
    screen, terminal = pty.openpty()
    process, shown = spawn("audit", space, "--json", stderr=terminal, TERM="xterm"), b""
    os.close(terminal)
    with suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    assert b"Replaying" in shown
    assert process.communicate()[0].startswith(b'{"space"')


def test_help_and_show_import_nothing_heavy(spawn, space, load_patients):
    load_patients()

    def imported(*arguments):
        report = spawn(*arguments, python=["-X", "importtime"]).communicate()[1].decode()
        return {line.rpartition("|")[2].strip() for line in report.splitlines()}

    heavy = {"numpy", "numba", "pyarrow", "pandas", "aiokafka", "redis", "fastapi", "typer"}
    assert imported("--help") & heavy == {"typer"}
    assert imported("show", space) & heavy == {"typer"}
    assert imported("show", space, "--json") & heavy == {"typer", "numpy", "pyarrow"}


def test_each_command_and_flag_has_help_and_is_in_the_manual(cli):
    docs = Path(__file__).parents[2] / "docs"
    manual = (docs / "cli.md").read_text() + (docs / "tables.md").read_text()
    for name, command in get_command(app).commands.items():
        assert f"`{name}" in manual
        shown = cli(name, "--help").out
        assert max(map(len, shown.splitlines())) <= 80
        for parameter in command.params:
            assert parameter.help
            if (flag := parameter.opts[0]).startswith("--"):
                assert flag in shown
                assert flag in manual
