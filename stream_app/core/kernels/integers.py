"""Loops that turn a column of numbers into small codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels.bits import Flags, Integers, Positions
from stream_app.core.kernels.compiled import kernel


@kernel
def append_digit(numbers: Integers, base: int, digits: Integers, longer: Integers) -> None:
    for index in range(len(numbers)):
        longer[index] = np.int64(numbers[index]) * base + np.int64(digits[index])


@kernel
def truncate(values: Integers, low_bits: Integers) -> tuple[int, int]:
    """Copy the low bits and find the range in one pass, as reading the input is the cost."""
    low = high = values[0]
    for index in range(len(values)):
        value = values[index]
        low_bits[index] = value
        low = min(low, value)
        high = max(high, value)
    return low, high


_BLOCK = 1024


@kernel
def count_below(edges: NDArray[Any], steps: int, values: NDArray[Any], codes: Integers) -> None:
    """A binary search without branches, one step at a time for a block, so that loads overlap."""
    for start in range(0, len(values), _BLOCK):
        block, below = values[start : start + _BLOCK], codes[start:]
        for power in range(steps - 1, -1, -1):
            ahead = edges[(1 << power) - 1 :]
            for index in range(len(block)):
                below[index] += np.int64(ahead[below[index]] < block[index]) << power


@kernel
def reassign(
    codes: Integers, uses: Integers, positions: Positions, targets: Positions, held: Flags
) -> int:
    """Give positions new codes, or zero for a negative one, and keep count of each code's uses.

    The codes that are left unused go to the start of `targets`. Return how many they are.
    """
    for row in range(len(positions)):
        old, new = codes[positions[row]], targets[row]
        if held[row]:
            uses[old] -= 1
        if new >= 0:
            uses[new] += 1
        codes[positions[row]], targets[row] = max(new, 0), old
    unused = 0
    for row in range(len(positions)):
        if held[row] and not uses[targets[row]]:
            targets[unused] = targets[row]
            unused += 1
    return unused
