"""The latest few snapshots, so that paging and searching read or replay a version only once."""

import threading
import time
from collections import OrderedDict
from dataclasses import replace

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

    def get(self, space: str, at: str | None) -> Snapshot:
        if at is None:
            now = self._client.summary(space)
            kept = self._find(space, now["version"])
            is_current = kept and kept.summary["numbering"] == now["numbering"]
            return kept if kept and is_current else self._keep(space, self._client.snapshot(space))
        moment = self._client.version_at(space, at)
        version = moment["version"]
        with self._replaying:
            kept = self._find(space, version)
            # A compaction or a deletion must take it from this server too.
            if not (kept and version in self._client.versions(space)):
                kept = self._keep(space, self._client.snapshot(space, version))
        return replace(kept, summary={**kept.summary, "at": moment["at"]}) if moment["at"] else kept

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
