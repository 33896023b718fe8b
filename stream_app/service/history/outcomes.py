"""Reads published outcomes back from the log, with the parts of each put together."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import orjson

from stream_app.contract import BEGINNINGS, FORMAT, spelled_time
from stream_app.contract.merging import merge
from stream_app.errors import DamagedLog, Unavailable
from stream_app.service.ports import Event, Log, Message, Record, Span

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
        if first.get("type") not in ("changed", "checkpoint", "duplicate", "rejected"):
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

    Records that fail `only` are passed over without being parsed. Below the offset `resume`, it
    reads only the `runs`.
    """

    def __init__(
        self,
        log: Log,
        partition: int,
        offset: int,
        key: bytes | None = None,
        only: Callable[[Record], bool] | None = None,
        runs: Iterable[Span] = (),
        resume: int = 0,
    ) -> None:
        self._log, self._partition, self._key, self._only = log, partition, key, only
        self._runs, self._resume = deque(runs), resume
        self._go_on_from(offset)
        self._unfinished: Entry | None = None
        self._last_sent: dict[bytes | None, float] = {}

    def poll(self, wait: float = 0, until: int | None = None) -> Iterator[Entry]:
        until = self._runs[0][1] if self._runs else until
        page = self._log.events(self._partition, self.offset, self._key, wait, until)
        self._go_on_from(page.next)
        for record in filter(self._only, page.records):
            yield from self._take(record)

    def until(self, end: int) -> Iterator[Entry]:
        """Every outcome that starts below `end`, waiting for transactions that are still open."""
        moved = time.monotonic()
        while self.offset < end or (self._unfinished and self._unfinished.offset < end):
            before = self.offset
            entries = self.poll(0.1, end if before < end else None)
            yield from (entry for entry in entries if entry.offset < end)
            if self.offset > before:
                moved = time.monotonic()
            elif self._unfinished and self.offset >= end:
                yield self._unfinished
                return
            else:
                _require_movement(moved, self.offset)

    def _go_on_from(self, offset: int) -> None:
        while self._runs and self._runs[0][1] <= offset:
            self._runs.popleft()
        self.offset = max(offset, self._runs[0][0] if self._runs else self._resume)

    def _take(self, record: Record) -> Iterator[Entry]:
        event, entry = parsed(record.value), self._unfinished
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


def records_between(
    log: Log, partition: int, start: int, stop: int, key: bytes | None = None
) -> Iterator[Record]:
    """Events, unparsed."""
    moved = time.monotonic()
    while start < stop:
        page = log.events(partition, start, key, 0.1, stop)
        yield from (record for record in page.records if record.offset < stop)
        if page.next > start:
            start, moved = page.next, time.monotonic()
        _require_movement(moved, start)


def _require_movement(moved: float, offset: int) -> None:
    if time.monotonic() - moved > _STALLED_SECONDS:
        raise Unavailable(f"a transaction holds the events up at offset {offset}")


def _is_answer(event: Event) -> bool:
    """The checkpoint that follows a renumbering is not the outcome of its cause."""
    return bool(event["type"] != "checkpoint" or event["cause"]["type"] == "make_checkpoint")


def outcomes_in(messages: Iterable[Message]) -> list[Event]:
    """The outcomes that a batch of our own publishes."""
    outcomes, parts = [], []
    for message in messages:
        parts.append(orjson.loads(message.value))
        if len(parts) == parts[0].get("parts", 1):
            outcomes.append(merge(parts))
            parts = []
    return list(filter(_is_answer, outcomes))


def is_format_1(event: Event) -> bool:
    return "time" not in event or TIME_FROM in event


def require_next(event: Event, space: str, version: int) -> None:
    """An import may begin at any version, and a damaged space may be deleted at any."""
    found, cause = event.get("version"), event.get("cause")
    expected = version + (event["type"] != "checkpoint")
    may_skip = isinstance(cause, dict) and cause.get("type") in (*BEGINNINGS, "delete_space")
    skips = may_skip and event["type"] == "changed" and type(found) is int and found > version
    if event.get("space") != space or not (found == expected or skips):
        raise DamagedLog(f"the event after version {version} is not version {expected}")


def parsed(value: bytes) -> Event:
    try:
        event = orjson.loads(value)
    except orjson.JSONDecodeError:
        return {}
    return event if isinstance(event, dict) else {}
