"""Outcomes as messages, with CloudEvents binary-mode headers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from time import time as now

import orjson

from stream_app.contract import FORMAT, parts, spelled_time
from stream_app.contract.outcomes import ChangedHead, Duplicate, Rejected
from stream_app.core.change import Change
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
        self, subject: Subject, space: VersionedSpace, change: Change, limits: Limits
    ) -> list[Message]:
        fields = {
            "version": space.version,
            "encoding": space.encoding,
            "structure": change.described,
            "renamed": change.renamed,
        }
        head = ChangedHead.model_validate(_head("changed", subject) | fields)
        values = parts.split(head, change, space.state.population.count, limits)
        return [self._message(head, value, part) for part, value in enumerate(values, 1)]

    def duplicate(self, subject: Subject, version: int) -> list[Message]:
        event = Duplicate.model_validate(_head("duplicate", subject) | {"version": version})
        return [self._message(event, orjson.dumps(event.published()))]

    def rejected(self, subject: Subject, code: Code, message: str) -> list[Message]:
        event = Rejected.model_validate(
            _head("rejected", subject) | {"code": code, "message": message}
        )
        return [self._message(event, orjson.dumps(event.published()))]

    def _message(
        self, head: ChangedHead | Duplicate | Rejected, value: bytes, part: int = 1
    ) -> Message:
        headers = {
            **self._headers,
            "ce_id": b"%d-%d" % (head.cause.offset, part),
            "ce_type": b"roughstream.%b" % head.type.encode(),
            "ce_time": str(head.time).encode(),
        }
        key = None if head.space is None else head.space.encode()
        if key is not None:
            headers["ce_subject"] = key
        return Message(key, value, headers)


def _head(kind: str, subject: Subject) -> dict[str, object]:
    return vars(subject) | {"type": kind, "format": FORMAT, "cause": vars(subject)}
