"""Outcomes as messages, with CloudEvents binary-mode headers."""

import orjson

from stream_app.contract import FORMAT, parts
from stream_app.core.change import Change
from stream_app.core.description import Description
from stream_app.core.limits import Limits
from stream_app.errors import Code
from stream_app.service.cache.held import HeldSpace
from stream_app.service.ports import Event, Message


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
        held: HeldSpace,
        cause: Event,
        change: Change,
        structure: Description | None,
        limits: Limits,
    ) -> list[Message]:
        head = _head("changed", held.name, held.version, cause) | {"encoding": held.encoding}
        if structure is not None:
            head["structure"] = structure
        values = parts.split(head, change, held.state.population.count, limits)
        return [self._message(head, value, part) for part, value in enumerate(values, 1)]

    def duplicate(self, space: str, version: int, cause: Event) -> list[Message]:
        event = _head("duplicate", space, version, cause)
        return [self._message(event, orjson.dumps(event))]

    def rejected(
        self, space: str | None, version: int | None, cause: Event, code: Code, message: str
    ) -> list[Message]:
        event = _head("rejected", space, version, cause) | {"code": code, "message": message}
        return [self._message(event, orjson.dumps(event))]

    def _message(self, head: Event, value: bytes, part: int = 1) -> Message:
        headers = {
            **self._headers,
            "ce_id": b"%d-%d" % (head["cause"]["offset"], part),
            "ce_type": b"roughstream.%b" % head["type"].encode(),
        }
        key = None if head["space"] is None else head["space"].encode()
        if key is not None:
            headers["ce_subject"] = key
        return Message(key, value, headers)


def _head(kind: str, space: str | None, version: int | None, cause: Event) -> Event:
    return {"type": kind, "format": FORMAT, "space": space, "version": version, "cause": cause}
