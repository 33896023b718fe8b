"""A space's log as a JSON Lines file: a backup, and the way from one mode to the other.

The first line names the space and its first and latest versions. Each later line holds one
version's command, as JSON or as Arrow in base64, the measures that it led to, and a checksum. The
first command of a compacted space restores its checkpoint.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from itertools import islice
from operator import index
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from xxhash import xxh3_64_intdigest

from stream_app.contract import IMPORTED, STORED_FORMAT, codec, commands, ipc
from stream_app.contract.digest import digest
from stream_app.core.relations.equivalence import Equivalence
from stream_app.errors import BadInput, Code, DamagedLog, Refusal, quoted
from stream_app.files import replacing
from stream_app.service.history import past
from stream_app.service.history.replay import accepted, recorded_relation
from stream_app.service.history.trail import Trail, along
from stream_app.service.ports import Backend, Event, Message, Progress
from stream_app.service.used_ids import VERSION, UsedIds

_SEAL = b',"checksum":'


class _Version(NamedTuple):
    number: int
    fields: dict[str, Any]
    measures: Event


class _Standing(NamedTuple):
    """A space has the file's versions up to `done`, each `later` by so many than in the file."""

    done: int
    later: int
    measures: dict[int, Event]


def export_file(trail: Trail, path: Path, progress: Progress) -> int:
    """Needs no cache. A damaged log is exported as far as it holds, and then reported."""
    numbers, first_time, damage = range(0), None, None
    try:
        for number, fields, _ in _logged(trail, None):
            numbers = range(numbers.start or number, number + 1)
            first_time = first_time or fields.get("time")
            progress("Checking", len(numbers), 0)
    except DamagedLog as error:
        damage = DamagedLog(f"{error}; only the {len(numbers)} versions before that were exported")
    if not numbers:
        raise damage or trail.lack_of(1)
    with replacing(path) as file:
        file.writelines(_lines(trail, numbers, first_time, progress))
    if damage:
        raise damage
    return len(numbers)


def _logged(trail: Trail, first_time: str | None) -> Iterator[_Version]:
    """Versions without a time get the first one known. An import's own would hold back the rest."""
    if not trail.oldest:
        return
    if (floor := trail.floor) and not floor.is_deleted:
        space = past.read_checkpoint(trail, floor).restored(trail.space)
        used = UsedIds.from_bytes(trail.archive.used_ids(trail.space, floor)).rows
        parts = {
            "content": trail.archive.read(floor.stream, floor.address),
            "used_ids": used[used[:, VERSION] > space.last_deleted].tobytes(),
        }
        fields = {"type": "restore_space", "space": trail.space, "time": space.time or first_time}
        fields |= {name: b64encode(part).decode() for name, part in parts.items()}
        yield _Version(floor.version, fields, space.state.measures())
    for _, event, command in accepted(trail, floor):
        if command:
            fields = _fields(command, event, event.get("time", first_time))
            yield _Version(event["version"], fields, event["measures"]["models"])


def _lines(
    trail: Trail, numbers: range, first_time: str | None, progress: Progress
) -> Iterator[bytes]:
    header = {"space": trail.space, "first": numbers[0], "version": numbers[-1]}
    yield orjson.dumps({"roughstream_log": STORED_FORMAT, **header}) + b"\n"
    for number, fields, measures in islice(_logged(trail, first_time), len(numbers)):
        payload, line = _encode(fields), {"version": number, "measures": measures}
        if payload.startswith(ipc.MAGIC):
            line["arrow"] = b64encode(payload).decode()
        else:
            line["command"] = orjson.Fragment(payload)
        yield _sealed(orjson.dumps(line)) + b"\n"
        progress("Exporting", number - numbers[0] + 1, len(numbers))


def import_file(
    backend: Backend, path: Path, space: str | None, progress: Progress
) -> tuple[str, int]:
    """The space and its version. It goes on from an import of the same log that was cut short."""
    header = _header(path)
    name, first, last = space or header["space"], header["first"], header["version"]

    def standing() -> _Standing:
        return along(backend.log, name, lambda trail: _check(trail, path, progress))

    done, later, measures = standing()
    key, headers = name.encode(), {IMPORTED: b""}
    while done < last:
        rest = islice(_versions(path, name, later), done - first + 1, None)
        outcomes = backend.submit(Message(key, _encode(each.fields), headers) for each in rest)
        for number, outcome in enumerate(outcomes, done + 1):
            if outcome["type"] == "rejected":
                # An import that was cut short may have left commands that are answered only now.
                done, later, _ = standing()
                if done < number:
                    raise Refusal(Code(outcome["code"]), f"version {number}: {outcome['message']}")
                break
            if outcome["type"] == "duplicate" and outcome["version"] != number + later:
                raise DamagedLog(f"version {number} repeats version {outcome['version']}")
            if outcome["type"] == "changed" and outcome["measures"]["models"] != measures[number]:
                raise DamagedLog(f"version {number} does not give the measures in the file")
            done = number
            progress("Importing", done - first + 1, last - first + 1)
    return name, last + later


def _check(trail: Trail, path: Path, progress: Progress) -> _Standing:
    """It reads the whole file. A name never has one version twice, even after a deletion."""
    header, present, measures = _header(path), _logged(trail, None), {}
    first, total = header["first"], header["version"] - header["first"] + 1
    done, later = first - 1, max(0, trail.last_deleted + 1 - first)
    taken = f"there is already a space {quoted(trail.space)}"
    for number, fields, measures[number] in _versions(path, trail.space, 0):
        if earlier := next(present, None):
            if _digest_of(earlier.fields) != _digest_of(fields):
                other = f"{taken}, with another version {earlier.number}"
                if earlier.fields["type"] == "restore_space":
                    other = f"{taken}, which begins at a checkpoint that the file does not have"
                raise Refusal(Code.SPACE_EXISTS, f"{other}; import under another name")
            done, later = number, earlier.number - number
        progress("Checking", len(measures), total)
    if len(measures) != total:
        raise BadInput(f"{quoted(str(path), 300)} holds {len(measures)} of its {total} versions.")
    if next(present, None):
        newer = f"{taken}, which has gone past the file's version {header['version']}"
        raise Refusal(Code.SPACE_EXISTS, f"{newer}; import under another name")
    return _Standing(done, later, measures)


def _digest_of(fields: dict[str, Any]) -> str | None:
    return digest(commands.parse_command(fields))


def _sealed(line: bytes) -> bytes:
    """The JSON object with one more field: the checksum of the text before it."""
    return b'%b%b"%016x"}' % (line[:-1], _SEAL, xxh3_64_intdigest(line[:-1]))


def _encode(fields: dict[str, Any]) -> bytes:
    """What came as Arrow stays Arrow. JSON would spell out a dictionary's values, without bound."""
    return codec.encode(fields, shortest_for_arrow=0)


def _fields(command: commands.Command, event: Event, time: str | None) -> dict[str, Any]:
    columns = {path[0]: getattr(command, path[0]) for path, _ in codec.columns_of(vars(command))}
    fields = command.model_dump(exclude_unset=True, exclude=set(columns)) | columns
    if "source" in fields:
        # Format 1 accepted numbers here that JSON cannot write. The event has null for them.
        fields["source"] = event["structure"]["source"]
    if isinstance(command, commands.PutStructure):
        fields["chosen"] = recorded_relation(event).model_dump(exclude_none=True)
    if time:
        fields["time"] = time
    return fields


def _header(path: Path) -> Event:
    try:
        with path.open("rb") as file:
            header = orjson.loads(file.readline(10_000))
        if header["roughstream_log"] > STORED_FORMAT:
            raise BadInput(f"{quoted(str(path), 300)} was written by a later release.")
        version = max(1, index(header["version"]))
        return {
            "space": str(header["space"]),
            "first": min(max(1, index(header.get("first", 1))), version),
            "version": version,
            "format": header["roughstream_log"],
        }
    except OSError as error:
        raise BadInput(f"Cannot read {quoted(str(path), 300)}: {error.strerror}.") from None
    except (orjson.JSONDecodeError, LookupError, TypeError):
        raise BadInput(f"{quoted(str(path), 300)} is not an exported log.") from None


def _versions(path: Path, space: str, later: int) -> Iterator[_Version]:
    header = _header(path)
    is_format_1 = header["format"] == 1
    with path.open("rb") as file:
        for number, text in enumerate(islice(filter(bytes.strip, file), 1, None), header["first"]):
            try:
                line = orjson.loads(text)
                if line["version"] != number:
                    raise ValueError(f"it is version {quoted(line['version'])}")
                if text.rstrip() != _sealed(text.rpartition(_SEAL)[0] + b"}"):
                    raise ValueError("its checksum does not match")
                arrow = line.get("arrow") and b64decode(line["arrow"], validate=True)
                fields = codec.decode(arrow, None) if arrow else dict(line["command"])
                # Nobody else's command can slip in between two versions.
                fields |= {"space": space, "expected_version": number - 1 + later}
                if fields.get("objects_as_of"):
                    fields["objects_as_of"] = number - 1 + later
                command = commands.parse_command(fields)
                if is_format_1 and isinstance(command, commands.PutStructure):
                    meant = (command.relation_asked_for() or Equivalence()).in_format_1()
                    fields["chosen"] = meant.model_dump(exclude_none=True)
                yield _Version(number, fields, line["measures"])
            except (ValueError, LookupError, TypeError) as error:
                place = f"{quoted(str(path), 300)} is damaged at version {number}"
                raise BadInput(f"{place}: {str(error)[:300]}") from None
