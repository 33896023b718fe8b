"""All that a space holds, and nothing of what it once held. Its sets follow from that."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pyarrow as pa

from stream_app.core.definition import Definition
from stream_app.core.description import Description
from stream_app.core.kept_model import KeptModel
from stream_app.core.kernels.bits import Integers, Positions
from stream_app.core.objects.ids import Ids
from stream_app.core.objects.population import Labels, Population
from stream_app.core.settings import Settings
from stream_app.core.state import State
from stream_app.core.structure import Structure
from stream_app.core.table.columns import CodedColumn, Column, Place
from stream_app.core.track_record import TrackRecord

# Empty positions times classes, and times structures with the room of the id counted as 16.
_WASTED_VOTES, _WASTED_CELLS, _ID_CELLS = 1 << 24, 1 << 27, 16


@dataclass
class Content:
    """Arrays have a row for each object, in the order of `positions`, which are below `size`.

    `names` are the ids from position `numbered` on. The next three are as in `Ids`.
    """

    settings: Settings
    positions: Positions
    size: int
    numbered: int
    names: pa.LargeStringArray
    defaults: int
    serials: Positions
    skipped: int
    labels: Integers
    classes: list[str]
    columns: dict[str, Column]
    structures: dict[str, Description]
    models: dict[str, Definition]
    records: dict[str, TrackRecord]

    @classmethod
    def of(cls, state: State) -> "Content":
        """It needs every column, and no granules."""
        population, ids = state.population, state.population.ids
        positions, present = population.positions(), population.selection()
        return cls(
            settings=state.settings,
            positions=positions,
            size=len(ids),
            numbered=ids.numbered,
            names=ids.take(positions[positions >= ids.numbered]),
            serials=ids.serials_of(positions) if ids.skipped else positions[:0],
            defaults=ids.defaults,
            skipped=ids.skipped,
            labels=population.labels[present],
            classes=population.classes,
            columns={name: state.columns[name].taken(present) for name in state.readings},
            structures={name: each.description for name, each in state.structures.items()},
            models={name: each.definition for name, each in state.models.items()},
            records={name: each.record for name, each in state.models.items()},
        )

    def ids(self) -> Ids:
        ids = Ids.scattered(self.numbered, self.size, self.positions, self.names)
        ids.defaults = self.defaults
        if self.skipped:
            ids.skipped, ids.serials = self.skipped, np.zeros(self.size, np.int64)
            ids.serials[self.positions] = self.serials
        return ids

    def renumbered(self) -> "Content":
        """The same objects in the same order, with no empty position among them."""
        ids, count = self.ids(), len(self.positions)
        return replace(
            self,
            positions=np.arange(count),
            size=count,
            numbered=0,
            names=ids.take(self.positions),
            serials=ids.serials_of(self.positions),
            skipped=ids.ever - count,
        )

    def restored(self) -> State:
        sizes = np.bincount(self.labels, minlength=len(self.classes) + 1)
        rows = slice(self.size) if len(self.positions) == self.size else self.positions
        population = Population.of(self.ids(), Labels(self.labels, self.classes, sizes), rows)
        place = Place(population.room, rows)
        columns = {name: column.placed(place) for name, column in self.columns.items()}
        state = State(self.settings, population, {}, {}, columns)
        for name, description in self.structures.items():
            structure = state.structures[name] = Structure(description, [], state.rule)
            structure.granulate(state.columns_of(structure), population)
        for name, definition in self.models.items():
            model = state.models[name] = KeptModel(name, definition, self.settings, population)
            model.record = deepcopy(self.records[name])
        state.decide_everything()
        return state


def is_wasteful(state: State) -> bool:
    """Whether the positions that objects have left cost enough to renumber the others unasked."""
    population = state.population
    return population.vacant > population.count and (
        population.vacant * len(population.classes) > _WASTED_VOTES
        or population.vacant * (len(state.structures) + _ID_CELLS) > _WASTED_CELLS
    )


def tidied(state: State) -> State:
    """The space made afresh. It is renumbered if over a quarter of its positions are empty."""
    content, population = Content.of(state), state.population
    is_sparse = 3 * population.vacant > population.count
    return (content.renumbered() if is_sparse else content).restored()


def models_with_remains(state: State) -> list[str]:
    """Those whose definitions name a class or a text value that no object has."""
    classes, present = (
        state.settings.class_names or state.population.classes,
        state.population.selection(),
    )

    @cache
    def texts_in(name: str) -> set[object]:
        column = state.columns[name]
        if isinstance(column, CodedColumn):
            return set(column.taken(present).dictionary.others)
        return set()

    def has_remains(definition: Definition) -> bool:
        promised = definition.learning.beta if definition.learning else None
        named = [*definition.classes_with_betas(), *(definition.leads or ())]
        named += promised if isinstance(promised, dict) else ()
        return not set(named).issubset(classes) or any(
            isinstance(value, str) and value not in texts_in(name)
            for cuts in definition.structures or ()
            for name, values in cuts.values.items()
            for value in values
        )

    return [name for name, model in state.models.items() if has_remains(model.definition)]
