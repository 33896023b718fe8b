"""Deletes old history, and nothing else. It can be killed at any step, and run again.

1. Have the owners answer and index all that has been sent.
2. Cut each partition's events at the first one that is young enough.
3. Have each space's whole sets published, for consumers that start later.
4. Write each space as it was at the cut, and audit the space with that checkpoint.
5. Have each owner take those checkpoints as its base. Reads now begin there.
6. Delete what lies before the cuts, but for commands that something still needs.

Until step 5 it has only added to the log.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import orjson

from stream_app.contract import spelled_time
from stream_app.errors import Code, DamagedLog, NotFound, Refusal, Unavailable, quoted
from stream_app.service.audit.comparing import audit
from stream_app.service.history import past
from stream_app.service.history.archive import Archive, as_json, stored
from stream_app.service.history.archivist import save
from stream_app.service.history.catalog import Base, Saved
from stream_app.service.history.outcomes import Tail
from stream_app.service.history.trail import Trail
from stream_app.service.ports import (
    BASES,
    COMMANDS,
    EVENTS,
    Backend,
    Log,
    Message,
    Progress,
    Pruner,
    Truncated,
)
from stream_app.service.read.reader import Reader
from stream_app.service.reports import Compaction, Trimmed

_OVERTAKEN = "another compaction ran at the same time, so this one gave way; run it again"


@dataclass
class _Cut:
    """The `outcomes` below `offset` go. The rest is by space, of those alone."""

    archive: Archive
    offset: int
    outcomes: int = 0
    versions: Counter[str] = field(default_factory=Counter)
    last_version: dict[str, int | None] = field(default_factory=dict)
    last_events: dict[str, int] = field(default_factory=dict)


def preview(log: Log, keep: float) -> Compaction:
    """`keep` is in seconds."""
    before, archives = time.time() - keep, map(partial(Archive, log), range(log.partitions))
    cuts = [_cut(each, log.committed(each.partition), keep and before) for each in archives]
    return _report(before, cuts, [])


def compact(backend: Backend, reader: Reader, keep: float, progress: Progress) -> Compaction:
    try:
        return _compact(backend, reader, keep, progress)
    except Truncated as error:
        raise Unavailable(f"{_OVERTAKEN} ({error})") from None


def _compact(backend: Backend, reader: Reader, keep: float, progress: Progress) -> Compaction:
    log, pruner, before = backend.log, backend.pruner(), time.time() - keep
    partitions = range(log.partitions)
    pruner.require_rights()
    # The first round forwards commands to their homes, and the second follows them there.
    sent = [pruner.order(partition, None) for partition in partitions]
    for partition in partitions:
        pruner.order(partition, None)
    archives = [Archive(log, partition) for partition in partitions]
    cuts = [_cut(each, each.root.indexed, keep and before) for each in archives]
    _publish_whole_sets(backend, reader)
    moved = [cut for cut in cuts if cut.offset > cut.archive.cut or not keep]
    starts = {cut.archive.partition: pruner.base_end(cut.archive.partition) for cut in moved}
    bases = [dict(_verified(backend, reader, cut, progress)) for cut in moved]
    needed = _first_needed(log, pruner, cuts)
    for cut, spaces in zip(moved, bases, strict=True):
        partition = cut.archive.partition
        _rebase(pruner, cut, spaces, needed[partition], starts[partition])
    erased = {}
    for partition in partitions:
        # A run that was killed may have allowed more than its other partitions' events let go.
        allowed = log.root(partition).starts
        erased[partition] = allowed | {COMMANDS: min(allowed[COMMANDS], needed[partition])}
    pruner.erase(erased)
    held = [
        f"Partition {partition} keeps its commands from offset {needed[partition]} on, since one "
        "of them is not yet answered, or was answered only just now."
        for partition in partitions
        if not keep and needed[partition] < sent[partition]
    ]
    return _report(before, cuts, held)


def _cut(archive: Archive, end: int, before: float) -> _Cut:
    """`before` is 0 for everything. An event without a time goes only with a later one."""
    limit = spelled_time(max(before, 0)) if before else None
    cut, waiting = _Cut(archive, archive.cut), []
    for entry in Tail(archive.log, archive.partition, archive.cut).until(end):
        head = entry.parts[0]
        if limit and str(head.get("time", "")) > limit:
            break
        waiting.append(
            (entry.key, entry.offset, head.get("type"), head.get("version"), head.get("deleted"))
        )
        if limit and "time" not in head:
            continue
        cut.offset, cut.outcomes = entry.next, cut.outcomes + len(waiting)
        for key, offset, kind, version, is_deletion in waiting:
            name = (key or b"").decode(errors="replace")
            if kind == "changed":
                cut.versions[name] += 1
                cut.last_version[name] = None if is_deletion else version
            if kind == "changed" or (kind == "checkpoint" and _renumbers(entry.parts[0])):
                cut.last_events[name] = offset
        waiting.clear()
    if not limit:
        cut.offset = max(cut.offset, end)
    return cut


def _renumbers(head: dict[str, list[dict[str, object]]]) -> bool:
    return any("previous" in each for each in head.get("objects_added", ()))


def _publish_whole_sets(backend: Backend, reader: Reader) -> None:
    spaces = reader.spaces()
    for each in spaces:
        if "damaged" in each:
            advice = "export what is left of it and delete it first"
            raise DamagedLog(f"Nothing was deleted, since {each['damaged']}; {advice}.")
    asked = ({"type": "make_checkpoint", "space": each["space"], "tidy": True} for each in spaces)
    messages = (Message(str(each["space"]).encode(), orjson.dumps(each), {}) for each in asked)
    for outcome in backend.submit(messages):
        if outcome["type"] == "rejected" and outcome["code"] != Code.UNKNOWN_SPACE:
            failed = f"nothing was deleted, since {quoted(outcome['space'])} has no checkpoint"
            raise Refusal(Code(outcome["code"]), f"{failed}: {outcome['message']}")


def _verified(
    backend: Backend, reader: Reader, cut: _Cut, progress: Progress
) -> Iterator[tuple[str, Saved]]:
    """Of a space that was deleted after the cut, only what the deletion left is kept."""
    append = partial(backend.pruner().append_base, cut.archive.partition)
    for name in cut.archive.names:
        trail = Trail(backend.log, name)
        end = max(cut.offset, trail.start)
        if (space := past.space_before(trail, end)) is None:
            continue
        saved = save(space, end, BASES, append)
        del space

        def report(stage: str, done: int, total: int, name: str = name) -> None:
            progress(f"Verifying {quoted(name, 30)}", done, total)

        with suppress(NotFound):
            if difference := audit(backend, reader, name, False, False, report, saved)[
                "difference"
            ]:
                failed = f"Nothing was deleted, since the audit of {quoted(name)} fails"
                raise DamagedLog(f"{failed}: {difference['message']}")
        yield name, saved


def _first_needed(log: Log, pruner: Pruner, cuts: list[_Cut]) -> list[int]:
    """By partition, the first command that waits, has an event that stays, or is pointed to."""
    # In this order, a command that is answered or forwarded meanwhile is seen at least once.
    own = [pruner.unanswered(partition) for partition in range(len(cuts))]
    for partition, cut in enumerate(cuts):
        for entry in Tail(log, partition, cut.offset).until(log.written(partition)):
            match entry.parts[0]:
                case {"cause": {"offset": int(offset)} as cause}:
                    own[partition] = min([own[partition], offset, *(cause.get("chunks") or ())])
    needed = list(own)
    for partition, start in enumerate(own):
        for landed, offset in pruner.origins(partition, start):
            if landed < len(needed):
                needed[landed] = min(needed[landed], offset)
    return [max(0, each) for each in needed]


def _rebase(pruner: Pruner, cut: _Cut, spaces: dict[str, Saved], commands: int, bases: int) -> None:
    archive, partition = cut.archive, cut.archive.partition
    starts = {EVENTS: cut.offset, COMMANDS: max(commands, archive.root.starts[COMMANDS])}
    known = archive.base.last_events | cut.last_events
    last_events = {name: offset for name, offset in known.items() if name in spaces}
    base = Base(archive.root.base, starts | {BASES: bases}, spaces, last_events)
    (address,) = stored(partial(pruner.append_base, partition), [as_json(base)])
    pruner.order(partition, address)
    if archive.log.root(partition).base != address:
        raise Unavailable(_OVERTAKEN)


def _report(before: float, cuts: list[_Cut], held: list[str]) -> Compaction:
    """The last version before a cut can still be read, and takes the place of an earlier base."""
    spaces = []
    for cut in cuts:
        for name, versions in cut.versions.items():
            base, oldest = cut.archive.base.spaces.get(name), cut.last_version[name]
            versions += bool(base and not base.is_deleted) - (oldest is not None)
            spaces.append(Trimmed(space=name, versions=versions, oldest=oldest))
    return Compaction(
        before=spelled_time(max(before, 0)),
        spaces=sorted(spaces, key=lambda each: each["space"]),
        events=sum(cut.outcomes for cut in cuts),
        held=held,
    )
