"""A space's state and every transition of it. The input has been checked, so none can refuse.

- A new structure is folded in by Theorems 5 to 8, without a look at the others.
- The theorems cannot be undone. So when votes are taken back or change, the words of objects
  that this can touch are folded again from all structures, and the rest is left alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stream_app.core.approximation.fold import Fold
from stream_app.core.approximation.measures import Measures, measure_models, measure_structure
from stream_app.core.approximation.sets import Approximations
from stream_app.core.approximation.verdicts import Verdicts
from stream_app.core.approximation.votes import Rule
from stream_app.core.change import Change, SetChange
from stream_app.core.kernels.bits import NOBODY, SIDES, WORD, Bits, Integers, Positions, flip
from stream_app.core.kernels.flipping import Flips, Planes, recount, set_sizes
from stream_app.core.objects.ids import Members
from stream_app.core.objects.population import Move, Population
from stream_app.core.settings import Settings
from stream_app.core.structure import Structure

_NO_BITS = np.empty(0, np.uint64)


@dataclass
class State:
    """`sizes[model]` has three rows by class: the lower set, the upper set and their overlap."""

    settings: Settings
    population: Population
    structures: dict[str, Structure]
    fold: Fold
    sizes: dict[str, NDArray[np.int64]]

    @classmethod
    def empty(cls, settings: Settings, population: Population) -> "State":
        classes = len(population.classes)
        fold = Fold.empty(settings.models, classes, len(population.present))
        sizes = {model: np.zeros((3, classes), np.int64) for model in settings.models}
        return cls(settings, population, {}, fold, sizes)

    @cached_property
    def rule(self) -> Rule:
        return Rule.of(self.settings.beta, self.settings.min_support)

    @property
    def approximations(self) -> Approximations:
        return Approximations.of(self.population, self.fold.sets, bool(self.structures))

    def verdicts(self, structure: Structure) -> Verdicts:
        return structure.verdicts(len(self.population.classes), self.rule)

    def votes(self, structure: Structure, words: Positions | None = None) -> Bits:
        """Bits by side, class and word, for all words or for these."""
        return self.verdicts(structure).spread(*self._codes(structure, words))

    def measures(self) -> dict[str, Measures]:
        population = self.population
        sizes = {model: rows.tolist() for model, rows in self.sizes.items()}
        return measure_models(population.classes, sizes, population.count, self.fold.structures)

    def structure_measures(self, names: list[str]) -> dict[str, Measures]:
        classes, objects = self.population.classes, self.population.count
        return {
            name: measure_structure(classes, self.structures[name].sizes, objects) for name in names
        }

    def add(self, name: str, structure: Structure) -> Change:
        before, changes = dict(self.fold.sets), list[SetChange]()
        flips = self.fold.include(self._cast(structure, None))
        self.structures[name] = structure
        self.fold.settle(self.population.present)
        for model, sets in self.fold.sets.items():
            if moved := flips[model]:
                recount(sets, moved[0].rows, moved[1].rows, self.sizes[model])
                changes += self._movements(model, moved)
            else:
                self.sizes[model], classes = set_sizes(sets), self.population.classes
                changes += self._differences(model, classes, before[model], sets, None)
        return Change(changes, self.measures(), self.structure_measures([name]))

    def replace(self, name: str, structure: Structure) -> Change:
        differs = self.votes(self.structures[name]) != self.votes(structure)
        self.structures[name] = structure
        changes = self._refold(np.flatnonzero(differs.any(axis=(0, 1))), self.population.classes)
        return Change(changes, self.measures(), self.structure_measures([name]))

    def remove(self, name: str) -> Change:
        del self.structures[name]
        return Change(self._refold(None, self.population.classes), self.measures())

    def correct(self, move: Move, classes_before: list[str]) -> Change:
        """Follow objects that join, leave or change their labels."""
        population = self.population
        population.follow(move)
        self.fold.widen(len(population.present))
        moved = np.zeros_like(population.present)
        flip(moved, move.positions)
        if population.classes == classes_before and population.sizes[1:].all():
            touched, classes = moved != 0, len(classes_before)
            for structure in self.structures.values():
                before = structure.verdicts(classes, self.rule)
                structure.granules.follow(move, population)
                differing = structure.words_that_differ(before, structure.judge(classes, self.rule))
                if differing is not None:
                    touched |= differing
            changes = self._refold(np.flatnonzero(touched), classes_before)
        else:
            self._follow_classes(move)
            changes = self._refold(None, classes_before)
        members = Members(population.ids, moved)
        return Change(
            changes,
            self.measures(),
            self.structure_measures(list(self.structures)),
            joined=members if move.before is None else None,
            left=members if move.after is None else None,
        )

    def _follow_classes(self, move: Move) -> None:
        for structure in self.structures.values():
            structure.granules.follow(move, self.population)
        new_label = self.population.drop_empty_classes()
        for structure in self.structures.values():
            if new_label is not None:
                structure.granules.counts = structure.granules.counts.relabelled(new_label)
            structure.judge(len(self.population.classes), self.rule)

    def _cast(self, structure: Structure, words: Positions | None) -> Planes:
        return self.verdicts(structure).cast(*self._codes(structure, words))

    def _codes(self, structure: Structure, words: Positions | None) -> tuple[Integers, Bits]:
        """The granules of the positions in these words, and which of them hold an object."""
        codes, present = structure.granules.codes, self.population.present
        if words is None:
            return codes, present
        return codes.reshape(-1, WORD).take(words, axis=0).reshape(-1), present[words]

    def _movements(self, model: str, moves: list[Flips]) -> Iterator[SetChange]:
        ids, sizes = self.population.ids, self.sizes[model].tolist()
        nobody, rows = Members(ids, _NO_BITS), [moved.rows.tolist() for moved in moves]
        for index, label in enumerate(self.population.classes):
            for side, moved in enumerate(moves):
                if rows[side][index] != NOBODY:
                    members = Members(ids, moved.bits[rows[side][index]])
                    both = (members, nobody) if moved.entered else (nobody, members)
                    yield SetChange(model, label, SIDES[side], *both, sizes[side][index])

    def _refold(self, words: Positions | None, classes_before: list[str]) -> list[SetChange]:
        """These words again from all structures, or all words."""
        before = self.fold.sets
        if words is None or 2 * len(words) > len(self.population.present):
            # The old tally is the largest array by far, and is not needed again.
            words = self.fold.tally = None
            part = self.fold = self._fold(None)
        else:
            before, part = {m: sets[:, :, words] for m, sets in before.items()}, self._fold(words)
            self.fold.overwrite(words, part)
        changes: list[SetChange] = []
        for model, after in part.sets.items():
            others = 0 if words is None else self.sizes[model] - set_sizes(before[model])
            self.sizes[model] = others + set_sizes(after)
            changes += self._differences(model, classes_before, before[model], after, words)
        return changes

    def _fold(self, words: Positions | None) -> Fold:
        present = self.population.present if words is None else self.population.present[words]
        fold = Fold.empty(self.settings.models, len(self.population.classes), len(present))
        for structure in self.structures.values():
            fold.include(self._cast(structure, words))
        fold.settle(present)
        return fold

    def _differences(
        self,
        model: str,
        classes_before: list[str],
        before: Bits,
        after: Bits,
        words: Positions | None,
    ) -> Iterator[SetChange]:
        """A class that is new had empty sets, and one that is gone has them now."""
        ids, empty = self.population.ids, np.zeros(after.shape[2], np.uint64)
        old = {label: index for index, label in enumerate(classes_before)}
        new = {label: index for index, label in enumerate(self.population.classes)}
        for label in new | old:
            for side, side_name in enumerate(SIDES):
                was = before[side, old[label]] if label in old else empty
                now = after[side, new[label]] if label in new else empty
                flipped = was ^ now
                if flipped.any():
                    added, removed = (Members(ids, flipped & bits, words) for bits in (now, was))
                    size = int(self.sizes[model][side, new[label]]) if label in new else 0
                    yield SetChange(model, label, side_name, added, removed, size)
