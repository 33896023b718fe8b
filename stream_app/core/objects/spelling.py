"""The one name of a class or an object, whichever type of value a caller gives it as."""

import math
from decimal import Decimal

import pyarrow as pa

from stream_app.core.inputs.forms import python_cell


def spelled(given: object) -> str | None:
    """An integer or a boolean means its JSON spelling, and a missing value has none."""
    if isinstance(given, str):
        return str.__str__(given)  # `str` would give an enum member's name.
    match value := python_cell(given):
        case None:
            return None
        case bool():
            return "true" if value else "false"
        case int() | float() if is_whole(value):
            return str(int(value))
        case float() if math.isnan(value):
            return None
        case Decimal():
            return spelled(float(value))
        case pa.Scalar():
            return spelled(value.as_py())
    return str(value)


def is_whole(number: float) -> bool:
    """A DataFrame column of integers with a gap holds 1.0 for 1. Larger floats skip integers."""
    return isinstance(number, int) or (number.is_integer() and abs(number) <= 2**53)
