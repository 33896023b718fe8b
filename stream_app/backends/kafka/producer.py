"""An idempotent producer that is given time for as long as Kafka keeps acknowledging messages."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka import AIOKafkaProducer

from stream_app.backends.kafka.failover import FailoverClient
from stream_app.service.ports import Message

# A batch stays under a broker's default limit. A longer message travels alone.
BATCH_BYTES = 900_000
# aiokafka's own deadlines know nothing of quotas, so they are put out of the way.
_REQUEST_MS = 3_600_000

# A record's key, value and headers.
Row = tuple[bytes, bytes | None, list[tuple[str, bytes]]]


class Addressed(NamedTuple):
    topic: str
    partition: int
    message: Message


class Progress:
    """When a send last got anywhere."""

    def __init__(self, client: FailoverClient) -> None:
        self._client = client
        self.note()

    def note(self) -> None:
        self._noted = time.monotonic()

    def last(self) -> float:
        """A pause that a broker asked for is no silence."""
        return float(max(self._noted, self._client.throttled_until))


class Producer(AIOKafkaProducer):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        options |= {"max_batch_size": BATCH_BYTES, "request_timeout_ms": _REQUEST_MS}
        super().__init__(**options, enable_idempotence=True)
        FailoverClient.adopt(self.client)

    async def send_all(self, messages: Iterable[Addressed], progress: Progress) -> list[int]:
        """Their offsets. A `send` waits while a full batch does, so each one is progress too."""
        receipts = []
        try:
            for topic, partition, (key, value, headers) in messages:
                receipts.append(
                    await self.send(topic, value, key, partition, headers=list(headers.items()))
                )
                progress.note()
            for receipt in receipts:
                await receipt
                progress.note()
            return [receipt.result().offset for receipt in receipts]
        finally:
            # Or asyncio would report each one that failed after the first.
            for receipt in receipts:
                receipt.cancel()

    async def send_many(
        self, topic: str, partition: int, rows: Iterable[Row], progress: Progress
    ) -> list[Any]:
        """Receipts by batch. `send` would make a future for each record."""
        receipts, now = [], int(1000 * time.time())
        batch = self.create_batch()
        for key, value, headers in rows:
            while not batch.append(timestamp=now, key=key, value=value, headers=headers):
                receipts.append(await self.send_batch(batch, topic, partition=partition))
                progress.note()
                batch = self.create_batch()
        batch.close()
        return [*receipts, await self.send_batch(batch, topic, partition=partition)]

    async def drop(self) -> None:
        """With whatever is unsent. A plain `stop` waits for a broker that may never come back."""
        self._closed = True
        await self.client.close()
        with suppress(Exception):
            await self._sender.close()
