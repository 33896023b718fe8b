"""Cluster mode as a client sees it: commands go to Kafka, and outcomes come back from it."""

import threading
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from stream_app.backends.deployment import Deployment
from stream_app.backends.kafka import guards
from stream_app.backends.kafka.connection import Connection
from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.producer import Addressed, Producer, Progress
from stream_app.backends.kafka.pruning import KafkaPruner
from stream_app.backends.redis import RedisCache
from stream_app.backends.windows import windows
from stream_app.contract import chunks
from stream_app.errors import Unavailable
from stream_app.service.history.outcomes import Tail
from stream_app.service.ports import Event, Message, Record, Truncated


class _Sent(NamedTuple):
    """An outcome's cause is one of the command's chunks, and nearly always the last."""

    partition: int
    offsets: list[int]


class Cluster:
    def __init__(self, deployment: Deployment) -> None:
        self.cache = RedisCache(deployment)
        self._connection = Connection(deployment)
        self.log = KafkaLog(self._connection)
        self._producer: Producer | None = None
        self._lock = threading.Lock()

    def submit(self, commands: Iterable[Message]) -> Iterator[Event]:
        """One window is on its way while the outcomes of the one before are read."""
        outcomes = _Outcomes(self.log)
        earlier: list[_Sent] = []
        for window in windows(commands):
            homes = [self.log.home(key) if key else 0 for key, _, _ in window]
            outcomes.watch(homes)
            sent = self._produce(window, homes)
            outcomes.expect(sent)
            yield from map(outcomes.of, earlier)
            earlier = sent
        yield from map(outcomes.of, earlier)

    def pruner(self) -> KafkaPruner:
        return KafkaPruner(self.log, self._send)

    def await_cache(self, partition: int, patience: float) -> None:
        time.sleep(patience)

    def close(self) -> None:
        self._connection.close()
        self.cache.close()

    def _produce(self, window: list[Message], homes: list[int]) -> list[_Sent]:
        topic, counts = self.log.topics.commands, []

        def messages() -> Iterator[Addressed]:
            for (key, payload, own), home in zip(window, homes, strict=True):
                counts.append(0)
                for value, headers in chunks.cut(payload):
                    counts[-1] += 1
                    yield Addressed(topic, home, Message(key, value, {**own, **headers}))

        offsets = iter(self._send(messages(), " The command may or may not be in the log."))
        return list(map(_Sent, homes, (list(islice(offsets, count)) for count in counts)))

    def _send(self, messages: Iterable[Addressed], if_it_fails: str = "") -> list[int]:
        with self._lock:
            self._producer = producer = self._producer or self._connection.start_producer()
        progress = Progress(producer.client)
        try:
            return self._connection.run(producer.send_all(messages, progress), progress)
        except Unavailable as error:
            # After an outage, aiokafka's sequence numbers may be out of step for good.
            self._discard(producer)
            raise Unavailable(f"{error}.{if_it_fails}") from None

    def _discard(self, producer: Producer) -> None:
        with self._lock:
            if self._producer is producer:
                self._producer = None
        self._connection.stop_producer(producer)


class _Outcomes:
    """Picks one caller's outcomes out of everybody's."""

    def __init__(self, log: KafkaLog) -> None:
        self._log = log
        self._tails: dict[int, Tail] = {}
        self._found: dict[tuple[int, int], Event | None] = {}

    def watch(self, partitions: Iterable[int]) -> None:
        """A partition that was left for a while may have been compacted meanwhile."""
        for partition in set(partitions) - {partition for partition, _ in self._found}:
            offset = self._log.committed(partition)
            self._tails[partition] = Tail(self._log, partition, offset, only=self._is_expected)

    def expect(self, commands: list[_Sent]) -> None:
        self._found |= {(each.partition, at): None for each in commands for at in each.offsets}

    def of(self, command: _Sent) -> Event:
        partition, timeout = command.partition, self._log.connection.deployment.timeout
        places = [(partition, offset) for offset in command.offsets]
        started = checked = time.monotonic()
        written = None
        while not (outcome := next(filter(None, map(self._found.get, places)), None)):
            try:
                for entry in self._tails[partition].poll(wait=0.5):
                    event = entry.outcome()
                    self._found[partition, event["cause"]["offset"]] = event
                if time.monotonic() - checked > timeout:
                    checked = time.monotonic()
                    # A long outcome shows only when it is whole, but its parts move the log's end.
                    before, written = written, self._log.written(partition)
                    started = started if before in (None, written) else checked
                    guards.require_worker_in_time(self._log, checked - started)
            except Truncated:
                lost = "the command was answered, but a compaction deleted its outcome unread"
                raise Unavailable(f"{lost}; send it again only if it has an id") from None
            except Unavailable as error:
                raise Unavailable(
                    f"{error}. The command is in the log and will be answered; "
                    "send it again only if it has an id."
                ) from None
        for place in places:
            del self._found[place]
        return outcome

    def _is_expected(self, record: Record) -> bool:
        offset, _, part = (record.headers.get("ce_id") or b"").partition(b"-")
        # The checkpoint that follows a renumbering has more in its id.
        is_answer = offset.isdigit() and part.isdigit()
        return is_answer and (record.partition, int(offset[:20])) in self._found
