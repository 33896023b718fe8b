"""A space's state and every transition of it. The input has been checked, so none can refuse.

- A new structure is folded in by Theorems 5 to 8, without a look at the others.
- The theorems cannot be undone. So when a structure goes or changes, all are folded again.
- When objects change, only they and those whose votes that flips are decided again.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from stream_app.core import track_record
from stream_app.core.approximation.measures import Measures, measure_models, measure_structure
from stream_app.core.approximation.sets import Approximations
from stream_app.core.approximation.verdicts import Verdicts
from stream_app.core.approximation.votes import Rule
from stream_app.core.change import Change, SetChange
from stream_app.core.definition import Definition
from stream_app.core.kept_model import KeptModel, tallied
from stream_app.core.kernels.bits import Positions, united
from stream_app.core.kernels.flipping import Planes
from stream_app.core.live_structures import LiveStructures
from stream_app.core.objects.ids import Ids
from stream_app.core.objects.population import Labels, Move, Population
from stream_app.core.settings import Settings
from stream_app.core.structure import Structure
from stream_app.core.table.columns import Column, Reading
from stream_app.errors import Code, Refusal

# Past this share of the objects, folding whole words is quicker than deciding them one by one.
_SHARE_DECIDED_ALONE = 8
_ALWAYS_ALONE, _MOST_VOTES = 256, 1 << 24


@dataclass
class State:
    """`models` are in their order; `settings.models` are only those that the space began with.

    `put_away` names the columns that the space has, but that their keeper has taken from `columns`.
    """

    settings: Settings
    population: Population
    structures: dict[str, Structure]
    models: dict[str, KeptModel]
    columns: dict[str, Column] = field(default_factory=dict)
    put_away: set[str] = field(default_factory=set)
    live: LiveStructures | None = field(default=None, init=False)

    def __getstate__(self) -> dict[str, object]:
        # Its arrays are shared with the structures, and a copy would part them.
        return vars(self) | {"live": None}

    @classmethod
    def empty(cls, settings: Settings, population: Population) -> "State":
        models = {
            name: KeptModel(name, Definition.model_construct(kind=name), settings, population)
            for name in settings.models
        }
        return cls(settings, population, {}, models)

    @classmethod
    def of_nothing(cls) -> "State":
        """What is left of a space that is deleted."""
        nobody = Labels(np.empty(0, np.uint8), [], np.zeros(1, np.int64))
        return cls(Settings(beta=0), Population.of(Ids.counting(0), nobody), {}, {})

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
        for model in self.models.values():
            # A learned model can read anything, and keeps a column that has lost its structures.
            for name in model.ensemble.columns if model.ensemble else ():
                found.setdefault(name, frozenset(["values"]))
        return found

    @property
    def voting(self) -> list[str]:
        """The models that have a structure."""
        return [name for name, model in self.models.items() if model.fold.structures]

    @property
    def approximations(self) -> Approximations:
        sets = {name: model.fold.sets for name, model in self.models.items()}
        return Approximations.of(self.population, sets, self.voting)

    def has_column(self, name: str) -> bool:
        return name in self.columns or name in self.put_away

    def sharing_model(self, name: str | None) -> KeptModel:
        """One that takes the space's structures: by default, the first such."""
        model = self.models[self.approximations.model(name)]
        if model.ensemble and (name or not self._sharing()):
            own = f"{model.name} has structures of its own, which do not depend on the space's"
            raise Refusal(Code.INVALID, f"{own}; ask this of another model")
        return self._sharing()[0] if model.ensemble else model

    def learned_from(self, columns: Iterable[str]) -> list[KeptModel]:
        """The learned models that use any of these."""
        return [
            model
            for model in self.models.values()
            if model.ensemble and not set(model.ensemble.columns).isdisjoint(columns)
        ]

    def columns_of(self, structure: Structure) -> list[Column]:
        return [self.columns[name] for name in structure.columns]

    def conditions(self, structure: Structure, granules: Positions) -> pa.LargeStringArray:
        names = structure.description["columns"]
        return structure.granules.conditions(names, self.columns_of(structure), granules)

    def verdicts(self, structure: Structure, rule: Rule | None = None) -> Verdicts:
        return structure.verdicts(self.population.classes, rule or self.rule)

    def cast(self, structure: Structure, rule: Rule) -> Planes:
        verdicts = self.verdicts(structure, rule)
        return verdicts.cast(structure.granules.codes, self.population.present)

    def measures(self) -> dict[str, Measures]:
        sizes = {name: model.sizes.tolist() for name, model in self.models.items()}
        return measure_models(self.population.classes, sizes, self.population.count, self.voting)

    def structure_measures(self, names: list[str]) -> dict[str, Measures]:
        classes, objects = self.population.classes, self.population.count
        return {
            name: measure_structure(classes, self.structures[name].sizes, objects) for name in names
        }

    def as_change(self) -> Change:
        """What would turn a space that is not there into this one."""
        sets = [change for model in self.models.values() for change in model.whole_sets()]
        structures = self.structure_measures(list(self.structures))
        return Change(sets, self.measures(), structures, joined=self.approximations.objects)

    def decide_everything(self) -> None:
        self._size_up(list(self.structures))
        self._refold(list(self.models.values()))

    def add(self, name: str, structure: Structure, columns: Mapping[str, Column]) -> Change:
        """`columns` are those that it brings anew, or needs in another form."""
        changes = [
            change
            for model, votes in self._votes_for(self.models.values(), structure)
            for change in model.include(votes)
        ]
        self.restructure({name: structure}, columns)
        self._size_up([name])
        changes += self._refold(self.learned_from(columns))
        return Change(changes, self.measures(), self.structure_measures([name]), judged=[name])

    def replace(self, structures: dict[str, Structure], columns: Mapping[str, Column]) -> Change:
        """The others of these structures follow columns that the first overwrites."""
        self.restructure(structures, columns)
        names = list(structures)
        self._size_up(names)
        changes = self._refold([*self._sharing(), *self.learned_from(columns)])
        return Change(changes, self.measures(), self.structure_measures(names), judged=names)

    def remove(self, name: str) -> Change:
        del self.structures[name]
        return self.replace({}, {})

    def put_model(self, model: KeptModel, first: bool) -> Change:
        earlier, changes = self.models.get(model.name, model), []
        is_new = self.models.get(model.name) is not model
        self.models = ({model.name: model} if first else {}) | self.models | {model.name: model}
        if is_new:
            model.fold.sets = earlier.fold.sets
            self.restructure({}, {})
            changes = self._refold([model])
        return Change(changes, self.measures())

    def remove_model(self, name: str) -> Change:
        model = self.models.pop(name)
        self.restructure({}, {})
        emptied = model.settle(model.start_again())
        return Change(list(emptied), self.measures())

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
        is_few = objects <= self._most_alone() and not adds_classes
        for model in self.models.values():
            if is_few and model.ensemble and objects * model.fold.structures <= _MOST_VOTES:
                model.go_live(self.columns)
            else:
                model.live = None
        if self.live and self.live.is_wasteful:
            self.live = None
            for structure in self.structures.values():
                if not structure.relation.overlaps:
                    structure.granulate(self.columns_of(structure), self.population)
        if not is_few or objects * len(self.structures) > _MOST_VOTES:
            self.live = None
            return
        if not self.live:
            rules = dict.fromkeys([self.rule, *(model.rule for model in self._sharing())])
            self.live = LiveStructures(self.population, list(rules))
        self.live.include(self.structures)

    def follow(self, move: Move, written: set[str], classes_before: list[str]) -> Change:
        """Follow objects whose labels and `written` columns have changed, or that come or go."""
        population, most = self.population, self._most_alone() - len(move.positions)
        are_relabelled = move.before.tobytes() != move.after.tobytes()
        if are_relabelled:
            self._score(move)
        for model in self.models.values():
            model.fold.widen(len(population.present))
        touched: dict[str, list[Column] | None] = {}
        for name, structure in self.structures.items():
            if not written.isdisjoint(structure.columns):
                touched[name] = self.columns_of(structure)
            elif are_relabelled:
                touched[name] = None
        if self.live is None or 0 in population.sizes[1:].tolist():
            judged, others = self._follow_afresh(move, touched, classes_before), None
        else:
            judged, others = list(touched), self.live.follow(move, touched, most)
        positions = None if others is None else united(move.positions, others)
        changes = [] if positions is None else self._decide_again(positions)
        afresh = self._sharing() if positions is None else []
        following = self.learned_from(written)
        for model in self.models.values():
            if model in following or (model.ensemble and are_relabelled):
                model.live = model.live if population.classes == classes_before else None
                moved = model.follow(move, self.columns if model in following else None, most)
                changes += moved or ()
                afresh += [model] * (moved is None)
        changes += self._refold(afresh, classes_before)
        return Change(
            changes, self.measures(), judged=judged, revoted=None if afresh else positions
        )

    def _sharing(self) -> list[KeptModel]:
        """The models that take the space's structures."""
        return [model for model in self.models.values() if not model.ensemble]

    def _most_alone(self) -> int:
        most = max(_ALWAYS_ALONE, self.population.room // _SHARE_DECIDED_ALONE)
        return min(most, _MOST_VOTES // len(self.population.sizes))

    def _score(self, move: Move) -> None:
        if len(rows := ((move.before == 0) & (move.after > 0)).nonzero()[0]):
            arrived = self.population.classes, move.positions[rows], move.after[rows]
            for model in map(self.models.__getitem__, self.voting):
                track_record.score(model.record, model.fold.sets, *arrived)

    def _follow_afresh(
        self, move: Move, touched: Mapping[str, list[Column] | None], classes_before: list[str]
    ) -> list[str]:
        """Return the structures that were judged again."""
        population, judged, self.live = self.population, list(touched), None
        for name, columns in touched.items():
            self.structures[name].follow_afresh(move, columns, population)
        new_label = population.drop_empty_classes()
        for model in self.models.values() if new_label is not None else ():
            # A label that only removed objects had must not stay.
            model.record = {c: each for c, each in model.record.items() if c in population.code_of}
        if population.classes != classes_before or new_label is not None:
            judged = list(self.structures)
            for structure in self.structures.values():
                structure.relabel(new_label)
        self._size_up(judged)
        return judged

    def _size_up(self, structures: list[str]) -> None:
        """A structure's own sizes come with its votes under the space's rule, if any model asks."""
        if all(model.rule != self.rule for model in self._sharing()):
            for name in structures:
                self.verdicts(self.structures[name])

    def _decide_again(self, positions: Positions) -> list[SetChange]:
        assert self.live
        changes, classes, votes = list[SetChange](), len(self.population.classes), {}
        for model in self._sharing():
            if model.rule not in votes:
                tally = partial(self.live.tally, positions, model.rule)
                votes[model.rule] = tallied(len(positions), classes, tally)
            changes += model.revise(positions, votes[model.rule])
        return changes

    def _refold(
        self, models: list[KeptModel], classes_before: list[str] | None = None
    ) -> list[SetChange]:
        before = [model.start_again() for model in models]
        for structure in self.structures.values() if any(not m.ensemble for m in models) else ():
            for model, votes in self._votes_for(models, structure):
                model.fold.include(votes)
        changes: list[SetChange] = []
        for model, sets in zip(models, before, strict=True):
            if model.ensemble:
                model.fold_ensemble(self.columns)
            changes += model.settle(sets, classes_before)
        return changes

    def _votes_for(
        self, models: Iterable[KeptModel], structure: Structure
    ) -> list[tuple[KeptModel, Planes]]:
        """For those that take the structure. It votes once under each rule."""
        sharing = [model for model in models if not model.ensemble]
        votes = {rule: self.cast(structure, rule) for rule in {model.rule for model in sharing}}
        return [(model, votes[model.rule]) for model in sharing]
