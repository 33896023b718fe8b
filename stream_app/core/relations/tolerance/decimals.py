"""The decimal that `repr` prints for a float, inside a kernel.

This is Raffaello Giulietti's Schubfach method. Scale the range of reals that round to the
float by a power of ten, so that it holds at least one integer and at most one multiple of
ten. The answer is that multiple if there is one, and otherwise the nearest integer inside.
"""

import numpy as np

from stream_app.core.kernels.compiled import kernel
from stream_app.core.relations.tolerance.arrays import Words

_LEAST_POWER, _GREATEST_POWER = -292, 324
_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)


def _leading_bits_of_powers_of_ten() -> Words:
    """The first 128 bits of each power, rounded up, as a high and a low word."""
    words = []
    for power in range(_LEAST_POWER, _GREATEST_POWER + 1):
        whole = 10 ** abs(power)
        if power >= 0:
            leading = -(-(whole << 128) >> whole.bit_length())
        else:
            leading = -(-(1 << (127 + whole.bit_length())) // whole)
        words.append(divmod(leading, 1 << 64))
    return np.array(words, np.uint64)


_POWERS = _leading_bits_of_powers_of_ten()


@kernel
def _high_product(left: np.uint64, right: np.uint64) -> np.uint64:
    left_high, left_low = left >> _HALF, left & _LOW_HALF
    right_high, right_low = right >> _HALF, right & _LOW_HALF
    middle = left_high * right_low + ((left_low * right_low) >> _HALF)
    crossed = left_low * right_high + (middle & _LOW_HALF)
    return left_high * right_high + (middle >> _HALF) + (crossed >> _HALF)


@kernel
def _scale(value: int, power: int) -> np.int64:
    """Multiply by the power's leading bits; an inexact result is odd, so it ties with nothing."""
    factor = np.uint64(value)
    high, low = _POWERS[power - _LEAST_POWER, 0], _POWERS[power - _LEAST_POWER, 1]
    carried = _high_product(low, factor)
    fraction = high * factor + carried
    whole = np.int64(_high_product(high, factor)) + np.int64(fraction < carried)
    return whole | np.int64(fraction > np.uint64(1))


@kernel
def shortest_decimal(bits: int) -> tuple[int, int]:
    """Return (digits, exponent) for a finite float's bits: it means digits * 10**exponent."""
    sign = -1 if bits < 0 else 1
    fraction, biased = bits & ((1 << 52) - 1), (bits >> 52) & 0x7FF
    if fraction == 0 and biased == 0:
        return 0, 0
    significand = fraction | (1 << 52) if biased else fraction
    binary_exponent = max(biased, 1) - 1075
    # Below a power of two, floats are twice as dense.
    lopsided = 1 if fraction == 0 and biased > 1 else 0
    # The constants are log10(2), log10(4/3) and log2(10) in fixed point.
    exponent = (binary_exponent * 1262611 - lopsided * 524031) >> 22
    shift = binary_exponent + ((-exponent * 1741647) >> 19) + 1

    # These three are in quarters. The range's ends belong to an even significand only.
    excluded = significand & 1
    least = _scale((4 * significand - 2 + lopsided) << shift, -exponent) + excluded
    centre = _scale((4 * significand) << shift, -exponent)
    most = _scale((4 * significand + 2) << shift, -exponent) - excluded

    digits = int(centre >> 2)
    tens = digits // 10
    if tens and least <= 40 * tens:
        return sign * tens, exponent + 1
    if tens and 40 * tens + 40 <= most:
        return sign * (tens + 1), exponent + 1
    nearer_above = centre + (digits & 1) > 4 * digits + 2
    if least > 4 * digits or (nearer_above and 4 * digits + 4 <= most):
        digits += 1
    return sign * digits, exponent
