"""The index of a partition's events, as it is kept in the log.

    Root -> Catalog -> by space, a Link to its newest Node -> Links to earlier nodes
         -> Base    -> by space, the checkpoint that stands for its deleted history

A catalog is written every few hundred events, with a new node for each space that has had any.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from stream_app.service.ports import Address, Span

# Reading past so many of the neighbours' events costs about as much as one more request.
_NEAR = 64


class Link(NamedTuple):
    """To the `number`th of a chain, which covers events below `end`, up to a version and time."""

    number: int
    end: int
    version: int
    time: str | None
    address: Address


class IdBlock(NamedTuple):
    """Rows `start` to `stop` of the used ids, written with the catalog that ends at `end`."""

    end: int
    start: int
    stop: int
    address: Address


class Saved(NamedTuple):
    """A checkpoint in one of the streams: the effect of the space's events below `end`.

    Of its `used` ids, those before the first block that is left are in the base.
    """

    end: int
    version: int
    time: str | None
    cause: int
    work: int
    is_deleted: bool
    stream: str
    address: Address
    size: int
    used: int
    blocks: list[IdBlock]


class Node(NamedTuple):
    """`runs` hold the space's events since the node before. The checkpoints are its latest one,
    and the one made at its latest deletion.
    """

    space: str
    earlier: list[Link]
    runs: list[Span]
    checkpoint: Saved | None
    grave: Saved | None


class Catalog(NamedTuple):
    """`start` is the offset of the first of the checkpoints and nodes that came with it.

    `spaces` go by a hash of the name, which may be any message's key, and must go with its events.
    """

    number: int
    earlier: list[Link]
    start: int | None
    spaces: dict[str, Link]


class Base(NamedTuple):
    """It may only take the place of `previous`. `last_events` has, by space, the offset of its
    last deleted event that a consumer needs.
    """

    previous: Address | None
    starts: dict[str, int]
    spaces: dict[str, Saved]
    last_events: dict[str, int]


class Chained(Protocol):
    @property
    def earlier(self) -> list[Link]: ...


def links_after(previous: Link, its_own: list[Link]) -> list[Link]:
    """Newest first, at doubling distances, so that a search takes logarithmic time.

    >>> links = []
    >>> for number in range(1, 14):
    ...     links = links_after(Link(number, 0, 0, None, []), links)
    >>> [link.number for link in links]
    [13, 12, 8]
    """
    kept = (each for each in its_own if previous.number - each.number < each.number & -each.number)
    return [previous, *kept]


def earliest(
    newest: Link | None, holds: Callable[[Link], bool], read: Callable[[Link], Chained]
) -> Link | None:
    """The first link of a chain for which this holds. It must then hold for all later ones."""
    found, candidates = None, [newest] if newest else []
    while candidates := list(filter(holds, candidates)):
        found = candidates[-1]
        candidates = read(found).earlier
    return found


def joined(spans: Iterable[Span]) -> list[Span]:
    """Rising spans, with those that lie near each other as one."""
    runs: list[Span] = []
    for start, stop in spans:
        runs.append((runs.pop()[0] if runs and start - runs[-1][1] <= _NEAR else start, stop))
    return runs
