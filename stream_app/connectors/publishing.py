"""`roughstream publish`: keeps a compacted topic with each object's decision.

The topic is its only state. The last record of each write says how far the topic has come, and
commits with the rest. If the versions since then cannot be had, it reads the topic back, and
writes what differs from the space.
"""

import logging
from collections.abc import Generator
from contextlib import closing, suppress
from datetime import datetime
from functools import partial
from time import time
from typing import NamedTuple
from uuid import uuid4

import orjson
from prometheus_client import Counter, Gauge, Histogram

from stream_app.backends.deployment import Deployment, variable
from stream_app.backends.kafka.connection import Connection
from stream_app.backends.kafka.health import LATENCY_BUCKETS
from stream_app.backends.kafka.keyed import KeyedTopic, KeyedWriter
from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.transactions import Fenced
from stream_app.client.reading import Reading
from stream_app.client.subscribing import require_model
from stream_app.client.subscription import Subscription
from stream_app.connectors import running
from stream_app.contract.decisions import PROGRESS, Decisions, Outlook
from stream_app.errors import BadInput, NotFound, RoughstreamError, quoted
from stream_app.service.ports import Record, key_of

logger = logging.getLogger(__name__)

RECORDS = Counter("roughstream_published_records", "Decisions and tombstones committed.")
VERSION = Gauge("roughstream_published_version", "The space's version that the topic has reached.")
DELAY = Histogram(
    "roughstream_publish_delay_seconds",
    "From the time of a transaction's oldest version to its commit.",
    buckets=LATENCY_BUCKETS,
)

_WAIT_SECONDS = 0.5
_RECORDS_AT_ONCE = 30_000


class _Progress(NamedTuple):
    """`model` is as it was asked for, and `log` is the identity of the space's partition.

    `write` counts up, since versions start again in another log and repeat for another model.
    """

    prefix: str
    space: str
    partitions: int
    model: str | None
    log: str | None
    version: int
    write: int
    run: str


def publish(
    deployment: Deployment, space: str, topic: str, model: str | None, health: str | None
) -> None:
    if deployment.kafka is None:
        needed = f"{variable('kafka')} and {variable('redis')}"
        raise BadInput(f"publish needs {needed}. In embedded mode, use watch --decisions.")
    with Reading(deployment) as client, closing(Connection(deployment)) as connection:
        try:
            running.run(
                _Publication(client, KafkaLog(connection), space, topic, model).steps, health
            )
        except Fenced:
            raise RoughstreamError(f"Another publish has taken over {topic}.") from None


class _Publication:
    _topic: KeyedTopic

    def __init__(
        self, client: Reading, log: KafkaLog, space: str, topic: str, model: str | None
    ) -> None:
        self._client, self._log, self._name = client, log, topic
        self._own = _Progress(client.deployment.prefix, space, 0, model, None, 0, 0, uuid4().hex)
        # The runs whose progress it may find once it has taken the topic over.
        self._known: set[str] = set()

    def steps(self) -> Generator[None, None, None]:
        self._topic = KeyedTopic(self._log, self._name)
        self._own = self._own._replace(partitions=self._topic.partitions, log=None)
        # Neither a wrong argument nor a copy that was replaced may fence the one that is running.
        latest, _ = self._latest(settled=True)
        if self._known and latest and latest.run not in self._known:
            raise Fenced
        if not (self._known or (latest and latest.model == self._own.model)):
            require_model(self._client.summary, self._own.space, self._own.model)
        with closing(KeyedWriter(self._topic)) as writer:
            subscription, versions = self._resumed()
            while True:
                self._write(writer, versions)
                yield
                versions = subscription.poll(_WAIT_SECONDS)

    def _latest(self, settled: bool) -> tuple[_Progress | None, bool]:
        """And whether every partition with records says how far it is."""
        found = [self._progress_in(each) for each in self._topic.last_records(settled)]
        return max(filter(None, found), key=lambda each: each.write, default=None), all(found)

    def _resumed(self) -> tuple[Subscription[Decisions], list[Decisions]]:
        """What is to come, and what to write first."""
        space, model, name = self._own.space, self._own.model, self._name
        decisions = partial(self._client.decisions_by_version, space, model=model, any_model=True)
        latest, is_sure = self._latest(settled=False)
        self._known = {self._own.run, (latest or self._own).run}
        if latest:
            self._own = self._own._replace(write=latest.write)
        if latest and is_sure and latest == self._at(latest.version)._replace(run=latest.run):
            with suppress(NotFound):
                subscription = decisions(version := latest.version)
                logger.info("publishing %s to %s after version %d", quoted(space), name, version)
                VERSION.set(version)
                return subscription, []
        told, subscription = self._told(), decisions()
        (whole,) = subscription.poll()
        state = "as it is now" if self._client.versions(space) else "which does not exist yet"
        logger.info("publishing %s, %s, to %s", quoted(space), state, name)
        return subscription, [whole.since(told) if told else whole]

    def _write(self, writer: KeyedWriter, versions: list[Decisions]) -> None:
        """In one transaction, so that the topic only ever shows whole versions."""
        keys, values = list[bytes](), list[bytes | None]()
        for decisions in versions:
            written = 0
            for records in decisions.as_json(tombstones=True):
                keys += map(str.encode, decisions.objects[written : written + len(records)])
                values += records
                written += len(records)
                if len(keys) >= _RECORDS_AT_ONCE:
                    writer.write(keys, values, self._header(decisions.version))
                    keys, values = [], []
        if keys:
            writer.write(keys, values, self._header(versions[-1].version))
        writer.finish()
        if versions:
            RECORDS.inc(sum(map(len, versions)))
            VERSION.set(versions[-1].version)
            if versions[0].time and not versions[0].is_whole:
                DELAY.observe(max(0, time() - datetime.fromisoformat(versions[0].time).timestamp()))

    def _at(self, version: int) -> _Progress:
        if self._own.log is None:
            log = self._log
            self._own = self._own._replace(log=log.identity(log.home(key_of(self._own.space))))
        return self._own._replace(version=version)

    def _header(self, version: int) -> tuple[str, bytes]:
        self._own = self._own._replace(write=self._own.write + 1)
        return PROGRESS, orjson.dumps(self._at(version)._asdict())

    def _progress_in(self, record: Record) -> _Progress | None:
        """Kafka's cleaner may have taken the record that had it."""
        own, name = self._own, self._name
        try:
            if PROGRESS not in record.headers:
                return None
            found = _Progress(**orjson.loads(record.headers[PROGRESS]))
        except (TypeError, ValueError):
            raise self._foreign(record) from None
        if (found.prefix, found.space) != (own.prefix, own.space):
            other = f"{quoted(found.space)} under the prefix {found.prefix}"
            raise BadInput(f"{name} holds the decisions of {other}. Name another topic.")
        if found.partitions != own.partitions:
            raise BadInput(
                f"{name} had {found.partitions} partitions and now has {own.partitions}, so an "
                "object's old record would stay beside its new one. Name a new topic."
            )
        return found

    def _told(self) -> dict[str, Outlook]:
        told = dict[bytes | None, Outlook]()
        for record in self._topic.records():
            self._progress_in(record)
            try:
                if not record.value:
                    told.pop(record.key, None)
                    continue
                fields = orjson.loads(record.value)
                if fields["object"].encode() != record.key:
                    raise self._foreign(record)
                told[record.key] = Outlook(fields["decision"], tuple(fields["possible"]))
            except (TypeError, LookupError, AttributeError, orjson.JSONDecodeError):
                raise self._foreign(record) from None
        return {(key or b"").decode(): outlook for key, outlook in told.items()}

    def _foreign(self, record: Record) -> BadInput:
        place = f"partition {record.partition}, offset {record.offset}"
        return BadInput(
            f"{self._name} holds a record that publish did not write, at {place}. Name a new topic."
        )
