"""The seven commands, for `Space` and the service alike.

Making a step reads its input and makes its choices, `require` holds it against the limits, and
either may refuse. Only `apply` changes the state. A replay passes the recorded choices, and skips
`require`, since the limits may have changed since.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from stream_app.core.change import Change
from stream_app.core.description import Description
from stream_app.core.inputs.cells import kind_of
from stream_app.core.inputs.columns import Columns, blaming, require_length
from stream_app.core.kernels.bits import Positions
from stream_app.core.limits import Limits
from stream_app.core.objects.ids import ABSENT, Ids
from stream_app.core.objects.naming import read_ids, read_labels
from stream_app.core.objects.population import Labels, Move, Population
from stream_app.core.relations.equivalence import by_default
from stream_app.core.relations.protocol import Relation
from stream_app.core.settings import Settings
from stream_app.core.state import State
from stream_app.core.structure import Structure
from stream_app.errors import Code, Refusal, quoted


class Step(Protocol):
    """`shape` has the most positions and classes that the space has on the way."""

    state: State
    shape: tuple[int, int]

    def require(self, limits: Limits) -> None: ...

    def apply(self) -> Change: ...


class CreateSpace:
    state: State

    def __init__(self, settings: Settings, objects: Any, decision: Any) -> None:
        self._settings = settings
        named = None if objects is None else _read_ids(objects)
        self._labels = _read_decision(decision, named)
        self._ids = Ids.counting(len(self._labels.codes)) if named is None else Ids(0, named)
        self.shape = len(self._ids), len(self._labels.classes)

    def require(self, limits: Limits) -> None:
        _require_shape(limits, self.shape, 0)

    def apply(self) -> Change:
        self.state = State.empty(self._settings, Population.of(self._ids, self._labels))
        return Change([], self.state.measures(), joined=self.state.approximations.objects)


class PutStructure:
    """Adds a structure, or with `replacing` takes the place of one."""

    def __init__(
        self,
        state: State,
        name: str,
        columns: Mapping[str, Any],
        relation: Relation | None,
        source: dict[str, Any],
        replacing: bool = False,
    ) -> None:
        self.state, self._name, self._replacing = state, name, replacing
        self.shape = _shape(state)
        if replacing:
            _structure(state, name)
        elif name in state.structures:
            message = f"there is already a structure {quoted(name)}; replace it, or use a new name"
            raise Refusal(Code.STRUCTURE_EXISTS, message)
        if not columns:
            raise Refusal(Code.INVALID, "a structure needs at least one column")
        population = state.population
        read = Columns(columns, population.count, lambda index: state.approximations.objects[index])
        kinds = {column: kind_of(cells) for column, cells in read.cells.items()}
        self._relation = (relation or by_default(read)).chosen_for(read)
        recorded = self._relation.model_dump(exclude_none=True)
        self.description = Description(
            columns=list(columns), kinds=kinds, relation=recorded, source=source
        )
        self._values = self._relation.read(read)

    def require(self, limits: Limits) -> None:
        population = self.state.population
        limits.require("columns_per_structure", len(self.description["columns"]))
        _require_shape(limits, self.shape, len(self.state.structures) + (not self._replacing))
        require_counts_fit(limits, self._relation, population.count, len(population.classes))
        advice = "a structure of one column costs far less than a group"
        seconds = self._relation.seconds(self._values, population)
        limits.require("estimated_tolerance_seconds", seconds, advice)

    def build(self) -> Structure:
        structure = Structure(self.description, [])
        structure.relation = self._relation
        structure.granules = self._relation.granulate(self._values, self.state.population)
        return structure

    def apply(self) -> Change:
        put = self.state.replace if self._replacing else self.state.add
        change = put(self._name, self.build())
        change.described = self.description
        return change


class RemoveStructure:
    def __init__(self, state: State, name: str) -> None:
        _structure(state, name)
        self.state, self._name, self.shape = state, name, _shape(state)

    def require(self, limits: Limits) -> None:
        """Nothing grows."""

    def apply(self) -> Change:
        return self.state.remove(self._name)


class AddObjects:
    def __init__(
        self, state: State, objects: Any, decision: Any, structures: Mapping[str, Mapping[str, Any]]
    ) -> None:
        self.state, population = state, state.population
        self._ids = ids = _read_ids(objects)
        for index in np.flatnonzero(population.ids.find(ids, population.present) != ABSENT):
            message = f"there is already an object {quoted(ids[index].as_py())}"
            raise Refusal(Code.OBJECT_EXISTS, message)
        self._labels = _read_decision(decision, ids)
        self._values = dict(read_rows(state, structures, Ids(0, ids)))
        self.shape = _shape(state, len(ids), self._labels.classes)

    def require(self, limits: Limits) -> None:
        _require_correction(limits, self, len(self._ids), joining=True)

    def apply(self) -> Change:
        population, classes = self.state.population, self.state.population.classes
        positions = population.reserve(self._ids)
        for name, values in self._values.items():
            self.state.structures[name].granules.admit(values, positions, population.room)
        return self.state.correct(Move(positions, None, population.adopt(self._labels)), classes)


class LabelObjects:
    def __init__(self, state: State, objects: Any, decision: Any) -> None:
        ids = _read_ids(objects)
        self.state, self._positions = state, _positions(state, ids)
        self._labels = _read_decision(decision, ids)
        self.shape = _shape(state, 0, self._labels.classes)

    def require(self, limits: Limits) -> None:
        _require_correction(limits, self, len(self._positions))

    def apply(self) -> Change:
        population, classes = self.state.population, self.state.population.classes
        order = np.argsort(self._positions)
        positions, labels = self._positions[order], population.adopt(self._labels)[order]
        return self.state.correct(Move(positions, population.labels[positions], labels), classes)


class RemoveObjects:
    def __init__(self, state: State, objects: Any) -> None:
        self.state, self._positions = state, np.sort(_positions(state, _read_ids(objects)))
        self.shape = _shape(state)

    def require(self, limits: Limits) -> None:
        """Nothing grows, and the work is no more than adding these objects took."""

    def apply(self) -> Change:
        population = self.state.population
        move = Move(self._positions, population.labels[self._positions], None)
        return self.state.correct(move, population.classes)


def read_rows(
    state: State, structures: Mapping[str, Mapping[str, Any]], ids: Ids
) -> Iterator[tuple[str, Any]]:
    """The values of new objects for each of the space's structures, cut at its recorded edges."""
    for name in structures:
        _structure(state, name)
    for name, structure in state.structures.items():
        names, given = structure.description["columns"], structures.get(name, {})
        if given.keys() != set(names):
            needs = f"structure {quoted(name)} needs values for exactly {quoted(names, 200)}"
            raise Refusal(Code.INVALID, f"{needs}; use null for a missing value")
        columns = Columns({column: given[column] for column in names}, len(ids), ids.at)
        yield name, structure.relation.read(columns)


def _read_ids(objects: Any) -> pa.LargeStringArray:
    with blaming("objects"):
        return read_ids(objects)


def _read_decision(decision: Any, ids: pa.LargeStringArray | None) -> Labels:
    if ids is not None and hasattr(decision, "__len__"):
        require_length("the decision", len(decision), len(ids))
    with blaming("the decision", None if ids is None else lambda index: str(ids[index].as_py())):
        return read_labels(decision)


def _structure(state: State, name: str) -> Structure:
    if name not in state.structures:
        raise Refusal(Code.UNKNOWN_STRUCTURE, f"there is no structure {quoted(name)}")
    return state.structures[name]


def _positions(state: State, ids: pa.LargeStringArray) -> Positions:
    positions = state.population.ids.find(ids, state.population.present)
    for index in np.flatnonzero(positions == ABSENT):
        raise Refusal(Code.UNKNOWN_OBJECT, f"there is no object {quoted(ids[index].as_py())}")
    return positions


def _shape(state: State, joining: int = 0, labels: Sequence[str] = ()) -> tuple[int, int]:
    population = state.population
    return len(population.ids) + joining, len(
        {*population.classes, *labels} if labels else population.classes
    )


def require_counts_fit(limits: Limits, relation: Relation, objects: int, classes: int) -> None:
    limits.require("tolerance_objects_times_classes", relation.overlaps * objects * classes)


def _require_shape(limits: Limits, shape: tuple[int, int], structures: int) -> None:
    positions, classes = shape
    limits.require("objects", positions)
    limits.require("classes", classes)
    limits.require("structures", structures)
    limits.require("objects_times_classes", positions * classes)
    limits.require("objects_times_structures", positions * structures)
    limits.require("classes_times_structures", classes * structures)


def _require_correction(limits: Limits, step: Step, moved: int, joining: bool = False) -> None:
    structures, classes = step.state.structures.values(), step.shape[1]
    objects = step.state.population.count + joining * moved
    _require_shape(limits, step.shape, len(structures))
    for structure in structures:
        require_counts_fit(limits, structure.relation, objects, classes)
    seconds = sum(2 * each.granules.seconds(objects, moved, classes) for each in structures)
    limits.require("estimated_tolerance_seconds", seconds)
