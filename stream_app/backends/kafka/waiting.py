"""The command that has waited longest in a partition, and what holds it up."""

import time
from typing import NamedTuple

import orjson

from stream_app.backends.kafka.log import KafkaLog
from stream_app.service.cache.layout import NO_SPACE, NOTES
from stream_app.service.ports import Cache, Query, Record

_OWNER = "owner"
_FRESH_SECONDS = 30


class Waiting(NamedTuple):
    """`seconds` goes by its timestamp. An `uncommitted` one holds up all that come after it."""

    offset: int
    key: bytes | None
    seconds: float
    uncommitted: bool


class OwnerReport(NamedTuple):
    """What a worker says of a partition in which a command waits, for `doctor`."""

    time: float
    offset: int
    seconds: float
    activity: str


def oldest_waiting(log: KafkaLog, partition: int, offset: int) -> Waiting | None:
    """`offset` is the mark's."""
    settled = log.end(log.topics.commands, partition, settled=True)
    records: list[Record] = []
    while offset < settled and not records:
        records, following = log.arrivals(partition, offset)
        offset = following if following > offset else settled
    if not records and settled < log.end(log.topics.commands, partition, settled=False):
        records = log.uncommitted(partition, settled).records
    if not records:
        return None
    first = records[0]
    seconds = max(0.0, time.time() - first.sent) if first.sent > 0 else 0.0
    return Waiting(first.offset, first.key, seconds, first.offset >= settled)


def file_report(cache: Cache, partition: int, report: OwnerReport) -> None:
    cache.annotate(partition, {_OWNER: orjson.dumps(tuple(report))})


def latest_report(cache: Cache, partition: int) -> OwnerReport | None:
    (notes,) = cache.read(partition, [Query(NO_SPACE, NOTES, [_OWNER])])
    report = OwnerReport(*orjson.loads(notes[_OWNER])) if notes else None
    return report if report and time.time() - report.time < _FRESH_SECONDS else None
