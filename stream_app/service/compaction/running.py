"""A compaction deletes old history, and nothing else.

1. Have the owners answer and index all that has been sent.
2. Cut each partition's events at the first one that is young enough.
3. Have each space's whole sets published, for consumers that start later.
4. Write each space as it was at the cut, and audit the space with that checkpoint.
5. Have each owner take those checkpoints as its base. Reads now begin there.
6. Delete what lies before the cuts, but for commands that something still needs.

Until step 5 it has only added to the log. It can be killed at any step, and run again.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import orjson

from stream_app.core.content import models_with_remains
from stream_app.errors import Code, DamagedLog, NotFound, Refusal, Unavailable, quoted
from stream_app.service.audit.comparing import compared
from stream_app.service.compaction.cutting import Cut, instant_before, report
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
from stream_app.service.reports import Compaction

_OVERTAKEN = "another compaction ran at the same time, so this one gave way; run it again"


def compact(backend: Backend, reader: Reader, keep: float, progress: Progress) -> Compaction:
    try:
        return _compact(backend, reader, keep, progress)
    except Truncated as error:
        raise Unavailable(f"{_OVERTAKEN} ({error})") from None


def _compact(backend: Backend, reader: Reader, keep: float, progress: Progress) -> Compaction:
    log, pruner, before = backend.log, backend.pruner(), instant_before(keep)
    partitions = range(log.partitions)
    pruner.require_rights()
    # The first round forwards commands to their homes, and the second follows them there.
    sent = [pruner.order(partition, None) for partition in partitions]
    for partition in partitions:
        pruner.order(partition, None)
    archives = [Archive(log, partition) for partition in partitions]
    cuts = [Cut.of(each, each.root.indexed, before if keep else None) for each in archives]
    _publish_whole_sets(backend, reader)
    moved = [cut for cut in cuts if cut.offset > cut.archive.cut or not keep]
    starts = {cut.archive.partition: pruner.base_end(cut.archive.partition) for cut in moved}
    done = report(before, cuts)
    bases = [dict(_verified(backend, reader, cut, progress, done["notes"])) for cut in moved]
    # Read first, so that a command that is answered or forwarded meanwhile is seen at least once.
    waiting = [pruner.unanswered(partition) for partition in partitions]
    needed = _first_needed(log, pruner, cuts, waiting)
    for cut, spaces in zip(moved, bases, strict=True):
        partition = cut.archive.partition
        _rebase(pruner, cut, spaces, needed[partition], starts[partition])
    erased = {}
    for partition in partitions:
        # A run that was killed may have allowed more than its other partitions' events let go.
        allowed = log.root(partition).starts
        erased[partition] = allowed | {COMMANDS: min(allowed[COMMANDS], needed[partition])}
    pruner.erase(erased)
    done["held"] = [
        f"Partition {partition} keeps its commands from offset {needed[partition]} on, since one "
        "of them is not yet answered, or was answered only just now."
        for partition, cut in enumerate(cuts)
        if waiting[partition] < cut.last_cause or (not keep and needed[partition] < sent[partition])
    ]
    return done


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
    backend: Backend, reader: Reader, cut: Cut, progress: Progress, notes: list[str]
) -> Iterator[tuple[str, Saved]]:
    """Of a space that was deleted after the cut, only what the deletion left is kept."""
    append = partial(backend.pruner().append_base, cut.archive.partition)
    for name in cut.archive.names:
        trail = Trail(backend.log, name)
        end = max(cut.offset, trail.start)
        if (space := past.space_before(trail, end)) is None:
            continue
        saved = save(space, end, BASES, append)
        notes += (
            f"The model {model} of {quoted(name)} names classes or values that no object has. "
            "To erase those too, learn it or put it anew, and compact again."
            for model in models_with_remains(space.state)
        )
        del space

        def tell(stage: str, done: int, total: int, name: str = name) -> None:
            progress(f"Verifying {quoted(name, 30)}", done, total)

        with suppress(NotFound):
            if difference := compared(backend, reader, name, False, tell, saved).difference:
                failed = f"Nothing was deleted, since the audit of {quoted(name)} fails"
                raise DamagedLog(f"{failed}: {difference['message']}")
        yield name, saved


def _first_needed(log: Log, pruner: Pruner, cuts: list[Cut], waiting: list[int]) -> list[int]:
    """By partition, the first command that waits, has an event that stays, or is pointed to."""
    own = list(waiting)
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


def _rebase(pruner: Pruner, cut: Cut, spaces: dict[str, Saved], commands: int, bases: int) -> None:
    archive, partition = cut.archive, cut.archive.partition
    starts = {EVENTS: cut.offset, COMMANDS: max(commands, archive.root.starts[COMMANDS])}
    known = archive.base.last_events | cut.last_events
    last_events = {name: offset for name, offset in known.items() if name in spaces}
    base = Base(archive.root.base, starts | {BASES: bases}, spaces, last_events)
    (address,) = stored(partial(pruner.append_base, partition), [as_json(base)])
    pruner.order(partition, address)
    if archive.log.root(partition).base != address:
        raise Unavailable(_OVERTAKEN)
