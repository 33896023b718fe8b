"""The log in Kafka, read `read_committed` by offset, with no consumer group and no position."""

import asyncio
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import Any

from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import READ_COMMITTED, READ_UNCOMMITTED, PartitionRecords
from aiokafka.errors import OffsetOutOfRangeError, for_code
from aiokafka.partitioner import murmur2
from aiokafka.protocol.admin import DeleteRecordsRequest
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.offset import OffsetRequest, OffsetResetStrategy

from stream_app.backends.kafka import marks, topics
from stream_app.backends.kafka.batches import Batches
from stream_app.backends.kafka.connection import Connection
from stream_app.backends.kafka.failover import FailoverClient
from stream_app.backends.kafka.marks import Mark
from stream_app.errors import BadInput, Unavailable
from stream_app.service.history.commands import Hidden
from stream_app.service.ports import Page, Record, Root, Truncated

PAGE_RECORDS = 20_000
_FETCH_BYTES = 4 << 20
# For each offset of a short read. A broker always gives one whole batch.
_RECORD_BYTES = 4096
_SETTLE_SECONDS = 1.0
_hash = lru_cache(maxsize=4096)(murmur2)


def record_of(fetched: Any) -> Record:
    place, headers = (fetched.partition, fetched.offset), dict(fetched.headers)
    sent = (fetched.timestamp or 0) / 1000
    return Record(*place, fetched.key, fetched.value or b"", headers, sent)


class KafkaLog:
    def __init__(self, connection: Connection) -> None:
        self.connection, self.topics = connection, topics.Topics.of(connection.deployment)

    @cached_property
    def partitions(self) -> int:
        """As many as there were at first, so that spaces can be exported if some were added."""
        deployment = self.connection.deployment
        count = self.connection.ask(lambda client: topics.ensure(client, deployment))
        mark = self.mark(0)
        if mark and mark.partitions > count:
            lost = f"had {mark.partitions} partitions and now has {count}"
            raise BadInput(f"{self.topics.commands} {lost}. Run roughstream doctor.")
        return mark.partitions if mark else count

    def home(self, key: bytes) -> int:
        return int(_hash(key) & 0x7FFFFFFF) % self.partitions

    def identity(self, partition: int) -> str | None:
        mark = self.mark(partition)
        return mark.identity if mark else None

    def root(self, partition: int) -> Root:
        mark = self.mark(partition)
        return mark.root if mark else Root()

    def commands(self, partition: int, offset: int, until: int | None = None) -> Page:
        """A new leader can hide old records for a moment, but gives no end offset until it is over.

        Taken for missing, they would get a valid command rejected or a space called damaged.
        """
        page = self.arrivals(partition, offset, until)
        if page.next == offset and offset < self.end(self.topics.commands, partition, settled=True):
            page = self.arrivals(partition, offset, until)
        # A leader that has been replaced, and does not know it yet, gives an old end as well.
        if page.next == offset and (mark := self.mark(partition)) and offset < mark.next:
            raise Hidden(f"the log did not return the command at {partition}:{offset}")
        return page

    def piece(self, stream: str, partition: int, offset: int) -> bytes:
        """Likewise. Whatever points to a piece was committed with it, or after it."""
        topic = getattr(self.topics, stream)
        fetch = partial(self.fetch, topic, partition, offset, 0, READ_UNCOMMITTED, offset + 1)
        page = fetch()
        if page.next == offset and offset < self.end(topic, partition, settled=False):
            page = fetch()
        return b"".join(record.value for record in page.records)

    def arrivals(self, partition: int, offset: int, until: int | None = None) -> Page:
        """Like `commands`, for a caller that will ask again."""
        return self.fetch(self.topics.commands, partition, offset, 0, until=until)

    def uncommitted(self, partition: int, offset: int) -> Page:
        """Commands whether or not their transactions have ended, to see what holds others up."""
        return self.fetch(self.topics.commands, partition, offset, 0, READ_UNCOMMITTED)

    def events(
        self,
        partition: int,
        offset: int,
        key: bytes | None = None,
        wait: float = 0,
        until: int | None = None,
    ) -> Page:
        records, end = self.fetch(self.topics.events, partition, offset, wait, until=until)
        return Page(records if key is None else [each for each in records if each.key == key], end)

    def committed(self, partition: int) -> int:
        return self.end(self.topics.events, partition, settled=True)

    def written(self, partition: int) -> int:
        return self.end(self.topics.events, partition, settled=False)

    def mark(self, partition: int, for_owner: bool = False) -> Mark | None:
        """The last one committed. An owner waits for any transaction that is still ending."""
        last = self.last(self.topics.marks, partition, not for_owner, marks.KEY)
        return last and Mark.read(last)

    def last(
        self, topic: str, partition: int, settled: bool, key: bytes | None = None
    ) -> Record | None:
        """The last committed record of a compacted topic, or the last with this key."""
        end, window = self.end(topic, partition, settled), 4
        while end:
            start, last = max(0, end - window), None
            for record in self.between(topic, partition, start, end):
                last = record if key in (None, record.key) else last
            if last:
                return last
            end, window = start, 16 * window
        return None

    def between(self, topic: str, partition: int, offset: int, end: int) -> Iterator[Record]:
        """Committed records of a compacted topic, and perhaps some after `end`."""
        while offset < end:
            try:
                page = self.fetch(topic, partition, offset, _SETTLE_SECONDS)
            except Truncated:
                page = Page([], self.start(topic, partition))
            if page.next == offset:
                raise Unavailable(f"a transaction holds up {topic}, partition {partition}")
            yield from page.records
            offset = page.next

    def end(self, topic: str, partition: int, settled: bool) -> int:
        isolation = READ_COMMITTED if settled else READ_UNCOMMITTED
        return self._offset(topic, partition, OffsetResetStrategy.LATEST, isolation)

    def start(self, topic: str, partition: int) -> int:
        return self._offset(topic, partition, OffsetResetStrategy.EARLIEST, READ_UNCOMMITTED)

    def delete_before(self, topic: str, partition: int, offset: int) -> None:
        """It returns once every replica that is up has done so."""
        patience = int(500 * self.connection.deployment.timeout)

        async def question(client: FailoverClient) -> None:
            request = DeleteRecordsRequest([(topic, [(partition, offset)])], patience)
            _, _, code, *_ = await self._send(client, topic, partition, request)
            topics.require_no_error(code, f"deleting from {topic}")

        self.connection.ask(question)

    def _offset(self, topic: str, partition: int, which: int, isolation: int) -> int:
        async def question(client: FailoverClient) -> int:
            request = OffsetRequest(-1, isolation, [(topic, [(partition, which)])])
            _, code, _, offset, *_ = await self._send(client, topic, partition, request)
            topics.require_no_error(code, topic)
            return int(offset)

        return self.connection.ask(question)

    def fetch(
        self,
        topic: str,
        partition: int,
        offset: int,
        wait: float,
        isolation: int = READ_COMMITTED,
        until: int | None = None,
    ) -> Page:
        size = min(_FETCH_BYTES, _RECORD_BYTES * (until - offset)) if until else _FETCH_BYTES
        wanted = [(topic, [(partition, min(offset, 2**62), size)])]
        wait = min(wait, self.connection.deployment.timeout / 2)

        async def question(client: FailoverClient) -> Any:
            request = FetchRequest(int(1000 * wait), 1, _FETCH_BYTES, isolation, wanted)
            reply = await self._send(client, topic, partition, request)
            if for_code(reply[1]) is not OffsetOutOfRangeError:
                topics.require_no_error(reply[1], topic)
            return reply

        _, code, _, _, _, aborted, *_, batches = self.connection.ask(question)
        if code:
            if offset < self.start(topic, partition):
                raise Truncated(f"The start of {topic}, partition {partition}, has been deleted.")
            return Page([], offset)
        place = TopicPartition(topic, partition)
        fetched = PartitionRecords(
            place, Batches(batches), aborted, offset, None, None, True, isolation
        )
        records: list[Record] = []
        for record in islice(fetched, PAGE_RECORDS):
            if until and record.offset >= until:
                return Page(records, until)
            records.append(record_of(record))
        return Page(records, fetched.next_fetch_offset)

    async def _send(self, client: FailoverClient, topic: str, partition: int, request: Any) -> Any:
        place = TopicPartition(topic, partition)
        if client.cluster.leader_for_partition(place) in (None, -1):
            await topics.learn(client, {*self.topics, topic})
        leader = client.cluster.leader_for_partition(place)
        if leader in (None, -1):
            raise topics.NotYet(f"{topic}, partition {partition}, has no leader")
        while not (response := await client.send(leader, request)).topics:
            # A fetch past a quota is answered with nothing, which must not pass for the end.
            await asyncio.sleep(response.throttle_time_ms / 1000)
        return response.topics[0][1][0]
