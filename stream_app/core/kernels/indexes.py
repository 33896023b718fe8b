"""Hash tables that grow with what they index. A slot holds a row's number plus one."""

import secrets

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels.bits import Bits, Integers, Positions, grown
from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.distinct import mix
from stream_app.core.kernels.instructions import eight_bytes

Slots = NDArray[np.int32]
ABSENT = -1
# Unknown to senders, who could otherwise choose values that all collide. A table keeps the one
# that it was made with, since it may be unpickled in another process.
SEED = np.uint64(secrets.randbits(64))


def empty_slots(rows: int) -> Slots:
    return np.zeros(4 << rows.bit_length(), np.int32)


def is_crowded(slots: Slots, rows: int) -> bool:
    return 2 * rows > len(slots)


class RowIndex:
    """Numbers distinct rows in the order in which they come. `rows` may have room to spare."""

    def __init__(self, rows: Integers) -> None:
        self.rows, self.size = rows, len(rows)
        self._slots, self._seed = np.zeros(0, np.int32), SEED

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self._slots.nbytes

    def find(self, wanted: Integers, adding: bool) -> Positions:
        most = self.size + adding * len(wanted)
        self.rows = grown(self.rows, most)
        if is_crowded(self._slots, most + 1):
            self._slots, scratch = empty_slots(most), np.empty(self.size, np.int64)
            _find_rows(self._slots, self._seed, self.rows, 0, self.rows[: self.size], True, scratch)
        found = np.empty(len(wanted), np.int64)
        self.size = _find_rows(self._slots, self._seed, self.rows, self.size, wanted, adding, found)
        return found


@kernel
def enter_texts(
    slots: Slots, seed: np.uint64, bounds: Integers, text: Integers, rows: Positions
) -> None:
    """A row takes the place of an earlier one with the same text."""
    for row in rows:
        slots[_slot_of(slots, seed, bounds, text, text[bounds[row] : bounds[row + 1]])] = row + 1


@kernel
def find_texts(
    slots: Slots,
    seed: np.uint64,
    bounds: Integers,
    text: Integers,
    wanted_bounds: Integers,
    wanted: Integers,
    first: int,
    present: Bits,
    found: Positions,
) -> None:
    """Row r has the position `first + r`, which counts only if it is present."""
    flags = present.view(np.uint8)
    for index in range(len(found)):
        one = wanted[wanted_bounds[index] : wanted_bounds[index + 1]]
        entry = slots[_slot_of(slots, seed, bounds, text, one)]
        position = first + entry - 1
        if entry and flags[position >> 3] & (0x80 >> (position & 7)):
            found[index] = position


@kernel
def _slot_of(slots: Slots, seed: np.uint64, bounds: Integers, text: Integers, one: Integers) -> int:
    """Where this text is, or would go."""
    hashed, tail = mix(seed, len(one)), 0
    for start in range(0, len(one) - 7, 8):
        hashed = mix(hashed, eight_bytes(one, start))  # type: ignore[arg-type]
    for index in range(len(one) & ~7, len(one)):
        tail = tail << 8 | one[index]
    slot = np.int64(mix(mix(hashed, tail), 0) >> np.uint64(1)) & (len(slots) - 1)
    while slots[slot]:
        start, same = bounds[slots[slot] - 1], 0
        if bounds[slots[slot]] - start == len(one):
            while same < len(one) and text[start + same] == one[same]:
                same += 1
            if same == len(one):
                break
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@kernel
def _find_rows(
    slots: Slots,
    seed: np.uint64,
    rows: Integers,
    size: int,
    wanted: Integers,
    adding: bool,
    found: Positions,
) -> int:
    """Find each wanted row among the first `size`, or add it after them. Return the new size."""
    width = rows.shape[1]
    for index in range(len(wanted)):
        hashed = seed
        for column in range(width):
            hashed = mix(hashed, wanted[index, column])
        slot = np.int64(mix(hashed, 0) >> np.uint64(1)) & (len(slots) - 1)
        while slots[slot]:
            same = 0
            while same < width and rows[slots[slot] - 1, same] == wanted[index, same]:
                same += 1
            if same == width:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if adding and not slots[slot]:
            for column in range(width):
                rows[size, column] = wanted[index, column]
            size += 1
            slots[slot] = size
        found[index] = slots[slot] - 1
    return size
