"""Events as plain JSON: their parts put together again, and the sizes of their lists."""

from collections.abc import Sequence
from typing import Any

Event = dict[str, Any]

_LISTS = ("changes", "objects_added", "objects_removed")


def merge(parts: list[Event]) -> Event:
    """The whole outcome, which may list one set several times."""
    if len(parts) == 1:
        return parts[0]
    whole = {**parts[0], "part": 1, "parts": 1}
    for field in _LISTS:
        if any(field in part for part in parts):
            whole[field] = [entry for part in parts for entry in part.get(field, [])]
    whole["measures"] = {**whole["measures"], "models": {}, "structures": {}}
    for part in parts:
        for group in ("models", "structures"):
            for name, measured in part["measures"][group].items():
                merged = whole["measures"][group].setdefault(name, {**measured, "classes": {}})
                merged["classes"].update(measured["classes"])
    return whole


def size(objects: Sequence[object] | str) -> int:
    """Of a list or a Roaring bitmap in an event."""
    if not isinstance(objects, str):
        return len(objects)
    from stream_app.contract import roaring

    return len(roaring.decode(objects))
