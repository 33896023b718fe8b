"""Runs a service under a prefix of its own, and talks to every service in the same way."""

import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any
from uuid import uuid4

import psutil
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from pyroaring import BitMap

from scripts.servers import Cluster, Worker
from scripts.servers.process import Server
from stream_app.contract import roaring

PARTITIONS = 8
_LONGEST_MESSAGE = 100 << 20
_PATIENCE_SECONDS = 120


class Peer(Server):
    ready_line = "peer started"

    def __init__(self, folder: str, module: str, environment: Mapping[str, str]) -> None:
        super().__init__(folder, 0)
        self._module, self.environment = module, {**os.environ, **environment}

    def _prepare(self) -> list[str]:
        return [sys.executable, "-m", f"benchmarks.service.{self._module}"]


class Service:
    def __init__(self, environment: dict[str, str], servers: Sequence[Server]) -> None:
        self.environment, self.servers = environment, servers
        self._prefix = environment["ROUGHSTREAM_PREFIX"]
        common = {
            "bootstrap.servers": environment["ROUGHSTREAM_KAFKA"],
            "message.max.bytes": _LONGEST_MESSAGE,
            "socket.nagle.disable": True,
        }
        self._producer = Producer({**common, "partitioner": "murmur2", "linger.ms": 0})
        self._consumer = Consumer(
            {**common, "group.id": uuid4().hex, "enable.auto.commit": False},
            **{"fetch.max.bytes": _LONGEST_MESSAGE, "fetch.queue.backoff.ms": 1},
        )
        topic = f"{self._prefix}.events"
        places = [TopicPartition(topic, each, OFFSET_BEGINNING) for each in range(PARTITIONS)]
        self._consumer.assign(places)

    def send(self, space: str, value: bytes, headers: Mapping[str, bytes] | None = None) -> None:
        self._producer.produce(f"{self._prefix}.commands", value, space, headers=headers or {})
        self._producer.poll(0)

    def receive(self, count: int = 1) -> list[bytes]:
        values: list[bytes] = []
        while len(values) < count:
            messages = self._consumer.consume(min(500, count - len(values)), _PATIENCE_SECONDS)
            if not messages or any(message.error() for message in messages):
                raise SystemExit(f"No answer came:\n{self.servers[0].log_file.read_text()[-3000:]}")
            values += [message.value() for message in messages]
        return values

    def skip_to_end(self) -> None:
        while self._consumer.consume(500, 1):
            pass

    def processor_seconds(self) -> list[float]:
        return [sum(psutil.Process(each.pid).cpu_times()[:2]) for each in self.servers]

    def resident_bytes(self) -> int:
        return sum(psutil.Process(each.pid).memory_info().rss for each in self.servers)

    def close(self) -> None:
        self._producer.flush()
        self._consumer.close()


@contextmanager
def ours(cluster: Cluster, workers: int = 1) -> Iterator[Service]:
    environment = cluster.environment | {"ROUGHSTREAM_PREFIX": uuid4().hex}
    with ExitStack() as stack:
        started = [stack.enter_context(Worker(environment)) for _ in range(workers)]
        time.sleep(0.5)
        for worker in started:
            worker.wait_until_ready()
        yield stack.enter_context(closing(Service(environment, started)))


@contextmanager
def peer(cluster: Cluster, module: str) -> Iterator[Service]:
    prefix = uuid4().hex
    environment = cluster.environment | {"ROUGHSTREAM_PREFIX": prefix}
    admin = AdminClient({"bootstrap.servers": cluster.kafka.address})
    roomy = {"max.message.bytes": str(_LONGEST_MESSAGE)}
    topics = [NewTopic(f"{prefix}.{n}", PARTITIONS, config=roomy) for n in ("commands", "events")]
    for created in admin.create_topics(topics).values():
        created.result()
    with (
        tempfile.TemporaryDirectory() as folder,
        Peer(folder, module, environment | {"TMPDIR": folder}) as server,
        closing(Service(environment, [server])) as service,
    ):
        yield service
        server.kill()


def fold(events: Iterable[Mapping[str, Any]]) -> dict[tuple[str, ...], BitMap]:
    """Positions by space, model, class and side, from either service's events."""

    def members(listed: Any) -> BitMap:
        if isinstance(listed, str):
            return roaring.decode(listed)
        return BitMap(int(id) - 1 for id in listed)

    sets: defaultdict[tuple[str, ...], BitMap] = defaultdict(BitMap)
    for event in events:
        for change in event["changes"]:
            name = event["space"], change["model"], change["class"], change["set"]
            sets[name] = (sets[name] | members(change["added"])) - members(change["removed"])
    return {name: members for name, members in sets.items() if members}


def require_same_sets(first: Iterable[Any], second: Iterable[Any]) -> None:
    sets = fold(first)
    if not sets or sets != fold(second):
        raise SystemExit("The services' answers differ.")
