"""Brings state up to the log by applying what was accepted. Nothing is decided or published."""

import logging
import time
from collections.abc import Callable

from stream_app.contract.commands import Command
from stream_app.errors import DamagedLog, quoted
from stream_app.service.deciding import apply, recall
from stream_app.service.held import HeldSpace
from stream_app.service.history import Entry, Tail, require_next
from stream_app.service.ports import Event, Log
from stream_app.service.replay import accepted, blaming_the_log, cause_of, no_such_version
from stream_app.service.sources import Sources
from stream_app.service.store import Store
from stream_app.service.stored import Damage, Shelf

logger = logging.getLogger(__name__)

# Saving now and then bounds the memory, and lets an interrupted rebuild go on where it was.
_SAVE_SECONDS = 1.0


def catch_up(log: Log, store: Store, identity: str, stopped: Callable[[], bool] = bool) -> bool:
    """Return whether the cache had to be rebuilt from nothing."""
    partition, sources = store.partition, Sources(log)
    # The stamp comes first, or one that a successor writes meanwhile would seem ahead of the log.
    stamp = store.shelf.read_stamp()
    end = log.written(partition)
    kept = store.adopt(identity, stamp, end)
    saved = time.monotonic()
    for entry in Tail(log, partition, store.offset).until(end):
        if stopped():
            store.forget()
            return not kept
        _recover(entry, store, sources)
        end = max(end, entry.next)
        if time.monotonic() - saved > _SAVE_SECONDS:
            store.save(entry.next)
            saved = time.monotonic()
    if end > store.offset:
        store.save(end)
    return not kept and end > 0


def space_at(log: Log, space: str, version: int) -> HeldSpace:
    held = None
    for event, command in accepted(log, space):
        held = _redo(held, event, command, None)
        if held.version == version:
            return held
    raise no_such_version(space, version, held.version if held else 0)


def _recover(entry: Entry, store: Store, sources: Sources) -> None:
    if not entry.key or entry.parts[0].get("type") in ("duplicate", "rejected"):
        return
    space = entry.key.decode(errors="replace")
    try:
        held = store.get(space)
    except DamagedLog:
        return
    version = held.version if held else 0
    try:
        event = entry.outcome()
        require_next(event, space, version)
        command = cause_of(event, sources, store.partition, held.cause if held else -1)
        store.changed(_redo(held, event, command, store.shelf))
    except DamagedLog as damage:
        # One space's damage must not block the others in its partition.
        message = f"the log of {quoted(space)} is damaged after version {version}: {damage}"
        logger.error(message)
        store.quarantine(Damage(space=space, version=version, damaged=message))


def _redo(held: HeldSpace | None, event: Event, command: Command, shelf: Shelf | None) -> HeldSpace:
    with blaming_the_log(event):
        if held and command.type == "create_space":
            raise DamagedLog(f"version {event['version']} creates the space a second time")
        return apply(held, command, recall(held, command, event), event["cause"], shelf)[0]
