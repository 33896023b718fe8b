"""One whole command, from its bytes to its outcome."""

from stream_app.contract.codec import decode
from stream_app.contract.commands import Command, MakeCheckpoint, parse_command
from stream_app.contract.digest import digest
from stream_app.core.content import is_wasteful, tidied
from stream_app.core.kernels.bits import Positions
from stream_app.core.limits import Limits, name_or_none
from stream_app.errors import Code, DamagedLog, Refusal, quoted
from stream_app.service.applying import Acceptance, apply, columns_needed, existing
from stream_app.service.cache.store import Store
from stream_app.service.history.salvage import salvaged
from stream_app.service.ports import Log, Message
from stream_app.service.versioned import VersionedSpace, living
from stream_app.service.write import footprint
from stream_app.service.write.announcing import Announcer, Subject
from stream_app.service.write.bounds import require_bounded, require_memory
from stream_app.service.write.deciding import (
    decide,
    next_version,
    original_version,
    require_version,
)
from stream_app.service.write.undoing import undoing


class Executor:
    def __init__(self, log: Log, store: Store, announce: Announcer) -> None:
        self._log, self._store, self._announce = log, store, announce

    def execute(
        self, key: bytes | None, payload: bytes, subject: Subject, limits: Limits, is_imported: bool
    ) -> tuple[str, list[Message]]:
        """The outcome's type and its messages. `Refusal` means that nothing has changed."""
        limits.require("command_bytes", len(payload))
        fields, keyed_as = decode(payload, limits), subject.space
        subject.identify(fields)
        last = self._last(keyed_as, subject) if keyed_as and keyed_as == subject.space else None
        space = living(last)
        subject.version = space.version if space else None
        # Clocks differ between workers, but a space's outcomes must not go back in time.
        latest = (space.time if space else None) or ""
        subject.time = max(subject.time, latest)
        command = parse_command(fields)
        if not command.space == keyed_as == space_named(key):
            given = "no key" if key is None else f"the key {quoted(space_named(key) or key)}"
            needed = f"it must be the space's name, {quoted(command.space)}, in UTF-8"
            raise Refusal(Code.WRONG_KEY, f"the message has {given}; {needed}")
        if command.type == "make_checkpoint":
            space = existing(last, command)
            return "checkpoint", self._checkpoint(space, command, subject, limits)
        if command.time is not None and is_imported:
            subject.time = max(command.time, latest)
        # However large a space is, it can be deleted.
        limits = limits.lifted() if command.type == "delete_space" else limits
        return self._change(last, command, subject, limits, is_imported)

    def _last(self, name: str, subject: Subject) -> VersionedSpace | None:
        try:
            return self._store.get(name)
        except DamagedLog:
            if subject.type != "delete_space":
                raise
            return salvaged(self._log, name, self._store.offset)

    def _change(
        self,
        last: VersionedSpace | None,
        command: Command,
        subject: Subject,
        limits: Limits,
        is_imported: bool,
    ) -> tuple[str, list[Message]]:
        store, space = self._store, living(last)
        memory = require_bounded(command, space, limits)
        if command.id is not None:
            subject.digest = digest(command)
        if (version := original_version(last, command, subject.digest, is_imported)) is not None:
            return "duplicate", self._announce.duplicate(subject, version)
        needs_all = space and columns_needed(space, command) is None
        stored = store.stored_bytes(space) if space and needs_all else 0
        require_memory(2 * stored, limits)
        if space:
            store.fetch_for(space, command)
        step = decide(last, command, limits, is_imported)
        require_memory(memory + footprint.to_apply(step, command, space, stored), limits)
        version = next_version(last, command, is_imported)
        with undoing(subject):
            accepted = Acceptance(version, subject.offset, subject.digest, subject.time)
            after, change = apply(last, command, step, accepted)
            store.changed(after, command, change)
            messages = self._announce.changed(subject, space, after, change, limits)
            if change.left is not None and is_wasteful(after.state):
                messages += self._announce.checkpoint(subject, after, self._tidy(after))
            return "changed", messages

    def _checkpoint(
        self, space: VersionedSpace, command: MakeCheckpoint, subject: Subject, limits: Limits
    ) -> list[Message]:
        """A space that is too large to tidy must not keep the others from being compacted."""
        require_version(space, command)
        with undoing(subject):
            previous = None
            if command.tidy and 2 * self._store.stored_bytes(space) <= limits.memory_bytes:
                self._store.fetch(space, list(space.state.readings))
                previous = self._tidy(space)
            return self._announce.checkpoint(subject, space, previous)

    def _tidy(self, space: VersionedSpace) -> Positions | None:
        """Return the positions that the objects had, if they now have others."""
        before, space.state = space.state.population, tidied(space.state)
        self._store.replace(space)
        is_renumbered = space.state.population.ids.skipped != before.ids.skipped
        return before.positions() if is_renumbered else None


def space_named(key: bytes | None) -> str | None:
    try:
        return name_or_none((key or b"").decode())
    except UnicodeDecodeError:
        return None
