"""A space's state and every transition of it. The input has been checked, so none can refuse.

- A new structure is folded in by Theorems 5 to 8, without a look at the others.
- The theorems cannot be undone. So when a structure goes or changes, all are folded again.
- When objects change, only they and those whose votes that flips are decided again.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stream_app.core.approximation.fold import Fold
from stream_app.core.approximation.measures import Measures, measure_models, measure_structure
from stream_app.core.approximation.sets import Approximations
from stream_app.core.approximation.verdicts import Verdicts
from stream_app.core.approximation.votes import Rule
from stream_app.core.change import Change, SetChange
from stream_app.core.kernels.bits import NOBODY, SIDES, WORD, Bits, Positions, united
from stream_app.core.kernels.flipping import Flips, Planes, recount, set_sizes
from stream_app.core.live_structures import LiveStructures
from stream_app.core.objects.ids import Members
from stream_app.core.objects.population import Move, Population
from stream_app.core.settings import Settings
from stream_app.core.structure import Structure
from stream_app.core.table.columns import Column, Reading

_NO_BITS = np.empty(0, np.uint64)
# Past this share of the objects, folding whole words is quicker than deciding them one by one.
_SHARE_DECIDED_ALONE = 8
_ALWAYS_ALONE, _MOST_VOTES = 256, 1 << 24


@dataclass
class State:
    """`sizes[model]` has three rows by class: the lower set, the upper set and their overlap.

    `put_away` names the columns that the space has, but that their keeper has taken from `columns`.
    """

    settings: Settings
    population: Population
    structures: dict[str, Structure]
    fold: Fold
    sizes: dict[str, NDArray[np.int64]]
    columns: dict[str, Column] = field(default_factory=dict)
    put_away: set[str] = field(default_factory=set)
    live: LiveStructures | None = field(default=None, init=False)

    def __getstate__(self) -> dict[str, object]:
        # Its arrays are shared with the structures, and a copy would part them.
        return vars(self) | {"live": None}

    @classmethod
    def empty(cls, settings: Settings, population: Population) -> "State":
        classes = len(population.classes)
        fold = Fold.empty(settings.models, classes, len(population.present))
        sizes = {model: np.zeros((3, classes), np.int64) for model in settings.models}
        return cls(settings, population, {}, fold, sizes)

    @cached_property
    def rule(self) -> Rule:
        return Rule(self.settings.beta, self.settings.beta, self.settings.min_support)

    @cached_property
    def readings(self) -> dict[str, frozenset[Reading]]:
        """By column, what its structures make of it."""
        found: dict[str, frozenset[Reading]] = {}
        for each in self.structures.values():
            for name, stored in zip(each.description["columns"], each.columns, strict=True):
                found[stored] = found.get(stored, frozenset()) | {each.relation.reading(name)}
        return found

    @property
    def approximations(self) -> Approximations:
        return Approximations.of(self.population, self.fold.sets, bool(self.structures))

    def has_column(self, name: str) -> bool:
        return name in self.columns or name in self.put_away

    def columns_of(self, structure: Structure) -> list[Column]:
        return [self.columns[name] for name in structure.columns]

    def conditions(self, structure: Structure, granules: Positions) -> pa.LargeStringArray:
        names = structure.description["columns"]
        return structure.granules.conditions(names, self.columns_of(structure), granules)

    def verdicts(self, structure: Structure) -> Verdicts:
        return structure.verdicts(self.population.classes, self.rule)

    def votes(self, structure: Structure) -> Bits:
        """Bits by side, class and word."""
        return self.verdicts(structure).spread(structure.granules.codes, self.population.present)

    def measures(self) -> dict[str, Measures]:
        population = self.population
        sizes = {model: rows.tolist() for model, rows in self.sizes.items()}
        return measure_models(population.classes, sizes, population.count, self.fold.structures)

    def structure_measures(self, names: list[str]) -> dict[str, Measures]:
        classes, objects = self.population.classes, self.population.count
        return {
            name: measure_structure(classes, self.structures[name].sizes, objects) for name in names
        }

    def add(self, name: str, structure: Structure, columns: Mapping[str, Column]) -> Change:
        """`columns` are those that it brings anew, or needs in another form."""
        before, changes = dict(self.fold.sets), list[SetChange]()
        flips = self.fold.include(self._cast(structure))
        self.restructure({name: structure}, columns)
        self.fold.settle(self.population.present)
        for model, sets in self.fold.sets.items():
            if moved := flips[model]:
                recount(sets, moved[0].rows, moved[1].rows, self.sizes[model])
                changes += self._movements(model, moved)
            else:
                self.sizes[model] = set_sizes(sets)
                changes += self._differences(model, before[model], sets)
        return Change(changes, self.measures(), self.structure_measures([name]), judged=[name])

    def replace(self, structures: dict[str, Structure], columns: Mapping[str, Column]) -> Change:
        """The others of these structures follow columns that the first overwrites."""
        self.restructure(structures, columns)
        changes, names = self._refold(self.population.classes), list(structures)
        return Change(changes, self.measures(), self.structure_measures(names), judged=names)

    def remove(self, name: str) -> Change:
        del self.structures[name]
        return self.replace({}, {})

    def restructure(self, structures: dict[str, Structure], columns: Mapping[str, Column]) -> None:
        """It leaves the sets alone."""
        is_addition = bool(structures) and self.structures.keys().isdisjoint(structures)
        self.structures |= structures
        self.columns |= columns
        self.live = self.live if is_addition else None
        vars(self).pop("readings", None)
        for name in () if is_addition else self.columns.keys() - self.readings.keys():
            del self.columns[name]

    def expect_moves(self, objects: int, adds_classes: bool) -> None:
        """Called before any object or value changes."""
        is_few = objects <= self._most_alone() and objects * len(self.structures) <= _MOST_VOTES
        if self.live and self.live.is_wasteful:
            self.live = None
            for structure in self.structures.values():
                if not structure.relation.overlaps:
                    structure.granulate(self.columns_of(structure), self.population)
        if adds_classes or not is_few:
            self.live = None
            return
        self.live = self.live or LiveStructures(self.population, [self.rule])
        self.live.include(self.structures)

    def follow(self, move: Move, written: set[str], classes_before: list[str]) -> Change:
        """Follow objects whose labels and `written` columns have changed, or that come or go."""
        self.fold.widen(len(self.population.present))
        are_relabelled = move.before.tobytes() != move.after.tobytes()
        touched: dict[str, list[Column] | None] = {}
        for name, structure in self.structures.items():
            if not written.isdisjoint(structure.columns):
                touched[name] = self.columns_of(structure)
            elif are_relabelled:
                touched[name] = None
        if self.live is None or 0 in self.population.sizes[1:].tolist():
            return self._follow_afresh(move, touched, classes_before)
        others = self.live.follow(move, touched, self._most_alone() - len(move.positions))
        if others is None:
            return Change(self._refold(classes_before), self.measures(), judged=list(touched))
        positions = united(move.positions, others)
        changes = list(self._decide_again(positions))
        return Change(changes, self.measures(), judged=list(touched), revoted=positions)

    def _most_alone(self) -> int:
        most = max(_ALWAYS_ALONE, self.population.room // _SHARE_DECIDED_ALONE)
        return min(most, _MOST_VOTES // len(self.population.sizes))

    def _follow_afresh(
        self, move: Move, touched: Mapping[str, list[Column] | None], classes_before: list[str]
    ) -> Change:
        population, judged, self.live = self.population, list(touched), None
        for name, columns in touched.items():
            self.structures[name].follow_afresh(move, columns, population)
        new_label = population.drop_empty_classes()
        if population.classes != classes_before or new_label is not None:
            judged = list(self.structures)
            for structure in self.structures.values():
                structure.relabel(new_label)
        return Change(self._refold(classes_before), self.measures(), judged=judged)

    def _decide_again(self, positions: Positions) -> Iterator[SetChange]:
        classes, words = len(self.population.classes), -(-len(positions) // WORD)
        votes = np.zeros((2, classes + 1, words * WORD), np.uint16)
        assert self.live
        self.live.tally(positions, self.rule, votes)
        revised = self.fold.revise(positions, votes, self.population.present, self.sizes)
        for model, before, after in revised:
            yield from self._differences(model, before, after, positions)

    def _refold(self, classes_before: list[str]) -> list[SetChange]:
        population = self.population
        # The old tally is the largest array by far, and is not needed again.
        before, self.fold.tally = self.fold.sets, None
        self.fold = Fold.empty(before, len(population.classes), len(population.present))
        for structure in self.structures.values():
            self.fold.include(self._cast(structure))
        self.fold.settle(population.present)
        changes: list[SetChange] = []
        for model, after in self.fold.sets.items():
            self.sizes[model] = set_sizes(after)
            changes += self._differences(model, before[model], after, None, classes_before)
        return changes

    def _cast(self, structure: Structure) -> Planes:
        return self.verdicts(structure).cast(structure.granules.codes, self.population.present)

    def _movements(self, model: str, moves: list[Flips]) -> Iterator[SetChange]:
        ids, sizes = self.population.ids, self.sizes[model].tolist()
        nobody, rows = Members(ids, _NO_BITS), [moved.rows.tolist() for moved in moves]
        for index, label in enumerate(self.population.classes):
            for side, moved in enumerate(moves):
                if rows[side][index] != NOBODY:
                    members = Members(ids, moved.bits[rows[side][index]])
                    both = (members, nobody) if moved.entered else (nobody, members)
                    yield SetChange(model, label, SIDES[side], *both, sizes[side][index])

    def _differences(
        self,
        model: str,
        before: Bits,
        after: Bits,
        among: Positions | None = None,
        classes_before: list[str] | None = None,
    ) -> Iterator[SetChange]:
        """A class that is new had empty sets, and one that is gone has them now."""
        ids, classes = self.population.ids, self.population.classes
        labels, sizes = classes, self.sizes[model]
        if classes_before is not None and classes_before != classes:
            labels = list(dict.fromkeys([*classes, *classes_before]))
            before = _by_class(before, classes_before, labels)
            after = _by_class(after, classes, labels)
        for index, side in zip(*(before != after).any(axis=2).T.nonzero(), strict=True):
            was, now = before[side, index], after[side, index]
            added, removed = Members(ids, now & ~was, among), Members(ids, was & ~now, among)
            size = sizes.item(side, index) if index < len(classes) else 0
            yield SetChange(model, labels[index], SIDES[side], added, removed, size)


def _by_class(sets: Bits, classes: list[str], wanted: list[str]) -> Bits:
    if classes == wanted:
        return sets
    index_of = {label: index for index, label in enumerate(wanted)}
    ordered = np.zeros((2, len(wanted), sets.shape[2]), np.uint64)
    ordered[:, [index_of[label] for label in classes]] = sets
    return ordered
