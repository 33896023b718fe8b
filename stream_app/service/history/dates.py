"""From an instant to a version."""

from datetime import UTC, datetime

from stream_app.errors import Gone, NotFound, quoted
from stream_app.service.history.trail import Trail
from stream_app.service.reports import Moment


def moment_of(trail: Trail, instant: datetime) -> Moment:
    at, name = instant.isoformat(timespec="milliseconds"), quoted(trail.space)
    if not trail.oldest:
        raise trail.lack_of(1)
    if version := trail.version_at(_as_in_events(instant)):
        return Moment(version=version, at=at)
    oldest, time = trail.oldest
    if time is None:
        untimed = f"release 0.1.0 recorded no time for the first versions of {name}"
        raise NotFound(f"{untimed}, so the one at {at} is unknown; give a version")
    if oldest == trail.last_deleted + 1:
        raise NotFound(f"{name} did not exist at {at}; its version {oldest} is of {time}")
    raise Gone(
        f"the versions of {name} at {at} are gone; the oldest is {oldest}, of {time}", oldest
    )


def first_version(trail: Trail, instant: datetime) -> int | None:
    """The one that stood at this instant. None if all that are left came later."""
    return trail.version_at(_as_in_events(instant))


def _as_in_events(instant: datetime) -> str:
    return instant.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
