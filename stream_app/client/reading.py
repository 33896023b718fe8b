"""The client's reads. Each imports what it needs, so that a plain `show` starts quickly."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from stream_app.backends import open_backend
from stream_app.backends.deployment import Deployment
from stream_app.client.subscription import Subscription
from stream_app.core.analysis.results import Explanation
from stream_app.errors import BadInput, quoted
from stream_app.service.ports import Event, Progress
from stream_app.service.reader import Reader
from stream_app.service.reports import Audit, Diff, Movement
from stream_app.service.summary import Listing, Summary

if TYPE_CHECKING:
    from stream_app.contract.outcomes import Changed
    from stream_app.core.space import Space
    from stream_app.service.snapshot import Snapshot


class TracedExplanation(Explanation):
    """`last_moved` is by model, for the models that have moved the object at all."""

    space: str
    version: int
    last_moved: dict[str, Movement]


def silent(stage: str, done: int, total: int) -> None:
    """Shows no progress."""


def key_of(space: str) -> bytes:
    try:
        return space.encode()
    except (UnicodeEncodeError, AttributeError):
        raise BadInput(f"A space's name must be text, not {quoted(space)}.") from None


class Reading:
    """A read sees every outcome that was published before it began, or raises `Rebuilding`.

    `at` names an earlier version, which is replayed from the log.
    """

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self._backend = open_backend(deployment)
        self._reader = Reader(self._backend, deployment.timeout)

    def spaces(self) -> list[Listing]:
        return self._reader.spaces()

    def summary(self, space: str, at: int | None = None) -> Summary:
        """Sizes and measures without the members, so it is quick for a space of any size."""
        key_of(space)
        return self._reader.summary(space) if at is None else self.snapshot(space, at).summary

    def snapshot(self, space: str, at: int | None = None) -> "Snapshot":
        """The sets, as id lists or as a table."""
        key_of(space)
        return self._reader.snapshot(space) if at is None else self._reader.snapshot_at(space, at)

    def space(self, space: str, at: int | None = None) -> "Space":
        """A copy in memory, for `evaluate`, `classify`, `what_if`, `rank`, `reduce` and `rules`.

        Changing the copy writes nothing.
        """
        from stream_app.core.space import Space

        key_of(space)
        return Space.of(self._reader.held(space, at).state)

    def explain(self, space: str, object: str | int, at: int | None = None) -> TracedExplanation:
        from stream_app.core.space import Space
        from stream_app.service.movements import last_moved

        key_of(space)
        held = self._reader.held(space, at)
        explanation = Space.of(held.state).explain(object)
        moved = last_moved(self._backend.log, space, explanation["position"], held.version)
        return {"space": space, "version": held.version, **explanation, "last_moved": moved}

    def diff(self, space: str, start: int, end: int) -> Diff:
        from stream_app.service.movements import diff

        key_of(space)
        return diff(self._backend.log, space, start, end)

    def events(self, space: str, after: int | None = None) -> Subscription[Event]:
        """Every outcome as published, from now on or from the version after this one."""
        log, key = self._backend.log, key_of(space)
        offset = log.committed(log.home(key)) if after is None else 0
        return Subscription(log, key, offset, _published_after(after))

    def follow(self, space: str, after: "int | Snapshot" = 0) -> "Subscription[Changed]":
        """Each later version once and in order, with id lists whatever the space's encoding."""
        from stream_app.client.following import Follower

        offset = 0 if isinstance(after, int) else after.offset
        return Subscription(self._backend.log, key_of(space), offset, Follower(space, after))

    def audit(
        self,
        space: str,
        every_version: bool = False,
        repair: bool = False,
        progress: Progress = silent,
    ) -> Audit:
        """Compare the cache and the events with NACA. `repair` rebuilds the cache first."""
        from stream_app.service.audit import audit

        key_of(space)
        if repair:
            self._reader.rebuild(space)
        return audit(self._backend.log, self._reader, space, every_version, progress)

    def export_log(
        self, space: str, path: str | os.PathLike[str], progress: Progress = silent
    ) -> int:
        """Write every version to a file for `import_log`, and return how many there are."""
        from stream_app.service.transfer import export_file

        key_of(space)
        return export_file(self._backend.log, space, Path(path), progress)


def _published_after(version: int | None) -> Callable[[Event], Event | None]:
    reached = not version

    def select(event: Event) -> Event | None:
        nonlocal reached
        if reached:
            return event
        reached = event["type"] == "changed" and event["version"] == version
        return None

    return select
