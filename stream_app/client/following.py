"""Turns a space's published events into consecutive versions that name objects by id."""

import numpy as np

from stream_app.contract import BEGINNINGS, roaring
from stream_app.contract.outcomes import Changed, Checkpoint
from stream_app.core.kernels.arrow import text_of
from stream_app.core.kernels.bits import Positions
from stream_app.core.objects.ids import Ids
from stream_app.service.history.outcomes import require_next
from stream_app.service.ports import Event


class Follower:
    """It gets the events after `version`, which has these `ids`, and gives those after `after`."""

    def __init__(self, space: str, after: int, version: int, ids: Ids | None) -> None:
        self._space, self._after, self._version = space, after, version
        self._ids = Ids.counting(0) if ids is None else Ids(ids.numbered, ids.named)

    def __call__(self, event: Event) -> list[Changed | Checkpoint]:
        if event["type"] not in ("changed", "checkpoint"):
            return []
        is_whole = event["type"] == "checkpoint"
        is_first = is_whole and not self._version
        if not is_first:
            require_next(event, self._space, self._version)
        self._version = event["version"]
        if event["encoding"] == "roaring":
            if is_whole or event["cause"]["type"] in BEGINNINGS:
                self._ids = Ids.counting(0)
            for listed in event.get("objects_added", ()):
                self._learn(_positions(listed["positions"]), listed["ids"])
        if self._version <= self._after or (is_whole and not is_first):
            return []
        return [(Checkpoint if is_whole else Changed).model_validate(self._spelled(event))]

    def _learn(self, positions: Positions, named: list[str] | None) -> None:
        """Positions rise, but a checkpoint passes over those that are empty."""
        start, end = len(self._ids), int(positions[-1]) + 1
        if named is None:
            self._ids = Ids.counting(end)
        else:
            self._ids.extend(Ids.scattered(0, end - start, positions - start, text_of(named)).named)

    def _spelled(self, event: Event) -> Event:
        if event["encoding"] != "roaring":
            return event
        event["changes"] = [
            change | {field: self._names(change[field]) for field in ("added", "removed")}
            for change in event["changes"]
        ]
        for listed in (*event.get("objects_added", ()), *event.get("objects_removed", ())):
            positions = _positions(listed["positions"])
            listed["ids"], listed["positions"] = self._ids.names(positions), positions.tolist()
        return event | {"encoding": "ids"}

    def _names(self, bitmap: str) -> list[str]:
        return self._ids.names(_positions(bitmap))


def _positions(bitmap: str) -> Positions:
    return roaring.array_of(roaring.decode(bitmap)).astype(np.int64)
