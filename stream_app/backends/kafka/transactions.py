"""A transactional producer that never commits what it should not."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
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

from stream_app.backends.kafka.connection import Connection
from stream_app.backends.kafka.producer import Progress
from stream_app.backends.kafka.topics import require_no_error
from stream_app.errors import Unavailable

Result = TypeVar("Result")

# How long aiokafka waits when the previous transaction is still ending. Its own 20 ms would be
# most of the time that a small batch takes.
sender.BACKOFF_OVERRIDE = 0.001
_QUICK_TRIES, _SLOW_TRY_SECONDS = 50, 0.1

# The default of a broker's transaction.max.timeout.ms, and more than any should need.
_USUAL_SECONDS, _MOST_SECONDS = 900, 86_400


class Fenced(Exception):
    """Another producer has taken over the name."""


class Unconfirmed(Exception):
    """The transaction may have been committed, or may yet be. Only a new producer can tell."""


class TooSlow(Exception):
    """Kafka kept taking the batch, but not all of it in the time that a transaction may last."""


class Transactions:
    """Making one fences the earlier producer of this name, and ends its open transaction.

    A transaction may last `seconds`.
    """

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        # A long timeout delays nobody, as the next producer ends the transaction of one that died.
        self.seconds = connection.ask(lambda client: _longest_transaction(client, name))
        self.producer = connection.start_producer(
            transactional_id=name, transaction_timeout_ms=1000 * self.seconds
        )
        self._is_open = False
        _never_repeat_a_commit(self.producer.client)
        _spare_a_held_up_coordinator(self.producer.client)

    def run(self, work: Callable[[Progress], Coroutine[Any, Any, Result]]) -> Result:
        progress = Progress(self.producer.client)
        try:
            return self._connection.run(work(progress), progress)
        except TooSlow:
            raise
        except Exception as error:
            # Once its sender has failed, aiokafka raises whatever comes to hand.
            failure = self.producer._txn_manager._transaction_waiter
            causes = error.__cause__, failure.exception() if failure and failure.done() else None
            if any(isinstance(each, ProducerFenced | InvalidProducerEpoch) for each in causes):
                raise Fenced from None
            raise Unconfirmed(error if isinstance(error, Unavailable) else repr(error)) from None

    async def begin(self) -> None:
        """Unless a transaction is open."""
        if not self._is_open:
            await self.producer.begin_transaction()
            self._is_open = True

    async def commit(self) -> None:
        """Await every receipt first: aiokafka would commit even if a message had been refused."""
        await self.producer.commit_transaction()
        self._is_open = False

    def close(self) -> None:
        self._connection.stop_producer(self.producer)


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
