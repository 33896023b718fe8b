"""The settings of a space, with their ranges."""

from typing import Annotated

from pydantic import AfterValidator, Field, TypeAdapter

from stream_app.core.approximation.models import MODELS, PAPER_MODELS, model_named
from stream_app.core.inputs.validation import Strict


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


SETTINGS: TypeAdapter[Settings] = TypeAdapter(Settings)
