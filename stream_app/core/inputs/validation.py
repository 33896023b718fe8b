"""Strict checks of settings, with refusals in plain words."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from stream_app.core.limits import LONGEST_NAME
from stream_app.errors import Code, Refusal, quoted

Parsed = TypeVar("Parsed")
FOR_ALL, BY_COLUMN = "for all", "by column"
# Where pydantic's own words speak of its workings. Only a model's name has a pattern.
_REASONS = {
    "extra_forbidden": "unknown field",
    "model_attributes_type": 'a relation is an object such as {{"kind":"bins","count":5}}',
    "string_pattern_mismatch": "a model is optimistic, pessimistic or, say, consensus:0.8",
    "union_tag_invalid": "Input should be one of {expected_tags}",
    "union_tag_not_found": "Field required",
}


class Strict(BaseModel):
    """A typo or a value of the wrong type is an error, never a default."""

    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True
    )


def one_or_each(value: object) -> str:
    """The tag of a setting that is one for all, or one by name."""
    return BY_COLUMN if isinstance(value, dict) else FOR_ALL


def parse(adapter: TypeAdapter[Parsed], value: object) -> Parsed:
    """Validate, or refuse with the first few faults in plain words."""
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        # An edge fails as an integer and as a float, and the second says it all.
        faults = [each for each in error.errors() if each["loc"][-1:] != ("constrained-int",)]
        raise Refusal(Code.INVALID, "; ".join(map(_describe, faults[:3]))) from None


def _describe(fault: Mapping[str, Any]) -> str:
    steps = [step for step in fault["loc"] if step not in (FOR_ALL, BY_COLUMN)]
    if steps[-1:] == ["float"] and isinstance(steps[-2:][0], int):
        steps.pop()
    given, context = fault["input"], fault.get("ctx", {})
    if fault["type"].startswith("union_tag"):
        steps.append(context["discriminator"].strip("'"))
        given = context.get("tag", given)
    place = ".".join(quoted(step, 40).strip("'") for step in steps)
    if fault["type"] == "string_pattern_mismatch" and steps[-1:] in ([], ["name"]):
        reason = "a model's name has up to 40 letters, digits, dots, hyphens and underscores"
    elif fault["type"] in _REASONS:
        reason = _REASONS[fault["type"]].format(**context)
    else:
        reason = fault["msg"].removeprefix("Value error, ")[:300]
    if fault["type"] != "extra_forbidden" and isinstance(given, str | int | float | None):
        reason += f" (got {quoted(given)})"
    return f"{place}: {reason}" if place else reason


Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
NAME: TypeAdapter[str] = TypeAdapter(Name, config=ConfigDict(strict=True))
