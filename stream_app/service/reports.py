"""What audits and questions about the past return, as plain JSON."""

from typing import Any, Literal

from typing_extensions import TypedDict

Source = Literal["cache", "events", "checkpoint", "log"]


class Difference(TypedDict):
    """The first thing on which `source` and NACA disagree. `missing` and `extra` hold up to 20 ids.

    The source is "log" where the log contradicts itself, so that there is nothing to compare.
    """

    source: Source
    version: int
    set: dict[str, str] | None
    missing: list[str]
    extra: list[str]
    message: str


class Incident(TypedDict):
    """A checksum showed this section to be lost or altered, and its partition was rebuilt."""

    space: str
    section: str
    time: str


class Audit(TypedDict):
    """It began at version `oldest`, and checked so many `checkpoints` on the way.

    `rebuilds` has what no audit of its space has reported yet, from the whole partition.
    """

    space: str
    oldest: int
    checkpoints: int
    version: int
    passed: bool
    every_version: bool
    seconds: float
    difference: Difference | None
    rebuilds: list[Incident]


NetChange = TypedDict(
    "NetChange",
    {"model": str, "class": str, "set": str, "added": list[str], "removed": list[str], "size": int},
)


class Diff(TypedDict):
    """What turns the sets of version `start` into those of version `end`."""

    space: str
    start: int
    end: int
    objects_added: list[str]
    objects_removed: list[str]
    changes: list[NetChange]


class Movement(TypedDict):
    """A command that moved an object into or out of a set. `name` is its structure, if any."""

    version: int
    type: str
    name: str | None


class Transition(TypedDict):
    """Null is a missing value, no label or no decision."""

    before: Any
    after: Any


class Episode(TypedDict):
    """What one version did to an object. `values` go by column, and `decisions` by model.

    The event "present" has no cause: it gives the object as it was where the history begins.
    """

    version: int
    time: str | None
    cause: dict[str, str | None] | None
    event: Literal["present", "joined", "changed", "left"]
    values: dict[str, Transition]
    label: Transition | None
    decisions: dict[str, Transition]


class History(TypedDict):
    """It covers the versions from `since` to `version`."""

    space: str
    object: str
    since: int
    version: int
    changes: list[Episode]


class Moment(TypedDict):
    """`at` is the instant that a date or a time was taken to mean, with its zone."""

    version: int
    at: str | None


class Trimmed(TypedDict):
    """So many of a space's `versions` go, and `oldest` is the first that stays."""

    space: str
    versions: int
    oldest: int | None


class Compaction(TypedDict):
    """The history before the instant `before` goes. `oldest` is null for a deleted space.

    `events` counts the outcomes, with the rejections. `held` says what could not go yet, and why.
    """

    before: str
    spaces: list[Trimmed]
    events: int
    held: list[str]
    notes: list[str]
