"""Turns a space's published events into consecutive versions that name objects by id."""

import numpy as np

from stream_app.contract import roaring
from stream_app.contract.outcomes import Changed
from stream_app.core.kernels.arrow import text_of
from stream_app.core.kernels.bits import Positions
from stream_app.core.objects.ids import Ids
from stream_app.service.history.outcomes import require_next
from stream_app.service.ports import Event
from stream_app.service.read.snapshot import Snapshot


class Follower:
    """A snapshot of the present spares it the earlier events; otherwise it learns ids from them."""

    def __init__(self, space: str, after: int | Snapshot) -> None:
        self._space, self._after = space, after if isinstance(after, int) else after.version
        self._version, self._ids = 0, Ids.counting(0)
        if isinstance(after, Snapshot):
            ids = after.approximations.ids
            self._version, self._ids = after.version, Ids(ids.numbered, ids.named)

    def __call__(self, event: Event) -> Changed | None:
        if event["type"] != "changed":
            return None
        require_next(event, self._space, self._version)
        self._version += 1
        if event["encoding"] == "roaring":
            self._learn(event.get("objects_added", []))
        if self._version <= self._after:
            return None
        return Changed.model_validate(self._spelled(event))

    def _learn(self, lists: list[Event]) -> None:
        numbered = sum(len(roaring.decode(each["positions"])) for each in lists if not each["ids"])
        named = [id for each in lists for id in each["ids"] or ()]
        if numbered:
            self._ids = Ids.counting(numbered)
        if named:
            self._ids.extend(text_of(named))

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
    return np.array(roaring.decode(bitmap).to_array(), np.int64)
