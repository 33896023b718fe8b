"""A space's log as a JSON Lines file: a backup, and the way from one mode to the other.

The first line names the space and its latest version. Each later line holds one version's command,
as JSON or as Arrow in base64, the measures that it led to, and a checksum.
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
from stream_app.service.history.replay import accepted, no_such_version, recorded_relation
from stream_app.service.ports import Backend, Event, Log, Message, Progress

_SEAL = b',"checksum":'


class _Version(NamedTuple):
    fields: dict[str, Any]
    measures: Event


def export_file(log: Log, space: str, path: Path, progress: Progress) -> int:
    """Needs no cache. A damaged log is exported as far as it holds, and then reported."""
    versions, first_time, damage = 0, None, None
    try:
        for versions, (event, _) in enumerate(accepted(log, space), 1):
            first_time = first_time or event.get("time")
            progress("Checking", versions, 0)
    except DamagedLog as error:
        damage = DamagedLog(f"{error}; only the {versions} versions before that were exported")
    if not versions:
        raise damage or no_such_version(space, 1, 0)
    with replacing(path) as file:
        file.writelines(_lines(log, space, versions, first_time, progress))
    if damage:
        raise damage
    return versions


def _lines(
    log: Log, space: str, version: int, first_time: str | None, progress: Progress
) -> Iterator[bytes]:
    """Versions without a time get the first one known. An import's own would hold back the rest."""
    yield (
        orjson.dumps({"roughstream_log": STORED_FORMAT, "space": space, "version": version}) + b"\n"
    )
    for event, command in islice(accepted(log, space), version):
        payload = _encode(_fields(command, event, event.get("time", first_time)))
        line = {"version": event["version"], "measures": event["measures"]["models"]}
        if payload.startswith(ipc.MAGIC):
            line["arrow"] = b64encode(payload).decode()
        else:
            line["command"] = orjson.Fragment(payload)
        yield _sealed(orjson.dumps(line)) + b"\n"
        progress("Exporting", event["version"], version)


def import_file(
    backend: Backend, path: Path, space: str | None, progress: Progress
) -> tuple[str, int]:
    """The space and its version. It goes on from an import of the same log that was cut short."""
    header = _header(path)
    space, total = space or header["space"], header["version"]
    done, measures = _check(backend.log, path, space, total, progress)
    key, headers = space.encode(), {IMPORTED: b""}
    while done < total:
        rest = islice(_versions(path, space), done, None)
        outcomes = backend.submit(Message(key, _encode(each.fields), headers) for each in rest)
        for number, outcome in enumerate(outcomes, done + 1):
            if outcome["type"] == "rejected":
                # An import that was cut short may have left commands that are answered only now.
                done, _ = _check(backend.log, path, space, total, progress)
                if done < number:
                    raise Refusal(Code(outcome["code"]), f"version {number}: {outcome['message']}")
                break
            if outcome["type"] == "duplicate" and outcome["version"] != number:
                raise DamagedLog(f"version {number} repeats version {outcome['version']}")
            if outcome["type"] == "changed" and outcome["measures"]["models"] != measures[number]:
                raise DamagedLog(f"version {number} does not give the measures in the file")
            progress("Importing", done := number, total)
    return space, total


def _check(
    log: Log, path: Path, space: str, total: int, progress: Progress
) -> tuple[int, dict[int, Event]]:
    """Read the whole file. Return how many of its versions the space has, and their measures."""
    present, done, measures = accepted(log, space), 0, {}
    taken = f"there is already a space {quoted(space)}"
    for number, version in enumerate(_versions(path, space), 1):
        _, earlier = next(present, (None, None))
        if earlier and digest(earlier) != digest(commands.parse_command(version.fields)):
            other = f"{taken}, with another version {number}"
            raise Refusal(Code.SPACE_EXISTS, f"{other}; import under another name")
        done += earlier is not None
        measures[number] = version.measures
        progress("Checking", number, total)
    if len(measures) != total:
        raise BadInput(f"{quoted(str(path), 300)} holds {len(measures)} of its {total} versions.")
    if next(present, None):
        newer = f"{taken}, which has gone past the file's version {total}"
        raise Refusal(Code.SPACE_EXISTS, f"{newer}; import under another name")
    return done, measures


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
            "version": version,
            "format": header["roughstream_log"],
        }
    except OSError as error:
        raise BadInput(f"Cannot read {quoted(str(path), 300)}: {error.strerror}.") from None
    except (orjson.JSONDecodeError, LookupError, TypeError):
        raise BadInput(f"{quoted(str(path), 300)} is not an exported log.") from None


def _versions(path: Path, space: str) -> Iterator[_Version]:
    is_format_1 = _header(path)["format"] == 1
    with path.open("rb") as file:
        for number, text in enumerate(islice(filter(bytes.strip, file), 1, None), 1):
            try:
                line = orjson.loads(text)
                if line["version"] != number:
                    raise ValueError(f"it is version {quoted(line['version'])}")
                if text.rstrip() != _sealed(text.rpartition(_SEAL)[0] + b"}"):
                    raise ValueError("its checksum does not match")
                arrow = line.get("arrow") and b64decode(line["arrow"], validate=True)
                fields = codec.decode(arrow, None) if arrow else dict(line["command"])
                # Nobody else's command can slip in between two versions.
                fields |= {"space": space, "expected_version": number - 1}
                command = commands.parse_command(fields)
                if is_format_1 and isinstance(command, commands.PutStructure):
                    meant = (command.relation_asked_for() or Equivalence()).in_format_1()
                    fields["chosen"] = meant.model_dump(exclude_none=True)
                yield _Version(fields, line["measures"])
            except (ValueError, LookupError, TypeError) as error:
                place = f"{quoted(str(path), 300)} is damaged at version {number}"
                raise BadInput(f"{place}: {str(error)[:300]}") from None
