"""What audits and questions about the past return, as plain JSON."""

from typing import Literal

from typing_extensions import TypedDict

Source = Literal["cache", "events", "log"]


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
    """`rebuilds` has what no audit of its space has reported yet, from the whole partition."""

    space: str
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
