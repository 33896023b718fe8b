"""The hash by which Kafka's Java client, and so Streams and ksqlDB, choose a key's partition."""

import numpy as np

from stream_app.core.kernels.bits import Integers, Positions
from stream_app.core.kernels.compiled import kernel

_SEED, _FACTOR, _LOW = 0x9747B28C, 0x5BD1E995, 0xFFFFFFFF


def partitions_of(keys: list[bytes], partitions: int) -> Positions:
    lengths = np.fromiter(map(len, keys), np.int64, len(keys))
    hashes = np.empty(len(keys), np.int64)
    _murmur2(np.frombuffer(b"".join(keys), np.uint8), lengths, hashes)
    return (hashes & 0x7FFFFFFF) % partitions


@kernel
def _murmur2(text: Integers, lengths: Positions, hashes: Positions) -> None:
    stop = 0
    for row, length in enumerate(lengths):
        start, stop, hashed = stop, stop + length, _SEED ^ length
        for first in range(start, stop, 4):
            word = 0
            for index in range(min(4, stop - first)):
                word += text[first + index] * (1 << 8 * index)
            if stop - first < 4:
                hashed = (hashed ^ word) * _FACTOR & _LOW
            else:
                word = word * _FACTOR & _LOW
                hashed = (hashed * _FACTOR ^ (word ^ word >> 24) * _FACTOR) & _LOW
        hashed = (hashed ^ hashed >> 13) * _FACTOR & _LOW
        hashes[row] = hashed ^ hashed >> 15
