"""Deployments of their own on the shared servers."""

from uuid import uuid4

import pytest

from scripts.servers import Worker
from tests.operations.operating import HURRIED, connected


def _new_deployment(servers):
    own = {"ROUGHSTREAM_PREFIX": f"ops-{uuid4().hex[:8]}", "ROUGHSTREAM_PARTITIONS": "2"}
    return servers.environment | own | {"ROUGHSTREAM_TIMEOUT": "60"}


@pytest.fixture
def unused(servers):
    """The settings of a deployment that has no topics and no worker yet."""
    return _new_deployment(servers)


@pytest.fixture(scope="session")
def worker(servers):
    with Worker(_new_deployment(servers), HURRIED) as worker:
        yield worker


@pytest.fixture
def served(worker):
    with connected(worker.environment) as client:
        yield client
