"""The decimal that `repr` prints for a float, as integers. orjson prints the same digits."""

import numpy as np
import orjson
from numpy.typing import NDArray

from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.intervals.arrays import Floats, Integers

# orjson holds the interpreter while it prints.
_AT_ONCE = 1 << 15
_COMMA, _CLOSE, _MINUS, _POINT, _E, _ZERO, _NINE = b",]-.e09"


def shortest_decimals(floats: Floats) -> Integers:
    """A row (digits, exponent) for each finite float, which means digits * 10**exponent."""
    decimals = np.empty((len(floats), 2), np.int64)
    for start in range(0, len(floats), _AT_ONCE):
        text = orjson.dumps(floats[start : start + _AT_ONCE], option=orjson.OPT_SERIALIZE_NUMPY)
        _read(np.frombuffer(text, np.uint8), decimals[start:])
    return decimals


@kernel
def _read(text: NDArray[np.uint8], decimals: Integers) -> None:
    """`whole` is the number being read: first the digits, then the power after an `e`."""
    row, sign, whole, places, after_point, has_power = 0, 1, 0, 0, False, False
    for byte in text:
        if _ZERO <= byte <= _NINE:
            whole, places = 10 * whole + byte - _ZERO, places + after_point
        elif byte == _POINT:
            after_point = True
        elif byte == _MINUS:
            sign = -1
        elif byte in (_E, _COMMA, _CLOSE):
            if has_power:
                decimals[row, 1] += sign * whole
            else:
                decimals[row, 0], decimals[row, 1] = sign * whole, -places
            sign, whole, places, after_point, has_power = 1, 0, 0, False, byte == _E
            row += not has_power
