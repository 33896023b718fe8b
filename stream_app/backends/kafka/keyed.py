"""A compacted topic of a user's, which one connector keeps with a record for each key."""

import asyncio
import re
import time
from collections.abc import Iterator
from functools import partial
from itertools import repeat
from operator import lt
from typing import Any

import numpy as np

from stream_app.backends.kafka import topics
from stream_app.backends.kafka.failover import FailoverClient
from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.producer import Progress, Row
from stream_app.backends.kafka.transactions import Transactions, Unconfirmed
from stream_app.core.kernels.murmur import partitions_of
from stream_app.errors import BadInput, quoted
from stream_app.service.ports import Record

Header = tuple[str, bytes]

_CHECK_SECONDS = 10


class KeyedTopic:
    """It is created if need be."""

    def __init__(self, log: KafkaLog, name: str) -> None:
        if not re.fullmatch(r"(?!\.\.?$|__)[A-Za-z0-9._-]{1,249}", name):
            allowed = "up to 249 letters, digits, dots, dashes and underscores"
            raise BadInput(f"{quoted(name)} cannot name a topic of yours, which takes {allowed}.")
        if name in log.topics:
            raise BadInput(f"{name} is one of Roughstream's own topics. Choose another.")
        self.log, self.name = log, name
        self.partitions = log.connection.ask(self._ensure)

    def ends(self) -> list[int]:
        """Of the partitions that it has now."""
        partitions = range(self.log.connection.ask(self._ensure))
        return [self.log.end(self.name, each, settled=False) for each in partitions]

    def last_records(self, settled: bool) -> list[Record]:
        """Of each partition that has one."""
        found = (self.log.last(self.name, each, settled) for each in range(self.partitions))
        return list(filter(None, found))

    def records(self) -> Iterator[Record]:
        """A tombstone has an empty value."""
        for partition in range(self.partitions):
            end = self.log.end(self.name, partition, settled=False)
            yield from self.log.between(self.name, partition, 0, end)

    async def _ensure(self, client: FailoverClient) -> int:
        deployment, name = self.log.connection.deployment, self.name
        if name not in (shapes := await topics.learn(client, [name])):
            wanted = {name: topics.KEEP_THE_LAST}
            await topics.create(client, deployment, wanted, deployment.partitions)
            raise topics.NotYet(f"{name} is not yet known to every broker")
        policy = (await topics.settings_of(client, [name]))[name]["cleanup.policy"]
        if policy != topics.KEEP_THE_LAST["cleanup.policy"]:
            raise BadInput(
                f"{name} has cleanup.policy={policy}, so Kafka would delete records that still "
                "hold. Name a new topic, or set this one's cleanup.policy to compact."
            )
        return shapes[name].partitions


class KeyedWriter(Transactions):
    """There is one for each topic: making it fences the one before."""

    def __init__(self, topic: KeyedTopic) -> None:
        connection = topic.log.connection
        super().__init__(connection, f"{connection.deployment.prefix}.publish-{topic.name}")
        self._topic = topic
        self._ends, self._receipts = topic.ends(), list[Any]()
        self._next_check = time.monotonic() + _CHECK_SECONDS

    def write(self, keys: list[bytes], values: list[bytes | None], header: Header) -> None:
        """The last record for each partition gets the header. Nothing shows until `finish`."""
        homes = partitions_of(keys, self._topic.partitions)
        order, counts = homes.argsort(kind="stable").tolist(), np.bincount(homes)
        shares, stops = dict[int, Iterator[Row]](), counts.cumsum().tolist()
        for partition in np.flatnonzero(counts).tolist():
            rows = order[stops[partition] - counts[partition] : stops[partition]]
            headers: list[list[Header]] = [*repeat([], len(rows) - 1), [header]]
            own = map(keys.__getitem__, rows), map(values.__getitem__, rows)
            shares[partition] = zip(*own, headers, strict=True)
        self.run(partial(self._send, shares))
        # An offset cannot show that a partition which was empty is of another topic now.
        if not all(self._ends[partition] for partition in shares):
            self._next_check = 0

    def finish(self) -> None:
        """Commit what was written, if the topic is still the one that it was meant for."""
        if time.monotonic() > self._next_check:
            self._next_check, ends = time.monotonic() + _CHECK_SECONDS, self._topic.ends()
            if len(ends) != len(self._ends) or any(map(lt, ends, self._ends)):
                raise self._changed()
        if self._receipts:
            self.run(self._commit)

    async def _send(self, shares: dict[int, Iterator[Row]], progress: Progress) -> None:
        await self.begin()
        for partition, rows in shares.items():
            self._receipts += await self.producer.send_many(
                self._topic.name, partition, rows, progress
            )

    async def _commit(self, progress: Progress) -> None:
        receipts, self._receipts = self._receipts, []
        for receipt in await asyncio.gather(*(_noted(each, progress) for each in receipts)):
            if receipt.offset < self._ends[receipt.partition]:
                raise self._changed()
            self._ends[receipt.partition] = receipt.offset + 1
        await self.commit()

    def _changed(self) -> Unconfirmed:
        return Unconfirmed(f"{self._topic.name} has lost records or gained partitions")


async def _noted(receipt: Any, progress: Progress) -> Any:
    answer = await receipt
    progress.note()
    return answer
