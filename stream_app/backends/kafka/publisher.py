"""Writes a batch and its mark in one Kafka transaction."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from aiokafka import AIOKafkaClient
from aiokafka.client import CoordinationType
from aiokafka.errors import (
    ConcurrentTransactions,
    InvalidProducerEpoch,
    InvalidTransactionTimeout,
    KafkaError,
    ProducerFenced,
)
from aiokafka.producer import sender
from aiokafka.protocol.transaction import (
    AddPartitionsToTxnRequest,
    EndTxnRequest,
    InitProducerIdRequest,
)

from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.marks import Mark
from stream_app.backends.kafka.producer import BATCH_BYTES, Addressed, Progress
from stream_app.backends.kafka.topics import require_no_error
from stream_app.errors import Unavailable
from stream_app.service.ports import Message
from stream_app.service.write.batch import Batch

Result = TypeVar("Result")

# How long aiokafka waits when the previous transaction is still ending. Its own 20 ms would be
# most of the time that a small batch takes.
sender.BACKOFF_OVERRIDE = 0.001
_QUICK_TRIES, _SLOW_TRY_SECONDS = 50, 0.1

# The default of a broker's transaction.max.timeout.ms, and more than any should need.
_USUAL_SECONDS, _MOST_SECONDS = 900, 86_400


class Fenced(Exception):
    """Another producer has taken over the partition."""


class Unconfirmed(Exception):
    """The transaction may have been committed, or may yet be. Only a new publisher can tell."""


class TooSlow(Exception):
    """Kafka kept taking the batch, but not all of it in the time that a transaction may last."""


class Publisher:
    """Making one fences the partition's earlier publisher, and ends its open transaction."""

    def __init__(self, log: KafkaLog, partition: int) -> None:
        self._connection, self._topics, self._partition = log.connection, log.topics, partition
        name = f"{self._connection.deployment.prefix}.owner-{partition}"
        # A long timeout delays nobody, as the next owner ends the transaction of one that died.
        self._seconds = self._connection.ask(lambda client: _longest_transaction(client, name))
        self._producer = self._connection.start_producer(
            transactional_id=name, transaction_timeout_ms=1000 * self._seconds
        )
        self._is_in_transaction = False
        _never_repeat_a_commit(self._producer.client)
        _spare_a_held_up_coordinator(self._producer.client)

    def publish(self, batch: Batch, mark: Mark) -> int | None:
        """Return the offset after the batch's last event, if it has any."""
        return self._run(partial(self._transact, batch, mark))

    def append_checkpoints(self, pieces: list[bytes]) -> list[int]:
        """In the transaction that the next `publish` ends."""
        topic, partition = self._topics.checkpoints, self._partition
        messages = [Addressed(topic, partition, Message(None, each, {})) for each in pieces]
        return self._run(partial(self._send, messages))

    def close(self) -> None:
        self._connection.stop_producer(self._producer)

    def _run(self, work: Callable[[Progress], Coroutine[Any, Any, Result]]) -> Result:
        progress = Progress(self._producer.client)
        try:
            return self._connection.run(work(progress), progress)
        except TooSlow:
            raise
        except Exception as error:
            # Once its sender has failed, aiokafka raises whatever comes to hand.
            failure = self._producer._txn_manager._transaction_waiter
            causes = error.__cause__, failure.exception() if failure and failure.done() else None
            if any(isinstance(each, ProducerFenced | InvalidProducerEpoch) for each in causes):
                raise Fenced from None
            raise Unconfirmed(error if isinstance(error, Unavailable) else repr(error)) from None

    async def _send(self, messages: list[Addressed], progress: Progress) -> list[int]:
        if not self._is_in_transaction:
            await self._producer.begin_transaction()
            self._is_in_transaction = True
        async with asyncio.timeout(self._seconds):
            # aiokafka would commit even if the broker had refused one of these.
            return await self._producer.send_all(messages, progress)

    async def _transact(self, batch: Batch, mark: Mark, progress: Progress) -> int | None:
        topics, partition = self._topics, self._partition
        messages = [Addressed(topics.events, partition, each) for each in batch.events]
        messages += [Addressed(topics.commands, *forward) for forward in batch.forwards]
        messages += [Addressed(topics.marks, partition, mark.message())]
        try:
            offsets = await self._send(messages, progress)
        except TimeoutError:
            size = sum(len(each.value) for each in batch.events)
            stalled = time.monotonic() - progress.last() > self._connection.deployment.timeout
            if stalled or size <= BATCH_BYTES:
                raise
            raise TooSlow(
                f"Kafka did not take its outcome of {size:,} bytes in {self._seconds} s, the "
                "longest transaction that it allows; send less at once, or raise the worker's "
                "quota or the brokers' transaction.max.timeout.ms"
            ) from None
        await self._producer.commit_transaction()
        self._is_in_transaction = False
        return offsets[len(batch.events) - 1] + 1 if batch.events else None


async def _longest_transaction(client: AIOKafkaClient, name: str) -> int:
    """In seconds, found by asking for them, as reading a broker's settings takes wider rights."""
    coordinator = await client.coordinator_lookup(CoordinationType.TRANSACTION, name)
    allowed, refused, guesses = 1, _MOST_SECONDS + 1, iter([_USUAL_SECONDS, _USUAL_SECONDS + 1])
    while refused - allowed > 1:
        seconds = next((n for n in guesses if allowed < n < refused), (allowed + refused) // 2)
        answer = await client.send(coordinator, InitProducerIdRequest(name, 1000 * seconds))
        if answer.error_code == InvalidTransactionTimeout.errno:
            refused = seconds
        else:
            with suppress(ConcurrentTransactions):
                require_no_error(answer.error_code, name)
            allowed = seconds
    return allowed


def _spare_a_held_up_coordinator(client: AIOKafkaClient) -> None:
    """While a broker is away, the previous transaction takes seconds to end."""
    send, tries = client.send, 0

    async def send_with_pauses(node: int, request: Any, **options: Any) -> Any:
        nonlocal tries
        tries = tries + 1 if isinstance(request, AddPartitionsToTxnRequest) else 0
        if tries > _QUICK_TRIES:
            await asyncio.sleep(_SLOW_TRY_SECONDS)
        return await send(node, request, **options)

    client.send = send_with_pauses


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
