"""A model as `put_model` gives it."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Discriminator, Field, Tag, TypeAdapter

from stream_app.core.approximation.models import LEARNED, MODELS, ByLead, Model, model_named
from stream_app.core.approximation.votes import Rule
from stream_app.core.ensemble.cuts import MOST_STRUCTURES, Cuts
from stream_app.core.inputs.validation import BY_COLUMN, FOR_ALL, Name, Strict, one_or_each
from stream_app.core.settings import ModelName, Settings

Beta = Annotated[float, Field(ge=0, lt=0.5)]
Betas = Annotated[
    Annotated[Beta, Tag(FOR_ALL)] | Annotated[dict[Name, Beta], Tag(BY_COLUMN)],
    Discriminator(one_or_each),
]
# No colon and no slash, which separate it from the class in Redis and in tables.
OwnName = Annotated[str, Field(pattern=f"^([A-Za-z0-9_.-]{{1,40}}|{'|'.join(MODELS)})$")]


class Leads(Strict):
    """The least lead with which an object is in a class's lower set, and in its upper set."""

    lower: int | None = Field(ge=1, le=MOST_STRUCTURES, description="Null accepts nobody.")
    upper: int | None = Field(ge=-MOST_STRUCTURES, le=0, description="Null rejects nobody.")


class Learning(Strict):
    """How the structures were chosen. It changes no set, and keeps `evaluate` honest."""

    beta: Betas = Field(description="What the leads were chosen to promise.")
    seed: int = Field(ge=0, lt=2**63)
    positions: int = Field(ge=0, lt=2**63, description="No later object had a say.")
    share: float = Field(ge=0, le=1, description="Of the objects, those that each structure saw.")
    worth: dict[Name, float] = Field(description="By column, its share of what was learnt.")


class Definition(Strict):
    """What is left out, as a whole or for a class, is as the space has it."""

    kind: ModelName | Literal["learned"] | None = Field(
        default=None, description="How votes make sets. Left out, it is the name."
    )
    beta: Betas | None = Field(default=None, description="For both sides: one, or one by class.")
    lower_beta: Betas | None = Field(default=None, description="A lower vote needs p ≥ 1 - this.")
    upper_beta: Betas | None = Field(default=None, description="An upper vote needs p > this.")
    min_support: int | None = Field(default=None, ge=1, lt=2**31)
    structures: list[Cuts] | None = Field(
        default=None, min_length=1, max_length=MOST_STRUCTURES, description="A learned model's own."
    )
    leads: dict[Name, Leads] | None = Field(default=None, description="By class, if learned.")
    learning: Learning | None = None

    @classmethod
    def in_command(cls, command: "Definition") -> "Definition":
        return cls.model_construct(**{name: getattr(command, name) for name in cls.model_fields})

    def rule(self, settings: Settings) -> Rule:
        def of(label: str | None) -> tuple[float, float]:
            both = beta_for(label, self.beta, settings.beta)
            lower = beta_for(label, self.lower_beta, both)
            # A learned model counts no upper votes, so they should not flip on their own.
            return lower, lower if self.kind == LEARNED else beta_for(label, self.upper_beta, both)

        by_class = tuple((label, *of(label)) for label in sorted(set(self.classes_with_betas())))
        return Rule(*of(None), self.min_support or settings.min_support, by_class)

    def model(self, classes: list[str]) -> Model:
        if self.kind != LEARNED:
            return model_named(self.kind)
        leads = [(self.leads or {}).get(label) for label in classes]
        return ByLead.of([(each.lower, each.upper) if each else (None, None) for each in leads])

    def classes_with_betas(self) -> Iterator[str]:
        for betas in (self.beta, self.lower_beta, self.upper_beta):
            yield from betas if isinstance(betas, dict) else ()

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)


class Request(Strict):
    """What `learn` is asked for."""

    beta: Betas | None = Field(
        default=None, description="The promise; by default the space's beta."
    )
    seed: int = Field(default=0, ge=0, lt=2**63)
    structures: int | None = Field(default=None, ge=1, le=MOST_STRUCTURES)


DEFINITION: TypeAdapter[Definition] = TypeAdapter(Definition)
REQUEST: TypeAdapter[Request] = TypeAdapter(Request)
OWN_NAME: TypeAdapter[str] = TypeAdapter(OwnName, config=ConfigDict(strict=True, defer_build=True))


def beta_for(label: str | None, betas: float | Mapping[Any, float] | None, other: float) -> float:
    if isinstance(betas, Mapping):
        return betas.get(label, other)
    return other if betas is None else betas
