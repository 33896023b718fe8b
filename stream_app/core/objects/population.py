"""The objects of a space and their labels."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stream_app.core.kernels import bits
from stream_app.core.kernels.arrow import arrow_of
from stream_app.core.kernels.bits import Bits, Flags, Integers, Positions
from stream_app.core.kernels.compiled import kernel
from stream_app.core.objects.ids import Ids


class Labels(NamedTuple):
    """Code 0 is unlabelled, and code k is `classes[k - 1]`, which `sizes[k]` objects have."""

    codes: Integers
    classes: list[str]
    sizes: Integers


class Move(NamedTuple):
    """Objects with their labels before and after. One that joins or leaves has ABSENT there."""

    positions: Positions
    before: NDArray[np.int32]
    after: NDArray[np.int32]


@dataclass
class Population:
    """Arrays are by position, with room to spare. Only renumbering uses a position again.

    Label 0 is unlabelled, and label k is `classes[k - 1]`, which `sizes[k]` objects have.
    """

    ids: Ids
    present: Bits
    labels: Integers
    classes: list[str]
    sizes: Integers

    @classmethod
    def of(cls, ids: Ids, labels: Labels, rows: Positions | slice | None = None) -> "Population":
        """`labels` are for the positions `rows`, or for all."""
        room, rows = bits.capacity(len(ids)), slice(len(ids)) if rows is None else rows
        present, codes = np.zeros(room, np.bool_), np.zeros(room, labels.codes.dtype)
        present[rows], codes[rows] = True, labels.codes
        return cls(ids, bits.pack(present), codes, labels.classes, labels.sizes)

    @property
    def count(self) -> int:
        return int(sum(self.sizes.tolist()))

    @property
    def vacant(self) -> int:
        """How many positions objects have left."""
        return len(self.ids) - self.count

    @property
    def room(self) -> int:
        return len(self.labels)

    def positions(self) -> Positions:
        return bits.positions_of(self.present)

    def selection(self) -> Positions | slice:
        """An index of the present objects that costs nothing until one is removed."""
        return slice(len(self.ids)) if self.count == len(self.ids) else self.positions()

    @cached_property
    def code_of(self) -> dict[str | None, int]:
        return {None: 0} | {name: code for code, name in enumerate(self.classes, 1)}

    def find(self, ids: pa.LargeStringArray) -> Positions:
        return self.ids.find(ids, self.present)

    def blanked(self, codes: Integers) -> Integers:
        """The codes, or a copy of them, with zero wherever there is no object."""
        absent = (
            slice(len(self.ids), None)
            if self.count == len(self.ids)
            else ~bits.unpack(self.present)
        )
        if codes[absent].any():
            codes = codes.copy()
            codes[absent] = 0
        return codes

    def add_classes(self, names: list[str]) -> None:
        if names:
            self._set_classes([*self.classes, *names])
            self.sizes = bits.widened(self.sizes, len(self.classes) + 1)
            self.labels = self.labels.astype(bits.narrowest(len(self.sizes)), copy=False)

    def reserve(self, ids: pa.LargeStringArray, chosen: Flags) -> Positions:
        """Positions for the chosen ids, whose objects are present once their move is followed."""
        start = len(self.ids)
        self.ids.extend(ids if chosen.all() else ids.take(arrow_of(np.flatnonzero(chosen))))
        if len(self.ids) >= self.room:
            self.labels = bits.widened(self.labels, bits.capacity(len(self.ids)))
            self.present = bits.widened(self.present, self.room // bits.WORD)
        return np.arange(start, len(self.ids))

    def follow(self, move: Move) -> None:
        _follow(self.labels, self.present.view(np.uint8), self.sizes, *move)

    def drop_empty_classes(self) -> Integers | None:
        """If there are any, return the new code of each old label."""
        kept = np.append(True, self.sizes[1:] > 0)
        if kept.all():
            return None
        new_label: Integers = np.cumsum(kept) - 1
        self._set_classes(list(compress(self.classes, kept[1:])))
        self.sizes = self.sizes[kept]
        self.labels = new_label.astype(bits.narrowest(len(self.sizes)))[self.labels]
        return new_label

    def _set_classes(self, classes: list[str]) -> None:
        self.classes = classes
        vars(self).pop("code_of", None)


@kernel
def _follow(
    labels: Integers,
    present: Integers,
    sizes: Integers,
    positions: Positions,
    before: Integers,
    after: Integers,
) -> None:
    for row in range(len(positions)):
        position = positions[row]
        if before[row] >= 0:
            sizes[before[row]] -= 1
        if after[row] >= 0:
            sizes[after[row]] += 1
        if before[row] < 0 or after[row] < 0:
            present[position >> 3] ^= 0x80 >> (position & 7)
        labels[position] = max(after[row], 0)
