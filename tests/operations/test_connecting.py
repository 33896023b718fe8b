"""Addresses that do not answer, and a client that is never closed."""

import logging
import os
import socket
import subprocess
import sys

import pytest

from scripts.servers.process import HOST, free_ports
from tests.operations.operating import PATIENCE, complaints, connected


@pytest.mark.slow
def test_a_silent_address_among_three_fails_no_call(served, worker, space):
    served.create(space, [1, 2], beta=0.1)
    with socket.create_server((HOST, 0)) as silent:
        broker = served.deployment.kafka
        listed = f"{HOST}:{silent.getsockname()[1]},{broker},{broker}"
        settings = {"ROUGHSTREAM_KAFKA": listed, "ROUGHSTREAM_TIMEOUT": "20"}
        # The addresses are tried in a random order.
        for number in range(12):
            with connected(worker.environment | settings) as client:
                client.add(space, f"a{number}", [1, 2])
                assert client.snapshot(space).version == number + 2


def test_a_refused_connection_is_named_whatever_is_logged(unused, caplog):
    caplog.set_level(logging.CRITICAL, "aiokafka")
    (port,) = free_ports(1)
    settings = {"ROUGHSTREAM_KAFKA": f"{HOST}:{port}", "ROUGHSTREAM_TIMEOUT": "2"}
    (complaint,) = complaints(unused | settings)
    assert "Connect call failed" in complaint


@pytest.mark.parametrize(
    "ending", ["", "del client; gc.collect(); assert threading.active_count() == 1"]
)
def test_a_client_that_is_not_closed_ends_quietly(worker, space, ending):
    program = (
        "import gc, threading, stream_app\n"
        "client = stream_app.connect()\n"
        f"client.create({space!r}, [1, 2], beta=0.1); client.spaces()\n{ending}"
    )
    command, settings = [sys.executable, "-c", program], os.environ | worker.environment
    finished = subprocess.run(command, env=settings, capture_output=True, timeout=PATIENCE)
    assert (finished.returncode, finished.stderr) == (0, b"")
