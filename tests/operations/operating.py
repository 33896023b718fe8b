"""Shorthand for an operator, and for a producer that knows nothing of our client."""

import os
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import orjson
from confluent_kafka import Producer
from prometheus_client.parser import text_string_to_metric_families

from stream_app import Client
from stream_app.backends.deployment import Deployment
from stream_app.backends.doctor import examine
from stream_app.service.history.outcomes import Tail

PATIENCE = 90
HURRIED = sys.executable, str(Path(__file__).with_name("hurried_worker.py"))


def connected(environment):
    return Client(Deployment.from_environment(environment))


def complaints(environment):
    findings = examine(Deployment.from_environment(environment))
    return [finding.detail for finding in findings if not finding.ok]


def roughstream(environment, *arguments):
    command, settings = [sys.executable, "-m", "stream_app", *arguments], os.environ | environment
    return subprocess.run(command, env=settings, capture_output=True, text=True, timeout=PATIENCE)


def eventually(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def metric(worker, name, **labels):
    families = text_string_to_metric_families(worker.get("/metrics"))
    samples = [sample for family in families for sample in family.samples]
    return next((s.value for s in samples if (s.name, s.labels) == (name, labels)), None)


def peak_memory(worker):
    status = Path(f"/proc/{worker.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) << 10


def space_away_from(client, space):
    home = client._backend.log.home
    names = (f"{space}-{number}" for number in count())
    return next(name for name in names if home(name.encode()) != home(space.encode()))


def creation(space, **fields):
    command = {"type": "create_space", "space": space, "decision": [1, 2], "beta": 0.1}
    return orjson.dumps(command | fields)


class Stranger:
    """Sends to a space's home partition, and reads that partition's outcomes from then on."""

    def __init__(self, client, space, **settings):
        self.log, self.key = client._backend.log, space.encode()
        self.partition = self.log.home(self.key)
        self._tail = Tail(self.log, self.partition, self.log.committed(self.partition))
        # Whatever is sent before a flush travels together.
        together = {"bootstrap.servers": client.deployment.kafka, "linger.ms": 60_000}
        self._producer, self._errors = Producer(together | settings), []
        self._producer.list_topics(self.log.topics.commands, PATIENCE)

    def send(self, value, **fields):
        fields = {"key": self.key, "partition": self.partition} | fields
        self._producer.produce(self.log.topics.commands, value, on_delivery=self._note, **fields)

    def flush(self):
        assert self._producer.flush(PATIENCE) == 0
        assert not any(self._errors)

    def outcomes(self, count):
        self.flush()
        found = []

        def enough():
            found.extend(entry.outcome() for entry in self._tail.poll(wait=0.5))
            return len(found) >= count

        eventually(enough)
        return found

    def codes(self, count):
        return [outcome.get("code", outcome["type"]) for outcome in self.outcomes(count)]

    def _note(self, error, message):
        self._errors.append(error)
