"""Thresholds as the decimals that were typed, compared in integers so that ties are exact."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from stream_app.core.kernels.compiled import kernel

Whole = int | np.int64 | np.uint16


def as_typed(number: float) -> Fraction:
    return Fraction(repr(number))


class Share(NamedTuple):
    """A fraction small enough for 64-bit products, which orders counts as the real one does."""

    numerator: int
    denominator: int
    rounded_up: int


def share(exact: Fraction, largest_total: int = 2**31) -> Share:
    # No count/total lies strictly between the two, so only a tie needs to know the direction.
    near = exact.limit_denominator(largest_total)
    return Share(near.numerator, near.denominator, int(near > exact))


@kernel
def exceeds(count: Whole, total: Whole, limit: Share) -> bool | np.bool_:
    """Whether count / total > limit, for total > 0."""
    return count * limit.denominator + limit.rounded_up > total * limit.numerator
