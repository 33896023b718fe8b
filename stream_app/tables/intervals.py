"""Makes intervals: from cells such as [1.9, 2.1], from two columns, or from a relative error."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import BadInput, quoted
from stream_app.tables.arrays import first_true
from stream_app.tables.numerals import is_numeric, parse_numbers
from stream_app.tables.table import MISSING_MARKERS, PADDING, Column
from stream_app.tables.words import Words

INTERVAL = pa.list_(pa.float64(), 2)

# Tried in this order, so that decimal commas can stand beside the separator.
_FORMS = (
    r"^\[(?P<low>[^;]*);(?P<high>[^;]*)\]$",
    r"^\[?(?P<low>[^\[]*[^.\[])\.\.(?P<high>[^.\]][^\]]*)\]?$",
    r"^\[(?P<low>[^,]*(?:,\d+)?\s*),\s(?P<high>[^,]*(?:,\d+)?\s*)\]$",
    r"^\[(?P<low>[^,]*),(?P<high>[^,]*)\]$",
)
_FLOAT_PARTS = r"^(?P<whole>-?\d+)\.?(?P<fraction>\d*)e?\+?(?P<exponent>-?\d*)$"


def pack(low: pa.Array, high: pa.Array) -> pa.Array:
    """Intervals from their ends. One missing end makes the whole interval missing."""
    ends = np.column_stack([_floats(end).to_numpy(zero_copy_only=False) for end in (low, high)])
    missing = np.isnan(ends).any(axis=1)
    ends[missing] = 0
    mask = pa.array(missing) if missing.any() else None
    return pa.FixedSizeListArray.from_arrays(pa.array(ends.ravel()), type=INTERVAL, mask=mask)


def _floats(numbers: pa.Array) -> pa.Array:
    return numbers.cast(pa.float64(), safe=False)


def from_ends(low: pa.Array, high: pa.Array, column: Column) -> pa.Array:
    """Check and pack each row's two ends."""
    low, high = _floats(low), _floats(high)
    for faulty, problem in (
        (pc.or_kleene(pc.is_inf(low), pc.is_inf(high)), "has an end that is not finite"),
        (pc.greater(low, high), "has its low end above its high end"),
    ):
        if (row := first_true(faulty)) is not None:
            raise column.fault(row, f"the interval [{low[row]}, {high[row]}] {problem}.")
    return pack(low, high)


def is_list(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def from_lists(column: Column) -> pa.Array:
    cells = column.cells.combine_chunks()
    kind = cells.type.value_type
    if not (is_numeric(kind) or pa.types.is_null(kind)):
        raise BadInput(
            f"Column {quoted(column.name)} holds lists that are not intervals of numbers. "
            "Leave it out with --ignore."
        )
    if (row := first_true(pc.not_equal(pc.list_value_length(cells), 2))) is not None:
        raise column.fault(row, f"{quoted(cells[row].as_py())} is not a [low, high] pair.")
    low, high = (pc.list_element(cells, end) for end in (0, 1))
    if kind != pa.float64():
        low, high = (end.cast(pa.string()).cast(pa.float64()) for end in (low, high))
    return from_ends(low, high, column)


def written_as_intervals(words: Words) -> bool:
    """Whether this is a column of intervals, perhaps among plain numbers and a few faults."""
    texts = words.distinct
    if pc.any(pc.match_substring_regex(texts, r"^\(.*,.*[\])]$|^\[.*,.*\)$")).as_py():
        return False  # Half-open ranges such as (0, 10] are the labels of bins.
    shaped = pc.match_substring_regex(texts, r"^\[.*[,;].*\]$|^\[?[^.]*\.?[^.]+\.\.[^.]")
    wordy = pc.match_substring_regex(texts, r"^\D*$|(?i)^\[?\s*[a-z]")
    intervals = pc.sum(pc.and_not(shaped, wordy)).as_py() or 0
    return bool(intervals and intervals >= pc.sum(pc.and_not(wordy, shaped)).as_py())


def from_words(words: Words, relative_error: float | None) -> pa.Array:
    """Read interval cells. A plain number is a point, or is widened by the relative error."""
    parts = [pc.extract_regex(words.distinct, form).flatten() for form in _FORMS]
    is_point = pc.is_null(pc.coalesce(*(part[0] for part in parts)))
    markers = pa.array([*MISSING_MARKERS, *words.column.options.missing])
    texts = [pc.coalesce(*(part[end] for part in parts), words.distinct) for end in (0, 1)]
    ends = []
    for end in (pc.utf8_trim(text, PADDING) for text in texts):
        absent = pc.is_in(end, markers)
        numbers = parse_numbers(pc.if_else(absent, None, end), words)
        words.refuse(
            pc.invert(pc.or_(absent, pc.is_finite(numbers).fill_null(False))),
            "is not an interval with finite ends, such as [1.9, 2.1] or 1.9..2.1. Correct it, "
            "or give --missing if it marks a missing value, or --text if the column holds "
            "categories.",
        )
        ends.append(numbers)
    low, high = ends
    words.refuse(pc.greater(low, high), "has its low end above its high end.")
    if relative_error and pc.any(is_point).as_py():
        wide_low, wide_high = widen(pc.if_else(is_point, low, None), relative_error)
        low, high = pc.coalesce(wide_low, low), pc.coalesce(wide_high, high)
    return from_ends(words.per_row(low), words.per_row(high), words.column)


def widen(numbers: pa.Array, relative_error: float) -> tuple[pa.Array, pa.Array]:
    """The ends of x ± ξ·|x|, each the float nearest to the exact decimal result.

    In floats, 3 * 0.95 is 2.8499999999999996, which would turn a tie into a miss. So the digits
    of x and of 1 ± ξ are multiplied as integers, and the product is rounded once, by parsing.
    """
    encoded = _floats(numbers).dictionary_encode()
    whole, fraction, exponent = pc.extract_regex(
        encoded.dictionary.cast(pa.string()), _FLOAT_PARTS
    ).flatten()
    error = Decimal(repr(float(relative_error)))
    places = -int(error.as_tuple().exponent)
    digits = pc.binary_join_element_wise(whole, fraction, "").cast(pa.decimal256(30, 0))
    power = pc.if_else(pc.equal(exponent, ""), "0", exponent).cast(pa.int32())
    power = pc.subtract(pc.subtract(power, pc.binary_length(fraction)), places).cast(pa.string())

    def times(factor: int) -> pa.Array:
        product = pc.multiply(digits, pa.scalar(Decimal(factor), pa.decimal256(40, 0)))
        return pc.binary_join_element_wise(product.cast(pa.string()), power, "e").cast(pa.float64())

    step = int(error.scaleb(places))
    nearer, farther = times(10**places - step), times(10**places + step)
    low, high = pc.min_element_wise(nearer, farther), pc.max_element_wise(nearer, farther)
    return low.take(encoded.indices), high.take(encoded.indices)
