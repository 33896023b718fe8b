"""The latest few snapshots, so that paging and searching read or replay a version only once."""

import threading
from collections import OrderedDict

from stream_app.client import Client
from stream_app.service.snapshot import Snapshot

_KEPT, _KEPT_BYTES = 16, 256 << 20


class Snapshots:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._kept: OrderedDict[tuple[str, int], Snapshot] = OrderedDict()
        self._keeping = threading.Lock()
        # A replay holds a whole space in memory.
        self._replaying = threading.Lock()

    def get(self, space: str, at: int | None) -> Snapshot:
        summary = self._client.summary(space)
        if at is None or at == summary["version"]:
            kept = self._find(space, summary["version"])
            # The summaries differ if the log was deleted and the name used again.
            if kept and kept.summary == summary:
                return kept
            snapshot = self._keep(space, self._client.snapshot(space))
            if at in (None, snapshot.version):
                return snapshot
        assert at is not None
        with self._replaying:
            return self._find(space, at) or self._keep(space, self._client.snapshot(space, at))

    def _find(self, space: str, version: int) -> Snapshot | None:
        with self._keeping:
            if (space, version) in self._kept:
                self._kept.move_to_end((space, version))
            return self._kept.get((space, version))

    def _keep(self, space: str, snapshot: Snapshot) -> Snapshot:
        with self._keeping:
            self._kept[space, snapshot.version] = snapshot
            while len(self._kept) > _KEPT or sum(map(_size, self._kept.values())) > _KEPT_BYTES:
                self._kept.popitem(last=False)
        return snapshot


def _size(snapshot: Snapshot) -> int:
    held = snapshot.approximations
    arrays = held.present, held.labels, held.ids.named, *held.sets.values()
    return sum(array.nbytes for array in arrays)
