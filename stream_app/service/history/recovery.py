"""Brings state up to the log by applying what was accepted. Nothing is decided or published."""

import logging
import time
from collections.abc import Callable

from stream_app.contract.commands import Command, PutStructure
from stream_app.core.change import Change
from stream_app.errors import DamagedLog, RoughstreamError, quoted
from stream_app.service.cache import incidents
from stream_app.service.cache.layout import Damage, SetAside
from stream_app.service.cache.store import Store
from stream_app.service.history import replay
from stream_app.service.history.commands import CommandFinder
from stream_app.service.history.outcomes import Entry, Tail, require_next
from stream_app.service.ports import Event, Log, Stale
from stream_app.service.versioned import VersionedSpace, apply, step_for

logger = logging.getLogger(__name__)

# Saving now and then bounds the memory, and lets an interrupted rebuild go on where it was.
_SAVE_SECONDS = 1.0
# A space that our code fails on is tried again by rebuilding its partition. The pause between
# tries grows with the time that one takes, so that the other spaces keep most of the time.
_RETRY_SECONDS, _RETRY_FACTOR = 0.5, 4
_INTERRUPTED_RETRY_SECONDS = 600


def catch_up(log: Log, store: Store, identity: str, stopped: Callable[[], bool] = bool) -> bool:
    """Return whether the cache had to be rebuilt from nothing."""
    partition, finder = store.partition, CommandFinder(log)
    # The stamp comes first, or one that a successor writes meanwhile would seem ahead of the log.
    stamp = store.reader.read_stamp()
    end = log.written(partition)
    kept = store.adopt(identity, stamp, end)
    if not kept:
        incidents.log_new(store.cache, partition)
    began = saved = time.monotonic()
    stuck: dict[str, Damage] = {}
    for entry in Tail(log, partition, store.offset).until(end):
        if stopped():
            store.forget()
            return not kept
        _recover(entry, store, finder, stuck)
        end = max(end, entry.next)
        if time.monotonic() - saved > _SAVE_SECONDS:
            store.save(entry.next)
            saved = time.monotonic()
    retry_at = time.time() + _RETRY_SECONDS + _RETRY_FACTOR * (time.monotonic() - began)
    for damage in stuck.values():
        store.quarantine({**damage, "retry_at": damage["retry_at"] and retry_at})
    if end > store.offset or stuck:
        store.save(end)
    return not kept and end > 0


def space_at(log: Log, space: str, version: int) -> VersionedSpace:
    held = None
    for event, command in replay.accepted(log, space):
        held, _ = _redo(held, event, command)
        if held.version == version:
            return held
    raise replay.no_such_version(space, version, held.version if held else 0)


def _recover(entry: Entry, store: Store, finder: CommandFinder, stuck: dict[str, Damage]) -> None:
    """One space's trouble must not block the others in its partition, so it joins `stuck`."""
    space = (entry.key or b"").decode(errors="replace")
    if not space or space in stuck or entry.parts[0].get("type") in ("duplicate", "rejected"):
        return
    try:
        held = store.get(space)
    except (DamagedLog, SetAside):
        return
    version, name = held.version if held else 0, quoted(space)
    try:
        event = entry.outcome()
        require_next(event, space, version)
        command = replay.cause_of(event, finder, store.partition, held.cause if held else -1)
        if held:
            store.fetch_for(held, command)
        held, change = _redo(held, event, command)
        store.changed(held, command, change)
        return
    except (Stale, RoughstreamError) as error:
        if not isinstance(error, DamagedLog):
            raise
        message, retry_at = f"the log of {name} is damaged after version {version}: {error}", None
        logger.error(message)
    except Exception as error:
        failed = f"Roughstream failed ({type(error).__name__}) on version {version + 1} of {name}"
        message = f"{failed} in a rebuild. The log is whole, and a later use will try again"
        retry_at = time.time() + _INTERRUPTED_RETRY_SECONDS
        logger.exception(message)
    stuck[space] = Damage(space=space, version=version, damaged=message, retry_at=retry_at)
    store.quarantine(stuck[space])


def _redo(
    space: VersionedSpace | None, event: Event, command: Command
) -> tuple[VersionedSpace, Change]:
    """The step that was decided when the event was published, whatever today's limits are."""
    with replay.blaming_the_log(event):
        relation = replay.recorded_relation(event) if isinstance(command, PutStructure) else None
        step, cause = step_for(space, command, relation), event["cause"]
        return apply(space, command, step, cause["offset"], cause.get("digest"), event.get("time"))
