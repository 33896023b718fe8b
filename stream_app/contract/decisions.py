"""One flat record for each object whose decision, or whose possible classes, have changed."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, NotRequired

import orjson
from typing_extensions import TypedDict

# The header in which `publish` notes how far a topic has come.
PROGRESS = "rs-progress"
_AT_ONCE = 32_768


class Decision(TypedDict):
    """`decision` is the class that alone accepts the object, or null. `possible` has, sorted, the
    classes whose upper sets hold it. `version` and `time` say when that was so.
    """

    object: str
    decision: str | None
    possible: list[str]
    model: str
    version: int
    time: str | None


class DecisionChange(Decision):
    """`previous` is the decision in the object's record before this one, or null.

    Streams say `removed` of an object that has left. A topic gets a tombstone in its place.
    """

    previous: str | None
    removed: NotRequired[bool]


class Outlook(NamedTuple):
    """What a record says of its object."""

    decision: str | None
    possible: tuple[str, ...]
    previous: str | None = None
    removed: bool = False


@dataclass(frozen=True)
class Decisions:
    """One version's records, of which there may be none. `is_whole` means one for every object.

    Many objects share an outlook: `kinds` has, for each object, its key in `outlooks`.
    """

    model: str
    version: int
    time: str | None
    is_whole: bool
    objects: list[str]
    kinds: list[Hashable]
    outlooks: Mapping[Hashable, Outlook]

    def __len__(self) -> int:
        return len(self.objects)

    def __iter__(self) -> Iterator[DecisionChange]:
        for object, kind in zip(self.objects, self.kinds, strict=True):
            yield self._record(object, self.outlooks[kind])

    def as_json(self, tombstones: bool = False) -> Iterator[list[bytes | None]]:
        """The records, some thousands at a time. Each outlook is spelled once for all of them."""
        start = b'{"object":'
        for first in range(0, len(self), _AT_ONCE):
            objects, kinds = (each[first : first + _AT_ONCE] for each in (self.objects, self.kinds))
            outlooks = {kind: self.outlooks[kind] for kind in set(kinds)}
            ends = {
                kind: orjson.dumps(self._record("", outlook)).removeprefix(start + b'""')
                for kind, outlook in outlooks.items()
                if not (tombstones and outlook.removed)
            }
            pairs = zip(map(orjson.dumps, objects), map(ends.get, kinds), strict=True)
            yield [end and start + id + end for id, end in pairs]

    def since(self, told: Mapping[str, Outlook]) -> "Decisions":
        """What a reader lacks of these whole decisions, if it was last told those."""
        nothing, changes = Outlook(None, (), removed=True), dict[str, Outlook]()
        now = dict(zip(self.objects, map(self.outlooks.__getitem__, self.kinds), strict=True))
        for object in now | dict(told):
            old, new = told.get(object, nothing), now.get(object, nothing)
            if old != new:
                changes[object] = new._replace(previous=old.decision) if old.decision else new
        kinds: list[Hashable] = list(changes.values())
        outlooks: dict[Hashable, Outlook] = {each: each for each in changes.values()}
        return replace(self, is_whole=False, objects=list(changes), kinds=kinds, outlooks=outlooks)

    def _record(self, object: str, outlook: Outlook) -> DecisionChange:
        record = DecisionChange(
            object=object,
            decision=outlook.decision,
            possible=list(outlook.possible),
            previous=outlook.previous,
            model=self.model,
            version=self.version,
            time=self.time,
        )
        if outlook.removed:
            record["removed"] = True
        return record
