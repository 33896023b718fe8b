"""Real servers, started once, and a client for each mode."""

import os
from uuid import uuid4

import pytest
from hypothesis.internal.conjecture import providers

from scripts.servers import Cluster, Worker
from stream_app import Client
from stream_app.backends.deployment import Deployment

# Tests that mostly wait. Started first, they do that while the others use the processor.
WAITING = ("tests/faults/", "tests/operations/", "tests/cli/test_installs", "tests/web/test_page")

# Hypothesis mixes in constants from whichever of our modules are loaded, so a seeded test would
# draw other examples after other tests.
providers._get_local_constants = lambda: providers._local_constants


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(WAITING))


@pytest.fixture(autouse=True)
def _no_outside_deployment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("ROUGHSTREAM_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def servers():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def cluster_environment(servers):
    """A deployment with a running worker, which tests share. Give each space its own name."""
    with Worker(servers.environment):
        yield servers.environment


@pytest.fixture
def embedded_environment(tmp_path):
    return {"ROUGHSTREAM_DATA": str(tmp_path / "data")}


@pytest.fixture(params=["embedded", "cluster"])
def environment(request):
    return request.getfixturevalue(f"{request.param}_environment")


@pytest.fixture
def client(environment):
    with Client(Deployment.from_environment(environment)) as client:
        yield client


@pytest.fixture
def space():
    return f"space-{uuid4().hex[:12]}"
