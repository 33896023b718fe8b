"""Ways of reaching Redis that a release of its client has broken."""

import os
import resource
from contextlib import ExitStack, closing
from tempfile import TemporaryDirectory

import pytest

from scripts.servers import Redis
from stream_app.backends.deployment import Deployment
from stream_app.backends.redis import RedisCache
from stream_app.service.ports import Query, Update

# The first that `select` cannot wait for.
HIGH_DESCRIPTOR = 1024


class RedisWithSocket(Redis):
    def _prepare(self):
        return [*super()._prepare(), "--unixsocket", str(self.folder / "socket")]


@pytest.fixture(scope="module")
def server():
    # pytest's own folders can be too long for a socket's path.
    with TemporaryDirectory() as folder, RedisWithSocket(folder) as server:
        yield server


def round_trip(url, space):
    with closing(RedisCache(Deployment(kafka="unused:1", redis=url))) as cache:
        cache.write(0, None, [Update(space, "models", {"field": b"value"})])
        return cache.read(0, [Query(space, "models", None)])


def test_a_unix_socket(server, space):
    assert round_trip(f"unix://{server.folder}/socket", space) == [{"field": b"value"}]


def test_a_process_with_many_open_files(server, space):
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, usual)
        resource.setrlimit(resource.RLIMIT_NOFILE, (2 * HIGH_DESCRIPTOR, usual[1]))
        for _ in range(HIGH_DESCRIPTOR):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        assert round_trip(server.url, space) == [{"field": b"value"}]
