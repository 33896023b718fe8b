"""The granules of an equivalence or bins structure: each object is in exactly one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import orjson
import pyarrow as pa

from stream_app.core.inputs.coding import Coded
from stream_app.core.kernels.arrow import text_of
from stream_app.core.kernels.bits import Integers, Positions, narrowest, widened
from stream_app.core.kernels.memory import allocate
from stream_app.core.objects.population import Move, Population
from stream_app.core.relations.counts import Counts, count, one_by_one
from stream_app.core.relations.equivalence.keys import Key, as_list, find_or_add, is_numeric, taken
from stream_app.core.relations.protocol import Arrays, Granules

# An estimate for a key that is a Python object.
_OBJECT_BYTES = 100
# The condition that each of these keys of a column stands for.
Wording = Callable[[str, list[Any]], list[str]]


@dataclass
class EquivalenceClasses(Granules):
    """Granule g has the value `keys[c][g]` in column c; in a cut column, its bin's number."""

    _codes: Integers
    counts: Counts
    keys: Sequence[Key]
    wording: Wording

    @classmethod
    def build(cls, coded: Coded, population: Population, wording: Wording) -> Self:
        codes = allocate((population.room,), narrowest(coded.granules))
        present = population.selection()
        codes[present.stop if isinstance(present, slice) else 0 :] = 0
        codes[present] = coded.codes
        return cls(codes, count(codes, coded.granules, population), coded.keys, wording)

    @property
    def codes(self) -> Integers:
        return self._codes

    @property
    def size(self) -> int:
        return len(self.keys[0])

    @property
    def nbytes(self) -> int:
        keys = sum(8 if is_numeric(key) else _OBJECT_BYTES for key in self.keys) * self.size
        return self.codes.nbytes + 2 * self.counts.slots.nbytes + keys

    def admit(self, coded: Coded, positions: Positions, room: int) -> None:
        granules, self.keys = find_or_add(self.keys, coded)
        self._codes = widened(self.codes, room).astype(narrowest(self.size), copy=False)
        self.codes[positions] = granules

    def follow(self, move: Move, population: Population) -> None:
        codes = self.codes[move.positions]
        if move.before is not None:
            self.counts = self.counts.plus(one_by_one(codes, move.before).negated())
        if move.after is not None:
            self.counts = self.counts.plus(one_by_one(codes, move.after))

    def of_guests(self, coded: Coded, room: int, population: Population) -> Self:
        """Unseen values open granules in a copy. These have no counts, so they know nothing."""
        copy = replace(self, _codes=self.codes[:0], keys=[key.copy() for key in self.keys])
        copy.admit(coded, np.arange(len(coded.codes)), room)
        return copy

    def conditions(self, columns: list[str], chosen: Positions) -> pa.LargeStringArray:
        parts = []
        for column, key in zip(columns, self.keys, strict=True):
            values, missing = as_list(taken(key, chosen)), f"{column} is missing"
            worded = zip(values, self.wording(column, values), strict=True)
            parts.append([missing if value is None else text for value, text in worded])
        return text_of(list(map(" and ".join, zip(*parts, strict=True))))

    def to_arrays(self) -> Arrays:
        """Numeric keys are arrays of their own, and null in the JSON that lists the others."""
        numeric = {f"key{c}": key for c, key in enumerate(self.keys) if is_numeric(key)}
        listed = orjson.dumps([None if is_numeric(key) else as_list(key) for key in self.keys])
        keys = {"keys": np.frombuffer(listed, np.uint8), **numeric}
        return {"codes": self.codes, **keys, **self.counts._asdict()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, wording: Wording) -> Self:
        listed = enumerate(orjson.loads(arrays["keys"].data))
        keys = [arrays[f"key{column}"] if key is None else key for column, key in listed]
        return cls(arrays["codes"], Counts(arrays["slots"], arrays["counts"]), keys, wording)
