"""Answers one partition's commands, in a thread of its own, for as long as it is assigned.

To begin, and after any transaction whose end is in doubt:
1. fence the earlier owner, which settles its transaction;
2. read the mark;
3. bring the cache up to the published events.

For each batch:
4. decide and apply in memory;
5. publish the outcomes and the new mark in one transaction;
6. write the changes to the cache, if its stamp is still ours.

If the cache fails, only step 3 is done again. The mark alone says which command is next, so what
Faust delivers twice is dropped, and what it skips is read from the log.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

from stream_app.backends.kafka import metrics
from stream_app.backends.kafka.inbox import Inbox
from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.marks import Mark
from stream_app.backends.kafka.publisher import Fenced, Publisher, Unconfirmed
from stream_app.core.limits import LIMITS
from stream_app.errors import BadInput, Unavailable
from stream_app.service.ports import Record, Stale
from stream_app.service.processor import Batch, Processor
from stream_app.service.recovery import catch_up
from stream_app.service.store import Store

logger = logging.getLogger(__name__)

_CHECK_SECONDS = 0.5
# Long enough for a worker that was paused to learn that it has lost the partition.
_RETRY_SECONDS = 1.0


class Owner(threading.Thread):
    """`on_end` is called with the error if it gives up: `Fenced`, or one that needs a person."""

    _publisher: Publisher

    def __init__(self, log: KafkaLog, store: Store, on_end: Callable[[Exception], None]) -> None:
        super().__init__(name=f"partition-{store.partition}", daemon=True)
        self._log, self.store, self._partition, self._on_end = log, store, store.partition, on_end
        self.inbox = Inbox(log, store.partition)
        self.serving = False
        self._revoked = threading.Event()
        self._mark = Mark(log.partitions)

    def lag(self) -> int:
        end = self._log.end(self._log.topics.commands, self._partition, settled=True)
        return max(0, end - self.inbox.next_after(self._mark.next))

    def revoke(self) -> None:
        self._revoked.set()
        self.inbox.wake()

    def run(self) -> None:
        while not self._revoked.is_set():
            try:
                with closing(Publisher(self._log, self._partition)) as self._publisher:
                    self._own()
            except (Unconfirmed, Unavailable) as error:
                self._pause(error)
            except (Fenced, BadInput) as error:
                self.serving = False
                if not self._revoked.wait(_RETRY_SECONDS):
                    self._on_end(error)
                break
            except Exception as error:
                logger.exception("partition %d failed", self._partition)
                self._pause(error)
        self.store.forget()

    def _own(self) -> None:
        mark = self._log.mark(self._partition, for_owner=True)
        if mark is None:
            mark = Mark(self._log.partitions)
            self._publisher.publish(Batch(mark.uploads), mark)
        self._mark = mark
        while not self._revoked.is_set():
            try:
                self._recover()
                self._serve()
            except Stale:
                self.serving = False
                self._revoked.wait(0.02)
            except Unavailable as error:
                self._pause(error)

    def _recover(self) -> None:
        started = time.monotonic()
        if catch_up(self._log, self.store, self._mark.identity, self._revoked.is_set):
            metrics.REBUILDS.inc()
            seconds = time.monotonic() - started
            logger.info("rebuilt the cache of partition %d in %.2f s", self._partition, seconds)

    def _serve(self) -> None:
        processor, checked = Processor(self._log, self.store, LIMITS), -_CHECK_SECONDS
        self.serving = True
        while not self._revoked.is_set():
            overdue = time.monotonic() - checked > _CHECK_SECONDS
            records = self.inbox.peek(self._mark.next, 0 if overdue else _CHECK_SECONDS, overdue)
            if records and not self._revoked.is_set():
                batch = processor.process(records, self._mark.uploads)
                self._commit(batch, records[: batch.consumed])
            elif overdue and not records:
                self._tidy(processor)
            if overdue:
                checked = time.monotonic()
                self.store.check()

    def _tidy(self, processor: Processor) -> None:
        batch = processor.expire(self._mark.uploads)
        if batch.uploads != self._mark.uploads:
            self._commit(batch, [])
        self.store.trim()
        # Readers wait for the stamp to pass every event, even one that somebody else wrote.
        if self._log.events(self._partition, self.store.offset).records:
            raise Stale

    def _commit(self, batch: Batch, records: list[Record]) -> None:
        following = records[-1].offset + 1 if records else self._mark.next
        mark = self._mark.after(following, len(batch.events), batch.uploads)
        end = self._publisher.publish(batch, mark)
        self._mark = mark
        metrics.observe(batch, records)
        if end is not None:
            self.store.save(end)

    def _pause(self, error: Exception) -> None:
        self.serving = False
        self.store.forget()
        metrics.RETRIES.inc()
        logger.warning("partition %d will try again: %s", self._partition, error)
        self._revoked.wait(_RETRY_SECONDS)
