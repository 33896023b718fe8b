"""Positions as portable Roaring bitmaps in base64."""

import struct
from array import array
from base64 import b64decode, b64encode

import numpy as np
from pyroaring import BitMap

from stream_app.core.bits import Bits, Positions, widened

# The format's constants: a container covers 65,536 positions, and lists up to 4,096 of them.
_COOKIE_WITHOUT_RUNS = 12346
_CONTAINER_WORDS = 1024
_LONGEST_ARRAY = 4096
_REVERSED = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little").tobytes()


def serialize(bits: Bits, first_word: int = 0) -> bytes:
    """A dense container is our own bits in another order, so no list of positions is made.

    `first_word` is where `bits` starts in the whole set, at the start of a container.
    """
    rows = -(-len(bits) // _CONTAINER_WORDS)
    blocks = widened(bits, rows * _CONTAINER_WORDS).reshape(rows, _CONTAINER_WORDS)
    sizes = np.bitwise_count(blocks).sum(axis=1, dtype=np.int64)
    keys = np.flatnonzero(sizes)
    containers = [
        blocks[key].tobytes().translate(_REVERSED)
        if sizes[key] > _LONGEST_ARRAY
        else np.flatnonzero(np.unpackbits(blocks[key].view("u1")).view("?")).astype("<u2").tobytes()
        for key in keys
    ]
    described = np.column_stack([keys + first_word // _CONTAINER_WORDS, sizes[keys] - 1])
    starts = np.cumsum([8 + 8 * len(keys), *map(len, containers)])[:-1]
    header = struct.pack("<II", _COOKIE_WITHOUT_RUNS, len(keys))
    header += described.astype("<u2").tobytes() + starts.astype("<u4").tobytes()
    return b"".join([header, *containers])


def to_bitmap(bits: Bits) -> BitMap:
    return BitMap.deserialize(serialize(bits))


def encode(bits: Bits, first_word: int = 0) -> bytes:
    return b64encode(serialize(bits, first_word))


def encode_positions(positions: Positions) -> str:
    return b64encode(BitMap(array("I", positions.astype(np.uint32).tobytes())).serialize()).decode()


def decode(text: str) -> BitMap:
    return BitMap.deserialize(b64decode(text, validate=True))


def positions(listed: list[int] | str) -> BitMap:
    """An event's `positions`, in either encoding."""
    return decode(listed) if isinstance(listed, str) else BitMap(listed)


EMPTY = b64encode(struct.pack("<II", _COOKIE_WITHOUT_RUNS, 0))
