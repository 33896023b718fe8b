"""docker-compose.yml as Compose itself reads it. No container is built or started."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.servers.jars import KAFKA_VERSION

ROOT = Path(__file__).parent.parent


def compose_command():
    docker = shutil.which("docker")
    if (
        docker
        and not subprocess.run([docker, "compose", "version"], capture_output=True).returncode
    ):
        return [docker, "compose"]
    folders = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    plugin = shutil.which("docker-compose", path=folders)
    assert plugin, "Docker Compose is missing. Install it, or let scripts/test do so."
    return [plugin]


@pytest.fixture(scope="module")
def services():
    command = [*compose_command(), "--file", ROOT / "docker-compose.yml", "config", "--format=json"]
    return json.loads(subprocess.check_output(command))["services"]


def advertised(services):
    listeners = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    return dict(listener.split("://") for listener in listeners.split(","))


def test_every_port_is_published_on_loopback_only(services):
    hosts = {name: [p["host_ip"] for p in service["ports"]] for name, service in services.items()}
    assert hosts == {"kafka": ["127.0.0.1"], "redis": ["127.0.0.1"], "worker": ["127.0.0.1"]}


def test_the_worker_waits_for_healthy_servers(services):
    conditions = {name: on["condition"] for name, on in services["worker"]["depends_on"].items()}
    assert conditions == {"kafka": "service_healthy", "redis": "service_healthy"}
    assert all(service["healthcheck"]["test"] for service in services.values())


def test_the_worker_is_checked_where_it_reports_readiness(services):
    worker = services["worker"]
    assert worker["command"] == ["worker", "--health", "0.0.0.0:9464"]
    assert ":9464/ready" in worker["healthcheck"]["test"][-1]
    assert Path(worker["build"]["context"], worker["build"]["dockerfile"]).is_file()


def test_kafka_advertises_an_address_for_the_worker_and_one_for_the_host(services):
    (port,) = services["kafka"]["ports"]
    assert advertised(services) == {
        "INTERNAL": services["worker"]["environment"]["ROUGHSTREAM_KAFKA"],
        "HOST": f"{port['host_ip']}:{port['published']}",
    }


def test_data_lives_in_volumes_and_is_never_dropped(services):
    kafka, redis = services["kafka"], services["redis"]
    mounts = [(mount["type"], mount["target"]) for mount in kafka["volumes"] + redis["volumes"]]
    assert mounts == [("volume", kafka["environment"]["KAFKA_LOG_DIRS"]), ("volume", "/data")]
    assert kafka["environment"]["KAFKA_LOG_RETENTION_MS"] == "-1"
    assert redis["command"][-2:] == ["--maxmemory-policy", "noeviction"]


def test_the_broker_is_the_version_that_the_tests_run(services):
    assert services["kafka"]["image"] == f"apache/kafka:{KAFKA_VERSION}"
