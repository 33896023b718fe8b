"""The client's reads. Each imports what it needs, so that a plain `show` starts quickly."""

import os
from collections.abc import Callable
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from stream_app.backends import open_backend
from stream_app.backends.deployment import Deployment
from stream_app.client.subscription import Subscription
from stream_app.core.analysis.results import Explanation
from stream_app.errors import BadInput, quoted
from stream_app.service.ports import Event, Progress, key_of
from stream_app.service.read.reader import Reader
from stream_app.service.read.summary import Listing, Summary
from stream_app.service.reports import Audit, Diff, Movement

if TYPE_CHECKING:
    from stream_app.contract.outcomes import Changed
    from stream_app.core.space import Space
    from stream_app.service.read.snapshot import Snapshot


class TracedExplanation(Explanation):
    """`last_moved` is by model, for the models that have moved the object at all."""

    space: str
    version: int
    last_moved: dict[str, Movement]


def silent(stage: str, done: int, total: int) -> None:
    """Shows no progress."""


def _version(given: object) -> int:
    if isinstance(given, bool) or not isinstance(given, Integral):
        raise BadInput(f"A version must be a whole number, not {quoted(given)}.")
    return int(given)


def _start(space: str, after: "int | Snapshot") -> tuple[int, int]:
    """The version to go on from, and an offset before which no later one lies."""
    if not hasattr(after, "summary"):
        if (version := _version(after)) < 0:
            raise BadInput(f"A version cannot be negative, as {version} is.")
        return version, 0
    snapshot = cast("Snapshot", after)
    if (other := snapshot.summary["space"]) != space:
        raise BadInput(f"The snapshot is of {quoted(other)}, not of {quoted(space)}.")
    return snapshot.version, snapshot.offset


class Reading:
    """A read sees every outcome that was published before it began, or raises `Rebuilding`.

    `at` names an earlier version, which is replayed from the log.
    """

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self._backend = open_backend(deployment)
        self._reader = Reader(self._backend, deployment.timeout)

    @classmethod
    def connect(cls, **settings: Any) -> Self:
        """Settings such as `data`, or `kafka` and `redis`, default to ROUGHSTREAM_ variables."""
        return cls(Deployment.from_environment(**settings))

    def spaces(self) -> list[Listing]:
        return self._reader.spaces()

    def summary(self, space: str, at: int | None = None) -> Summary:
        """Sizes and measures without the members, so it is quick for a space of any size."""
        return self._reader.summary(space) if at is None else self.snapshot(space, at).summary

    def snapshot(self, space: str, at: int | None = None) -> "Snapshot":
        """The sets, as id lists or as a table."""
        if at is None:
            return self._reader.snapshot(space)
        return self._reader.snapshot_at(space, _version(at))

    def space(self, space: str, at: int | None = None) -> "Space":
        """A copy in memory, for `evaluate`, `classify`, `what_if`, `rank`, `reduce` and `rules`.

        Changing the copy writes nothing.
        """
        from stream_app.core.space import Space

        return Space.of(self._reader.whole(space, None if at is None else _version(at)).state)

    def explain(self, space: str, object: str | int, at: int | None = None) -> TracedExplanation:
        from stream_app.core.space import Space
        from stream_app.service.history.movements import last_moved

        whole = self._reader.whole(space, None if at is None else _version(at))
        explanation = Space.of(whole.state).explain(object)
        moved = last_moved(self._backend.log, space, explanation["position"], whole.version)
        return {"space": space, "version": whole.version, **explanation, "last_moved": moved}

    def diff(self, space: str, start: int, end: int) -> Diff:
        from stream_app.service.history.movements import diff

        return diff(self._backend.log, space, _version(start), _version(end))

    def events(self, space: str, after: "int | Snapshot | None" = None) -> Subscription[Event]:
        """Every outcome as published, from now on or after a version or a snapshot."""
        log, key = self._backend.log, key_of(space)
        version, offset = (
            (0, log.committed(log.home(key))) if after is None else _start(space, after)
        )
        return Subscription(log, key, offset, _published_after(0 if offset else version))

    def follow(self, space: str, after: "int | Snapshot" = 0) -> "Subscription[Changed]":
        """Each later version once and in order, with id lists whatever the space's encoding."""
        from stream_app.client.following import Follower

        version, offset = _start(space, after)
        follower = Follower(space, after if offset else version)
        return Subscription(self._backend.log, key_of(space), offset, follower)

    def audit(
        self,
        space: str,
        every_version: bool = False,
        repair: bool = False,
        progress: Progress = silent,
    ) -> Audit:
        """Compare the cache and the events with NACA. `repair` rebuilds the cache first."""
        from stream_app.service.audit.comparing import audit

        return audit(self._backend, self._reader, space, every_version, repair, progress)

    def export_log(
        self, space: str, path: str | os.PathLike[str], progress: Progress = silent
    ) -> int:
        """Write every version to a file for `import_log`, and return how many there are."""
        from stream_app.service.history.transfer import export_file

        return export_file(self._backend.log, space, Path(path), progress)

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _published_after(version: int) -> Callable[[Event], Event | None]:
    reached = not version

    def select(event: Event) -> Event | None:
        nonlocal reached
        if reached:
            return event
        reached = event["type"] == "changed" and event["version"] == version
        return None

    return select
