"""Positions as portable Roaring bitmaps in base64.

After a renumbering, each starts with the numbering and a colon. A consumer that knows nothing of
renumbering then fails to decode it, where it would otherwise take it for other objects.
"""

from array import array
from base64 import b64decode, b64encode

import numpy as np
from pyroaring import BitMap

from stream_app.core.kernels.bits import Positions
from stream_app.errors import DamagedLog, quoted

EMPTY = b64encode(BitMap().serialize())


def prefix(numbering: int) -> bytes:
    return b"%d:" % numbering if numbering else b""


def encode_positions(positions: Positions) -> bytes:
    return b64encode(BitMap(array("I", positions.astype(np.uint32).tobytes())).serialize())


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
