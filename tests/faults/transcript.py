"""Everything that a `read_committed` consumer sees on the two topics, read with librdkafka."""

import json
import threading
from collections import Counter
from typing import NamedTuple

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition


def librdkafka(address):
    """Quiet, and quick to come back after an outage."""
    return {"bootstrap.servers": address, "log_level": 0, "reconnect.backoff.max.ms": 300}


class Command(NamedTuple):
    place: tuple[int, int]
    key: bytes | None
    value: bytes
    headers: dict[str, bytes]


def landing_place(event):
    """Where the command that an event answers was first written."""
    place = event["cause"].get("origin") or event["cause"]
    return place["partition"], place["offset"]


class Transcript(threading.Thread):
    """`events` is by partition. `versions` has the latest version published for each space."""

    def __init__(self, address, prefix, partitions):
        super().__init__(daemon=True)
        self.commands, self.events = {}, [[] for _ in range(partitions)]
        self.answered, self.versions = set(), Counter()
        self._closing = threading.Event()
        options = {"isolation.level": "read_committed", "enable.auto.commit": False}
        options |= {"group.id": "transcript", "fetch.wait.max.ms": 100, "check.crcs": True}
        self._consumer = Consumer(librdkafka(address) | options)
        self._consumer.assign(
            [
                TopicPartition(f"{prefix}.{topic}", partition, OFFSET_BEGINNING)
                for topic in ("commands", "events")
                for partition in range(partitions)
            ]
        )
        self.start()

    def run(self):
        while not self._closing.is_set():
            message = self._consumer.poll(0.1)
            if message is None or message.error():
                continue
            if message.topic().endswith(".events"):
                self._note(message.partition(), json.loads(message.value()))
            else:
                place, headers = (message.partition(), message.offset()), message.headers() or []
                self.commands[place] = Command(place, message.key(), message.value(), dict(headers))

    def close(self):
        self._closing.set()
        self.join()
        self._consumer.close()

    def _note(self, partition, event):
        self.events[partition].append(event)
        self.answered.add(landing_place(event))
        if event["type"] == "changed":
            self.versions[event["space"]] = event["version"]
