import signal
import subprocess
import sys
from pathlib import Path

import confluent_kafka
import psutil
import redis

from scripts.servers import Redis

ROOT = Path(__file__).parent.parent


def test_cluster_serves_on_loopback_until_sigterm():
    with subprocess.Popen([ROOT / "scripts/cluster"], stdout=subprocess.PIPE, text=True) as script:
        try:
            printed = dict(script.stdout.readline().strip().split("=") for _ in range(2))
            with redis.Redis.from_url(printed["ROUGHSTREAM_REDIS"]) as cache:
                folder = Path(cache.config_get("dir")["dir"])
            errors = []
            producer = confluent_kafka.Producer({"bootstrap.servers": printed["ROUGHSTREAM_KAFKA"]})
            producer.produce("greetings", b"hello", on_delivery=lambda e, _: errors.append(e))
            producer.flush(60)
            assert errors == [None]

            children = psutil.Process(script.pid).children(recursive=True)
            listeners = [
                connection.laddr.ip
                for child in children
                for connection in child.net_connections()
                if connection.status == psutil.CONN_LISTEN
            ]
            assert listeners == ["127.0.0.1"] * 3  # broker, controller, Redis
        finally:
            script.send_signal(signal.SIGTERM)
    assert script.returncode == 0
    assert not any(child.is_running() for child in children)
    assert not folder.exists()


def test_a_server_does_not_outlive_a_parent_that_is_killed(tmp_path):
    program = (
        "import sys; from scripts.servers import Redis\n"
        "with Redis(sys.argv[1]) as server: print(server.pid, flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", program, tmp_path]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        server = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    _, alive = psutil.wait_procs([server], timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_redis_restarts_on_the_same_port_from_its_last_snapshot(tmp_path):
    with Redis(tmp_path) as server:
        redis.Redis.from_url(server.url).set("key", "saved")
        server.stop()
        server.start()
        redis.Redis.from_url(server.url).set("key", "lost")
        server.kill()
        server.start()
        assert redis.Redis.from_url(server.url).get("key") == b"saved"
