"""The floor: aiokafka reads a command's chunks, and answers in a transaction. It does nothing else.

The header `answer` on a command's last chunk says how many bytes the answer has.
"""

import asyncio
import os

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from stream_app.contract import MESSAGE_BYTES


async def relay(broker: str, prefix: str) -> None:
    consumer = AIOKafkaConsumer(
        f"{prefix}.commands",
        bootstrap_servers=broker,
        isolation_level="read_committed",
        auto_offset_reset="earliest",
        max_partition_fetch_bytes=8 << 20,
    )
    producer = AIOKafkaProducer(bootstrap_servers=broker, transactional_id=prefix)
    async with consumer, producer:
        print("peer started", flush=True)
        async for chunk in consumer:
            if size := int(dict(chunk.headers).get("answer", 0)):
                async with producer.transaction():
                    for start in range(0, size, MESSAGE_BYTES):
                        part = bytes(min(MESSAGE_BYTES, size - start))
                        await producer.send(f"{prefix}.events", part, chunk.key)


if __name__ == "__main__":
    asyncio.run(relay(os.environ["ROUGHSTREAM_KAFKA"], os.environ["ROUGHSTREAM_PREFIX"]))
