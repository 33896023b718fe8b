"""The latest few snapshots, so that paging and searching read or replay a version only once."""

import threading
import time
from collections import OrderedDict

from stream_app.client.client import Client
from stream_app.service.read.snapshot import Snapshot

_KEPT, _KEPT_BYTES = 16, 256 << 20
# A version never changes, but a deployment can be wiped and a name used again.
_KEPT_SECONDS = 30


class Snapshots:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._kept: OrderedDict[tuple[str, int], tuple[float, Snapshot]] = OrderedDict()
        self._keeping = threading.Lock()
        # A replay holds a whole space in memory.
        self._replaying = threading.Lock()

    def get(self, space: str, at: int | None) -> Snapshot:
        if at is None:
            version = self._client.summary(space)["version"]
            return self._find(space, version) or self._keep(space, self._client.snapshot(space))
        with self._replaying:
            return self._find(space, at) or self._keep(space, self._client.snapshot(space, at))

    def _find(self, space: str, version: int) -> Snapshot | None:
        with self._keeping:
            expiry, snapshot = self._kept.get((space, version), (0, None))
        return snapshot if time.monotonic() < expiry else None

    def _keep(self, space: str, snapshot: Snapshot) -> Snapshot:
        with self._keeping:
            kept, key = self._kept, (space, snapshot.version)
            kept[key] = time.monotonic() + _KEPT_SECONDS, snapshot
            kept.move_to_end(key)
            while len(kept) > _KEPT or sum(_size(each) for _, each in kept.values()) > _KEPT_BYTES:
                kept.popitem(last=False)
        return snapshot


def _size(snapshot: Snapshot) -> int:
    held = snapshot.approximations
    arrays = held.present, held.labels, held.ids.named, *held.sets.values()
    return sum(array.nbytes for array in arrays)
