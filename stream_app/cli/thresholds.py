"""Thresholds as flags give them: 0.1, CLASS=0.1, or in a sweep 0.1,0.2."""

from itertools import product
from typing import Annotated, Any

from typer import Option

from stream_app.errors import BadInput, quoted

Setting = float | dict[str, float]


def _flag(help: str) -> Any:
    return Option(metavar="[CLASS=]B", help=f"{help} Repeat it for classes.")


Betas = Annotated[list[str] | None, _flag("The share of exceptions that a vote allows.")]
LowerBetas = Annotated[list[str] | None, _flag("The same for lower votes alone.")]
UpperBetas = Annotated[list[str] | None, _flag("The same for upper votes alone.")]


def sweep_of(flag: str, entries: list[str] | None, classes: list[str]) -> list[Setting] | None:
    """Every combination. Beside entries for classes, a plain one is for all the others."""
    values: dict[str | None, list[float]] = {}
    for entry in entries or ():
        label, sign, numbers = entry.rpartition("=")
        # Two classes in one entry would otherwise pass for one class with an odd name.
        if sign and label not in classes and "=" in label:
            raise BadInput(f"Give {flag} once for each class, and not {quoted(entry)}.")
        values.setdefault(label if sign else None, []).extend(numbers_in(flag, numbers, float))
    settings: list[Setting] = []
    for each in product(*values.values()) if values else ():
        chosen = dict(zip(values, each, strict=True))
        named = {label: beta for label, beta in chosen.items() if label is not None}
        others = dict.fromkeys(classes, chosen[None]) if None in chosen else {}
        settings.append(others | named if named else chosen[None])
    return settings or None


def one_setting(flag: str, entries: list[str] | None, classes: list[str]) -> Setting | None:
    settings = sweep_of(flag, entries, classes)
    if settings and len(settings) > 1:
        raise BadInput(f"{flag} takes one number for all classes, or one for each, such as 0.1.")
    return settings[0] if settings else None


def numbers_in(flag: str, entry: str, kind: type) -> list[Any]:
    try:
        return list(map(kind, entry.split(",")))
    except ValueError:
        expected = "whole numbers" if kind is int else "shares such as 0.1, or CLASS=0.1"
        raise BadInput(f"{flag} takes {expected}, not {quoted(entry)}.") from None
