"""The objects of a space and their labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stream_app.core.kernels import bits
from stream_app.core.kernels.bits import Bits, Integers, Positions
from stream_app.core.objects.ids import Ids


class Labels(NamedTuple):
    """Code 0 is unlabelled, and code k is `classes[k - 1]`, which `sizes[k]` objects have."""

    codes: Integers
    classes: list[str]
    sizes: Integers


class Move(NamedTuple):
    """Objects at sorted positions join (no `before`), leave (no `after`) or change labels."""

    positions: Positions
    before: Integers | None
    after: Integers | None


@dataclass
class Population:
    """Arrays are by position, with room to spare. A position is never reused.

    Label 0 is unlabelled, and label k is `classes[k - 1]`, which `sizes[k]` objects have.
    """

    ids: Ids
    present: Bits
    labels: Integers
    classes: list[str]
    sizes: Integers

    @classmethod
    def of(cls, ids: Ids, labels: Labels) -> "Population":
        room = bits.capacity(len(ids))
        present = bits.pack(bits.widened(np.ones(len(ids), np.bool_), room))
        return cls(ids, present, bits.widened(labels.codes, room), labels.classes, labels.sizes)

    @property
    def count(self) -> int:
        return int(sum(self.sizes.tolist()))

    @property
    def room(self) -> int:
        return len(self.labels)

    def positions(self) -> Positions:
        return bits.positions_of(self.present)

    def selection(self) -> Positions | slice:
        """An index of the present objects that costs nothing until one is removed."""
        return slice(len(self.ids)) if self.count == len(self.ids) else self.positions()

    def adopt(self, labels: Labels) -> Integers:
        """The same labels in this population's codes. New classes go last."""
        code_of = {name: code for code, name in enumerate(self.classes, 1)}
        codes = [0] + [code_of.setdefault(name, len(code_of) + 1) for name in labels.classes]
        self.classes = list(code_of)
        self.sizes = bits.widened(self.sizes, len(code_of) + 1)
        self.labels = self.labels.astype(bits.narrowest(len(code_of) + 1), copy=False)
        return np.array(codes, self.labels.dtype)[labels.codes]

    def reserve(self, ids: pa.LargeStringArray) -> Positions:
        start = len(self.ids)
        self.ids = self.ids.extended(ids)
        self.labels = bits.widened(self.labels, bits.capacity(len(self.ids)))
        self.present = bits.widened(self.present, self.room // bits.WORD)
        return np.arange(start, len(self.ids))

    def follow(self, move: Move) -> None:
        if move.before is not None:
            self.sizes = self.sizes - np.bincount(move.before, minlength=len(self.sizes))
        if move.after is not None:
            self.sizes = self.sizes + np.bincount(move.after, minlength=len(self.sizes))
        if move.before is None or move.after is None:
            bits.flip(self.present, move.positions)
        self.labels[move.positions] = 0 if move.after is None else move.after

    def drop_empty_classes(self) -> Integers | None:
        """If there are any, return the new code of each old label."""
        kept = np.append(True, self.sizes[1:] > 0)
        if kept.all():
            return None
        new_label: Integers = np.cumsum(kept) - 1
        self.classes = [name for name, keep in zip(self.classes, kept[1:], strict=True) if keep]
        self.sizes = self.sizes[kept]
        self.labels = new_label.astype(bits.narrowest(len(self.sizes)))[self.labels]
        return new_label
