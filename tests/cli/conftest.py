"""Runs the real command: in this process where that will do, since a new one takes a second."""

import csv
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

from stream_app.cli import main

ROOT = Path(__file__).parents[2]


class Result(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def events(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def lines(self):
        """With the padding of tables taken out."""
        return [" ".join(line.split()) for line in self.out.splitlines()]


@pytest.fixture
def cases():
    return ROOT / "tests" / "cases"


@pytest.fixture
def cli(embedded_environment, monkeypatch, capsys, tmp_path):
    """Runs in embedded mode, in a scratch folder, and checks the exit status."""
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    for name, value in (embedded_environment | {"COLUMNS": "80"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        result = Result(*capsys.readouterr())
        assert ended.value.code == status, result.err
        return result

    return run


@pytest.fixture
def both_modes(cli, environment, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def spawn(cli):
    """Starts the command as a process with pipes, and ends it after the test."""
    with ExitStack() as stack:

        def start(*arguments, python=(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, **extra):
            command = [sys.executable, *python, "-m", "stream_app", *map(str, arguments)]
            streams = {"stdin": subprocess.PIPE, "stdout": stdout, "stderr": stderr}
            process = stack.enter_context(
                subprocess.Popen(command, env=os.environ | extra, **streams)
            )
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def write(cli):
    def write_csv(name, /, **columns):
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
        return name

    return write_csv


@pytest.fixture
def load_patients(cli, write, space):
    """Twelve patients. Fever settles p1 to p4 (flu), and a dry cough p9 to p12 (cold)."""

    def load(*flags):
        table = write(
            "patients.csv",
            name=[f"p{number}" for number in range(1, 13)],
            fever=["high"] * 4 + ["none"] * 8,
            cough=["wet"] * 8 + ["dry"] * 4,
            ward=["east", "west"] * 6,
            illness=["flu"] * 6 + ["cold"] * 6,
        )
        naming = "--space", space, "--id", "name", "--decision", "illness"
        return cli("load", table, *naming, *flags)

    return load


@pytest.fixture
def lower(cli, space):
    """The lower sets of the consensus model, by class."""

    def read(*flags):
        classes = cli("show", space, "--json", *flags).json["models"]["consensus:0.8"]["classes"]
        return {label: " ".join(sets["lower"]) for label, sets in classes.items()}

    return read
