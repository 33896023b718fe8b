"""One structure of a learned model, as it is recorded."""

from pydantic import Field, model_validator

from stream_app.core.inputs.validation import Name, Strict
from stream_app.core.relations.equivalence import Edges

MOST_CUTS, MOST_STRUCTURES = 52, 256


class Cuts(Strict):
    """Objects share a granule if they fall in the same bin of every column that is named here.

    A gap is no evidence unless null is listed. Nor is unlisted text in a column with edges.
    """

    edges: dict[Name, Edges] = Field(default_factory=dict, description="As in a bins relation.")
    values: dict[Name, list[str | bool | None]] = Field(
        default_factory=dict, description="Each has a bin of its own, and the others share one."
    )

    @model_validator(mode="after")
    def _fits_a_word(self) -> "Cuts":
        lengths = [*map(len, self.edges.values()), *map(len, self.values.values())]
        if not all(lengths) or not 0 < sum(lengths) <= MOST_CUTS:
            raise ValueError(f"give 1 to {MOST_CUTS} edges and values in all, and no empty list")
        return self

    @property
    def columns(self) -> list[str]:
        return list(self.edges | self.values)
