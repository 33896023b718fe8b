"""The granules of an equivalence or bins structure: each object is in exactly one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from stream_app.core.bits import Integers, Positions, narrowest, widened
from stream_app.core.cells import identity
from stream_app.core.coding import Coded
from stream_app.core.counts import Counts, count, one_by_one
from stream_app.core.population import Move, Population


@dataclass
class Partition:
    """The object at a position is in granule `codes[position]`.

    Granule g has the value `keys[c][g]` in column c; for a cut column that is its bin's number.
    """

    codes: Integers
    counts: Counts
    keys: Sequence[NDArray[Any] | list[Any]]
    _granule_of: dict[tuple[object, ...], int] = field(default_factory=dict)

    @classmethod
    def build(cls, coded: Coded, population: Population) -> "Partition":
        present = population.selection()
        labels = population.labels[present]
        codes = np.zeros(population.room, narrowest(coded.granules))
        codes[present] = coded.codes
        counts = count(coded.codes, coded.granules, labels, len(population.classes))
        return cls(codes, counts, coded.keys)

    @property
    def size(self) -> int:
        return len(self.keys[0])

    @property
    def nbytes(self) -> int:
        # A key may be a Python object, and may have a dictionary entry.
        keys = 100 * self.size * len(self.keys)
        return self.codes.nbytes + 2 * self.counts.slots.nbytes + keys

    def key_lists(self) -> list[list[Any]]:
        return [key if isinstance(key, list) else key.tolist() for key in self.keys]

    def admit(self, coded: Coded, positions: Positions, room: int) -> None:
        """Put new objects in their granules. `follow` then counts them."""
        self.keys = keys = self.key_lists()
        granule_of = self._granule_of
        if not granule_of:
            rows = zip(*(map(identity, key) for key in keys), strict=True)
            granule_of.update((row, granule) for granule, row in enumerate(rows))

        used = np.flatnonzero(np.bincount(coded.codes))
        granules = []
        for row in zip(*(key[used].tolist() for key in coded.keys), strict=True):
            granule = granule_of.setdefault(tuple(map(identity, row)), len(keys[0]))
            if granule == len(keys[0]):
                for key, value in zip(keys, row, strict=True):
                    key.append(value)
            granules.append(granule)
        recoded = np.zeros(coded.granules, np.int64)
        recoded[used] = granules
        self.codes = widened(self.codes, room).astype(narrowest(self.size), copy=False)
        self.codes[positions] = recoded[coded.codes]

    def follow(self, move: Move, population: Population) -> None:
        codes = self.codes[move.positions]
        if move.before is not None:
            self.counts = self.counts.plus(one_by_one(codes, move.before).negated())
        if move.after is not None:
            self.counts = self.counts.plus(one_by_one(codes, move.after))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        keys = np.frombuffer(orjson.dumps(self.key_lists()), np.uint8)
        return {"codes": self.codes, "keys": keys, **self.counts._asdict()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Partition":
        counts = Counts(arrays["slots"], arrays["counts"])
        return cls(arrays["codes"], counts, orjson.loads(arrays["keys"].data))
