"""Turns a partition's commands into outcomes, a batch at a time.

The caller publishes a batch in one transaction and only then saves the store. If either fails, it
makes the store forget, so the state in memory never runs ahead of the log.
"""

import logging
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from stream_app.contract import BATCH_BYTES, UNREAD
from stream_app.contract.chunks import chunk_of
from stream_app.contract.codec import decode
from stream_app.contract.commands import parse_command
from stream_app.contract.digest import digest
from stream_app.core.limits import Limits, name_or_none
from stream_app.errors import Code, DamagedLog, Refusal, Unavailable, quoted
from stream_app.service.bounds import require_bounded
from stream_app.service.deciding import apply, decide, original_version
from stream_app.service.events import Announcer
from stream_app.service.ports import Event, Log, Message, Record, Stale
from stream_app.service.sources import Sources, origin_of, pointer_to
from stream_app.service.store import Store
from stream_app.service.turns import in_turn
from stream_app.service.uploads import Abandoned, Upload, Uploads

logger = logging.getLogger(__name__)

_BATCH_BYTES = 16 << 20
# Of this thread's own work, so that batches do not shrink when other partitions are busy.
_BATCH_SECONDS = 0.15


@dataclass
class Batch:
    """What the first `consumed` records led to. `forwards` go to the partitions named."""

    uploads: Uploads
    consumed: int = 0
    nbytes: int = 0
    events: list[Message] = field(default_factory=list)
    forwards: list[tuple[int, Message]] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)

    def publish(self, outcome: str, messages: list[Message]) -> None:
        self.outcomes[outcome] += 1
        self.events += messages
        self.nbytes += sum(len(message.value) for message in messages)


@dataclass
class _Subject:
    """What is known of a command so far, for its rejection."""

    cause: Event
    space: str | None
    version: int | None = None


class _Fault(Exception):
    """Our own code failed, and may have left a space half changed."""

    def __init__(self, offset: int, error: Exception) -> None:
        self.offset, self.kind = offset, type(error).__name__


class Processor:
    def __init__(self, log: Log, store: Store, limits: Limits) -> None:
        self._log, self._store, self._limits = log, store, limits
        self._sources = Sources(log)
        self._announce = Announcer(f"urn:roughstream:{store.identity}")

    def process(self, records: Sequence[Record], uploads: Uploads) -> Batch:
        """Take as many records as make a batch. `uploads` is left as it is."""
        faults: dict[int, str] = {}
        while True:
            batch, deadline = Batch(uploads.copy()), time.thread_time() + _BATCH_SECONDS
            try:
                with closing(in_turn(records)) as arrivals:
                    for record in arrivals:
                        self._take(record, batch, faults.get(record.offset))
                        batch.consumed += 1
                        batch.nbytes += len(record.value)
                        if batch.nbytes > _BATCH_BYTES or time.thread_time() > deadline:
                            break
                return batch
            except _Fault as fault:
                logger.exception("internal error at %d:%d", self._store.partition, fault.offset)
                self._store.forget()
                faults[fault.offset] = fault.kind
                records = records[: batch.consumed + 1]

    def expire(self, uploads: Uploads) -> Batch:
        """Reject uploads that have stalled. Only when no command waits, as it may be a chunk."""
        batch = Batch(uploads.copy())
        self._abandon(batch.uploads.timed_out(time.time(), self._limits), batch)
        if not batch.uploads.open:
            self._sources.clear()
        return batch

    def _take(self, record: Record, batch: Batch, fault: str | None) -> None:
        space = _space_named(record.key)
        subject = _Subject(_cause(record.partition, record.offset, origin_of(record)), space)
        if self._forward(subject, batch):
            return
        try:
            record = self._sources.followed(record)
            payload = self._assemble(record, subject, batch)
            if payload is not None:
                self._carry_out(record.key, payload, subject, batch, fault)
        except Refusal as refusal:
            # Whoever watches the space should see that a producer has the key wrong.
            misplaced = refusal.code == Code.WRONG_KEY and "chunks" not in subject.cause
            if not (misplaced and self._forward(subject, batch)):
                self._reject(subject, refusal.code, str(refusal), batch)
        except DamagedLog as damage:
            self._reject(subject, Code.DAMAGED_LOG, str(damage), batch)
        except (Stale, Unavailable):
            raise
        except Exception as error:
            if fault is None:
                raise _Fault(record.offset, error) from error
            self._reject(subject, Code.INTERNAL_ERROR, _apology(fault), batch)

    def _forward(self, subject: _Subject, batch: Batch) -> bool:
        """Pass the command on if its space's home is another partition."""
        cause, space = subject.cause, subject.space
        if space is None or (home := self._log.home(space.encode())) == cause["partition"]:
            return False
        batch.forwards.append((home, pointer_to(cause.get("origin", cause), space)))
        return True

    def _assemble(self, record: Record, subject: _Subject, batch: Batch) -> bytes | None:
        """The whole command, or None while chunks of it are missing."""
        if UNREAD in record.headers:
            held = f"its Kafka batch holds over {BATCH_BYTES:,} bytes when decompressed"
            raise Refusal(Code.LIMIT_EXCEEDED, f"{held}; send smaller batches, or chunks")
        chunk = chunk_of(record.headers)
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
        offsets = batch.uploads.take(arrival, chunk, self._limits)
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
            self._limits.require("command_bytes", size := size + len(found.value))
        return b"".join(values)

    def _carry_out(
        self, key: bytes | None, payload: bytes, subject: _Subject, batch: Batch, fault: str | None
    ) -> None:
        self._limits.require("command_bytes", len(payload))
        fields, cause, keyed_as = decode(payload, self._limits), subject.cause, subject.space
        cause.update({name: name_or_none(fields.get(name)) for name in ("type", "name", "id")})
        subject.space = name_or_none(fields.get("space")) or keyed_as
        held = self._store.get(keyed_as) if keyed_as and keyed_as == subject.space else None
        subject.version = held.version if held else None
        command = parse_command(fields)
        if not command.space == keyed_as == _space_named(key):
            given = "no key" if key is None else f"the key {quoted(_space_named(key) or key)}"
            needed = f"it must be the space's name, {quoted(command.space)}, in UTF-8"
            raise Refusal(Code.WRONG_KEY, f"the message has {given}; {needed}")
        if fault is not None:
            raise Refusal(Code.INTERNAL_ERROR, _apology(fault))
        require_bounded(command, self._limits)
        if command.id is not None:
            cause["digest"] = digest(command)
        version = original_version(held, command, cause.get("digest"))
        if version is not None:
            batch.publish("duplicate", self._announce.duplicate(command.space, version, cause))
            return
        step = decide(held, command, self._limits)
        held, change = apply(held, command, step, cause, self._store.shelf)
        self._store.changed(held)
        structure = getattr(step, "description", None)
        batch.publish("changed", self._announce.changed(held, cause, change, structure))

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


def _apology(fault: str) -> str:
    return f"Roughstream failed on this command ({fault}) and changed nothing; its log says more"
