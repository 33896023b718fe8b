"""One of a space's models with its sets, and what moves in them."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import partial

import numpy as np

from stream_app.core.approximation.fold import Fold
from stream_app.core.change import SetChange
from stream_app.core.definition import Definition
from stream_app.core.ensemble.live import MOST_MEMBERS, LiveEnsemble
from stream_app.core.ensemble.structures import Ensemble
from stream_app.core.kernels.bits import NOBODY, SIDES, WORD, Bits, Positions, united
from stream_app.core.kernels.flipping import Flips, Planes, recount, set_sizes
from stream_app.core.kernels.tally import Tally
from stream_app.core.objects.ids import Members
from stream_app.core.objects.population import Move, Population
from stream_app.core.settings import Settings
from stream_app.core.table.columns import Column
from stream_app.core.track_record import TrackRecord

_NO_BITS = np.empty(0, np.uint64)


class KeptModel:
    """`sizes` has three rows by class: the lower set, the upper set and their overlap.

    A learned model has an `ensemble`, and the others take the space's structures.
    """

    def __init__(
        self, name: str, definition: Definition, settings: Settings, population: Population
    ) -> None:
        self.name, self.definition, self._population = name, definition, population
        self.rule = definition.rule(settings)
        self.ensemble = Ensemble(definition.structures) if definition.structures else None
        self.live: LiveEnsemble | None = None
        self.record: TrackRecord = {}
        self.fold = self._empty_fold()
        self.sizes = np.zeros((3, len(population.classes)), np.int64)

    def copy(self) -> "KeptModel":
        """One that can take in more structures."""
        other = copy(self)
        other.fold, other.sizes, other.live = self.fold.copy(), self.sizes.copy(), None
        return other

    def include(self, votes: Planes) -> Iterator[SetChange]:
        before, moved = self.fold.sets, self.fold.include(votes)
        if not moved:
            return self.settle(before)
        recount(self.fold.sets, moved[0].rows, moved[1].rows, self.sizes)
        return self._movements(moved)

    def start_again(self) -> Bits:
        """Empty the fold, and return the sets that it had."""
        # The old tally is the largest array by far, and is not needed again.
        before, self.fold.tally, self.live = self.fold.sets, None, None
        self.fold = self._empty_fold()
        return before

    def fold_ensemble(self, columns: Mapping[str, Column]) -> None:
        assert self.ensemble
        population, rule = self._population, self.rule.thresholds(self._population.classes)
        for votes in self.ensemble.each(columns, population, lambda p: p.votes(rule, population)):
            self.fold.include(votes)

    def settle(self, before: Bits, classes_before: list[str] | None = None) -> Iterator[SetChange]:
        self.fold.settle(self._population.present)
        # No structure is ever added to an ensemble.
        self.fold.tally = None if self.ensemble else self.fold.tally
        self.sizes = set_sizes(self.fold.sets)
        return self._differences(before, self.fold.sets, None, classes_before)

    def whole_sets(self) -> Iterator[SetChange]:
        return self._differences(np.zeros_like(self.fold.sets), self.fold.sets, None)

    def go_live(self, columns: Mapping[str, Column], at_any_size: bool = False) -> None:
        """Before any object or value changes."""
        if self.live and self.live.is_wasteful:
            self.live = None
        fits = at_any_size or self.fold.structures * self._population.room <= MOST_MEMBERS
        if self.ensemble and fits and not self.live:
            self.live = LiveEnsemble(self.ensemble, columns, self._population, self.rule)

    def follow(
        self, move: Move, columns: Mapping[str, Column] | None, most: int
    ) -> list[SetChange] | None:
        """For a learned model. None if it must be folded again. See `LiveEnsemble.follow`."""
        if not self.live or (others := self.live.follow(move, columns, most)) is None:
            return None
        positions, classes = united(move.positions, [others]), len(self._population.classes)
        votes = tallied(len(positions), classes, partial(self.live.tally, positions))
        return list(self.revise(positions, votes))

    def revise(self, positions: Positions, votes: Tally) -> Iterator[SetChange]:
        """Decide these objects again, from what `tallied` gives."""
        if not self.fold.structures:
            return iter(())
        before, after = self.fold.revise(positions, votes, self._population.present, self.sizes)
        return self._differences(before, after, positions)

    def _empty_fold(self) -> Fold:
        classes, words = self._population.classes, len(self._population.present)
        return Fold.empty(self.definition.model(classes), len(classes), words)

    def _movements(self, moves: list[Flips]) -> Iterator[SetChange]:
        ids, sizes = self._population.ids, self.sizes.tolist()
        nobody, rows = Members(ids, _NO_BITS), [moved.rows.tolist() for moved in moves]
        for index, label in enumerate(self._population.classes):
            for side, moved in enumerate(moves):
                if rows[side][index] != NOBODY:
                    members = Members(ids, moved.bits[rows[side][index]])
                    both = (members, nobody) if moved.entered else (nobody, members)
                    yield SetChange(self.name, label, SIDES[side], *both, sizes[side][index])

    def _differences(
        self,
        before: Bits,
        after: Bits,
        among: Positions | None,
        classes_before: list[str] | None = None,
    ) -> Iterator[SetChange]:
        """A class that is new had empty sets, and one that is gone has them now."""
        ids, classes = self._population.ids, self._population.classes
        labels = classes
        if classes_before is not None and classes_before != classes:
            labels = list(dict.fromkeys([*classes, *classes_before]))
            before = _by_class(before, classes_before, labels)
            after = _by_class(after, classes, labels)
        for index, side in zip(*(before != after).any(axis=2).T.nonzero(), strict=True):
            was, now = before[side, index], after[side, index]
            added, removed = Members(ids, now & ~was, among), Members(ids, was & ~now, among)
            size = self.sizes.item(side, index) if index < len(classes) else 0
            yield SetChange(self.name, labels[index], SIDES[side], added, removed, size)


def tallied(objects: int, classes: int, tally: Callable[[Tally], None]) -> Tally:
    """Votes by side, class and row. `tally` counts them by label, where 0 is for every class."""
    votes = np.zeros((2, classes + 1, -(-objects // WORD) * WORD), np.uint16)
    tally(votes)
    votes[:, 1:] += votes[:, :1]
    return votes[:, 1:]


def _by_class(sets: Bits, classes: list[str], wanted: list[str]) -> Bits:
    if classes == wanted:
        return sets
    index_of = {label: index for index, label in enumerate(wanted)}
    ordered = np.zeros((2, len(wanted), sets.shape[2]), np.uint64)
    ordered[:, [index_of[label] for label in classes]] = sets
    return ordered
