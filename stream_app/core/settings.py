"""The settings of a space and of a structure, with their ranges."""

from fractions import Fraction
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    model_validator,
)

from stream_app.core.inputs.validation import BY_COLUMN, FOR_ALL, Name, Strict

PAPER_MODELS = ["optimistic", "pessimistic"]


def consensus_share(model: str) -> Fraction | None:
    """θ for `consensus:θ`, and None for the papers' models."""
    return None if model in PAPER_MODELS else Fraction(model.removeprefix("consensus:"))


def _known_model(model: str) -> str:
    share = consensus_share(model)
    if share is not None and not 0.5 < share <= 1:
        raise ValueError("θ must be above 0.5 and at most 1")
    return model


def _distinct(models: list[str]) -> list[str]:
    if len({consensus_share(model) or model for model in models}) < len(models):
        raise ValueError("a model is listed twice")
    return models


def _increasing(edges: list[int | float]) -> list[int | float]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("edges must increase")
    return edges


def _by_column(value: object) -> str:
    return BY_COLUMN if isinstance(value, dict) else FOR_ALL


Model = Annotated[
    str,
    Field(pattern=r"^(optimistic|pessimistic|consensus:[01](\.[0-9]{1,17})?)$"),
    AfterValidator(_known_model),
]
Edge = Annotated[int, Field(ge=-(2**63), lt=2**63)] | float
Edges = Annotated[list[Edge], Field(max_length=10_000), AfterValidator(_increasing)]
BinCount = Annotated[int, Field(ge=1, le=10_000)]


class Settings(Strict):
    beta: float = Field(ge=0, lt=0.5, description="The share of exceptions that a vote allows.")
    min_support: int = Field(
        default=1, ge=1, lt=2**31, description="A granule with fewer labels knows nothing."
    )
    models: Annotated[list[Model], AfterValidator(_distinct)] = Field(
        default=PAPER_MODELS, min_length=1, max_length=8
    )


class Equivalence(Strict):
    """Objects that are equal in every column share a granule."""

    kind: Literal["equivalence"] = "equivalence"


class Bins(Strict):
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

    @model_validator(mode="after")
    def _says_how_to_cut(self) -> "Bins":
        if self.edges is None and self.count is None:
            raise ValueError("bins need either edges or count")
        if self.edges is not None and self.count is not None:
            both_by_column = isinstance(self.edges, dict) and isinstance(self.count, dict)
            if not both_by_column or set(self.edges) & set(self.count):  # type: ignore[arg-type]
                raise ValueError("a column cannot have both edges and count")
        return self


class Tolerance(Strict):
    """The multi-threshold tolerance relation on intervals with gaps."""

    kind: Literal["tolerance"] = "tolerance"
    similarity: float = Field(ge=0, le=1, description="Two cells agree from this overlap up.")
    min_agree: float = Field(gt=0.5, le=1, description="The least share of agreeing columns.")
    max_oppose: float = Field(ge=0, lt=0.5, description="The most that may disagree.")
    max_unknown: float = Field(ge=0, lt=0.5, description="The most that may have a gap.")


Relation = Annotated[Equivalence | Bins | Tolerance, Field(discriminator="kind")]

SETTINGS: TypeAdapter[Settings] = TypeAdapter(Settings)
RELATION: TypeAdapter[Relation] = TypeAdapter(Relation, config=ConfigDict(defer_build=True))
