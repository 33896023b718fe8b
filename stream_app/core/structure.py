"""A relation on some of the space's columns, with its granules and their votes."""

from functools import cached_property
from typing import cast

import numpy as np

from stream_app.core.approximation.live_counts import LiveCounts
from stream_app.core.approximation.verdicts import Verdicts, judge
from stream_app.core.approximation.votes import Rule
from stream_app.core.description import Description, stored_names
from stream_app.core.inputs.validation import parse
from stream_app.core.kernels.bits import WORD, Integers, Positions, unpack, widened
from stream_app.core.kernels.tally import Tally
from stream_app.core.objects.population import Move, Population
from stream_app.core.relations.counts import Counts
from stream_app.core.relations.kinds import RELATION
from stream_app.core.relations.protocol import Disjoint, Granules, Overlapping, Relation
from stream_app.core.table.columns import Column

_SMALL_BYTES = 1 << 16
NO_POSITIONS = np.empty(0, np.int64)


class Structure:
    """Adding a structure needs no earlier one's granules, so their keeper may put them away."""

    granules: Granules

    def __init__(self, description: Description, sizes: list[list[int]], rule: Rule) -> None:
        self.description, self._sizes, self._rule = description, sizes, rule
        # The names under which its columns are stored.
        self.columns = stored_names(description)
        self._verdicts: Verdicts | None = None
        self._live: LiveCounts | None = None

    @cached_property
    def relation(self) -> Relation:
        return parse(RELATION, self.description["relation"])

    @property
    def sizes(self) -> list[list[int]]:
        """How many objects get a lower and an upper vote, by class."""
        return self._live.sizes() if self._live else self._sizes

    @property
    def has_granules(self) -> bool:
        return "granules" in vars(self)

    @property
    def nbytes(self) -> int:
        verdicts = self._verdicts.table.nbytes if self._verdicts else 0
        return self.granules.nbytes + verdicts + (self._live.nbytes if self._live else 0)

    def granulate(
        self, columns: list[Column], population: Population, counts: Counts | None = None
    ) -> None:
        self.release()
        named = dict(zip(self.description["columns"], columns, strict=True))
        self.granules = self.relation.granulate(named, population, counts)

    def release(self) -> None:
        vars(self).pop("granules", None)
        self._sizes, self._verdicts, self._live = self.sizes, None, None

    def verdicts(self, classes: int) -> Verdicts:
        if self._verdicts:
            return self._verdicts
        verdicts = judge(self.granules.counts, self.granules.size, classes, self._rule)
        self._sizes = verdicts.sizes.tolist()
        # The table grows with granules times classes, and all structures' would add up.
        if verdicts.table.nbytes <= 4 * self.granules.counts.slots.nbytes + _SMALL_BYTES:
            self._verdicts = verdicts
        return verdicts

    def expect_moves(self, classes: int, most_classes: int) -> None:
        """Called before any object or value changes."""
        if self.relation.overlaps:
            self._verdicts = self.verdicts(classes)
        elif self._live is None or most_classes > classes:
            self._live = LiveCounts(cast(Disjoint, self.granules), most_classes, self._rule)

    def follow(
        self, move: Move, columns: list[Column] | None, population: Population, most: int
    ) -> Positions | None:
        """Return the other objects whose votes have changed, or None if there are over `most`.

        `columns` is None if the moved objects' values are as they were.
        """
        before, self._verdicts = self._verdicts, None
        if self._live is None:
            cast(Overlapping, self.granules).follow(move, columns)
            return self._differing(before, population) if before and most else None
        if columns is None:
            targets = self.granules.codes[move.positions].astype(np.int64)
        else:
            targets = cast(Disjoint, self.granules).locate(move.positions, columns)
        flipped = self._live.follow(move, targets, population)
        if not len(flipped):
            return NO_POSITIONS
        few = self._live.objects_in(flipped) <= most
        return self._live.members(flipped, population) if few else None

    def relabel(self, new_label: Integers | None) -> None:
        """Called after the classes have changed. If some are gone, `new_label` renumbers them."""
        self._verdicts = self._live = None
        if not self.relation.overlaps:
            cast(Disjoint, self.granules).forget_counts()
        elif new_label is not None:
            cast(Overlapping, self.granules).relabel(new_label)

    def tally(self, positions: Positions, votes: Tally) -> None:
        """Add these objects' votes to `votes[side, label, row]`."""
        if self._live:
            self._live.tally(positions, votes)
            return
        codes = widened(self.granules.codes[positions], votes.shape[2])
        everyone = ~np.zeros(votes.shape[2] // WORD, np.uint64)
        votes[:, 1:] += unpack(self.verdicts(votes.shape[1] - 1).spread(codes, everyone))

    def _differing(self, before: Verdicts, population: Population) -> Positions:
        after, known = self.verdicts(len(population.classes)), before.table.shape[1]
        differs = (before.table != after.table[:, :known]).any(axis=0)
        return np.flatnonzero(differs & unpack(population.present)[:known])
