"""The view from outside: another Kafka client, other programs, and the published documents."""

import json
import os
import re
import subprocess
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from confluent_kafka import Consumer, Producer, TopicPartition

ROOT = Path(__file__).parents[2]
COMMANDS, EVENTS = "roughstream.commands", "roughstream.events"
PARTITIONS = 8


class Seen(NamedTuple):
    partition: int
    key: str | None
    headers: dict[str, str]
    value: bytes

    @property
    def event(self):
        return json.loads(self.value)


class Wire(AbstractContextManager):
    """Sends with librdkafka's default partitioner, and sees what is published from now on."""

    def __init__(self, brokers):
        self._brokers, self._consumers = brokers, {}
        self._producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True})
        self.watch(EVENTS)

    def watch(self, topic):
        settings = {"group.id": "unused", "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        consumer = self._consumers[topic] = Consumer(
            settings | {"bootstrap.servers": self._brokers}
        )
        places = [TopicPartition(topic, partition) for partition in range(PARTITIONS)]
        for place in places:
            place.offset = consumer.get_watermark_offsets(place, timeout=30)[1]
        consumer.assign(places)

    def send(self, key, value, headers=None):
        """Returns the delivery report."""
        reports = []
        value = value if isinstance(value, bytes) else json.dumps(value).encode()
        self._producer.produce(
            COMMANDS,
            value,
            key,
            headers=headers,
            on_delivery=lambda *report: reports.append(report),
        )
        self._producer.flush(30)
        ((error, message),) = reports
        assert error is None
        return {"partition": message.partition(), "offset": message.offset()}

    def next(self, topic=EVENTS):
        message = self._consumers[topic].poll(60)
        assert message is not None
        assert message.error() is None
        headers = {name: value.decode() for name, value in message.headers() or ()}
        key = None if message.key() is None else message.key().decode()
        return Seen(message.partition(), key, headers, message.value() or b"")

    def outcome(self, place):
        """The parts of the outcome for a delivery report, matched as the contract says."""
        parts = []
        while not parts or len(parts) < parts[0].event.get("parts", 1):
            seen = self.next()
            cause = seen.event["cause"]
            if place.items() <= cause.get("origin", cause).items():
                parts.append(seen)
        return parts

    def ask(self, key, value, headers=None):
        (seen,) = self.outcome(self.send(key, value, headers))
        return seen

    def __exit__(self, *exception):
        for consumer in self._consumers.values():
            consumer.close()


def run(environment, *command, input=""):
    finished = subprocess.run(
        list(map(str, command)),
        input=input,
        env={**os.environ, **environment},
        cwd=ROOT,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def members_of(snapshot):
    """The sets that are not empty, by model, class and side."""
    return {
        (model, label, side): set(members)
        for model in snapshot.summary["models"]
        for label in snapshot.summary["classes"]
        for side in ("lower", "upper")
        if (members := snapshot.region(label, side, model))
    }


def eventually(read, holds):
    deadline = time.monotonic() + 60
    while not holds(found := read()):
        assert time.monotonic() < deadline, found
        time.sleep(0.02)
    return found


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def table(text, heading, number=0):
    """The cells of one of the tables whose first column has this heading."""
    rows = text.split(f"\n\n| {heading} |")[1 + number].partition("\n\n")[0].splitlines()[2:]
    return [[cell.strip() for cell in row.strip("|").split("|")] for row in rows]


def quoted_in(text):
    return re.findall("`([^`]+)`", text)
