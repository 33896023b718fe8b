"""A compaction takes in every space, so these tests have a deployment to themselves."""

from uuid import uuid4

import pytest

from scripts.servers import Worker
from tests.operations.operating import connected


@pytest.fixture(scope="session")
def ageing_worker(servers):
    own = {"ROUGHSTREAM_PREFIX": f"ageing-{uuid4().hex[:8]}", "ROUGHSTREAM_PARTITIONS": "2"}
    with Worker(servers.environment | own | {"ROUGHSTREAM_TIMEOUT": "60"}) as worker:
        yield worker


@pytest.fixture
def cluster_environment(ageing_worker):
    yield {n: v for n, v in ageing_worker.environment.items() if n.startswith("ROUGHSTREAM_")}
    with connected(ageing_worker.environment) as client:
        for each in client.spaces():
            client.delete(each["space"])
