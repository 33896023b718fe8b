"""A consumer's copy of a space, made from its events alone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from pyroaring import BitMap

from stream_app.contract import roaring
from stream_app.errors import DamagedLog, quoted

SetName = tuple[str, str, str]


class Mirror:
    """`sets[model, class, side]` holds positions. It is strict: no event may contradict it."""

    def __init__(self) -> None:
        self.version = 0
        self.time: str | None = None
        self.models: list[str] = []
        self._start_again(0)

    def _start_again(self, numbering: int) -> None:
        self.numbering = numbering
        self.present = BitMap()
        self.sets: defaultdict[SetName, BitMap] = defaultdict(BitMap)
        self._ids: dict[int, str] = {}
        self._positions: dict[str, int] = {}

    def start_from(
        self,
        version: int,
        numbering: int,
        present: BitMap,
        ids: list[str] | None,
        sets: Mapping[SetName, BitMap],
    ) -> None:
        """`ids` go with `present`."""
        self._start_again(numbering)
        self.version = version
        self._learn(present, ids)
        self.sets.update(sets)

    def ids(self, positions: Iterable[int]) -> list[str]:
        return [self._ids.get(position) or str(position + 1) for position in positions]

    def forget(self, positions: Iterable[int]) -> None:
        """The ids of objects that have left, before any later event."""
        for position in positions:
            self._positions.pop(self._ids.pop(position, ""), None)

    def apply(self, event: Mapping[str, Any]) -> list[tuple[SetName, BitMap, BitMap]]:
        """Take a whole `changed` or `checkpoint` event. Return what entered and left each set."""
        numbering = event.get("numbering", 0)
        if event.get("type") == "checkpoint" or not self.version:
            self._start_again(numbering)
        self.version, self.time = event["version"], event.get("time")
        self.models = list(event.get("measures", {}).get("models", ()))
        if numbering != self.numbering:
            raise DamagedLog(f"the event for version {self.version} has another numbering")
        for listed in event.get("objects_added", ()):
            self._learn(roaring.positions(listed["positions"]), listed["ids"])
        moves, sizes = [], {}
        for change in event["changes"]:
            name = change["model"], change["class"], change["set"]
            added, removed = self._members(change["added"]), self._members(change["removed"])
            members = self.sets[name]
            self._require(name, "adds objects that were already in", added & members)
            self._require(name, "removes objects that were not in", removed - members)
            members |= added
            members -= removed
            moves.append((name, added, removed))
            sizes[name] = change["size"]
        for listed in event.get("objects_removed", ()):
            self.present -= roaring.positions(listed["positions"])
        for name, size in sizes.items():
            if size != len(self.sets[name]):
                held = f"{len(self.sets[name])} objects in {describe(name)}"
                raise DamagedLog(f"the event for version {self.version} leaves {held}, not {size}")
        return moves

    def _learn(self, positions: BitMap, ids: list[str] | None) -> None:
        self.present |= positions
        if ids is not None:
            if len(ids) != len(positions):
                raise DamagedLog(f"the event for version {self.version} miscounts new objects")
            self._ids.update(zip(positions, ids, strict=True))
            self._positions.update(zip(ids, positions, strict=True))

    def _members(self, listed: list[str] | str) -> BitMap:
        if isinstance(listed, str):
            return roaring.decode(listed)
        try:
            return BitMap(map(self._positions.__getitem__, listed))
        except KeyError as unknown:
            stranger = f"names the unknown object {quoted(unknown.args[0])}"
            raise DamagedLog(f"the event for version {self.version} {stranger}") from None

    def _require(self, name: SetName, fault: str, wrong: BitMap) -> None:
        if wrong:
            objects = quoted(self.ids(wrong[:10]), 200)
            message = f"the event for version {self.version} {fault} {describe(name)}: {objects}"
            raise DamagedLog(message)


def describe(name: SetName) -> str:
    model, label, side = name
    return f"the {model} {side} set of class {quoted(label)}"
