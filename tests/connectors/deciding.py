"""The decisions that a script's space must have, and a topic of them as librdkafka reads it."""

import json
import sys
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from scripts.servers import Worker
from tests.faults.checker import require
from tests.faults.transcript import librdkafka
from tests.oracle import Oracle


class Publishing(Worker):
    """`roughstream publish` with these arguments."""

    ready_line = "publishing"

    def __init__(self, environment, *arguments, program=(sys.executable, "-m", "stream_app")):
        super().__init__(environment, program)
        self._arguments = arguments

    def _prepare(self):
        return [*self._program, "publish", *self._arguments, "--health", self.address]


class Truth:
    """`at(version)` has each object's decision and possible classes, by the oracle."""

    def __init__(self, script, model=None):
        self._script, self._model, self._oracle, self._versions = script, model, Oracle(), [{}]

    def at(self, version=None):
        for command in self._script.valid[len(self._versions) - 1 : version]:
            if command["type"] == "delete_space":
                self._oracle = Oracle()
                self._versions.append({})
            else:
                self._oracle.apply(command)
                self._versions.append(self._outlooks())
        return self._versions[-1 if version is None else version]

    def changes(self, after=0):
        """Each with its version, in no order within that. None stands for a removal."""
        found = set()
        for version in range(after + 1, len(self._script.valid) + 1):
            old, new = self.at(version - 1), self.at(version)
            found |= {(version, x, new.get(x)) for x in old | new if old.get(x) != new.get(x)}
        return found

    def _outlooks(self):
        oracle, outlooks = self._oracle, {}
        sets = oracle.sets().get(self._model or next(iter(oracle.models)), {})
        for object in oracle.ids:
            possible = tuple(sorted(label for label in sets if object in sets[label]["upper"]))
            accepting = [label for label in possible if object in sets[label]["lower"]]
            outlooks[object] = accepting[0] if len(accepting) == 1 else None, possible
        return outlooks


def outlook(record):
    is_gone = record is None or record.get("removed")
    return None if is_gone else (record["decision"], tuple(record["possible"]))


def folded(keyed, truth=None):
    """No record may repeat the one before it, skip one, or be untrue of its version."""
    told, versions = {}, {}
    for object, record in keyed:
        old, new = told.pop(object, None), outlook(record)
        require(old != new, f"{object} is told {new} twice")
        if record:
            require(record["previous"] == (old and old[0]), f"{object} missed a record")
            require(record["version"] >= versions.get(object, 0), f"{object} goes back in time")
            versions[object] = record["version"]
            is_true = not truth or truth.at(record["version"]).get(object) == new
            require(is_true, f"{record} is not true")
        if new:
            told[object] = new
    return told


def messages_on(address, topic, isolation="read_committed"):
    """All that can be read now."""
    options = {"group.id": "sink", "enable.partition.eof": True, "isolation.level": isolation}
    options |= {"enable.auto.commit": False, "fetch.wait.max.ms": 10}
    with closing(Consumer(librdkafka(address) | options)) as consumer:
        unread, found = set(consumer.list_topics(timeout=60).topics[topic].partitions), []
        consumer.assign([TopicPartition(topic, each, OFFSET_BEGINNING) for each in unread])
        while unread:
            message = consumer.poll(60)
            if message.error():
                unread.discard(message.partition())
            else:
                found.append(message)
    return found


def records_on(address, topic):
    messages = messages_on(address, topic)
    return [(each.key().decode(), json.loads(each.value() or "null")) for each in messages]
