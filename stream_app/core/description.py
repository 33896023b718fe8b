"""What a structure is made of, as events and readers see it."""

from typing import Any, NotRequired

from typing_extensions import TypedDict


class Description(TypedDict):
    """`relation` is explicit: bins have their edges by column. `source` is the producer's own.

    `stored_as` has the columns that the space keeps under other names. A structure that `follows`
    brought no values, but named columns that the space had.
    """

    columns: list[str]
    kinds: dict[str, str]
    relation: dict[str, Any]
    source: dict[str, Any]
    stored_as: NotRequired[dict[str, str]]
    follows: NotRequired[bool]


def stored_names(description: Description) -> list[str]:
    renamed = description.get("stored_as", {})
    return [renamed.get(name, name) for name in description["columns"]]


def described_as(description: Description, stored: list[str]) -> Description:
    pairs = zip(description["columns"], stored, strict=True)
    renamed = {name: other for name, other in pairs if name != other}
    return {**description, "stored_as": renamed} if renamed else description
