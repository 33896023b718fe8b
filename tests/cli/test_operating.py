import json
import re
import signal
import sqlite3
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import httpx
import pytest

from scripts.servers import Worker
from scripts.servers.process import free_ports
from stream_app import naca


def edit_database(statement):
    with closing(sqlite3.connect("data/roughstream.sqlite")) as database, database:
        assert database.execute(statement).rowcount


def test_the_demo_can_be_run_twice(cli, both_modes):
    before = {entry["space"] for entry in cli("spaces", "--json").json}
    for result in (cli("demo"), cli("demo")):
        assert "2 mean_radius +228 228 +114 114 60.1%" in result.lines
        assert "consensus:0.8 512 90.0% 495 96.7% 67.0%" in result.lines
        assert "By class under learned" in result.lines
        assert "Audit passed" in result.out
    made = [entry for entry in cli("spaces", "--json").json if entry["space"] not in before]
    assert [(entry["objects"], entry["structures"]) for entry in made] == [(569, 30)] * 2


def test_the_web_demo_opens_its_page_and_streams(spawn, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f"#!{sys.executable}\nimport sys\nprint('Opened', sys.argv[1])\n")
    browser.chmod(0o755)
    demo = spawn("demo", "--web", "--pause", 0.01, BROWSER=str(browser))
    page, audited = "", False
    while not (page and audited):
        line = demo.stdout.readline().decode()
        assert line
        page = line.split()[1] if line.startswith("Opened") else page
        audited |= line.startswith("Audit passed")
    assert page.startswith("http://127.0.0.1:")
    assert page.endswith("/#/spaces/demo")
    assert httpx.get(page, trust_env=False).status_code == 200
    demo.send_signal(signal.SIGINT)
    # On a busy machine a step takes long enough to report its progress.
    assert re.fullmatch(rb"(\w+: \d+%\n)*", demo.communicate()[1])


def test_serve_takes_its_token_from_the_environment(spawn):
    server = spawn("serve", "--port", 0, ROUGHSTREAM_TOKEN="open-sesame")
    url = server.stdout.readline().decode().split()[1]
    with httpx.Client(base_url=url, trust_env=False) as http:
        assert http.get("api/spaces").status_code == 401
        assert http.get("api/spaces", headers={"Authorization": "Bearer open-sesame"}).is_success
    server.terminate()
    assert server.communicate() == (b"", b"")


def test_an_audit_fails_until_the_cache_is_repaired(cli, space, load_patients):
    load_patients()
    edit_database("UPDATE cache SET value = x'70' WHERE section = 'sets' AND value = x'f0'")
    difference = cli("audit", space, "--json", status=1).json["difference"]
    assert (difference["source"], difference["missing"]) == ("cache", ["p1"])
    assert f"roughstream audit {space} --repair" in cli("audit", space, status=1).out
    assert "Audit passed" in cli("audit", space, "--repair").out


def test_a_damaged_log_is_status_1(cli, space, load_patients):
    load_patients()
    edit_database("DELETE FROM events WHERE position = 1")
    assert cli("diff", space, 1, 4, status=1).err.startswith("Error: ")
    assert "Audit failed" in cli("audit", space, status=1).out


def test_a_long_audit_prints_its_estimate(cli, cases, monkeypatch):
    cli("load", cases / "warts.csv", "--space", "w", "--decision", "d", "--no-evaluate")
    monkeypatch.setattr(naca, "COMPARISONS_PER_SECOND", 100)
    result = cli("audit", "w", "--json")
    assert result.err.startswith("Comparing all pairs (about 28 s)\n")
    assert result.json["passed"]


def test_a_log_moves_to_either_mode(cli, space, load_patients, environment, monkeypatch):
    load_patients()
    original = cli("show", space, "--json").json
    assert "Wrote 4 versions" in cli("export-log", space, "backup.jsonl").out
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    copy = f"{space}-copy"
    assert "up to version 4" in cli("import-log", "backup.jsonl", "--space", copy).out
    assert cli("show", copy, "--json").json == original | {"space": copy}


def test_doctor(cli):
    assert {line.split()[0] for line in cli("doctor").lines} == {"ok"}


def test_doctor_on_a_cluster(cli, servers, monkeypatch):
    # A deployment of its own, as other tests damage spaces in the shared one.
    environment = servers.environment | {"ROUGHSTREAM_PREFIX": "doctored"}
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with Worker(environment):
        assert {line.split()[0] for line in cli("doctor").lines} == {"ok"}


def test_doctor_finds_a_broken_file(cli):
    Path("data").mkdir()
    Path("data/roughstream.sqlite").write_text("not a database" * 100)
    assert cli("doctor", status=3).out.startswith("FAIL  SQLite")
    assert json.loads(cli("doctor", "--json", status=3).out)[0]["ok"] is False


def test_an_unreachable_cluster_is_status_3(cli, monkeypatch):
    kafka, redis = free_ports(2)
    monkeypatch.setenv("ROUGHSTREAM_KAFKA", f"127.0.0.1:{kafka}")
    monkeypatch.setenv("ROUGHSTREAM_REDIS", f"redis://127.0.0.1:{redis}")
    monkeypatch.setenv("ROUGHSTREAM_TIMEOUT", "0.3")
    assert "Kafka" in cli("show", "s", status=3).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["worker"], "ROUGHSTREAM_KAFKA"),
        (["show", "nowhere"], "no space 'nowhere'"),
        (["shwo"], "Did you mean 'show'"),
        (["load", "t.csv"], "--space"),
        (["import-log", "absent.jsonl"], "No such file"),
        (["show", "\udcff"], "not UTF-8"),
    ],
)
def test_bad_usage_is_status_2(cli, arguments, message):
    assert message in cli(*arguments, status=2).err


def test_version(cli):
    assert cli("--version").out == f"roughstream {version('roughstream')}\n"
