"""aiokafka's client, changed so that one silent broker holds up nothing that others can do.

No timeout tells a frozen broker from one that is slow for a reason, such as a quota or a rebalance.
The cluster can: it stops listing a broker whose heartbeats end, and gives its roles to others. So
a request that has to wait keeps asking who is listed, and ends when its broker no longer is.
"""

import asyncio
import logging
import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaClient
from aiokafka.client import ConnectionGroup
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaError, NodeNotReadyError
from aiokafka.protocol.metadata import MetadataRequest

from stream_app.backends.kafka.connect_errors import NoBroker, explain

# Above the half second for which a fetch commonly waits.
_SUSPECT_SECONDS = 0.6
_HEAD_START_SECONDS = 0.2
_REFUSED_SECONDS = 0.1
_METADATA_SECONDS = 5
_Address = tuple[str, int]

# Its errors are retried or raised. With no handler, Python would print them as well.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())


class FailoverClient(AIOKafkaClient):  # type: ignore[misc]
    """`throttled_until` is when the pauses that brokers have imposed for a quota are over."""

    throttled_until: float
    _sync_task: asyncio.Task[None] | None

    @classmethod
    def adopt(cls, client: AIOKafkaClient) -> "FailoverClient":
        """Producers and consumers make their own clients, and have no setting for the class."""
        client.__class__ = cls
        client.throttled_until, client._closed = 0.0, False
        client._connecting = defaultdict(asyncio.Lock)
        adopted: FailoverClient = client
        return adopted

    async def bootstrap(self) -> None:
        self.cluster.update_metadata(await self.metadata(self._topics))
        self._sync_task = self._sync_task or asyncio.create_task(self._md_synchronizer())

    async def metadata(self, topics: Collection[str] | None) -> Any:
        """The first answer from any address. They start in a random order, a moment apart."""
        names = None if topics is None else list(topics)
        # aiokafka's own request would let a broker create the topics, with the wrong settings.
        request = MetadataRequest(names, allow_auto_topic_creation=False)
        known = [(each.host, each.port) for each in self.cluster.brokers()]
        random.shuffle(known)
        ranked = dict.fromkeys([*known, *((host, port) for host, port, _ in self.hosts)])
        racers = [
            asyncio.create_task(self._ask_in_turn(address, request, rank * _HEAD_START_SECONDS))
            for rank, address in enumerate(ranked)
        ]
        causes = []
        try:
            for racer in asyncio.as_completed(racers):
                if not isinstance(answer := await racer, Exception):
                    return answer
                causes.append(answer)
        finally:
            for each in racers:
                each.cancel()
        raise explain(causes)

    async def send(self, node_id: int, request: Any, **options: Any) -> Any:
        async with self._while_listed(node_id):
            response = await super().send(node_id, request, **options)
        if pause := getattr(response, "throttle_time_ms", 0):
            self.throttled_until = max(self.throttled_until, time.monotonic() + pause / 1000)
        return response

    async def close(self) -> None:
        self._closed = True
        for connection in self._conns.values():
            _hang_up(connection)
        await super().close()
        if self._md_update_fut and not self._md_update_fut.done():
            self._md_update_fut.set_result(False)

    def force_metadata_update(self) -> Any:
        """Once it is closed, a request that waited for this would never end."""
        if not self._closed:
            return super().force_metadata_update()
        failed = self._loop.create_future()
        failed.set_result(False)
        return failed

    async def _metadata_update(self, cluster: Any, topics: Collection[str] | None) -> bool:
        try:
            cluster.update_metadata(await self.metadata(topics))
        except NoBroker:
            return False
        return True

    async def _get_conn(self, node_id: int, *, group: int = ConnectionGroup.DEFAULT) -> Any:
        if connection := self._open((node_id, group)):
            return connection
        if self._closed:
            raise NoBroker("the connection has been closed", retriable=False)
        try:
            if broker := self.cluster.broker_metadata(node_id):
                async with self._while_listed(node_id):
                    return await self._connect((node_id, group), (broker.host, broker.port))
        except (OSError, KafkaError):
            # A refusal comes at once, and aiokafka would try again a hundred times a second.
            await asyncio.sleep(_REFUSED_SECONDS)
        self.force_metadata_update()
        return None

    async def _ask_in_turn(self, address: _Address, request: Any, delay: float) -> Any:
        """The answer or the error. It has a connection of its own, where nothing else can wait."""
        await asyncio.sleep(delay)
        try:
            async with asyncio.timeout(_METADATA_SECONDS):
                answer = await (await self._connect(address, address)).send(request)
        except (OSError, KafkaError) as error:
            _hang_up(self._conns.get(address))
            return error
        if not answer.brokers:
            return NoBroker("it has only just started, and lists no brokers")
        return answer

    @asynccontextmanager
    async def _while_listed(self, node_id: int) -> AsyncIterator[None]:
        alarm: asyncio.TimerHandle

        def look() -> None:
            nonlocal alarm
            if self.cluster.broker_metadata(node_id):
                self.force_metadata_update()
                alarm = self._loop.call_later(_SUSPECT_SECONDS / 2, look)
            else:
                wait.reschedule(0)

        alarm = self._loop.call_later(_SUSPECT_SECONDS, look)
        try:
            async with asyncio.timeout(None) as wait:
                yield
        except TimeoutError:
            for group in ConnectionGroup:
                _hang_up(self._conns.get((node_id, group)))
            raise NodeNotReadyError(f"broker {node_id} does not answer") from None
        finally:
            alarm.cancel()

    def _open(self, key: object) -> Any:
        connection = self._conns.get(key)
        return connection if connection and connection.connected() else None

    async def _connect(self, key: object, address: _Address) -> Any:
        """aiokafka has one lock for all brokers, which a silent one would hold."""
        async with self._connecting[key]:
            self._conns[key] = self._open(key) or await create_conn(
                *address,
                client_id=self._client_id,
                request_timeout_ms=self._request_timeout_ms,
                max_idle_ms=self._connections_max_idle_ms,
                on_close=self._on_connection_closed,
                ssl_context=self._ssl_context,
                security_protocol=self._security_protocol,
                sasl_mechanism=self._sasl_mechanism,
                sasl_plain_username=self._sasl_plain_username,
                sasl_plain_password=self._sasl_plain_password,
            )
            if self._closed:
                _hang_up(self._conns[key])
            return self._conns[key]


def _hang_up(connection: Any) -> None:
    """A plain `close` waits for the broker to take what is unsent."""
    if connection and connection._writer:
        connection._writer.transport.abort()
        connection.close()
