"""A space's log as a JSON Lines file: a backup, and the way from one mode to the other.

The first line names the space and its latest version. Each later line holds one version's command,
as JSON or as Arrow in base64, and the measures that it led to.
"""

import os
from base64 import b64decode, b64encode
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import orjson

from stream_app.contract import FORMAT, codec, commands, ipc
from stream_app.contract.digest import digest
from stream_app.core.limits import LIMITS
from stream_app.core.parameters import Bins
from stream_app.errors import BadInput, Code, DamagedLog, Refusal, quoted
from stream_app.service.ports import Backend, Event, Log, Progress
from stream_app.service.replay import accepted, no_such_version


class _Version(NamedTuple):
    fields: dict[str, Any]
    measures: Event


def export_file(log: Log, space: str, path: Path, progress: Progress) -> int:
    """Needs no cache. A damaged log is exported as far as it holds, and then reported."""
    versions, damage = 0, None
    try:
        for versions, _ in enumerate(accepted(log, space), 1):
            progress("Checking", versions, 0)
    except DamagedLog as error:
        damage = DamagedLog(f"{error}; only the {versions} versions before that were exported")
    if not versions:
        raise damage or no_such_version(space, 1, 0)
    try:
        # An earlier backup is replaced only by a whole one.
        with TemporaryDirectory(dir=path.parent) as folder:
            with Path(folder, "log").open("wb") as file:
                file.writelines(_lines(log, space, versions, progress))
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(path)
    except OSError as error:
        raise BadInput(f"Cannot write {quoted(str(path), 300)}: {error.strerror}.") from None
    if damage:
        raise damage
    return versions


def _lines(log: Log, space: str, version: int, progress: Progress) -> Iterator[bytes]:
    yield orjson.dumps({"roughstream_log": FORMAT, "space": space, "version": version}) + b"\n"
    for event, command in islice(accepted(log, space), version):
        payload = _encode(_fields(command, event))
        line = {"version": event["version"], "measures": event["measures"]["models"]}
        if payload.startswith(ipc.MAGIC):
            line["arrow"] = b64encode(payload).decode()
        else:
            line["command"] = orjson.Fragment(payload)
        yield orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
        progress("Exporting", event["version"], version)


def import_file(
    backend: Backend, path: Path, space: str | None, progress: Progress
) -> tuple[str, int]:
    """The space and its version. It goes on from an import of the same log that was cut short."""
    space, total = space or _header(path)["space"], _header(path)["version"]
    present = accepted(backend.log, space)
    done, measures = 0, []
    for number, version in enumerate(_versions(path, space), 1):
        command, (_, earlier) = commands.parse_command(version.fields), next(present, (None, None))
        if earlier and digest(earlier) != digest(command):
            other = f"there is already a space {quoted(space)}, with another version {number}"
            raise Refusal(Code.SPACE_EXISTS, f"{other}; import under another name")
        done += earlier is not None
        measures.append(version.measures)
        progress("Checking", number, total)
    if len(measures) != total:
        raise BadInput(f"{quoted(str(path), 300)} holds {len(measures)} of its {total} versions.")
    payloads = (_encode(each.fields) for each in islice(_versions(path, space), done, None))
    for outcome in backend.submit((space.encode(), payload) for payload in payloads):
        done += 1
        if outcome["type"] == "rejected":
            raise Refusal(Code(outcome["code"]), f"version {done}: {outcome['message']}")
        if outcome["type"] == "changed" and outcome["measures"]["models"] != measures[done - 1]:
            raise DamagedLog(f"version {done} does not give the measures that the file records")
        progress("Importing", done, total)
    return space, total


def _encode(fields: dict[str, Any]) -> bytes:
    """What came as Arrow stays Arrow. JSON would spell out a dictionary's values, without bound."""
    return codec.encode(fields, shortest_for_arrow=0)


def _fields(command: commands.Command, event: Event) -> dict[str, Any]:
    columns = {path[0]: getattr(command, path[0]) for path, _ in codec.columns_of(vars(command))}
    fields = command.model_dump(exclude_unset=True, exclude=set(columns)) | columns
    if isinstance(getattr(command, "relation", None), Bins):
        fields["chosen_edges"] = event["structure"]["relation"]["edges"]
    return fields


def _header(path: Path) -> Event:
    try:
        with path.open("rb") as file:
            header = orjson.loads(file.readline(10_000))
        if header["roughstream_log"] > FORMAT:
            raise BadInput(f"{quoted(str(path), 300)} was written by a later release.")
        return {"space": str(header["space"]), "version": int(header["version"])}
    except OSError as error:
        raise BadInput(f"Cannot read {quoted(str(path), 300)}: {error.strerror}.") from None
    except (orjson.JSONDecodeError, LookupError, TypeError):
        raise BadInput(f"{quoted(str(path), 300)} is not an exported log.") from None


def _versions(path: Path, space: str) -> Iterator[_Version]:
    with path.open("rb") as file:
        for number, text in enumerate(islice(filter(bytes.strip, file), 1, None), 1):
            try:
                line = orjson.loads(text)
                if line["version"] != number:
                    raise ValueError(f"it is version {quoted(line['version'])}")
                arrow = line.get("arrow") and b64decode(line["arrow"], validate=True)
                fields = codec.decode(arrow, LIMITS) if arrow else dict(line["command"])
                # Nobody else's command can slip in between two versions.
                fields |= {"space": space, "expected_version": number - 1}
                commands.parse_command(fields)
                yield _Version(fields, line["measures"])
            except (ValueError, LookupError, TypeError) as error:
                place = f"{quoted(str(path), 300)} is damaged at version {number}"
                raise BadInput(f"{place}: {str(error)[:300]}") from None
