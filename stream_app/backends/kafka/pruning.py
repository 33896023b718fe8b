"""What `compact` does to the topics.

Only a partition's owner changes its mark, so the compaction leaves it an order among the commands.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

import orjson

from stream_app.backends.kafka import guards
from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.marks import Mark
from stream_app.backends.kafka.producer import Addressed
from stream_app.backends.kafka.waiting import oldest_waiting
from stream_app.errors import Unavailable
from stream_app.service.history.commands import origin_of
from stream_app.service.ports import STREAMS, Address, Message, Record

ORDER = "rs-order"
_POLL_SECONDS = 0.01


def base_in(order: Record) -> Address | None:
    with suppress(orjson.JSONDecodeError):
        address = orjson.loads(order.value)
        if isinstance(address, list) and len(address) > 1:
            return address if all(type(each) is int and each >= 0 for each in address) else None
    return None


class KafkaPruner:
    def __init__(self, log: KafkaLog, send: Callable[[Iterable[Addressed]], list[int]]) -> None:
        self._log, self._send = log, send

    def require_rights(self) -> None:
        self.erase({0: dict.fromkeys(STREAMS, 0)})

    def order(self, partition: int, base: Address | None) -> int:
        log, message = self._log, Message(None, orjson.dumps(base), {ORDER: b""})
        (offset,) = self._send([Addressed(log.topics.commands, partition, message)])
        timeout, reached, since = log.connection.deployment.timeout, -1, time.monotonic()
        while (mark := self._mark(partition)).next <= offset:
            if mark.next > reached:
                reached, since = mark.next, time.monotonic()
            elif (waited := time.monotonic() - since) > timeout:
                oldest = oldest_waiting(log, partition, mark.next)
                if oldest and oldest.uncommitted:
                    held = f"a producer's open transaction holds up partition {partition}"
                    raise Unavailable(
                        f"{held} at offset {oldest.offset}; compact when it has ended"
                    )
                guards.require_worker_in_time(log, waited)
                time.sleep(1)
            time.sleep(_POLL_SECONDS)
        return offset

    def unanswered(self, partition: int) -> int:
        mark = self._mark(partition)
        chunks = (offset for each in mark.uploads.open.values() for offset in each["offsets"])
        return min([mark.next, *(offset for offset in chunks if offset is not None)])

    def origins(self, partition: int, start: int) -> Iterator[tuple[int, int]]:
        """A pointer may lie behind a producer's open transaction."""
        log, topic = self._log, self._log.topics.commands
        start, end = max(start, log.start(topic, partition)), log.end(topic, partition, False)
        while start < end:
            records, start = log.uncommitted(partition, start)
            for origin in filter(None, map(origin_of, records)):
                yield origin["partition"], origin["offset"]

    def base_end(self, partition: int) -> int:
        return self._log.end(self._log.topics.bases, partition, settled=False)

    def append_base(self, partition: int, pieces: list[bytes]) -> list[int]:
        topic = self._log.topics.bases
        return self._send(Addressed(topic, partition, Message(None, each, {})) for each in pieces)

    def erase(self, starts: Mapping[int, Mapping[str, int]]) -> None:
        for partition, by_stream in starts.items():
            for stream, offset in by_stream.items():
                self._log.delete_before(getattr(self._log.topics, stream), partition, offset)

    def _mark(self, partition: int) -> Mark:
        return self._log.mark(partition) or Mark(self._log.partitions)
