"""Outcomes as messages, with CloudEvents binary-mode headers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from time import time as now

import orjson

from stream_app.contract import FORMAT, parts, spelled_time
from stream_app.contract.outcomes import Duplicate, Rejected, SetsHead
from stream_app.core.change import Change
from stream_app.core.kernels.bits import Positions
from stream_app.core.limits import Limits, name_or_none
from stream_app.errors import Code
from stream_app.service.ports import Message
from stream_app.service.versioned import VersionedSpace


@dataclass
class Subject:
    """What is known of a command so far."""

    partition: int
    offset: int
    origin: dict[str, int] | None
    space: str | None
    version: int | None = None
    type: str | None = None
    name: str | None = None
    id: str | None = None
    digest: str | None = None
    upload: str | None = None
    chunks: list[int] | None = None
    time: str = field(default_factory=lambda: spelled_time(now()))

    def identify(self, command: Mapping[str, object]) -> None:
        self.type, self.name, self.id = (
            name_or_none(command.get(n)) for n in ("type", "name", "id")
        )
        self.space = name_or_none(command.get("space")) or self.space


class Announcer:
    """`source` is the CloudEvents source, within which an event's id is unique."""

    def __init__(self, source: str) -> None:
        self._headers = {
            "ce_specversion": b"1.0",
            "ce_source": source.encode(),
            "content-type": b"application/json",
        }

    def changed(
        self,
        subject: Subject,
        before: VersionedSpace | None,
        space: VersionedSpace,
        change: Change,
        limits: Limits,
    ) -> list[Message]:
        fields = {"structure": change.described, "renamed": change.renamed}
        fields |= {"version": space.version, "deleted": space.is_deleted}  # type: ignore[dict-item]
        met = before if before and space.is_deleted else space
        head = SetsHead.model_validate(_head("changed", subject) | _sets_of(met) | fields)
        # A consumer may still have the ids of a deleted space at these positions.
        spells_ids = bool(space.last_deleted and change.joined)
        values = parts.split(head, change, space.state.population.count, limits, None, spells_ids)
        return [self._message(head, value, part) for part, value in enumerate(values, 1)]

    def checkpoint(
        self, subject: Subject, space: VersionedSpace, previous: Positions | None
    ) -> list[Message]:
        """`previous` has the objects' positions, if they have just been renumbered."""
        is_asked_for = subject.type == "make_checkpoint"
        subject = subject if is_asked_for else replace(subject, id=None, digest=None)
        head = SetsHead.model_validate(_head("checkpoint", subject) | _sets_of(space))
        values = parts.whole(head, space.state, previous)
        tail = b"" if is_asked_for else b"-checkpoint"
        return [self._message(head, value, part, tail) for part, value in enumerate(values, 1)]

    def duplicate(self, subject: Subject, version: int) -> list[Message]:
        event = Duplicate.model_validate(_head("duplicate", subject) | {"version": version})
        return [self._message(event, orjson.dumps(event.published()))]

    def rejected(self, subject: Subject, code: Code, message: str) -> list[Message]:
        event = Rejected.model_validate(
            _head("rejected", subject) | {"code": code, "message": message}
        )
        return [self._message(event, orjson.dumps(event.published()))]

    def _message(
        self, head: SetsHead | Duplicate | Rejected, value: bytes, part: int = 1, tail: bytes = b""
    ) -> Message:
        headers = {
            **self._headers,
            "ce_id": b"%d-%d%b" % (head.cause.offset, part, tail),
            "ce_type": b"roughstream.%b" % head.type.encode(),
            "ce_time": str(head.time).encode(),
        }
        key = None if head.space is None else head.space.encode()
        if key is not None:
            headers["ce_subject"] = key
        return Message(key, value, headers)


def _head(kind: str, subject: Subject) -> dict[str, object]:
    return vars(subject) | {"type": kind, "format": FORMAT, "cause": vars(subject)}


def _sets_of(space: VersionedSpace) -> dict[str, object]:
    numbering = space.state.population.ids.skipped
    return {"version": space.version, "encoding": space.encoding, "numbering": numbering}
