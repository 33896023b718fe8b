"""Writes a batch and its mark in one Kafka transaction."""

import asyncio
import time
from functools import partial

from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.marks import Mark
from stream_app.backends.kafka.producer import BATCH_BYTES, Addressed, Progress
from stream_app.backends.kafka.transactions import TooSlow, Transactions
from stream_app.service.ports import Message
from stream_app.service.write.batch import Batch


class Publisher(Transactions):
    def __init__(self, log: KafkaLog, partition: int) -> None:
        super().__init__(log.connection, f"{log.connection.deployment.prefix}.owner-{partition}")
        self._topics, self._partition = log.topics, partition

    def publish(self, batch: Batch, mark: Mark) -> int | None:
        """Return the offset after the batch's last event, if it has any."""
        return self.run(partial(self._transact, batch, mark))

    def append_checkpoints(self, pieces: list[bytes]) -> list[int]:
        """In the transaction that the next `publish` ends."""
        topic, partition = self._topics.checkpoints, self._partition
        messages = [Addressed(topic, partition, Message(None, each, {})) for each in pieces]
        return self.run(partial(self._send, messages))

    async def _send(self, messages: list[Addressed], progress: Progress) -> list[int]:
        await self.begin()
        async with asyncio.timeout(self.seconds):
            return await self.producer.send_all(messages, progress)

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
                f"Kafka did not take its outcome of {size:,} bytes in {self.seconds} s, the "
                "longest transaction that it allows; send less at once, or raise the worker's "
                "quota or the brokers' transaction.max.timeout.ms"
            ) from None
        await self.commit()
        return offsets[len(batch.events) - 1] + 1 if batch.events else None
