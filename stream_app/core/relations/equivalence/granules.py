"""The granules of an equivalence or bins structure: each object is in exactly one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from stream_app.core.inputs.coding import Coded
from stream_app.core.kernels.bits import Integers, Positions, narrowest, widened
from stream_app.core.kernels.memory import allocate
from stream_app.core.objects.population import Move, Population
from stream_app.core.relations.counts import Counts, count, one_by_one
from stream_app.core.relations.equivalence.keys import Key, as_list, find_or_add, is_numeric

# An estimate for a key that is a Python object.
_OBJECT_BYTES = 100


@dataclass
class EquivalenceClasses:
    """The object at a position is in granule `codes[position]`.

    Granule g has the value `keys[c][g]` in column c; for a cut column that is its bin's number.
    """

    codes: Integers
    counts: Counts
    keys: Sequence[Key]

    @classmethod
    def build(cls, coded: Coded, population: Population) -> "EquivalenceClasses":
        codes = allocate((population.room,), narrowest(coded.granules))
        present = population.selection()
        codes[present.stop if isinstance(present, slice) else 0 :] = 0
        codes[present] = coded.codes
        return cls(codes, count(codes, coded.granules, population), coded.keys)

    @property
    def size(self) -> int:
        return len(self.keys[0])

    @property
    def nbytes(self) -> int:
        keys = sum(8 if is_numeric(key) else _OBJECT_BYTES for key in self.keys) * self.size
        return self.codes.nbytes + 2 * self.counts.slots.nbytes + keys

    def admit(self, coded: Coded, positions: Positions, room: int) -> None:
        """Put new objects in their granules. `follow` then counts them."""
        granules, self.keys = find_or_add(self.keys, coded)
        self.codes = widened(self.codes, room).astype(narrowest(self.size), copy=False)
        self.codes[positions] = granules

    def follow(self, move: Move, population: Population) -> None:
        codes = self.codes[move.positions]
        if move.before is not None:
            self.counts = self.counts.plus(one_by_one(codes, move.before).negated())
        if move.after is not None:
            self.counts = self.counts.plus(one_by_one(codes, move.after))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Numeric keys are arrays of their own, and null in the JSON that lists the others."""
        numeric = {f"key{c}": key for c, key in enumerate(self.keys) if is_numeric(key)}
        listed = orjson.dumps([None if is_numeric(key) else as_list(key) for key in self.keys])
        keys = {"keys": np.frombuffer(listed, np.uint8), **numeric}
        return {"codes": self.codes, **keys, **self.counts._asdict()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "EquivalenceClasses":
        listed = enumerate(orjson.loads(arrays["keys"].data))
        keys = [arrays[f"key{column}"] if key is None else key for column, key in listed]
        return cls(arrays["codes"], Counts(arrays["slots"], arrays["counts"]), keys)
