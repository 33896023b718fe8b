"""Turns a partition's commands into outcomes, a batch at a time.

The caller publishes a batch in one transaction and only then saves the store. If either fails, it
makes the store forget, so the state in memory never runs ahead of the log.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from stream_app.contract import BATCH_BYTES, IMPORTED, MESSAGE_BYTES, UNREAD, ipc
from stream_app.contract.chunks import chunk_of
from stream_app.contract.codec import decode
from stream_app.contract.commands import parse_command
from stream_app.contract.digest import digest
from stream_app.core.limits import Limits, name_or_none
from stream_app.errors import Code, DamagedLog, Refusal, Unavailable, quoted
from stream_app.service.cache.layout import SetAside
from stream_app.service.cache.store import Store
from stream_app.service.history.commands import Sources, origin_of, pointer_to
from stream_app.service.ports import Event, Log, Record, Rejection, Stale
from stream_app.service.write.announcing import Announcer
from stream_app.service.write.backlog_lock import in_turn
from stream_app.service.write.batch import Batch
from stream_app.service.write.bounds import require_bounded
from stream_app.service.write.deciding import apply, decide, original_version
from stream_app.service.write.uploads import Abandoned, Upload, Uploads

logger = logging.getLogger(__name__)

_BATCH_BYTES = 16 << 20
# Of this thread's own work, so that batches do not shrink when other partitions are busy.
_BATCH_SECONDS = 0.15


@dataclass
class _Subject:
    """What is known of a command so far, for its rejection."""

    cause: Event
    space: str | None
    version: int | None = None


class _Undone(Exception):
    """A command is rejected after it may have changed its space, so the batch starts again."""

    def __init__(self, subject: _Subject, rejection: Rejection) -> None:
        self.subject, self.rejection = subject, rejection


class Processor:
    """`on_command` is told each offset before any work on it."""

    def __init__(
        self,
        log: Log,
        store: Store,
        limits: Limits,
        on_command: Callable[[int], object] = lambda offset: None,
    ) -> None:
        self._log, self._store, self._limits, self._on_command = log, store, limits, on_command
        self._sources = Sources(log)
        self._announce = Announcer(f"urn:roughstream:{store.identity}")
        # By space, the last command of this batch that changed it.
        self._changers: dict[str, _Subject] = {}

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
        undone: dict[int, _Undone] = {}
        while True:
            batch, deadline = Batch(uploads.copy()), time.thread_time() + seconds
            self._changers = {}
            try:
                with closing(in_turn(records)) as arrivals:
                    for record in arrivals:
                        self._on_command(record.offset)
                        verdict = condemned.get(record.offset) if condemned else None
                        self._take(record, batch, verdict, undone.get(record.offset))
                        batch.consumed += 1
                        batch.nbytes += len(record.value)
                        if batch.nbytes > _BATCH_BYTES or time.thread_time() > deadline:
                            break
                # Before the outcomes are published, a command that cannot be stored can be undone.
                for space, subject in self._changers.items():
                    self._on_command(subject.cause["offset"])
                    with _undoing(subject):
                        self._store.stage(space)
                return batch
            except _Undone as failure:
                self._store.forget()
                # Without the traceback, which holds on to the command's memory.
                offset = failure.subject.cause["offset"]
                undone[offset] = _Undone(failure.subject, failure.rejection)
                records = [record for record in records if record.offset <= offset]

    def expire(self, uploads: Uploads) -> Batch:
        """Reject uploads that have stalled. Only when no command waits, as it may be a chunk."""
        batch = Batch(uploads.copy())
        self._abandon(batch.uploads.timed_out(time.time(), self._limits), batch)
        if not batch.uploads.open:
            self._sources.clear()
        return batch

    def _take(
        self, record: Record, batch: Batch, verdict: Rejection | None, undone: _Undone | None
    ) -> None:
        space = _space_named(record.key)
        subject = _Subject(_cause(record.partition, record.offset, origin_of(record)), space)
        if self._forward(subject, batch):
            return
        try:
            record = self._sources.followed(record)
            limits = self._limits.lifted() if IMPORTED in record.headers else self._limits
            if undone:
                subject, verdict = undone.subject, undone.rejection
            with _undoing(subject):
                payload = self._assemble(record, subject, batch, limits, verdict)
                if payload is not None:
                    self._carry_out(record.key, payload, subject, batch, limits)
        except Refusal as refusal:
            # Whoever watches the space should see that a producer has the key wrong.
            misplaced = refusal.code == Code.WRONG_KEY and "chunks" not in subject.cause
            if not (misplaced and self._forward(subject, batch)):
                self._reject(subject, refusal.code, str(refusal), batch)
        except DamagedLog as damage:
            self._reject(subject, Code.DAMAGED_LOG, str(damage), batch)
        except SetAside as fault:
            self._reject(subject, Code.INTERNAL_ERROR, str(fault), batch)
        except _Undone:
            if not verdict:
                raise
            self._reject(subject, *verdict, batch)

    def _forward(self, subject: _Subject, batch: Batch) -> bool:
        """Pass the command on if its space's home is another partition."""
        cause, space = subject.cause, subject.space
        if space is None or (home := self._log.home(space.encode())) == cause["partition"]:
            return False
        batch.forwards.append((home, pointer_to(cause.get("origin", cause), space)))
        return True

    def _assemble(
        self,
        record: Record,
        subject: _Subject,
        batch: Batch,
        limits: Limits,
        verdict: Rejection | None,
    ) -> bytes | None:
        """The whole command, or None while chunks of it are missing."""
        if UNREAD in record.headers:
            held = f"its Kafka batch holds over {BATCH_BYTES:,} bytes when decompressed"
            raise Refusal(Code.LIMIT_EXCEEDED, f"{held}; send smaller batches, or chunks")
        chunk = chunk_of(record.headers)
        if chunk is None and verdict:
            # Only short JSON is sure to be harmless to read.
            if len(record.value) <= MESSAGE_BYTES and not record.value.startswith(ipc.MAGIC):
                with suppress(Refusal):
                    _identify(subject, decode(record.value, limits))
            raise Refusal(*verdict)
        if chunk is None:
            return record.value
        subject.cause["upload"] = chunk.upload
        arrival = Upload(
            id=chunk.upload,
            space=subject.space or "",
            offsets=[],
            bytes=len(record.value),
            last=record.offset,
            seen=time.time(),
            origin=subject.cause.get("origin"),
        )
        offsets = batch.uploads.take(arrival, chunk, limits, verdict)
        self._sources.keep(record)
        self._abandon(batch.uploads.crowded_out(self._limits), batch)
        if offsets is None:
            return None
        subject.cause["chunks"] = offsets
        values, size = [], 0
        for offset in offsets:
            found = self._sources.at(record.partition, offset)
            if found is None:
                raise Unavailable("the log did not return an earlier chunk of a command")
            values.append(found.value)
            # A repeated chunk takes the place of the one that was counted, and may be longer.
            limits.require("command_bytes", size := size + len(found.value))
        return b"".join(values)

    def _carry_out(
        self, key: bytes | None, payload: bytes, subject: _Subject, batch: Batch, limits: Limits
    ) -> None:
        limits.require("command_bytes", len(payload))
        fields, cause, keyed_as = decode(payload, limits), subject.cause, subject.space
        _identify(subject, fields)
        held = self._store.get(keyed_as) if keyed_as and keyed_as == subject.space else None
        subject.version = held.version if held else None
        command = parse_command(fields)
        if not command.space == keyed_as == _space_named(key):
            given = "no key" if key is None else f"the key {quoted(_space_named(key) or key)}"
            needed = f"it must be the space's name, {quoted(command.space)}, in UTF-8"
            raise Refusal(Code.WRONG_KEY, f"the message has {given}; {needed}")
        require_bounded(command, held, limits)
        if command.id is not None:
            cause["digest"] = digest(command)
        version = original_version(held, command, cause.get("digest"))
        if version is not None:
            batch.publish("duplicate", self._announce.duplicate(command.space, version, cause))
            return
        step = decide(held, command, limits)
        with _undoing(subject, expected=()):
            held, change = apply(held, command, step, cause, self._store.cache_reader)
            self._store.changed(held)
            self._changers[held.name] = subject
            structure = getattr(step, "description", None)
            batch.publish("changed", self._announce.changed(held, cause, change, structure, limits))

    def _abandon(self, abandoned: Iterable[Abandoned], batch: Batch) -> None:
        for upload, reason in abandoned:
            cause = _cause(self._store.partition, upload["last"], upload["origin"])
            cause["upload"] = upload["id"]
            self._reject(_Subject(cause, upload["space"] or None), Code.ABANDONED, reason, batch)

    def _reject(self, subject: _Subject, code: Code, message: str, batch: Batch) -> None:
        about = subject.space, subject.version, subject.cause
        batch.publish("rejected", self._announce.rejected(*about, code, message))


def _cause(partition: int, offset: int, origin: dict[str, int] | None) -> Event:
    cause: Event = {"type": None, "name": None, "id": None, "partition": partition}
    return cause | {"offset": offset} | ({"origin": origin} if origin else {})


def _space_named(key: bytes | None) -> str | None:
    try:
        return name_or_none((key or b"").decode())
    except UnicodeDecodeError:
        return None


def _identify(subject: _Subject, fields: Mapping[str, object]) -> None:
    subject.cause.update({name: name_or_none(fields.get(name)) for name in ("type", "name", "id")})
    subject.space = name_or_none(fields.get("space")) or subject.space


@contextmanager
def _undoing(
    subject: _Subject, expected: tuple[type[Exception], ...] = (Refusal, DamagedLog, SetAside)
) -> Iterator[None]:
    """`expected` errors are those that leave the space as it was."""
    try:
        yield
    except (Stale, Unavailable, _Undone):
        raise
    except expected:
        raise
    except Refusal as refusal:
        raise _Undone(subject, Rejection(refusal.code, str(refusal))) from None
    except MemoryError:
        short = "memory: the system had too little for this command"
        raise _Undone(subject, Rejection(Code.LIMIT_EXCEEDED, short)) from None
    except Exception as error:
        logger.exception("internal error at %(partition)d:%(offset)d", subject.cause)
        failed = f"Roughstream failed on this command ({type(error).__name__}) and changed nothing"
        rejection = Rejection(Code.INTERNAL_ERROR, f"{failed}; its log says more")
        raise _Undone(subject, rejection) from None
