"""Reads published outcomes back from the log, with the parts of each put together."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import orjson

from stream_app.contract import FORMAT, spelled_time
from stream_app.contract.merging import merge
from stream_app.errors import DamagedLog, Unavailable
from stream_app.service.ports import Event, Log, Message, Record, key_of

_STALLED_SECONDS = 90
# Marks an outcome of the first release, which had no time, that was given its message's.
TIME_FROM = "time_from"


class Entry(NamedTuple):
    """One outcome as it lies in the log. A reader goes on from `next`."""

    key: bytes | None
    offset: int
    next: int
    parts: list[Event]

    def outcome(self) -> Event:
        first, place = self.parts[0], f"the event at offset {self.offset}"
        if first.get("type") not in ("changed", "duplicate", "rejected"):
            raise DamagedLog(f"{place} is not an outcome")
        if first.get("format") not in range(1, FORMAT + 1):
            raise DamagedLog(f"{place} is in a format that this release does not know")
        if (first.get("part", 1), first.get("parts", 1)) != (1, len(self.parts)):
            raise DamagedLog(f"{place} lacks some of its parts")
        try:
            return merge(self.parts)
        except (LookupError, TypeError, AttributeError):
            raise DamagedLog(f"{place} has parts that do not fit together") from None


class Tail:
    """Follows a partition's events from an offset, for all spaces or for one key.

    Records that fail `only` are passed over without being parsed.
    """

    def __init__(
        self,
        log: Log,
        partition: int,
        offset: int,
        key: bytes | None = None,
        only: Callable[[Record], bool] | None = None,
    ) -> None:
        self._log, self._partition, self._key, self._only = log, partition, key, only
        self.offset = offset
        self._unfinished: Entry | None = None
        self._last_sent: dict[bytes | None, float] = {}

    def poll(self, wait: float = 0) -> Iterator[Entry]:
        page = self._log.events(self._partition, self.offset, self._key, wait)
        self.offset = page.next
        for record in filter(self._only, page.records):
            yield from self._take(record)

    def until(self, end: int) -> Iterator[Entry]:
        """Every outcome that starts below `end`, waiting for transactions that are still open."""
        moved = time.monotonic()
        while self.offset < end or (self._unfinished and self._unfinished.offset < end):
            before = self.offset
            yield from (entry for entry in self.poll(wait=0.1) if entry.offset < end)
            if self.offset > before:
                moved = time.monotonic()
            elif self._unfinished and self.offset >= end:
                yield self._unfinished
                return
            elif time.monotonic() - moved > _STALLED_SECONDS:
                raise Unavailable(f"a transaction holds the events up at offset {self.offset}")

    def _take(self, record: Record) -> Iterator[Entry]:
        event, entry = _parsed(record.value), self._unfinished
        self._unfinished = None
        if "time" not in event and record.sent > 0:
            sent = self._last_sent[record.key] = max(
                record.sent, self._last_sent.get(record.key, 0)
            )
            event |= {"time": spelled_time(sent), TIME_FROM: "kafka"}
        if entry and entry.key == record.key and event.get("part") == len(entry.parts) + 1:
            entry = entry._replace(next=record.offset + 1, parts=[*entry.parts, event])
        else:
            if entry:
                yield entry
            entry = Entry(record.key, record.offset, record.offset + 1, [event])
        count = event.get("parts")
        if isinstance(count, int) and event.get("part") == len(entry.parts) < count:
            self._unfinished = entry
        else:
            yield entry


def changes(log: Log, space: str, end: int | None = None) -> Iterator[Event]:
    """A space's `changed` events from its creation, up to an offset or to the present."""
    partition, version = log.home(key_of(space)), 0
    tail = Tail(log, partition, 0, key_of(space))
    for entry in tail.until(log.committed(partition) if end is None else end):
        event = entry.outcome()
        if event["type"] == "changed":
            require_next(event, space, version)
            version += 1
            yield event


def outcomes_in(messages: Iterable[Message]) -> list[Event]:
    """The outcomes that a batch of our own publishes."""
    outcomes, parts = [], []
    for message in messages:
        parts.append(orjson.loads(message.value))
        if len(parts) == parts[0].get("parts", 1):
            outcomes.append(merge(parts))
            parts = []
    return outcomes


def is_format_1(event: Event) -> bool:
    return "time" not in event or TIME_FROM in event


def require_next(event: Event, space: str, version: int) -> None:
    if (event.get("space"), event.get("version")) != (space, version + 1):
        raise DamagedLog(f"the event after version {version} is not version {version + 1}")


def _parsed(value: bytes) -> Event:
    try:
        event = orjson.loads(value)
    except orjson.JSONDecodeError:
        return {}
    return event if isinstance(event, dict) else {}
