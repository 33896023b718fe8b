"""Turns a partition's commands into outcomes, a batch at a time.

The caller publishes a batch in one transaction and only then saves the store. If either fails, it
makes the store forget, so the state in memory never runs ahead of the log.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, nullcontext, suppress

from stream_app.contract import IMPORTED
from stream_app.contract.chunks import chunk_of
from stream_app.core.limits import Limits
from stream_app.errors import Code, DamagedLog, Refusal, Unavailable
from stream_app.service.cache.layout import SetAside
from stream_app.service.cache.store import Store
from stream_app.service.history.commands import Hidden, origin_of
from stream_app.service.ports import Log, Record, Rejection
from stream_app.service.write.announcing import Announcer, Subject
from stream_app.service.write.backlog_lock import one_backlog_at_a_time
from stream_app.service.write.batch import Batch
from stream_app.service.write.executing import Executor, space_named
from stream_app.service.write.intake import Intake
from stream_app.service.write.undoing import Undone, undoing
from stream_app.service.write.uploads import Abandoned, Uploads

_BATCH_BYTES = 16 << 20
# Of this thread's own work, so that batches do not shrink when other partitions are busy.
_BATCH_SECONDS = 0.15


class Processor:
    """`on_command` is told each offset before any work on it."""

    def __init__(
        self,
        log: Log,
        store: Store,
        limits: Limits,
        on_command: Callable[[int], object] = lambda offset: None,
    ) -> None:
        self._store, self._limits, self._on_command = store, limits, on_command
        self._intake = Intake(log, store.partition)
        self._announce = Announcer(f"urn:roughstream:{store.identity}")
        self._executor = Executor(log, store, self._announce)
        # By space, the last command of this batch that changed it.
        self._changers: dict[str, Subject] = {}

    def process(
        self,
        records: Sequence[Record],
        uploads: Uploads,
        condemned: Mapping[int, Rejection] | None = None,
        seconds: float = _BATCH_SECONDS,
    ) -> Batch:
        """Take as many records as make a batch. `uploads` is left as it is.

        The commands at the `condemned` offsets are rejected without being carried out.
        """
        undone: dict[int, Undone] = {}
        while True:
            batch, deadline = Batch(uploads.copy()), time.thread_time() + seconds
            self._changers = {}
            try:
                with closing(one_backlog_at_a_time(records)) as arrivals:
                    for record in arrivals:
                        self._on_command(record.offset)
                        verdict = condemned.get(record.offset) if condemned else None
                        self._take(record, batch, verdict, undone.get(record.offset))
                        batch.consumed += 1
                        batch.nbytes += len(record.value)
                        is_full = batch.nbytes > _BATCH_BYTES or time.thread_time() > deadline
                        if is_full or batch.ends_in_deletion:
                            break
                # Before the outcomes are published, a command that cannot be stored can be undone.
                for space, subject in self._changers.items():
                    self._on_command(subject.offset)
                    with undoing(subject):
                        self._store.stage(space)
                return batch
            except Undone as failure:
                self._store.forget()
                # Without the traceback, which holds on to the command's memory.
                offset = failure.subject.offset
                undone[offset] = Undone(failure.subject, failure.rejection)
                records = [record for record in records if record.offset <= offset]

    def expire(self, uploads: Uploads) -> Batch:
        """Reject uploads that have stalled. Only when no command waits, as it may be a chunk."""
        batch = Batch(uploads.copy())
        self._abandon(batch.uploads.timed_out(time.time(), self._limits), batch)
        if not batch.uploads.open:
            self._intake.finder.clear()
        return batch

    def _take(
        self, record: Record, batch: Batch, verdict: Rejection | None, undone: Undone | None
    ) -> None:
        subject = Subject(
            record.partition, record.offset, origin_of(record), space_named(record.key)
        )
        if self._intake.forward(subject, batch):
            return
        if undone:
            subject, verdict = undone.subject, undone.rejection
        try:
            with suppress(Hidden) if verdict else nullcontext():
                record = self._intake.finder.followed(record)
            with undoing(subject, Refusal, DamagedLog, SetAside):
                self._carry_out(record, subject, batch, verdict)
        except Refusal as refusal:
            # Whoever watches the space should see that a producer has the key wrong.
            misplaced = refusal.code == Code.WRONG_KEY and subject.chunks is None
            if not (misplaced and self._intake.forward(subject, batch)):
                self._reject(subject, refusal.code, str(refusal), batch)
        except DamagedLog as damage:
            self._reject(subject, Code.DAMAGED_LOG, str(damage), batch)
        except SetAside as fault:
            self._reject(subject, Code.INTERNAL_ERROR, str(fault), batch)
        except Undone:
            if not verdict:
                raise
            self._reject(subject, *verdict, batch)

    def _carry_out(
        self, record: Record, subject: Subject, batch: Batch, verdict: Rejection | None
    ) -> None:
        is_imported = IMPORTED in record.headers
        limits = self._limits.lifted() if is_imported else self._limits
        payload = self._intake.assemble(record, subject, batch, limits, verdict)
        if payload is None:
            self._abandon(batch.uploads.crowded_out(self._limits), batch)
            return
        kind, messages = self._executor.execute(record.key, payload, subject, limits, is_imported)
        batch.publish(kind, messages)
        if kind in ("changed", "checkpoint") and subject.space:
            self._changers[subject.space] = subject
        batch.ends_in_deletion = (kind, subject.type) == ("changed", "delete_space")

    def _abandon(self, abandoned: Iterable[Abandoned], batch: Batch) -> None:
        for upload, reason in abandoned:
            place = self._store.partition, upload["last"], upload["origin"]
            record = self._intake.finder.at(self._store.partition, upload["last"])
            if record is None or (chunk := chunk_of(record.headers)) is None:
                raise Unavailable("the log did not return the last chunk of a command")
            subject = Subject(*place, space_named(record.key), upload=chunk.upload)
            self._reject(subject, Code.ABANDONED, reason, batch)

    def _reject(self, subject: Subject, code: Code, message: str, batch: Batch) -> None:
        batch.publish("rejected", self._announce.rejected(subject, code, message))
