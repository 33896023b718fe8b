"""A structure's columns, read for its relation. Refusals name the column and the object."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from stream_app.core.inputs.cells import (
    BadCell,
    Categories,
    Cells,
    Intervals,
    as_intervals,
    as_numbers,
    read_cells,
)
from stream_app.core.inputs.coding import Coded, code_column, code_jointly
from stream_app.core.relations.equivalence import cutting as bins
from stream_app.core.relations.tolerance.granules import Ends
from stream_app.core.settings import Bins, Relation
from stream_app.errors import Code, Refusal, quoted

Read = TypeVar("Read")
_CHOICES = (
    'Choose a relation: {"kind":"bins","count":5} to cut it, {"kind":"tolerance",…} for '
    'intervals, or {"kind":"equivalence"} to keep the raw values'
)


@contextmanager
def blaming(subject: str, id_at: Callable[[int], str] | None = None) -> Iterator[None]:
    try:
        yield
    except BadCell as fault:
        raise _refusal(fault, subject, id_at) from None


def _refusal(fault: BadCell, subject: str, id_at: Callable[[int], str] | None) -> Refusal:
    if fault.index < 0:
        return Refusal(Code.BAD_VALUE, f"{subject} {fault}")
    place = f"object {quoted(id_at(fault.index))}" if id_at else f"item {fault.index + 1}"
    return Refusal(Code.BAD_VALUE, f"{subject}, {place}: {fault}")


def require_length(subject: str, values: int, objects: int) -> None:
    if values != objects:
        raise Refusal(Code.WRONG_LENGTH, f"{subject} has {values:,} values for {objects:,} objects")


class Columns:
    def __init__(self, raw: Mapping[str, Any], objects: int, id_at: Callable[[int], str]) -> None:
        self._id_at = lambda index: id_at(index) if index < objects else "past the last"
        self.cells: dict[str, Cells] = {}
        for name, column in raw.items():
            self.cells[name] = self._checked(name, read_cells, column)
            require_length(f"column {quoted(name)}", len(self.cells[name]), objects)

    def resolve(self, relation: Relation | None) -> dict[str, Any]:
        """Make the choices: the relation as it is recorded, with every edge spelled out."""
        if relation is None:
            for name, cells in self.cells.items():
                if _is_measurement(cells):
                    holds = f"column {quoted(name)} holds fractions or intervals"
                    raise Refusal(Code.RELATION_NEEDED, f"{holds}. {_CHOICES}")
            return {"kind": "equivalence"}
        if isinstance(relation, Bins):
            return {"kind": "bins", "edges": self._edges(relation)}
        return relation.model_dump()

    def read(self, relation: Mapping[str, Any]) -> Coded | Ends:
        """Granule codes, or the intervals for a tolerance relation."""
        if relation["kind"] == "tolerance":
            columns = self.cells.items()
            return np.stack(
                [self._checked(name, as_intervals, cells).ends for name, cells in columns]
            )
        edges = relation.get("edges", {})
        return code_jointly([self._code(name, edges.get(name)) for name in self.cells])

    def _code(self, name: str, edges: bins.Edges | None) -> Coded:
        if edges is None:
            return self._checked(name, code_column, self.cells[name])
        return bins.cut(self._checked(name, as_numbers, self.cells[name]), edges)

    def _edges(self, relation: Bins) -> dict[str, bins.Edges]:
        edges: dict[str, bins.Edges] = self._by_column(relation.edges)
        for name, count in self._by_column(relation.count).items():
            numbers = self._checked(name, as_numbers, self.cells[name])
            edges[name] = bins.equal_frequency_edges(numbers, count)
        return {name: edges[name] for name in self.cells if name in edges}

    def _by_column(self, setting: object) -> dict[str, Any]:
        if not isinstance(setting, dict):
            return {} if setting is None else dict.fromkeys(self.cells, setting)
        for name in setting.keys() - self.cells.keys():
            raise Refusal(Code.INVALID, f"the bins name {quoted(name)}, which is not a column")
        return dict(setting)

    def _checked(self, name: str, read: Callable[[Any], Read], column: Any) -> Read:
        try:
            return read(column)
        except BadCell as fault:
            raise _refusal(fault, f"column {quoted(name)}", self._id_at) from None


def _is_measurement(cells: Cells) -> bool:
    if isinstance(cells, Intervals):
        return True
    if isinstance(cells, Categories):
        return any(type(value) is float and not value.is_integer() for value in cells.values)
    return cells.values.dtype.kind == "f" and bool((np.floor(cells.values) < cells.values).any())
