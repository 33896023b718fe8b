"""Answers one partition's commands, in a thread of its own, for as long as it is assigned.

To begin, and after any transaction whose end is in doubt:
1. fence the earlier owner, which settles its transaction;
2. read the mark;
3. bring the cache up to the published events.

For each batch:
4. decide and apply in memory;
5. publish the outcomes and the new mark in one transaction;
6. write the changes to the cache, if its stamp is still ours;
7. now and then, add to the index and the checkpoints, and commit those with the mark.

If the cache fails, only step 3 is done again. The mark alone says which command is next, so what
Faust delivers twice is dropped, and what it skips is read from the log.

A command could kill one owner after another. So a new owner notes in the mark that it found one
waiting, and an owner that finds such a note tries the command out in a child process first.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile

from stream_app.backends.kafka import guards, metrics, trial
from stream_app.backends.kafka.inbox import Inbox
from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.marks import Mark
from stream_app.backends.kafka.pruning import ORDER, base_in
from stream_app.backends.kafka.publisher import Publisher
from stream_app.backends.kafka.transactions import Fenced, TooSlow, Unconfirmed
from stream_app.errors import BadInput, Code, Unavailable
from stream_app.service.cache.store import Store
from stream_app.service.history.archivist import Archivist
from stream_app.service.history.recovery import catch_up
from stream_app.service.ports import Record, Rejection, Stale, Truncated
from stream_app.service.write.batch import Batch
from stream_app.service.write.processor import Processor

logger = logging.getLogger(__name__)

_CHECK_SECONDS = 0.5
# Long enough for a worker that was paused to learn that it has lost the partition.
_RETRY_SECONDS = 1.0
# Readers scan the events that are not indexed.
_UNINDEXED_BYTES = 8 << 20
_CRASHED = Rejection(
    Code.CRASHED_WORKER,
    "this command killed each process that tried it, most likely for want of memory",
)


class Owner(threading.Thread):
    """`on_end` is called with the error if it gives up: `Fenced`, or one that needs a person."""

    _publisher: Publisher

    def __init__(self, log: KafkaLog, store: Store, on_end: Callable[[Exception], None]) -> None:
        super().__init__(name=f"partition-{store.partition}", daemon=True)
        self._log, self.store, self._partition, self._on_end = log, store, store.partition, on_end
        self.inbox = Inbox(log, store.partition)
        self.serving = False
        # What it is doing, or else what last went wrong, in words for an operator.
        self._activity, self._error = "taking over", ""
        self._is_new = True
        # After a batch that was too slow to publish: its last offset, and the command to blame.
        self._singly_until = -1
        self._too_slow: dict[int, Rejection] = {}
        self._archivist = Archivist(log, store, log.connection.deployment.limits.memory_bytes)
        self._unindexed_bytes, self._saves_from = 0, 0.0
        self._revoked = threading.Event()
        self.mark = Mark(log.partitions)

    @property
    def activity(self) -> str:
        return self._activity + (self._error and f", after this error: {self._error}")

    def lag(self) -> int:
        end = self._log.end(self._log.topics.commands, self._partition, settled=True)
        return max(0, end - self.inbox.next_after(self.mark.next))

    def revoke(self) -> None:
        self._revoked.set()
        self.inbox.wake()

    def run(self) -> None:
        while not self._revoked.is_set():
            try:
                with closing(Publisher(self._log, self._partition)) as self._publisher:
                    self._own()
            except (TooSlow, Unconfirmed, Unavailable) as error:
                self._pause(error)
            except (Fenced, BadInput) as error:
                self.serving = False
                if not self._revoked.wait(_RETRY_SECONDS):
                    self._on_end(self._blamed(error))
                break
            except Exception as error:
                logger.exception("partition %d failed", self._partition)
                self._pause(error)
        self.store.forget()

    def _blamed(self, error: Exception) -> Exception:
        """An owner that was paused may find that its successor has had the log compacted."""
        with suppress(Unavailable):
            if isinstance(error, Truncated) and any(guards.faults(self._log)):
                return error
        return Fenced() if isinstance(error, Truncated) else error

    def _own(self) -> None:
        mark = self._log.mark(self._partition, for_owner=True)
        if mark is None:
            mark = Mark(self._log.partitions)
            self._publisher.publish(Batch(mark.uploads), mark)
        self.mark = mark
        while not self._revoked.is_set():
            try:
                self._recover()
                self._serve()
            except Stale:
                logger.info("the cache of partition %d is not as it was left", self._partition)
                self.serving = False
                self._revoked.wait(0.02)
            except Unavailable as error:
                self._pause(error)

    def _recover(self) -> None:
        started, self._activity = time.monotonic(), "bringing the cache up to date"
        mark, stopped = self.mark, self._revoked.is_set
        if catch_up(self._log, self.store, mark.identity, mark.root, self._index, stopped):
            metrics.REBUILDS.inc()
            seconds = time.monotonic() - started
            logger.info("rebuilt the cache of partition %d in %.2f s", self._partition, seconds)
        if self.store.offset > self.mark.root.indexed and not stopped():
            # The last owner may have died after a deletion, or of a checkpoint.
            self._index(forced=True, saves=False)

    def _serve(self) -> None:
        limits, checked = self._log.connection.deployment.limits, -_CHECK_SECONDS
        processor = Processor(self._log, self.store, limits, self._begin)
        if self._is_new and not self._revoked.is_set():
            self._break_crash_loop(processor)
        self.serving, self._is_new = True, False
        while not self._revoked.is_set():
            self._activity = "waiting for commands"
            overdue = time.monotonic() - checked > _CHECK_SECONDS
            records = self.inbox.peek(self.mark.next, 0 if overdue else _CHECK_SECONDS, overdue)
            if records and not self._revoked.is_set():
                self._answer(processor, records)
            elif overdue and not records:
                self._tidy(processor)
            if overdue:
                checked = time.monotonic()
                self.store.check()

    def _begin(self, offset: int) -> None:
        self._activity = f"working on the command at {self._partition}:{offset}"

    def _answer(self, processor: Processor, records: list[Record]) -> None:
        if ORDER in records[0].headers:
            self._obey(records[0])
            return
        records = list(takewhile(lambda record: ORDER not in record.headers, records))
        if records[0].offset <= self._singly_until:
            records = records[:1]
        batch = processor.process(records, self.mark.uploads, self.mark.condemned | self._too_slow)
        try:
            self._commit(batch, records[: batch.consumed])
        except TooSlow as error:
            self._singly_until = last = records[batch.consumed - 1].offset
            if batch.consumed == 1:
                self._too_slow = {last: Rejection(Code.LIMIT_EXCEEDED, str(error))}
            raise
        self._unindexed_bytes += batch.nbytes
        self._index(batch.ends_in_deletion or self._unindexed_bytes > _UNINDEXED_BYTES)

    def _obey(self, order: Record) -> None:
        self._index(forced=True)
        mark = self.mark.after(order.offset + 1, 0, self.mark.uploads)
        if base := base_in(order):
            with suppress(Truncated):
                mark = replace(mark, root=self._archivist.rebased(mark.root, base))
        self._amend(mark)

    def _index(self, forced: bool = False, at_rest: bool = False, saves: bool = True) -> None:
        root, began = self.mark.root, time.monotonic()
        if not self._archivist.is_due(root, at_rest, forced):
            return
        self._activity, saves = "writing checkpoints", saves and began >= self._saves_from
        try:
            append = self._publisher.append_checkpoints
            root = self._archivist.extended(root, append, at_rest, saves)
            self._amend(replace(self.mark, root=root))
        except Unconfirmed:
            # A checkpoint that Kafka takes too slowly must leave most of the time to commands.
            self._saves_from = began + 10 * (time.monotonic() - began)
            raise
        self._unindexed_bytes = 0

    def _break_crash_loop(self, processor: Processor) -> None:
        def waiting() -> list[Record]:
            return self.inbox.peek(self.mark.next, 0, verify=True)

        if not waiting():
            return
        self._amend(replace(self.mark, attempts=self.mark.attempts + 1))
        if self.mark.attempts == 1:
            return
        self._activity = "trying the waiting commands in a child process"
        deployment = self._log.connection.deployment
        dies_at = partial(trial.fatal_offset, deployment, stopped=self._revoked.is_set)
        if (suspect := dies_at(self.mark, waiting())) is None:
            return
        # The second trial is of the suspect alone, so that it answers for nobody else's memory.
        while innocent := [record for record in waiting() if record.offset < suspect]:
            self._answer(processor, innocent)
        if dies_at(self.mark, waiting()[:1]) == suspect:
            logger.error("the command at %d:%d kills its owners", self._partition, suspect)
            self._amend(self.mark.condemning(suspect, _CRASHED))

    def _amend(self, mark: Mark) -> None:
        self._publisher.publish(Batch(mark.uploads), mark)
        self.mark = mark

    def _tidy(self, processor: Processor) -> None:
        batch = processor.expire(self.mark.uploads)
        if batch.uploads != self.mark.uploads:
            self._commit(batch, [])
        self.store.trim()
        # Readers wait for the stamp to pass every event, even one that somebody else wrote.
        if self._log.events(self._partition, self.store.offset).records:
            raise Stale
        self._index(at_rest=True)
        self._error = ""

    def _commit(self, batch: Batch, records: list[Record]) -> None:
        following = records[-1].offset + 1 if records else self.mark.next
        mark = self.mark.after(following, len(batch.events), batch.uploads)
        self._activity = f"publishing {batch.nbytes:,} bytes"
        end = self._publisher.publish(batch, mark)
        self.mark = mark
        metrics.observe(batch, records)
        if end is not None:
            self._activity = "writing to the cache"
            self.store.save(end)
        self._error = ""

    def _pause(self, error: Exception) -> None:
        self.serving, self._error = False, str(error) or repr(error)
        self.store.forget()
        metrics.RETRIES.inc()
        logger.warning("partition %d will try again: %s", self._partition, error)
        self._revoked.wait(_RETRY_SECONDS)
