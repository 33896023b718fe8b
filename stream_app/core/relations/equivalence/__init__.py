"""Relations that put each object in exactly one granule."""

import json
from collections.abc import Collection
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from stream_app.core.inputs.cells import as_numbers, is_measurement
from stream_app.core.inputs.coding import Coded, code_column, code_jointly
from stream_app.core.inputs.columns import Columns
from stream_app.core.inputs.validation import BY_COLUMN, FOR_ALL, Name
from stream_app.core.objects.population import Population
from stream_app.core.relations.equivalence.cutting import cut, equal_frequency_edges
from stream_app.core.relations.equivalence.granules import EquivalenceClasses
from stream_app.core.relations.protocol import Arrays, Relation
from stream_app.errors import Code, Refusal, quoted

_CHOICES = (
    'Choose a relation: {"kind":"bins","count":5} to cut it, {"kind":"tolerance",…} for '
    'intervals, or {"kind":"equivalence"} to keep the raw values'
)


def _increasing(edges: list[int | float]) -> list[int | float]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("edges must increase")
    return edges


def _by_column(value: object) -> str:
    return BY_COLUMN if isinstance(value, dict) else FOR_ALL


Edge = Annotated[int, Field(ge=-(2**63), lt=2**63)] | float
Edges = Annotated[list[Edge], Field(max_length=10_000), AfterValidator(_increasing)]
BinCount = Annotated[int, Field(ge=1, le=10_000)]


class _Partitioning(Relation):
    def read(self, columns: Columns) -> Coded:
        return code_jointly([self._code(columns, name) for name in columns.cells])

    def granulate(self, values: Coded, population: Population) -> EquivalenceClasses:
        return EquivalenceClasses.build(values, population, self._conditions)

    def restore(self, arrays: Arrays) -> EquivalenceClasses:
        return EquivalenceClasses.from_arrays(arrays, self._conditions)

    def _code(self, columns: Columns, name: str) -> Coded:
        return columns.read(name, code_column)

    def _conditions(self, column: str, values: list[Any]) -> list[str]:
        return [f"{column} = {_spelled(value)}" for value in values]


class Equivalence(_Partitioning):
    """Objects that are equal in every column share a granule."""

    kind: Literal["equivalence"] = "equivalence"
    coarser: ClassVar[str] = "columns with fewer distinct values"


class Bins(_Partitioning):
    """Equivalence after cutting numbers. A value's bin is the number of edges below it."""

    kind: Literal["bins"] = "bins"
    edges: (
        Annotated[
            Annotated[Edges, Tag(FOR_ALL)] | Annotated[dict[Name, Edges], Tag(BY_COLUMN)],
            Discriminator(_by_column),
        ]
        | None
    ) = None
    count: (
        Annotated[
            Annotated[BinCount, Tag(FOR_ALL)] | Annotated[dict[Name, BinCount], Tag(BY_COLUMN)],
            Discriminator(_by_column),
        ]
        | None
    ) = Field(default=None, description="Choose edges for this many bins of equal frequency.")

    coarser: ClassVar[str] = "fewer bins"
    finer: ClassVar[str] = "more bins"

    @model_validator(mode="after")
    def _says_how_to_cut(self) -> "Bins":
        if self.edges is None and self.count is None:
            raise ValueError("bins need either edges or count")
        if self.edges is not None and self.count is not None:
            both_by_column = isinstance(self.edges, dict) and isinstance(self.count, dict)
            if not both_by_column or set(self.edges) & set(self.count):  # type: ignore[arg-type]
                raise ValueError("a column cannot have both edges and count")
        return self

    def chosen_for(self, columns: Columns) -> "Bins":
        edges = _for_each(self.edges, columns.cells)
        for name, count in _for_each(self.count, columns.cells).items():
            edges[name] = equal_frequency_edges(columns.read(name, as_numbers), count)
        return Bins.model_construct(edges={n: edges[n] for n in columns.cells if n in edges})

    def allows(self, chosen: Relation, columns: list[str]) -> bool:
        given, counts = _for_each(self.edges, columns), _for_each(self.count, columns)
        edges = getattr(chosen, "edges", None)
        return (
            isinstance(edges, dict)
            and edges.keys() == given.keys() | counts.keys()
            and all(edges[column] == given[column] for column in given)
            # Where edges fall among ties is the choice of the release that made them.
            and all(len(edges[column]) < counts[column] for column in counts)
        )

    def _code(self, columns: Columns, name: str) -> Coded:
        if (edges := self._edges_of(name)) is None:
            return super()._code(columns, name)
        return cut(columns.read(name, as_numbers), edges)

    def _conditions(self, column: str, values: list[Any]) -> list[str]:
        if (edges := self._edges_of(column)) is None:
            return super()._conditions(column, values)
        if not edges:
            return [f"{column} is any number"] * len(values)
        ends = list(map(_spelled, edges))
        between = [f"{low} < {column} <= {high}" for low, high in pairwise(ends)]
        ranges = [f"{column} <= {ends[0]}", *between, f"{column} > {ends[-1]}"]
        return [ranges[number or 0] for number in values]

    def _edges_of(self, column: str) -> Edges | None:
        return self.edges.get(column) if isinstance(self.edges, dict) else self.edges


_EQUIVALENCE = Equivalence.model_construct()


def by_default(columns: Columns) -> Equivalence:
    """Raw measurements would leave nearly every object alone, so they must be asked for."""
    for name, cells in columns.cells.items():
        if is_measurement(cells):
            holds = f"column {quoted(name)} holds fractions or intervals"
            raise Refusal(Code.RELATION_NEEDED, f"{holds}. {_CHOICES}")
    return _EQUIVALENCE


def _for_each(setting: object, columns: Collection[str]) -> dict[str, Any]:
    if not isinstance(setting, dict):
        return {} if setting is None else dict.fromkeys(columns, setting)
    for name in setting.keys() - columns:
        raise Refusal(Code.INVALID, f"the bins name {quoted(name)}, which is not a column")
    return dict(setting)


def _spelled(value: Any) -> str:
    """As JSON, so that 1, "1" and true differ. 1.0 is the same value as 1."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        value = int(value)
    return str(value) if type(value) in (int, float) else json.dumps(value, ensure_ascii=False)
