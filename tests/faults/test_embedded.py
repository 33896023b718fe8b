"""Embedded mode when its process dies, its disk fills, or another process writes too."""

import json
import shutil
import signal
import sqlite3
from contextlib import closing
from itertools import count

import pytest

from stream_app import Client
from stream_app.backends.deployment import Deployment
from tests.faults import embedded
from tests.faults.commands import Script, WideScript
from tests.faults.forked import FORKS
from tests.sampling import quick_only


def commands_for(script, valid):
    payloads = []
    while len(script.valid) < valid:
        payloads.append(script.next())
    return payloads


def accepted(outcomes):
    return [(each["type"], each["version"]) for each in outcomes if each["type"] != "rejected"]


def assert_sound(folder, script):
    with Client(Deployment(data=folder)) as client:
        audit = client.audit(script.space, every_version=True)
    assert (audit["passed"], audit["version"]) == (True, len(script.valid))
    with closing(sqlite3.connect(folder / "roughstream.sqlite")) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        causes = sql.execute("SELECT value FROM events").fetchall()
        causes = [each for (value,) in causes if (each := json.loads(value)).get("part", 1) == 1]
        commands = [position for (position,) in sql.execute("SELECT position FROM commands")]
    assert [each["cause"]["offset"] for each in causes] == commands


def in_a_process(function, *arguments):
    process = FORKS.Process(target=function, args=arguments)
    process.start()
    return process


def exit_code(process):
    process.join()
    return process.exitcode


def test_a_process_killed_in_mid_write_leaves_whole_versions(tmp_path):
    script = Script("s", seed=1)
    payloads, deaths = commands_for(script, 3), 0
    for last_write in count(1, 9):
        folder = tmp_path / str(last_write)
        code = exit_code(in_a_process(embedded.send_and_die, folder, payloads, last_write))
        with Client(Deployment(data=folder)) as client:
            kept = sum(each["version"] for each in client.spaces())
            again = accepted(client.send_all(payloads))
        assert again == [("duplicate" if v <= kept else "changed", v) for v in (1, 2, 3)]
        assert_sound(folder, script)
        if code != -signal.SIGKILL:
            break
        deaths += 1
    assert (code, kept) == (0, 3)
    assert deaths > 3


@pytest.mark.parametrize("stride", quick_only([17], [17, 1]))
def test_a_compaction_that_is_killed_loses_nothing_and_can_be_run_again(tmp_path, stride):
    script = Script("s", seed=3)
    embedded.send(tmp_path / "whole", payloads := commands_for(script, 40))
    for last_write in count(1, stride):
        folder = shutil.copytree(tmp_path / "whole", tmp_path / str(last_write))
        code = exit_code(in_a_process(embedded.compact_and_die, folder, last_write))
        with Client(Deployment(data=folder)) as client:
            assert client.versions("s") in (range(1, 41), range(40, 41))
            assert client.audit("s", every_version=True, repair=True)["passed"]
            client.compact(0)
            assert accepted(client.send_all(payloads)) == [("duplicate", v) for v in range(1, 41)]
        if code != -signal.SIGKILL:
            break
    assert (code, last_write > 50) == (0, True)


@pytest.mark.parametrize("room", [0, 1_500_000])
def test_a_full_disk_refuses_the_write_and_the_same_client_goes_on(tmp_path, room):
    script, (ours, theirs) = WideScript("s", seed=1), FORKS.Pipe()
    work = embedded.send_through_a_full_disk, tmp_path, commands_for(script, 3), room, theirs
    assert exit_code(in_a_process(*work)) == 0
    errors, versions, retries = zip(*ours.recv(), strict=True)
    assert all("roughstream.sqlite" in error and "full" in error for error in errors)
    assert (versions, retries) == ((1, 2), ("changed", "changed"))
    assert_sound(tmp_path, script)


def test_two_processes_race_to_send_the_same_commands(tmp_path):
    script, barrier = Script("s", seed=2), FORKS.Barrier(2)
    work = embedded.send_in_step, tmp_path, commands_for(script, 40), barrier
    assert list(map(exit_code, [in_a_process(*work), in_a_process(*work)])) == [0, 0]
    assert_sound(tmp_path, script)
    with Client(Deployment(data=tmp_path)) as client:
        published = accepted(client.events("s", after=0).drain())
    assert published == [(kind, v) for v in range(1, 41) for kind in ("changed", "duplicate")]


@pytest.mark.parametrize(
    "name", quick_only(["client 3"], ["client 3", *(f"plain {n}" for n in range(6))])
)
def test_every_command_fetches_all_that_it_needs_from_the_cache(tmp_path, name):
    script = Script(name, 1)
    for payload in commands_for(script, 100):
        with Client(Deployment(data=tmp_path)) as client:
            assert client.send(payload).get("code") != "internal_error"
    assert_sound(tmp_path, script)
