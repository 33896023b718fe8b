"""Relations that put each object in exactly one granule."""

from collections.abc import Collection
from itertools import pairwise
from typing import Annotated, Any, Literal, Self, cast

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from stream_app.core.inputs.cells import as_numbers, is_all_missing, is_measurement
from stream_app.core.inputs.coding import Coded as Coded
from stream_app.core.inputs.coding import code_column as code_column
from stream_app.core.inputs.coding import code_jointly as code_jointly
from stream_app.core.inputs.columns import Columns
from stream_app.core.inputs.validation import BY_COLUMN, FOR_ALL, Name, one_or_each
from stream_app.core.objects.population import Population
from stream_app.core.relations.counts import Counts
from stream_app.core.relations.equivalence.cutting import cut as cut
from stream_app.core.relations.equivalence.cutting import equal_frequency_edges
from stream_app.core.relations.equivalence.granules import EquivalenceClasses
from stream_app.core.relations.equivalence.keys import ByBin, ByValue, Keying
from stream_app.core.relations.protocol import Relation
from stream_app.core.table.columns import Column, Reading
from stream_app.errors import Code, Refusal, quoted

_CHOICES = (
    'Choose a relation: {"kind":"bins","count":5} to cut it, {"kind":"tolerance",…} for '
    'intervals, or {"kind":"equivalence"} to keep the raw values'
)


def _increasing(edges: list[int | float]) -> list[int | float]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("edges must increase")
    return edges


Edge = Annotated[int, Field(ge=-(2**63), lt=2**63)] | float
Edges = Annotated[list[Edge], Field(max_length=10_000), AfterValidator(_increasing)]
BinCount = Annotated[int, Field(ge=1, le=10_000)]


class _Partitioning(Relation):
    kind: str
    missing: Literal["value"] | None = Field(
        default=None, description="Make a gap one more value. Left out, a gap is no evidence."
    )

    def in_format_1(self) -> Self:
        return self.model_copy(update={"missing": "value"})

    def reading(self, column: str) -> Reading:
        return "values"

    def granulate(
        self, columns: dict[str, Column], population: Population, counts: Counts | None = None
    ) -> EquivalenceClasses:
        keyings, counts_gaps = list(map(self._keying, columns)), self.missing == "value"
        return EquivalenceClasses(keyings, list(columns.values()), population, counts_gaps)

    def _keying(self, column: str) -> Keying:
        return ByValue()


class Equivalence(_Partitioning):
    """Objects that are equal in every column share a granule."""

    kind: Literal["equivalence"] = "equivalence"


class Bins(_Partitioning):
    """Equivalence after cutting numbers. A value's bin is the number of edges below it."""

    kind: Literal["bins"] = "bins"
    edges: (
        Annotated[
            Annotated[Edges, Tag(FOR_ALL)] | Annotated[dict[Name, Edges], Tag(BY_COLUMN)],
            Discriminator(one_or_each),
        ]
        | None
    ) = None
    count: (
        Annotated[
            Annotated[BinCount, Tag(FOR_ALL)] | Annotated[dict[Name, BinCount], Tag(BY_COLUMN)],
            Discriminator(one_or_each),
        ]
        | None
    ) = Field(default=None, description="Choose edges for this many bins of equal frequency.")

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
            if is_all_missing(numbers := columns.read(name, as_numbers)):
                empty = f"column {quoted(name)} has no value yet to choose the bins by"
                raise Refusal(Code.INVALID, f"{empty}; give edges in place of count")
            edges[name] = equal_frequency_edges(numbers, count)
        chosen = {name: edges[name] for name in columns.cells if name in edges}
        return Bins.model_construct(edges=chosen, missing=self.missing)

    def allows(self, chosen: Relation, columns: list[str]) -> bool:
        given, counts = _for_each(self.edges, columns), _for_each(self.count, columns)
        edges = getattr(chosen, "edges", None)
        return (
            isinstance(edges, dict)
            and getattr(chosen, "missing", None) == self.missing
            and edges.keys() == given.keys() | counts.keys()
            and all(edges[column] == given[column] for column in given)
            # Where edges fall among ties is the choice of the release that made them.
            and all(len(edges[column]) < counts[column] for column in counts)
        )

    def reading(self, column: str) -> Reading:
        return "numbers" if column in cast(dict[str, Edges], self.edges) else "values"

    def _keying(self, column: str) -> Keying:
        edges = cast(dict[str, Edges], self.edges).get(column)
        return ByValue() if edges is None else ByBin(edges)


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
