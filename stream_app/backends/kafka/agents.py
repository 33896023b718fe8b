"""The Faust application: it shares the partitions between workers, and its agent feeds the owners.

Faust's acks and its `exactly_once` can skip or repeat commands, so neither is used. Its driver is
extended where it has no setting: to read `read_committed`, and to pass on a whole fetch at once.
"""

from collections.abc import AsyncIterable, Awaitable
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import faust
from aiokafka import AIOKafkaConsumer
from aiokafka.consumer import fetcher
from faust.transport.drivers import aiokafka as driver

from stream_app.backends.kafka.batches import Batches
from stream_app.backends.kafka.failover import FailoverClient
from stream_app.backends.kafka.log import PAGE_RECORDS, KafkaLog, record_of
from stream_app.service.ports import Record

# The consumer has no setting for how it unpacks a fetch.
fetcher.MemoryRecords = Batches


class Partitions(Protocol):
    def assign(self, partitions: set[int]) -> None: ...

    def revoke(self) -> Awaitable[None]: ...

    def deliver(self, run: list[Record]) -> None: ...


class _ConsumerThread(driver.AIOKafkaConsumerThread):  # type: ignore[misc]
    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        connection = self.app.log_of_commands.connection
        session_ms = int(1000 * connection.deployment.session_timeout)
        consumer = AIOKafkaConsumer(
            **connection.options | {"retry_backoff_ms": 100},
            group_id=connection.deployment.prefix,
            isolation_level="read_committed",
            enable_auto_commit=False,
            # Each owner reads its backlog from its mark.
            auto_offset_reset="latest",
            fetch_max_wait_ms=50,
            max_partition_fetch_bytes=8 << 20,
            max_poll_records=PAGE_RECORDS,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=session_ms // 10,
            rebalance_timeout_ms=max(session_ms, 10_000),
        )
        FailoverClient.adopt(consumer._client)
        return consumer

    async def _fetch_records(self, *arguments: Any, **options: Any) -> Any:
        """Faust spends 0.1 ms on each message, which is more than a small command's own work."""
        fetched = await super()._fetch_records(*arguments, **options)
        return {
            place: [replace(run[-1], key=None, value=_Run(map(record_of, run)), headers=[])]
            for place, run in fetched.items()
            if run
        }

    def verify_event_path(self, now: float, tp: Any) -> None:
        """Its warnings are about acks and commits."""

    def request_rejoin(self) -> None:
        self.thread_loop.call_soon_threadsafe(self._ensure_consumer()._coordinator.request_rejoin)


class _Run(list[Record]):
    """Consecutive records of one partition."""


class _Consumer(driver.Consumer):  # type: ignore[misc]
    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)


class _Transport(driver.Transport):  # type: ignore[misc]
    Consumer = _Consumer


class _Runs(faust.Schema):  # type: ignore[misc]
    def loads_value(self, app: Any, message: Any, **options: Any) -> Any:
        return message.value


class App(faust.App):  # type: ignore[misc]
    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc]
        enable_kafka_producer = False
        enable_web = False

    def __init__(self, log: KafkaLog, partitions: Partitions, scratch: Path) -> None:
        self.log_of_commands = log
        super().__init__(
            log.connection.deployment.prefix,
            # Faust would let variables such as BROKER_URL override these.
            env={},
            datadir=scratch,
            agent_supervisor="mode.CrashingSupervisor",
            stream_buffer_maxsize=16,
            stream_wait_empty=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        commands = self.topic(log.topics.commands, schema=_Runs(key_serializer="raw"), acks=False)

        async def dispatch(runs: AsyncIterable[list[Record]]) -> None:
            async for run in runs:
                partitions.deliver(run)

        # In an outage, the consumer of a stopped app can outlive the start of the next one.
        async def on_assigned(app: App, assigned: set[Any], **signal: Any) -> None:
            if not self.should_stop:
                partitions.assign({place.partition for place in assigned})

        async def on_revoked(app: App, revoked: set[Any], **signal: Any) -> None:
            if not self.should_stop:
                await partitions.revoke()

        self.agent(commands, name="dispatch")(dispatch)
        self.on_partitions_assigned.connect(on_assigned)
        self.on_partitions_revoked.connect(on_revoked)

    def request_rejoin(self) -> None:
        self.consumer._thread.request_rejoin()

    def has_lost_its_group(self) -> bool:
        """aiokafka reports that to the next fetch, and without partitions Faust makes none."""
        group = getattr(self.consumer._thread._consumer, "_coordinator", None)
        return bool(group and (group._coordination_task.done() or group._pending_exception))

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)
