"""What the events still tell of a space whose log is damaged, which is enough to delete it."""

from contextlib import suppress

from stream_app.core.state import State
from stream_app.errors import DamagedLog
from stream_app.service.history.trail import Trail
from stream_app.service.ports import Log
from stream_app.service.used_ids import UsedIds
from stream_app.service.versioned import VersionedSpace


def salvaged(log: Log, name: str, end: int) -> VersionedSpace:
    """It has no objects, but the used ids, and a version that no event below `end` has passed."""
    trail = Trail(log, name, end)
    floor = trail.floor
    space = VersionedSpace(name, "ids", State.of_nothing(), version=floor.version if floor else 1)
    if floor:
        with suppress(DamagedLog):
            space.used_ids = UsedIds.from_bytes(trail.archive.used_ids(name, floor))
    for entry in trail.entries(trail.start):
        match entry.parts[0]:
            case {"type": "changed", "version": int(version), "cause": dict(cause)}:
                if 0 < version < 2**53:
                    space.version = max(space.version, version)
                    if isinstance(cause.get("id"), str):
                        space.used_ids.add(cause["id"], str(cause.get("digest") or ""), version)
    return space
