import pytest

from tests.interop.outside import Wire


@pytest.fixture
def environment(cluster_environment):
    return cluster_environment


@pytest.fixture
def wire(environment):
    with Wire(environment["ROUGHSTREAM_KAFKA"]) as wire:
        yield wire
