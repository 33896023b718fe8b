"""How the decisions that a model had made fared, once their labels arrived."""

import numpy as np
from numpy.typing import NDArray

from stream_app.core.kernels.bits import LOWER, UPPER, Bits, Integers, Positions
from stream_app.core.kernels.compiled import kernel

# For each promise, how many objects tested it and how many went against it: of those that a class
# had accepted, the ones with another label, and of those with its label, the ones it had rejected.
ACCEPTING, REJECTING = 0, 1
# Both of those for all time, and for about so many of the latest tests.
EVER, LATELY = 0, 1
_LATEST = 500

# By class, then by period, promise, and tested or missed.
TrackRecord = dict[str, list[list[list[float]]]]


def score(
    record: TrackRecord, sets: Bits, classes: list[str], positions: Positions, labels: Integers
) -> None:
    """`sets` are as they were before the objects got these labels. A new class has no sets yet."""
    found = np.zeros((len(classes), 2, 2), np.int64)
    _score(sets, positions, labels, found)
    for index in np.flatnonzero(found.any(axis=(1, 2))).tolist():
        periods = record.setdefault(classes[index], [[[0, 0], [0, 0]], [[0, 0], [0, 0]]])
        for promise, (tested, missed) in enumerate(found[index].tolist()):
            ever, lately = periods[EVER][promise], periods[LATELY][promise]
            kept = min(1, max(0, _LATEST - tested) / (lately[0] or 1))
            ever[:] = ever[0] + tested, ever[1] + missed
            lately[:] = kept * lately[0] + tested, kept * lately[1] + missed


@kernel
def _score(sets: Bits, positions: Positions, labels: Integers, found: NDArray[np.int64]) -> None:
    for row in range(len(positions)):
        found[labels[row] - 1, REJECTING, 0] += 1
    for index in range(sets.shape[1]):
        lower, upper = sets[LOWER, index].view(np.uint8), sets[UPPER, index].view(np.uint8)
        for row in range(len(positions)):
            byte, bit = positions[row] >> 3, 0x80 >> (positions[row] & 7)
            is_member = labels[row] == index + 1
            if lower[byte] & upper[byte] & bit:
                found[index, ACCEPTING, 0] += 1
                found[index, ACCEPTING, 1] += not is_member
            elif is_member and not (lower[byte] | upper[byte]) & bit:
                found[index, REJECTING, 1] += 1
