"""One whole command, from its bytes to its outcome."""

from stream_app.contract.codec import decode
from stream_app.contract.commands import parse_command
from stream_app.contract.digest import digest
from stream_app.core.limits import Limits, name_or_none
from stream_app.errors import Code, Refusal, quoted
from stream_app.service.cache.store import Store
from stream_app.service.ports import Message
from stream_app.service.versioned import apply, columns_needed
from stream_app.service.write import footprint
from stream_app.service.write.announcing import Announcer, Subject
from stream_app.service.write.bounds import require_bounded, require_memory
from stream_app.service.write.deciding import decide, original_version
from stream_app.service.write.undoing import undoing


def execute(
    key: bytes | None,
    payload: bytes,
    subject: Subject,
    store: Store,
    announce: Announcer,
    limits: Limits,
    is_imported: bool,
) -> tuple[str, list[Message]]:
    """The outcome's type and its messages. `Refusal` means that nothing has changed."""
    limits.require("command_bytes", len(payload))
    fields, keyed_as = decode(payload, limits), subject.space
    subject.identify(fields)
    space = store.get(keyed_as) if keyed_as and keyed_as == subject.space else None
    subject.version = space.version if space else None
    # Clocks differ between workers, but a space's outcomes must not go back in time.
    latest = (space.time if space else None) or ""
    subject.time = max(subject.time, latest)
    command = parse_command(fields)
    if not command.space == keyed_as == space_named(key):
        given = "no key" if key is None else f"the key {quoted(space_named(key) or key)}"
        needed = f"it must be the space's name, {quoted(command.space)}, in UTF-8"
        raise Refusal(Code.WRONG_KEY, f"the message has {given}; {needed}")
    memory = require_bounded(command, space, limits)
    if command.id is not None:
        subject.digest = digest(command)
    if (version := original_version(space, command, subject.digest)) is not None:
        return "duplicate", announce.duplicate(subject, version)
    stored = store.stored_bytes(space) if space and columns_needed(space, command) is None else 0
    require_memory(2 * stored, limits)
    if space:
        store.fetch_for(space, command)
    step = decide(space, command, limits, is_imported)
    require_memory(memory + footprint.to_apply(step, command, space, stored), limits)
    if command.time is not None:
        subject.time = max(command.time, latest)
    with undoing(subject):
        space, change = apply(space, command, step, subject.offset, subject.digest, subject.time)
        store.changed(space, command, change)
        return "changed", announce.changed(subject, space, change, limits)


def space_named(key: bytes | None) -> str | None:
    try:
        return name_or_none((key or b"").decode())
    except UnicodeDecodeError:
        return None
