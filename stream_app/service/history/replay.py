"""The commands that counted, which are exactly those with a `changed` event."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError
from pydantic_core import to_json

from stream_app.contract.codec import decode
from stream_app.contract.commands import Command, parse_command
from stream_app.contract.outcomes import OUTCOME
from stream_app.core.inputs.validation import parse
from stream_app.core.relations.kinds import RELATION
from stream_app.core.relations.protocol import Relation
from stream_app.errors import DamagedLog, Refusal, quoted
from stream_app.service.history.catalog import Saved
from stream_app.service.history.commands import CommandFinder
from stream_app.service.history.outcomes import is_format_1, require_next
from stream_app.service.history.trail import Trail
from stream_app.service.ports import Event, Truncated


def changes(
    trail: Trail, start: Saved | None, stop: int | None = None
) -> Iterator[tuple[int, Event]]:
    """The `changed` and `checkpoint` events after a checkpoint, with their offsets."""
    version = start.version if start else 0
    for entry in trail.entries(start.end if start else trail.start, stop):
        event = entry.outcome()
        if event["type"] in ("changed", "checkpoint"):
            require_next(event, trail.space, version)
            version = event["version"]
            yield entry.offset, event


def accepted(
    trail: Trail, start: Saved | None, stop: int | None = None
) -> Iterator[tuple[int, Event, Command | None]]:
    """The same with their commands. A `checkpoint` event has none."""
    finder, previous = CommandFinder(trail.log), start.cause if start else -1
    for offset, event in changes(trail, start, stop):
        if event["type"] == "checkpoint":
            yield offset, event, None
        else:
            yield offset, event, cause_of(event, finder, trail.partition, previous)
            previous = event["cause"]["offset"]


def cause_of(event: Event, finder: CommandFinder, home: int, previous: int) -> Command:
    """`previous` is the offset of the command that made the version before."""
    with blaming_the_log(event):
        cause, key = event["cause"], event["space"].encode()
        offsets = cause.get("chunks") or [cause["offset"]]
        if cause["partition"] == home and previous < cause["offset"] == max(offsets):
            records = [finder.at(home, offset) for offset in offsets]
            values = [record.value for record in records if record and record.key == key]
            if len(values) == len(records):
                command = parse_command(decode(b"".join(values), None))
                named = [getattr(command, name, None) for name in ("type", "name", "id", "space")]
                if named == [cause["type"], cause["name"], cause["id"], event["space"]]:
                    return command
    raise DamagedLog(f"the cause of version {event['version']} is not a command in the log")


def recorded_relation(event: Event) -> Relation:
    """As it is meant."""
    relation = parse(RELATION, (event.get("structure") or {}).get("relation"))
    return relation.in_format_1() if is_format_1(event) else relation


@contextmanager
def blaming_the_log(event: Event) -> Iterator[None]:
    """An accepted command cannot be refused, and our own events fit their schema.

    Any other error is a fault of ours, which says nothing about the log.
    """
    subject = f"version {event['version']} cannot be replayed"
    try:
        yield
    except Truncated:
        raise
    except Refusal as refusal:
        raise DamagedLog(f"{subject}: {refusal}") from None
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
        try:
            OUTCOME.validate_json(to_json(event), strict=True)
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"][1:]))
            raise DamagedLog(f"{subject}: its event has no proper {quoted(field)}") from None
        raise
