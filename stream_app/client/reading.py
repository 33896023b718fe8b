"""The client's reads. Each imports what it needs, so that a plain `show` starts quickly."""

import os
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, Self, TypeVar, cast

from stream_app.backends import open_backend
from stream_app.backends.deployment import Deployment
from stream_app.client.subscription import Subscription
from stream_app.client.times import When, version_or_instant
from stream_app.contract.decisions import Decision, DecisionChange, Decisions
from stream_app.core.analysis.results import Explanation
from stream_app.errors import BadInput, NotFound, quoted
from stream_app.service.history.outcomes import Tail
from stream_app.service.ports import Event, Progress, key_of
from stream_app.service.read.reader import Reader
from stream_app.service.read.summary import Listing, Summary
from stream_app.service.reports import Audit, Diff, History, Moment, Movement

if TYPE_CHECKING:
    from stream_app.contract.outcomes import Changed, Checkpoint
    from stream_app.core.space import Space
    from stream_app.service.history.trail import Trail
    from stream_app.service.read.snapshot import Snapshot

Found = TypeVar("Found")


class TracedExplanation(Explanation):
    """`last_moved` is by model, for those that have moved the object in the history that is kept.

    `at` is the instant that was used, if a date or a time was given.
    """

    space: str
    version: int
    at: NotRequired[str]
    last_moved: dict[str, Movement]


def silent(stage: str, done: int, total: int) -> None:
    """Shows no progress."""


def _dated(moment: Moment) -> dict[str, Any]:
    return {"at": moment["at"]} if moment["at"] else {}


class Reading:
    """A read sees every outcome that was published before it began, or raises `Rebuilding`.

    `at` is an earlier version, or a date or a time, and is replayed from the nearest checkpoint.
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

    def versions(self, space: str) -> range:
        """Those that can be read, which are none if there is no such space."""
        return self._along(space, lambda trail: trail.versions)

    def version_at(self, space: str, at: When) -> Moment:
        """The last version made by then. A date means its end, and no zone means local time."""
        if isinstance(instant := version_or_instant(at), datetime):
            from stream_app.service.history.dates import moment_of

            return self._along(space, partial(moment_of, instant=instant))
        return Moment(version=instant, at=None)

    def summary(self, space: str, at: When | None = None) -> Summary:
        """Sizes and measures without the members, so it is quick for a space of any size."""
        return self._reader.summary(space) if at is None else self.snapshot(space, at).summary

    def snapshot(self, space: str, at: When | None = None) -> "Snapshot":
        """The sets, as id lists or as a table."""
        if at is None:
            return self._reader.snapshot(space)
        moment = self.version_at(space, at)
        snapshot = self._reader.snapshot_at(space, moment["version"])
        snapshot.summary.update(_dated(moment))  # type: ignore[typeddict-item]
        return snapshot

    def space(self, space: str, at: When | None = None) -> "Space":
        """A copy in memory, for `evaluate`, `classify`, `what_if`, `rank`, `reduce` and `rules`.

        Changing the copy writes nothing.
        """
        from stream_app.core.space import Space

        return Space.of(self._reader.whole(space, self._version(space, at)).state)

    def explain(self, space: str, object: str | int, at: When | None = None) -> TracedExplanation:
        from stream_app.core.space import Space
        from stream_app.service.history.movements import last_moved

        moment = None if at is None else self.version_at(space, at)
        whole = self._reader.whole(space, moment["version"] if moment else None)
        explanation = Space.of(whole.state).explain(object)
        moved = self._along(space, lambda trail: last_moved(trail, whole, explanation["position"]))
        place = {"space": space, "version": whole.version} | (_dated(moment) if moment else {})
        return cast(TracedExplanation, {**place, **explanation, "last_moved": moved})

    def history(
        self, space: str, object: str | int, since: When | None = None, progress: Progress = silent
    ) -> History:
        """Each change of an object's values, label and decisions, also after it was removed."""
        from stream_app.service.history.biography import history
        from stream_app.service.history.dates import first_version

        first = None if since is None else version_or_instant(since, whole_day=True)

        def read(trail: "Trail") -> History:
            version = first_version(trail, first) if isinstance(first, datetime) else first
            return history(trail, object, version, progress)

        return self._along(space, read)

    def diff(self, space: str, start: When, end: When) -> Diff:
        from stream_app.service.history.movements import diff

        ends = [self.version_at(space, each)["version"] for each in (start, end)]
        return self._along(space, lambda trail: diff(trail, *ends))

    def events(self, space: str, after: "When | Snapshot | None" = None) -> Subscription[Event]:
        """Every outcome as published, from now on or after a version, a time or a snapshot.

        After version 0, a compacted space begins with a `checkpoint` event.
        """
        from stream_app.client import subscribing

        if after is None:
            log, key = self._backend.log, key_of(space)
            tail = Tail(log, log.home(key), log.committed(log.home(key)), key)
            return Subscription(log, space, tail, subscribing.itself)
        start = self._start(space, after)
        return subscribing.opened(
            self._backend.log, space, lambda trail: subscribing.events(trail, *start)
        )

    def follow(
        self, space: str, after: "When | Snapshot" = 0
    ) -> "Subscription[Changed | Checkpoint]":
        """Each later version once and in order, with id lists whatever the space's encoding.

        After version 0, a compacted space begins with a `Checkpoint` that adds the whole sets.
        """
        from stream_app.client import subscribing

        start = self._start(space, after)
        return subscribing.opened(
            self._backend.log, space, lambda trail: subscribing.versions(trail, *start)
        )

    def decision(self, space: str, object: str | int, model: str | None = None) -> Decision:
        """One object's decision now, at a cost that does not grow with the space."""
        return self._reader.decision(space, object, model)

    def decisions(
        self, space: str, after: "When | Snapshot | None" = None, model: str | None = None
    ) -> Subscription[DecisionChange]:
        """A record for every object, and then one whenever its decision or possible classes change.

        With `after` there are only the later changes. A `poll` never ends within a version.
        """
        return self._decisions(space, after, model, after is None, iter)

    def decisions_by_version(
        self,
        space: str,
        after: "When | Snapshot | None" = None,
        model: str | None = None,
        whole: bool = False,
        any_model: bool = False,
    ) -> Subscription[Decisions]:
        """The same records, with those of each version together.

        `whole` begins with every object also when `after` is given. `any_model` allows a model
        that the space lacks.
        """
        from stream_app.client.subscribing import itself

        return self._decisions(space, after, model, whole or after is None, itself, any_model)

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

        return self._along(space, lambda trail: export_file(trail, Path(path), progress))

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _decisions(
        self,
        space: str,
        after: "When | Snapshot | None",
        model: str | None,
        whole: bool,
        form: Callable[[Decisions], Iterable[Found]],
        any_model: bool = False,
    ) -> Subscription[Found]:
        from stream_app.client import subscribing

        vet = partial(subscribing.require_model, self.summary, space, None if any_model else model)

        def start(trail: "Trail") -> Subscription[Found]:
            try:
                origin = self.snapshot(space) if after is None else after
            except NotFound:
                origin = trail.last_deleted
            place = self._start(space, origin)
            return subscribing.decisions(trail, *place, model, whole, form, vet)

        return subscribing.opened(self._backend.log, space, start)

    def _version(self, space: str, at: When | None) -> int | None:
        return None if at is None else self.version_at(space, at)["version"]

    def _start(self, space: str, after: "When | Snapshot") -> "tuple[int, Snapshot | None]":
        """A snapshot of the present knows where in the log it lies."""
        if not hasattr(after, "summary"):
            if (version := self.version_at(space, after)["version"]) < 0:
                raise BadInput(f"A version cannot be negative, as {version} is.")
            return version, None
        snapshot = cast("Snapshot", after)
        if (other := snapshot.summary["space"]) != space:
            raise BadInput(f"The snapshot is of {quoted(other)}, not of {quoted(space)}.")
        return snapshot.version, snapshot if snapshot.offset else None

    def _along(self, space: str, read: "Callable[[Trail], Found]") -> Found:
        from stream_app.service.history.trail import along

        return along(self._backend.log, space, read)
