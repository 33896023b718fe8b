"""Positions as portable Roaring bitmaps in base64.

After a renumbering, each starts with the numbering and a colon. A consumer that knows nothing of
renumbering then fails to decode it, where it would otherwise take it for other objects.
"""

from array import array
from base64 import b64decode, b64encode

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap

from stream_app.core.kernels.bits import Integers, Positions
from stream_app.errors import DamagedLog, quoted

EMPTY = b64encode(BitMap().serialize())


def prefix(numbering: int) -> bytes:
    return b"%d:" % numbering if numbering else b""


def bitmap_of(positions: Integers) -> BitMap:
    return BitMap(array("I", positions.astype(np.uint32).tobytes()))


def array_of(members: BitMap) -> NDArray[np.uint32]:
    return np.frombuffer(members.to_array(), np.uint32)


def encode_positions(positions: Positions) -> bytes:
    return b64encode(bitmap_of(positions).serialize())


def decode(text: str) -> BitMap:
    try:
        return BitMap.deserialize(b64decode(text[text.find(":", 0, 21) + 1 :], validate=True))
    except (ValueError, IndexError):
        raise DamagedLog(f"an event has {quoted(text)} in place of a Roaring bitmap") from None


def positions(listed: list[int] | str) -> BitMap:
    """An event's `positions`, in either encoding."""
    try:
        return decode(listed) if isinstance(listed, str) else BitMap(listed)
    except OverflowError:
        raise DamagedLog(f"an event has positions out of range: {quoted(listed)}") from None
