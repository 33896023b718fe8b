"""A worker as an operator meets it: ports, probes, metrics, logs, memory and signals."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.error import HTTPError

import orjson
import psutil
import pytest

from scripts.servers import Redis, Worker
from stream_app import BadInput
from stream_app.backends.kafka.health import serving_health
from tests.operations.operating import (
    HURRIED,
    PATIENCE,
    Stranger,
    complaints,
    connected,
    creation,
    eventually,
    metric,
    roughstream,
    space_away_from,
)


def listening(pid):
    sockets = psutil.Process(pid).net_connections()
    return {tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN}


def heavy_command(space, gate):
    command = {"type": "add_structure", "space": space, "name": "a", "columns": {"a": [1, 2]}}
    return command | {"source": {"busy_while": str(gate)}}


def test_a_plain_worker_opens_no_port_ignores_faust_and_stops_cleanly(unused, tmp_path):
    faust = {
        "BROKER_URL": "amqp://127.0.0.1:1",
        "BROKER_CONSUMER_URL": "amqp://127.0.0.1:1",
        "PROCESSING_GUARANTEE": "exactly_once",
        "APP_WEB_ENABLED": "true",
        "APP_DATADIR": str(tmp_path / "faust"),
        "F_DATADIR": str(tmp_path / "faust"),
        "TOPIC_DISABLE_LEADER": "false",
        "TOPIC_ALLOW_DECLARE": "true",
        "STREAM_BUFFER_MAXSIZE": "not a number",
    }
    command = [sys.executable, "-m", "stream_app", "worker"]
    options = {"env": os.environ | unused | faust, "cwd": tmp_path, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **options) as process, connected(unused) as client:
        try:
            assert client.send(creation("s"))["version"] == 1
            assert listening(process.pid) == set()
            process.send_signal(signal.SIGTERM)
            lines = list(map(orjson.loads, process.communicate(timeout=PATIENCE)[1].splitlines()))
        finally:
            process.kill()
    assert process.returncode == 0
    assert {"time", "level", "logger", "thread", "message"} == set().union(*lines)
    assert lines[-1]["message"] == "worker stopped"
    assert list(tmp_path.iterdir()) == []
    assert complaints(unused) == ["workers: none; start one with `roughstream worker`"]


def test_a_port_alone_means_loopback():
    before = listening(os.getpid())
    with serving_health("0", {}):
        ((host, port),) = listening(os.getpid()) - before
        with pytest.raises(BadInput, match="in use"), serving_health(str(port), {}):
            pass
    assert host == "127.0.0.1"


def test_probes(worker):
    assert listening(worker.pid) == {("127.0.0.1", worker.port)}
    worker.wait_until_ready()
    assert worker.get("/live") == worker.get("/ready?from=probe") == "yes\n"
    with pytest.raises(HTTPError, match="404"):
        worker.get("/")


def test_an_outage_fails_only_readiness_and_sigterm_ends_a_busy_worker(unused, tmp_path):
    def is_ready():
        with suppress(HTTPError):
            return worker.get("/ready")

    gate = tmp_path / "gate"
    gate.touch()
    with Redis(tmp_path) as cache:
        environment = unused | {"ROUGHSTREAM_REDIS": cache.url}
        with Worker(environment, HURRIED) as worker, connected(environment) as client:
            cache.kill()
            eventually(lambda: metric(worker, "roughstream_retries_total") and not is_ready())
            assert worker.get("/live")
            cache.start()
            eventually(is_ready)
            stranger = Stranger(client, "s")
            stranger.send(creation("s"))
            stranger.send(orjson.dumps(heavy_command("s", gate)))
            stranger.flush()
            eventually(gate.read_text)
            os.kill(worker.pid, signal.SIGTERM)
            assert worker._process.wait(PATIENCE) == 0
    lines = map(orjson.loads, worker.log_file.read_text().splitlines())
    assert any("cannot use Redis" in line["message"] for line in lines)


def test_metrics_count_what_happened(served, worker, space):
    def counts():
        kinds = "changed", "duplicate", "rejected"
        found = [metric(worker, "roughstream_outcomes_total", type=kind) for kind in kinds]
        return found + [metric(worker, f"roughstream_{n}_total") for n in ("forwarded", "rebuilds")]

    before, stranger = counts(), Stranger(served, space)
    for command in (creation(space, id="i"), creation(space, id="i"), creation(space)):
        stranger.send(command, partition=1 - stranger.partition)
    assert stranger.codes(3) == ["changed", "duplicate", "space_exists"]
    served.audit(space, repair=True)
    eventually(lambda: [n - b for n, b in zip(counts(), before, strict=True)] == [1, 1, 1, 3, 1])
    assert metric(worker, "roughstream_latency_seconds_count") >= 2


def test_a_heavy_space_shows_as_lag_and_stalls_no_other_partition(served, worker, space, tmp_path):
    light, gate = space_away_from(served, space), tmp_path / "gate"
    lag = {
        "name": "roughstream_lag_offsets",
        "partition": str(served._backend.log.home(space.encode())),
    }
    served.send(creation(space))
    gate.touch()
    with ThreadPoolExecutor() as threads:
        heavy = threads.submit(served.send, heavy_command(space, gate))
        try:
            eventually(gate.read_text)
            served.send(creation(light))
            assert served.add(light, "a", [1, 2]).version == 2
            assert served.summary(space)["version"] == 1
            eventually(lambda: metric(worker, **lag))
            assert worker.get("/live") == worker.get("/ready") == "yes\n"
            assert not heavy.done()
        finally:
            gate.unlink()
    assert heavy.result()["version"] == 2


def test_an_idle_space_leaves_memory_and_comes_back(served, worker, space):
    served.create(space, [1, 2] * 500, beta=0.1)

    def is_held_once_used():
        served.label_objects(space, {"1": 2})
        return metric(worker, "roughstream_held_bytes") > 1000

    eventually(is_held_once_used)
    eventually(lambda: metric(worker, "roughstream_held_bytes") == 0)
    served.add(space, "a", [1, 2] * 500)
    assert served.audit(space)["passed"]


@pytest.mark.slow
def test_two_prefixes_share_servers_and_nothing_else(served, cluster_environment, space):
    with connected(cluster_environment) as other:
        other.create(space, ["other"], beta=0.1)
        served.create(space, [1, 2], beta=0.2)
        assert served.audit(space, repair=True)["passed"]
        assert (other.summary(space)["objects"], served.summary(space)["objects"]) == (1, 2)


def test_doctor_passes_a_sound_deployment(worker):
    finished = roughstream(worker.environment, "doctor", "--json")
    findings = {(each["subject"], each["ok"]) for each in orjson.loads(finished.stdout)}
    assert findings == {("Redis", True), ("Kafka", True), ("Spaces", True)}
    assert finished.returncode == 0
