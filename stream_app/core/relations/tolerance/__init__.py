"""The multi-threshold tolerance relation on intervals, as exact counting.

With similarity threshold λ > 0, give the cell [l, h] a size span [λ(h - l), h - l] and a
position span [l + λh, h + λl]. Two cells agree exactly when both pairs of spans overlap,
points included. So every cell is a rectangle, and agreement is intersection:

1. `rectangles` gives each group of interchangeable cells its corners, as exact integer ranks;
2. `counting` counts the intersections over the distinct rows, within the `thresholds`.
"""

from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from stream_app.core.inputs.cells import as_intervals as as_intervals
from stream_app.core.inputs.columns import Columns as Columns
from stream_app.core.kernels.shares import as_typed
from stream_app.core.objects.population import Population
from stream_app.core.relations.counts import NO_COUNTS, Counts
from stream_app.core.relations.protocol import Relation
from stream_app.core.relations.tolerance.thresholds import Thresholds
from stream_app.core.table.columns import Column, Reading

if TYPE_CHECKING:
    from stream_app.core.relations.tolerance.granules import Neighbourhoods


class Tolerance(Relation):
    """The multi-threshold tolerance relation on intervals with gaps."""

    kind: Literal["tolerance"] = "tolerance"
    similarity: float = Field(ge=0, le=1, description="Two cells agree from this overlap up.")
    min_agree: float = Field(gt=0.5, le=1, description="The least share of agreeing columns.")
    max_oppose: float = Field(ge=0, lt=0.5, description="The most that may disagree.")
    max_unknown: float = Field(ge=0, lt=0.5, description="The most that may have a gap.")

    overlaps: ClassVar[bool] = True

    def reading(self, column: str) -> Reading:
        return "intervals"

    def seconds(self, columns: list[Column], population: Population) -> float:
        labelled = population.count - int(population.sizes[0])
        return self._granules(columns, population, NO_COUNTS).seconds(population.count, labelled)

    def granulate(
        self, columns: dict[str, Column], population: Population, counts: Counts | None = None
    ) -> "Neighbourhoods":
        return self._granules(list(columns.values()), population, counts)

    def _granules(
        self, columns: list[Column], population: Population, counts: Counts | None
    ) -> "Neighbourhoods":
        # Every client imports this module, and few need the many behind that one.
        from stream_app.core.relations.tolerance.granules import Neighbourhoods

        shares = (as_typed(getattr(self, name)) for name in Thresholds._fields)
        return Neighbourhoods(Thresholds(*shares), columns, population, counts)
