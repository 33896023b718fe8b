"""The settings of a space, with their ranges."""

from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, Field, TypeAdapter

from stream_app.core.approximation.models import MODELS, PAPER_MODELS, model_named
from stream_app.core.inputs.validation import Name, Strict
from stream_app.core.objects.spelling import spelled


def _in_range(name: str) -> str:
    model_named(name)
    return name


def _distinct(names: list[str]) -> list[str]:
    if len(set(map(model_named, names))) < len(names):
        raise ValueError("a model is listed twice")
    return names


ModelName = Annotated[str, Field(pattern=f"^({'|'.join(MODELS)})$"), AfterValidator(_in_range)]


class Settings(Strict):
    beta: float = Field(ge=0, lt=0.5, description="The share of exceptions that a vote allows.")
    min_support: int = Field(
        default=1, ge=1, lt=2**31, description="A granule with fewer labels knows nothing."
    )
    models: Annotated[list[ModelName], AfterValidator(_distinct)] = Field(
        default=PAPER_MODELS, min_length=1, max_length=8
    )
    classes: list[Name | int | bool] | None = Field(
        default=None, max_length=10_000, description="The labels that are allowed, if not all."
    )

    @cached_property
    def class_names(self) -> list[str] | None:
        names = dict.fromkeys(filter(None, map(spelled, self.classes or ())))
        return None if self.classes is None else list(names)

    @cached_property
    def allowed(self) -> frozenset[str] | None:
        return None if self.class_names is None else frozenset(self.class_names)


SETTINGS: TypeAdapter[Settings] = TypeAdapter(Settings)
