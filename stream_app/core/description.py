"""What a structure is made of, as events and readers see it."""

from typing import Any

from typing_extensions import TypedDict


class Description(TypedDict):
    """`relation` is explicit: bins have their edges by column. `source` is the producer's own."""

    columns: list[str]
    kinds: dict[str, str]
    relation: dict[str, Any]
    source: dict[str, Any]
