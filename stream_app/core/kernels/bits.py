"""Sets of objects as packed bits, one per position, in the bit order of a Redis bitmap."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Integers = NDArray[np.integer[Any]]
Positions = NDArray[np.int64]
Flags = NDArray[np.bool_]

WORD = 64
SIDES = ("lower", "upper")
LOWER, UPPER = 0, 1
# In a list of rows, the row of a set that is empty and takes no room.
NOBODY = -1


def capacity(positions: int) -> int:
    """Whole words with up to 3% to spare, so that new objects seldom force a copy."""
    step = max(WORD, 1 << max(0, positions.bit_length() - 6))
    return (positions // step + 1) * step


def widened(array: NDArray[Any], length: int) -> NDArray[Any]:
    """The array with zeros after the end of its last axis."""
    if array.shape[-1] == length:
        return array
    wider = np.zeros((*array.shape[:-1], length), array.dtype)
    wider[..., : array.shape[-1]] = array
    return wider


def grown(array: NDArray[Any], rows: int, exactly: bool = False) -> NDArray[Any]:
    """The array with at least this many rows. New ones are zero, and some are to spare."""
    if len(array) >= rows:
        return array
    longer = np.zeros((rows if exactly else rows + rows // 8, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def narrowest(values: int) -> np.dtype[Any]:
    """The smallest unsigned type with this many different values."""
    return np.min_scalar_type(max(values - 1, 0))


def pack(flags: NDArray[np.bool_]) -> Bits:
    """The last axis is a whole number of words."""
    return np.packbits(flags, axis=-1).view(np.uint64)


def unpack(bits: Bits) -> NDArray[np.bool_]:
    return np.unpackbits(np.ascontiguousarray(bits).view(np.uint8), axis=-1).view(np.bool_)


def positions_of(bits: Bits) -> Positions:
    return unpack(bits).ravel().nonzero()[0]


def united(positions: Positions, others: list[Positions]) -> Positions:
    """Sorted, and each once. The first are distinct already."""
    if not any(map(len, others)):
        return np.sort(positions)
    everyone = np.sort(np.concatenate([positions, *others]))
    return everyone.compress(np.append(True, everyone[1:] != everyone[:-1]))


def sizes(sets: Bits) -> Any:
    """Of each set along the last axis: a number, or a list of them."""
    return np.bitwise_count(sets).sum(axis=-1).tolist()


def size(bits: Bits) -> int:
    return int(sizes(bits.reshape(-1)))


def union(sets: Bits) -> Bits:
    members: Bits = np.bitwise_or.reduce(sets, axis=0)
    return members


def bit_at(bits: Bits, positions: Positions | int) -> NDArray[np.bool_]:
    return (bits.view(np.uint8)[..., positions >> 3] & (0x80 >> (positions & 7))).astype(np.bool_)


def flip(bits: Bits, positions: Positions) -> None:
    np.bitwise_xor.at(bits.view(np.uint8), positions >> 3, (0x80 >> (positions & 7)).astype("u1"))
