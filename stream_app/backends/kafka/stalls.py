"""Partitions in which a command has waited too long, each with its cause, for `doctor`."""

import time
from collections.abc import Iterator
from contextlib import suppress

from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.marks import Mark
from stream_app.backends.kafka.waiting import OwnerReport, Waiting, latest_report, oldest_waiting
from stream_app.errors import Unavailable, quoted
from stream_app.service.ports import Cache

_TOO_LONG_SECONDS = 60
# A command may carry an old timestamp, and yet be about to get its outcome.
_GRACE_SECONDS = 2


def stalls(log: KafkaLog, cache: Cache, workers: int) -> Iterator[str]:
    ends = {
        partition: log.end(log.topics.commands, partition, settled=False)
        for partition in range(log.partitions)
        if _stall(log, cache, partition, workers)
    }
    if ends:
        time.sleep(_GRACE_SECONDS)
    for partition, end in ends.items():
        if stall := _stall(log, cache, partition, workers, end):
            yield stall


def _stall(log: KafkaLog, cache: Cache, partition: int, workers: int, end: int = 2**63) -> str:
    """Only a command below `end` counts."""
    mark, report = log.mark(partition) or Mark(log.partitions), None
    oldest = oldest_waiting(log, partition, mark.next)
    if oldest is None or oldest.offset >= end:
        return ""
    with suppress(Unavailable):
        report = latest_report(cache, partition)
    seconds = max(
        oldest.seconds, report.seconds if report and report.offset == oldest.offset else 0
    )
    if seconds < _TOO_LONG_SECONDS:
        return ""
    space = f" for {quoted(oldest.key.decode(errors='replace'))}" if oldest.key else ""
    waited = f"the command at {partition}:{oldest.offset}{space} has waited {seconds:,.0f} s"
    return f"Partition {partition}: {waited}. {_cause(oldest, mark, report, workers)}"


def _cause(oldest: Waiting, mark: Mark, report: OwnerReport | None, workers: int) -> str:
    if oldest.uncommitted:
        return (
            "Its producer's transaction is open, which holds up every later command. End that, "
            "or find it with `kafka-transactions.sh describe-producers`."
        )
    if not workers:
        cause = "No worker is running."
    elif report is None:
        cause = "Its owner has reported nothing; see the workers' logs."
    elif report.offset < oldest.offset:
        return "Its owner is working through a backlog."
    else:
        cause = f"Its owner is {report.activity}."
    if mark.attempts > 1:
        cause += f" {mark.attempts} owners have begun on it, so it may be killing them."
    return f"{cause} `roughstream reject PARTITION:OFFSET` gives a command up."
