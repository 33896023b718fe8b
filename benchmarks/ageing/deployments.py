"""A new deployment of one partition, and what is done to its cache from outside."""

import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import Any
from uuid import uuid4

import redis

from scripts.servers import Cluster, Worker
from stream_app import Client
from stream_app.backends.deployment import Deployment
from stream_app.backends.sqlite.database import FILE_NAME

Opener = Callable[[], AbstractContextManager[Client]]


def opener(cluster: Cluster | None) -> Opener:
    @contextmanager
    def opened() -> Iterator[Client]:
        with ExitStack() as stack:
            settings = {"ROUGHSTREAM_DATA": stack.enter_context(tempfile.TemporaryDirectory())}
            if cluster:
                own = {"ROUGHSTREAM_PREFIX": uuid4().hex, "ROUGHSTREAM_PARTITIONS": "1"}
                settings = cluster.environment | own
                stack.enter_context(Worker(settings))
            yield stack.enter_context(Client(Deployment.from_environment(settings, timeout=120)))

    return opened


def send(client: Client, commands: Iterable[dict[str, Any]]) -> None:
    for outcome in client.send_each(commands):
        if outcome["type"] != "changed":
            raise SystemExit(f"A command was not accepted: {outcome}")


def lose_cache(client: Client) -> None:
    """It returns when the owner has noticed, which takes a worker up to half a second."""
    if url := client.deployment.redis:
        tag = f"{{{client.deployment.prefix}:0}}"
        with redis.from_url(url) as server:
            server.delete(*server.keys(f"{tag}*"))
            while not server.exists(tag):
                time.sleep(0.001)
    else:
        with closing(sqlite3.connect(client.deployment.data / FILE_NAME)) as sql, sql:
            sql.execute("DELETE FROM cache")


def cached_bytes(client: Client, space: str) -> int:
    client.summary(space)
    if url := client.deployment.redis:
        with redis.from_url(url) as server:
            keys = server.keys(f"{{{client.deployment.prefix}:0}}:{space}:*")
            return sum(server.memory_usage(key, samples=0) for key in keys)
    with closing(sqlite3.connect(client.deployment.data / FILE_NAME)) as sql:
        query = "SELECT sum(length(value)) FROM cache WHERE space = ?"
        return int(sql.execute(query, (space,)).fetchone()[0])
