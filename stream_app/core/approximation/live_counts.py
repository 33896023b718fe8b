"""Counts by granule and class that follow single objects, and the votes that go with them.

A move costs what it touches: only its granules vote again, and their other members are visited only
if that vote has flipped. Partitions are kept together, so that one call moves an object in all.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_app.core.approximation import moving
from stream_app.core.approximation.moving import COUNT, LABELLED, UNLINKED, VOID
from stream_app.core.kernels.bits import Integers, Positions, grown, narrowest, widened
from stream_app.core.kernels.compiled import readonly
from stream_app.core.kernels.counting import LABEL_MASK
from stream_app.core.kernels.tally import Tally
from stream_app.core.objects.population import Move, Population
from stream_app.core.relations.counts import Counts

_NO_POSITIONS = np.empty(0, np.int64)


class Counted(NamedTuple):
    """A partition into `size` granules, of which the `void` ones count no label."""

    counts: Counts
    size: int
    void: Positions


class Flipped(NamedTuple):
    """`members` are those of each of the `flips` in turn."""

    flips: Positions
    members: Positions


class LiveCounts:
    """`codes[partition, position]` is a granule, and `rules[rule, label]` a row of thresholds.

    `sizes[partition, side, label]` counts the objects that get each vote under the first rule.
    Label 0 has those that get an upper vote for every class.
    """

    def __init__(self, codes: Integers, partitions: Sequence[Counted], rules: Integers) -> None:
        self.codes, self._rules = codes, rules
        self.sizes = np.zeros((len(codes), 2, rules.shape[1]), np.int64)
        self._starts, self._granules = _laid_out(np.array([each.size for each in partitions]))
        entries = sum(np.count_nonzero(each.counts.slots & LABEL_MASK) for each in partitions)
        self._entries = np.zeros((entries + entries // 8 + 1, len(moving.ENTRY)), np.int32)
        # Made for a partition when one of its votes first flips, which in many it never does.
        self._links = np.zeros((1, codes.shape[1], len(moving.LINK)), np.int32)
        self._links_of = np.full(len(codes), UNLINKED)
        for number, (counts, size, void) in enumerate(partitions):
            self.make_void(number, void)
            lists = self._granules_of(number)[:size], self._entries
            moving.enter(
                readonly(counts.slots), readonly(counts.counts), *lists, rules, self.sizes[number]
            )

    @property
    def nbytes(self) -> int:
        links = self._links[: self._links_of.max() + 1]
        return sum(each.nbytes for each in (self.codes, self._granules, self._entries, links))

    def reserve(self, granules: Integers, room: int) -> None:
        """Make room for so many granules in each partition, and for so many positions."""
        if (granules > self._starts[1:] - self._starts[:-1]).any():
            starts, rows = _laid_out(granules)
            for number, start in enumerate(starts[:-1].tolist()):
                kept = self._granules_of(number)[: granules[number]]
                rows[start : start + len(kept)] = kept
            self._starts, self._granules = starts, rows
        if int(granules.max()) >> 8 * self.codes.itemsize:
            self.codes = self.codes.astype(narrowest(int(granules.max()) + 1))
        if room > self.codes.shape[1]:
            self.codes = widened(self.codes, room)
            self._copy_links(len(self._links))

    def make_void(self, partition: int, granules: Positions) -> None:
        self._granules_of(partition)[granules, LABELLED] = VOID

    def follow(
        self, move: Move, chosen: Positions, targets: Positions, population: Population, most: int
    ) -> Flipped | None:
        """In each chosen partition, move the objects to a row of `targets`.

        Return the granules whose votes have flipped, or None if they have over `most` members.
        """
        self._entries = grown(self._entries, self._entries.item(0, COUNT) + targets.size + 1)
        flipped = np.empty((2 * targets.size, len(moving.FLIP)), np.int64)
        given = self._rules, self.sizes, chosen, targets
        count, objects = moving.move(self._lists(), *given, *move, flipped)
        if not count or objects > most:
            return None if count else Flipped(flipped[:0], _NO_POSITIONS)
        partitions = flipped[:count, moving.PARTITION]
        if len(unlinked := partitions[self._links_of[partitions] == UNLINKED]):
            self._link(np.unique(unlinked), population.positions())
        members = np.empty(objects, np.int64)
        moving.list_members(self._lists(), flipped[:count], members)
        return Flipped(flipped[:count], members)

    def tally(self, codes: Integers, rule: int, votes: Tally) -> None:
        """Add to `votes[side, label, row]` those of the granules `codes[partition, row]`."""
        moving.tally(self._starts, self._granules, self._entries, codes, rule, votes)

    def _lists(self) -> tuple[Integers, ...]:
        return self.codes, self._starts, self._granules, self._entries, self._links, self._links_of

    def _granules_of(self, partition: int) -> Integers:
        return self._granules[self._starts[partition] : self._starts[partition + 1]]

    def _link(self, partitions: Positions, positions: Positions) -> None:
        first = int(self._links_of.max()) + 1
        if (needed := first + len(partitions)) > len(self._links):
            self._copy_links(min(2 * needed, len(self.codes)))
        for row, number in enumerate(partitions.tolist(), first):
            self._links_of[number], granules = row, self._granules_of(number)
            moving.link_all(self.codes[number], positions, granules, self._links[row])

    def _copy_links(self, partitions: int) -> None:
        used = self._links[: self._links_of.max() + 1]
        self._links = np.zeros((partitions, self.codes.shape[1], len(moving.LINK)), np.int32)
        self._links[: len(used), : used.shape[1]] = used


def _laid_out(granules: Integers) -> tuple[Integers, Integers]:
    """Where each partition's rows start, and the rows. Even a small one gets a share of the spare
    ones, since all are copied when one runs out.
    """
    rows = granules + granules // 16 + granules.sum() // (16 * len(granules)) + 16
    starts = np.append(0, np.cumsum(rows))
    return starts, np.zeros((starts[-1], len(moving.GRANULE)), np.int32)
