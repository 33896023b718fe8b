"""Deployments of their own on the shared servers."""

import sys
from pathlib import Path
from uuid import uuid4

import pytest

from scripts.servers import Worker
from tests.operations.operating import connected


def _new_deployment(servers):
    own = {"ROUGHSTREAM_PREFIX": f"ops-{uuid4().hex[:8]}", "ROUGHSTREAM_PARTITIONS": "2"}
    return servers.environment | own | {"ROUGHSTREAM_TIMEOUT": "60"}


@pytest.fixture
def unused(servers):
    """The settings of a deployment that has no topics and no worker yet."""
    return _new_deployment(servers)


@pytest.fixture(scope="session")
def worker(servers):
    hurried = sys.executable, str(Path(__file__).with_name("hurried_worker.py"))
    with Worker(_new_deployment(servers), hurried) as worker:
        yield worker


@pytest.fixture
def served(worker):
    with connected(worker.environment) as client:
        yield client
