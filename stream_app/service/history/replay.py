"""The commands that counted, which are exactly those with a `changed` event."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError
from pydantic_core import to_json

from stream_app.contract.codec import decode
from stream_app.contract.commands import Command, parse_command
from stream_app.contract.outcomes import Changed
from stream_app.core.inputs.validation import parse
from stream_app.core.relations.kinds import RELATION
from stream_app.core.relations.protocol import Relation
from stream_app.errors import DamagedLog, NotFound, Refusal, quoted
from stream_app.service.history.commands import CommandFinder
from stream_app.service.history.outcomes import changes, is_format_1
from stream_app.service.ports import Event, Log, key_of


def accepted(log: Log, space: str, end: int | None = None) -> Iterator[tuple[Event, Command]]:
    finder, home, offset = CommandFinder(log), log.home(key_of(space)), -1
    for event in changes(log, space, end):
        yield event, cause_of(event, finder, home, offset)
        offset = event["cause"]["offset"]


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
    except Refusal as refusal:
        raise DamagedLog(f"{subject}: {refusal}") from None
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
        try:
            Changed.model_validate_json(to_json(event), strict=True)
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"]))
            raise DamagedLog(f"{subject}: its event has no proper {quoted(field)}") from None
        raise


def no_such_version(space: str, version: int, latest: int) -> NotFound:
    if not latest:
        return NotFound(f"there is no space {quoted(space)}")
    return NotFound(f"{quoted(space)} has versions 1 to {latest}, and no version {version}")
