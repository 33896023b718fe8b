"""Writes a batch and its mark in one Kafka transaction."""

import asyncio
from typing import Any

from aiokafka import AIOKafkaClient
from aiokafka.errors import InvalidProducerEpoch, KafkaError, ProducerFenced
from aiokafka.producer import sender
from aiokafka.protocol.transaction import EndTxnRequest

from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.marks import Mark
from stream_app.errors import Unavailable
from stream_app.service.ports import Message
from stream_app.service.processor import Batch

# How long aiokafka waits when the previous transaction is still ending. Its own 20 ms would be
# most of the time that a small batch takes.
sender.BACKOFF_OVERRIDE = 0.001

_TRANSACTION_SECONDS = 60
_SLOWEST_BYTES_PER_SECOND = 5 << 20


class Fenced(Exception):
    """Another producer has taken over the partition."""


class Unconfirmed(Exception):
    """The transaction may have been committed, or may yet be. Only a new publisher can tell."""


class Publisher:
    """Making one fences the partition's earlier publisher, and ends its open transaction."""

    def __init__(self, log: KafkaLog, partition: int) -> None:
        self._connection, self._topics, self._partition = log.connection, log.topics, partition
        starting = self._connection.start_producer(
            transactional_id=f"{self._connection.deployment.prefix}.owner-{partition}",
            transaction_timeout_ms=1000 * _TRANSACTION_SECONDS,
        )
        self._producer = self._connection.run(starting)
        _never_repeat_a_commit(self._producer.client)

    def publish(self, batch: Batch, mark: Mark) -> int | None:
        """Return the offset after the batch's last event, if it has any."""
        timeout = self._connection.deployment.timeout + batch.nbytes / _SLOWEST_BYTES_PER_SECOND
        try:
            return self._connection.run(self._transact(batch, mark), timeout)
        except Exception as error:
            # Once its sender has failed, aiokafka raises whatever comes to hand.
            failure = self._producer._txn_manager._transaction_waiter
            causes = error.__cause__, failure.exception() if failure and failure.done() else None
            if any(isinstance(each, ProducerFenced | InvalidProducerEpoch) for each in causes):
                raise Fenced from None
            raise Unconfirmed(error if isinstance(error, Unavailable) else repr(error)) from None

    def close(self) -> None:
        self._connection.stop_producer(self._producer)

    async def _transact(self, batch: Batch, mark: Mark) -> int | None:
        await self._producer.begin_transaction()
        topics, partition = self._topics, self._partition
        events = [await self._send(topics.events, partition, each) for each in batch.events]
        others = [await self._send(topics.commands, *forward) for forward in batch.forwards]
        others += [await self._send(topics.marks, partition, mark.message())]
        # aiokafka would commit even if the broker had refused one of these.
        await asyncio.gather(*events, *others)
        await self._producer.commit_transaction()
        return int(events[-1].result().offset) + 1 if events else None

    async def _send(self, topic: str, partition: int, message: Message) -> asyncio.Future[Any]:
        key, value, headers = message.key, message.value, list(message.headers.items())
        receipt: asyncio.Future[Any]
        receipt = await self._producer.send(topic, value, key, partition, headers=headers)
        return receipt


def _never_repeat_a_commit(client: AIOKafkaClient) -> None:
    """A request to commit names no transaction, only the producer's epoch.

    aiokafka repeats one that got no answer. If the first then arrived late, it would commit half
    of a later batch. Failing instead leads to a new epoch, in which the broker refuses it.
    """
    send = client.send

    async def send_once(node: int, request: Any, **options: Any) -> Any:
        try:
            return await send(node, request, **options)
        except KafkaError as error:
            if isinstance(request, EndTxnRequest):
                raise Unconfirmed(f"a commit got no answer: {error}") from None
            raise

    client.send = send_once
