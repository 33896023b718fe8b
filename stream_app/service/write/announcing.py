"""Outcomes as messages, with CloudEvents binary-mode headers."""

from collections.abc import Mapping
from dataclasses import dataclass

import orjson

from stream_app.contract import FORMAT, parts
from stream_app.contract.outcomes import Cause, ChangedHead, Duplicate, Place, Rejected
from stream_app.core.change import Change
from stream_app.core.description import Description
from stream_app.core.limits import Limits, name_or_none
from stream_app.errors import Code
from stream_app.service.ports import Message
from stream_app.service.versioned import VersionedSpace


@dataclass
class Subject:
    """What is known of a command so far."""

    cause: Cause
    space: str | None
    version: int | None = None

    @classmethod
    def at(
        cls, partition: int, offset: int, origin: Mapping[str, int] | None, space: str | None
    ) -> "Subject":
        place = Place(**origin) if origin else None
        cause = Cause(
            type=None, name=None, id=None, partition=partition, offset=offset, origin=place
        )
        return cls(cause, space)

    def note(self, **facts: object) -> None:
        self.cause = self.cause.model_copy(update=facts)

    def identify(self, command: Mapping[str, object]) -> None:
        self.note(**{n: name_or_none(command[n]) for n in ("type", "name", "id") if n in command})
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
        space: VersionedSpace,
        cause: Cause,
        change: Change,
        structure: Description | None,
        limits: Limits,
    ) -> list[Message]:
        head = ChangedHead(
            type="changed",
            format=FORMAT,
            space=space.name,
            version=space.version,
            cause=cause,
            encoding=space.encoding,
            structure=structure,
        )
        values = parts.split(head, change, space.state.population.count, limits)
        return [self._message(head, value, part) for part, value in enumerate(values, 1)]

    def duplicate(self, space: str, version: int, cause: Cause) -> list[Message]:
        event = Duplicate(
            type="duplicate", format=FORMAT, space=space, version=version, cause=cause
        )
        return [self._message(event, orjson.dumps(event.published()))]

    def rejected(self, subject: Subject, code: Code, message: str) -> list[Message]:
        event = Rejected(
            type="rejected", format=FORMAT, **vars(subject), code=code, message=message
        )
        return [self._message(event, orjson.dumps(event.published()))]

    def _message(
        self, head: ChangedHead | Duplicate | Rejected, value: bytes, part: int = 1
    ) -> Message:
        headers = {
            **self._headers,
            "ce_id": b"%d-%d" % (head.cause.offset, part),
            "ce_type": b"roughstream.%b" % head.type.encode(),
        }
        key = None if head.space is None else head.space.encode()
        if key is not None:
            headers["ce_subject"] = key
        return Message(key, value, headers)
