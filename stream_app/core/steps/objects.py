"""Adding, labelling and removing objects: upserts that first make sure who is there."""

from collections.abc import Iterator, Mapping
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from stream_app.core.change import Change
from stream_app.core.description import described_as
from stream_app.core.inputs.cells import Cells
from stream_app.core.inputs.columns import Columns
from stream_app.core.kernels.indexes import ABSENT
from stream_app.core.objects.ids import Ids
from stream_app.core.state import State
from stream_app.core.steps import checks
from stream_app.core.steps.structures import free_name
from stream_app.core.steps.upserting import Upsert
from stream_app.core.structure import Structure
from stream_app.core.table.columns import Column
from stream_app.core.table.comparing import are_the_same
from stream_app.core.table.records import Given, Rows
from stream_app.errors import Code, Refusal, quoted

ByStructure = Mapping[str, Mapping[str, Any]]


def label_objects(state: State, objects: Any, decision: Any) -> Upsert:
    ids = checks.distinct_ids(objects)
    found = checks.positions_of(state, ids)
    return Upsert(state, Rows(ids, labels=Given(decision)), found, measured=True)


def remove_objects(state: State, objects: Any) -> Upsert:
    ids = checks.distinct_ids(objects)
    rows = Rows(ids, removed=np.ones(len(ids), np.bool_))
    return Upsert(state, rows, checks.positions_of(state, ids), measured=True)


class AddObjects(Upsert):
    """The values come by structure. One that gets others than a fellow takes its own column."""

    def __init__(self, state: State, objects: Any, decision: Any, structures: ByStructure) -> None:
        ids = checks.distinct_ids(objects)
        found = state.population.find(ids)
        for index in np.flatnonzero(found != ABSENT):
            message = f"there is already an object {quoted(ids[index].as_py())}"
            raise Refusal(Code.OBJECT_EXISTS, message)
        self._original, self._split = state, dict[str, Structure]()
        self._copies: dict[str, Column] = {}
        self._renamed: dict[str, dict[str, str]] = {}
        values: dict[str, Any] = {}
        for name, column, stored, cells in by_stored_column(state, structures, Ids(0, ids)):
            if stored in values and not state.structures[name].description.get("follows"):
                read = Columns({column: cells, None: values[stored]}, len(ids), Ids(0, ids).at)  # type: ignore[dict-item]
                if cells is not values[stored] and not are_the_same(*read.cells.values()):
                    stored = self._split_off(name, column, stored)
            values.setdefault(stored, cells)
        if self._split:
            columns, everyone = state.columns | self._copies, state.structures | self._split
            state = replace(state, columns=columns, structures=everyone)
        given = {name: Given(cells) for name, cells in values.items()}
        super().__init__(state, Rows(ids, given, Given(decision)), found, measured=True)
        self.state = self._original

    def apply(self) -> Change:
        if self._split:
            self.state.restructure(self._split, self._copies)
        change = super().apply()
        change.renamed = self._renamed
        return change

    def _split_off(self, name: str, column: str, stored: str) -> str:
        state = self._original
        own = free_name(state, name, column, self._copies)
        self._copies[own] = deepcopy(state.columns[stored])
        structure = self._split[name] = copy(self._split.get(name) or state.structures[name])
        pairs = zip(structure.description["columns"], structure.columns, strict=True)
        structure.columns = [own if each == column else kept for each, kept in pairs]
        structure.description = described_as(structure.description, structure.columns)
        self._renamed.setdefault(name, {})[column] = own
        return own


def by_stored_column(
    state: State, structures: ByStructure, ids: Ids
) -> Iterator[tuple[str, str, str, Cells | list[Any]]]:
    """Each structure's name, with each column's name, its stored name and its cells.

    Followers come last, and may be left out.
    """
    for name in structures:
        checks.structure_named(state, name)
    ordered = sorted(state.structures.items(), key=lambda each: "follows" in each[1].description)
    for name, structure in ordered:
        names, given = structure.description["columns"], structures.get(name, {})
        is_optional = "follows" in structure.description
        if given.keys() - set(names) or (len(given) < len(names) and not is_optional):
            needs = f"structure {quoted(name)} needs values for exactly {quoted(names, 200)}"
            raise Refusal(Code.INVALID, f"{needs}; use null for a missing value")
        for column, stored in zip(names, structure.columns, strict=True):
            if column in given:
                cells = given[column]
                if not (isinstance(cells, list) and len(cells) == len(ids)):
                    cells = Columns({column: cells}, len(ids), ids.at).cells[column]
                yield name, column, stored, cells
