"""Folds a space's events into the changes of one model's decisions."""

from collections.abc import Hashable, Iterator
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap

from stream_app.contract import roaring
from stream_app.contract.decisions import Decisions, Outlook
from stream_app.contract.mirror import Mirror, SetName
from stream_app.core.approximation.sets import Approximations, accepted
from stream_app.core.kernels.bits import SIDES, UPPER, positions_of
from stream_app.core.kernels.roaring import to_bitmap
from stream_app.service.history.outcomes import require_next
from stream_app.service.history.replay import blaming_the_log
from stream_app.service.ports import Event

Sets = list[tuple[SetName, BitMap]]

# Objects times classes that are looked at in one go.
_CELLS = 1 << 22
_NOBODY = BitMap()


class Standing:
    """The space at `version`. Without a `model`, it follows whichever is the first at the time."""

    def __init__(self, space: str, model: str | None, version: int, mirror: Mirror) -> None:
        self._space, self._chosen, self._mirror, self.version = space, model, mirror, version

    def everything(self) -> Decisions:
        present = self._mirror.present
        return self._compared(present, [], present, _NOBODY, is_whole=True)

    def take(self, event: Event) -> list[Decisions]:
        """One for each new version."""
        if event["type"] not in ("changed", "checkpoint"):
            return []
        if self.version or event["type"] == "changed":
            require_next(event, self._space, self.version)
        is_new, self.version = event["version"] > self.version, event["version"]
        if event.get("deleted"):
            return [self._deletion(event)]
        mirror = self._mirror
        is_first, model = not mirror.version, self._model
        with blaming_the_log(event):
            moves = mirror.apply(event)
            joined, left = (_listed(event, each) for each in ("objects_added", "objects_removed"))
        if is_first or not is_new:
            return [self.everything()] if is_new else []
        toggled = [(name, added | removed) for name, added, removed in moves if name[0] == model]
        among = BitMap.union(joined, left, *(members for _, members in toggled))
        if model != self._model:
            among |= mirror.present
        decisions = self._compared(among, self._sets(model) + toggled, joined, left)
        mirror.forget(left)
        return [decisions]

    @property
    def _model(self) -> str:
        return self._chosen or next(iter(self._mirror.models), "")

    def _sets(self, model: str) -> Sets:
        return [each for each in self._mirror.sets.items() if each[0][0] == model and each[1]]

    def _deletion(self, event: Event) -> Decisions:
        """A damaged space's event lists nobody, so it is not asked."""
        mirror, before = self._mirror, self._sets(self._model)
        mirror.sets.clear()
        mirror.time = event.get("time")
        decisions = self._compared(mirror.present, before, _NOBODY, mirror.present)
        self._mirror = Mirror()
        return decisions

    def _compared(
        self, among: BitMap, before: Sets, joined: BitMap, left: BitMap, is_whole: bool = False
    ) -> Decisions:
        """An object was in a set if an odd number of that set's entries in `before` hold it."""
        before, after = (
            [(name, members) for name, members in each if members.intersect(among)]
            for each in (before, self._sets(self._model))
        )
        classes = sorted({name[1] for name, _ in before + after})
        objects, kinds = list[str](), list[Hashable]()
        for rows in _slices(among, _CELLS // (len(classes) + 1)):
            positions = roaring.array_of(rows)
            old, new = (_inside(each, classes, rows, positions) for each in (before, after))
            flags = np.zeros((2, len(positions)), np.bool_)
            for flag, members in zip(flags, (joined, left), strict=True):
                flag[positions.searchsorted(roaring.array_of(members & rows))] = True
            was, now = _decided(old), _decided(new)
            differs = (was != now) | (old[UPPER] != new[UPPER]).any(axis=0) | flags.any(axis=0)
            objects += self._mirror.ids(positions[differs].tolist())
            kinds += _kinds(now, was, flags[1], new[UPPER])[differs].tolist()
        outlooks = {kind: _outlook(kind, classes) for kind in set(kinds)}
        time = self._mirror.time
        return Decisions(self._model, self.version, time, is_whole, objects, kinds, outlooks)


def mirror_of(held: Approximations, version: int, numbering: int, time: str | None) -> Mirror:
    mirror, present = Mirror(), positions_of(held.present)
    sets = {
        (model, label, side): to_bitmap(bits)
        for model, sides in held.sets.items()
        for side, classes in zip(SIDES, sides, strict=True)
        for label, bits in zip(held.classes, classes, strict=True)
    }
    mirror.start_from(version, numbering, roaring.bitmap_of(present), held.ids.names(present), sets)
    mirror.models, mirror.time = list(held.sets), time
    return mirror


def _listed(event: Event, field: str) -> BitMap:
    entries = event.get(field, ())
    return BitMap.union(_NOBODY, *(roaring.positions(each["positions"]) for each in entries))


def _slices(members: BitMap, size: int) -> Iterator[BitMap]:
    if 0 < len(members) <= size:
        yield members
        return
    positions = roaring.array_of(members)
    for start in range(0, len(positions), size):
        yield roaring.bitmap_of(positions[start : start + size])


def _inside(
    sets: Sets, classes: list[str], rows: BitMap, positions: NDArray[np.uint32]
) -> NDArray[np.bool_]:
    """By side, class and row."""
    inside = np.zeros((2, len(classes), len(positions)), np.bool_)
    index_of = {label: index for index, label in enumerate(classes)}
    for (_, label, side), members in sets:
        found = positions.searchsorted(roaring.array_of(members & rows))
        inside[SIDES.index(side), index_of[label], found] ^= True
    return inside


def _decided(inside: NDArray[np.bool_]) -> NDArray[np.uint32]:
    """By row, 0 for no decision and otherwise the class's index plus one."""
    alone = accepted(inside.view(np.uint8))
    return np.arange(1, len(alone) + 1, dtype=np.uint32) @ alone


def _kinds(
    now: NDArray[np.uint32],
    was: NDArray[np.uint32],
    left: NDArray[np.bool_],
    possible: NDArray[np.bool_],
) -> NDArray[np.void]:
    """By row, its outlook as bytes."""
    numbers = np.stack([now, was, left], axis=1, dtype=np.uint32).view(np.uint8)
    rows = np.ascontiguousarray(np.hstack([numbers, np.packbits(possible, axis=0).T]))
    return rows.view(f"V{rows.shape[1]}").ravel()


def _outlook(kind: Hashable, classes: list[str]) -> Outlook:
    assert isinstance(kind, bytes)
    (now, was, left), names = np.frombuffer(kind, np.uint32, 3).tolist(), [None, *classes]
    possible = np.unpackbits(np.frombuffer(kind, np.uint8, offset=12)).tolist()
    return Outlook(names[now], tuple(compress(classes, possible)), names[was], bool(left))
