"""Reads numbers, with either decimal mark and with or without thousands marks."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.core.kernels.arrow import arrow_of, buffers_of
from stream_app.tables.arrays import except_where, first_true, is_true, only_where, present
from stream_app.tables.table import EITHER_MARK, Column, tidy
from stream_app.tables.words import Words

_PROBE_CELLS = 256
_EXACT_INTEGERS = 2**53
_THOUSANDS = {".": r"[, '\x{a0}\x{202f}\x{2019}]", ",": r"[. '\x{a0}\x{202f}\x{2019}]"}
# A mark that is followed by exactly three digits may separate thousands, so it proves nothing.
_PROOF_OF_MARK = re.compile(
    r"[-+]?(?:(?:0|\d{4,})([.,])\d+|\d+(?:[., ]\d{3})*([.,])(?:\d\d?|\d{4,}))"
)


def usual_decimal(rows: Iterable[Sequence[str]]) -> str | None:
    """The decimal mark of the unambiguous numbers in these rows, if they agree."""
    proofs = (_PROOF_OF_MARK.fullmatch(cell) for row in rows for cell in row)
    marks = {proof[1] or proof[2] for proof in proofs if proof}
    return marks.pop() if len(marks) == 1 else None


def is_numeric(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def plain_numbers(column: Column) -> pa.Array | None:
    """The quick path: a column of numbers that need no tidying, or else None."""
    if is_numeric(column.cells.type):
        return _typed_numbers(column)
    if not pa.types.is_string(column.cells.type):
        return None
    if (digits := _single_digits(column.cells)) is not None:
        return _without_markers(digits, column)
    if (numbers := _cast(column.cells, pa.int64())) is not None:
        # Leading zeros mark a code such as 007. This also keeps Arrow from reading 0x1F as 31.
        if any(map(_has_leading_zero, filter(len, column.cells.chunks))):
            return None
    elif (column.options.decimal or column.usual_decimal) in (None, "."):
        numbers = _cast(column.cells, pa.float64())
        if numbers is None or not _is_ordinary(numbers):
            return None
    else:
        return None
    return narrowed(_without_markers(numbers.combine_chunks(), column))


def _cast(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        # A cast that fails is slow, because it goes on to the end. Most fail on the first cells.
        cells[:_PROBE_CELLS].cast(kind)
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def _single_digits(cells: pa.ChunkedArray) -> pa.Array | None:
    """Discretised tables are all single digits, which need no parsing."""
    if cells.null_count:
        return None
    parts = []
    for starts, data in map(buffers_of, filter(len, cells.chunks)):
        digits = data[starts[0] :] - np.uint8(ord("0"))
        if not (np.diff(starts) == 1).all() or digits.max() > 9:
            return None
        parts.append(digits)
    return arrow_of(np.concatenate(parts).view(np.int8))


def _has_leading_zero(texts: pa.Array) -> bool:
    starts, data = buffers_of(texts)
    return bool((data.take(starts[:-1][np.diff(starts) > 1]) == ord("0")).any())


def _is_ordinary(numbers: pa.ChunkedArray) -> bool:
    """No infinity, no NaN, and no integer so long that a float would lose digits of it."""
    for chunk in numbers.chunks:
        values = present(chunk)
        if len(values) and not -_EXACT_INTEGERS < values.min() <= values.max() < _EXACT_INTEGERS:
            return False
    return True


def _typed_numbers(column: Column) -> pa.Array | None:
    numbers = column.cells.combine_chunks()
    if pa.types.is_integer(numbers.type):
        fits = (pc.max(numbers).as_py() or 0) < 2**63
        return narrowed(_without_markers(numbers.cast(pa.int64()), column)) if fits else None
    if numbers.type == pa.float16():
        numbers = numbers.cast(pa.float32())
    if numbers.type != pa.float64():
        # Through text, so that a 32-bit 0.1 stays 0.1 and does not become 0.10000000149.
        numbers = numbers.cast(pa.string()).cast(pa.float64())
    if pc.any(is_nan := pc.is_nan(numbers)).as_py():
        numbers = except_where(is_nan, numbers)
    numbers = _without_markers(numbers, column)
    if (row := first_true(pc.is_inf(numbers))) is not None:
        raise column.fault(
            row,
            f"{numbers[row]} is not a finite number. If it means a missing value, "
            f"give --missing={numbers[row]}.",
        )
    return narrowed(numbers)


def _without_markers(numbers: pa.Array, column: Column) -> pa.Array:
    """Apply markers such as --missing=-999 to numbers, however they were spelled."""
    for marker in column.options.missing:
        try:
            value = float(tidy(marker))
        except ValueError:
            continue
        is_marker = pc.equal(numbers.cast(pa.float64(), safe=False), value)
        numbers = except_where(is_marker, numbers)
    return numbers


def narrowed(numbers: pa.Array) -> pa.Array:
    """Whole numbers in the narrowest integer type that holds them; others as they are."""
    if pa.types.is_floating(numbers.type):
        for part in (numbers[:_PROBE_CELLS], numbers):
            if pc.any(pc.not_equal(pc.floor(part), part)).as_py():
                return numbers
    extremes = pc.min_max(numbers).as_py()
    size = max(-(extremes["min"] or 0), extremes["max"] or 0)
    for bits, kind in ((7, pa.int8()), (15, pa.int16()), (31, pa.int32()), (53, pa.int64())):
        if size < 2**bits:
            return numbers.cast(kind, safe=False)
    return numbers


def parse_numbers(texts: pa.Array, words: Words) -> pa.Array:
    """One float for each of the texts, which run parallel to the words; null if no number."""
    texts = pc.replace_substring(texts, "\u2212", "-")
    column = words.column
    if column.options.decimal:
        return _parse(texts, column.options.decimal)
    with_point, with_comma = _parse(texts, "."), _parse(texts, ",")
    if with_point.null_count != with_comma.null_count:
        return min(with_point, with_comma, key=lambda numbers: int(numbers.null_count))
    if column.usual_decimal in (None, EITHER_MARK):
        in_doubt = pc.match_substring_regex(texts, f"[{column.usual_decimal or ','}]")
        words.refuse(
            pc.and_(pc.not_equal(with_point, with_comma), in_doubt),
            "may have a decimal mark or a thousands mark. Give --decimal ',' or --decimal '.'.",
        )
    return with_comma if column.usual_decimal == "," else with_point


def _parse(texts: pa.Array, decimal: str) -> pa.Array:
    thousands = _THOUSANDS[decimal]
    whole = rf"\d+|[1-9]\d{{0,2}}({thousands}\d{{3}})+"
    pattern = rf"^[-+]?(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?$"
    numerals = only_where(pc.match_substring_regex(texts, pattern), texts)
    digits = pc.replace_substring(pc.replace_substring_regex(numerals, thousands, ""), ",", ".")
    return digits.cast(pa.float64())


def are_codes(words: Words) -> bool:
    """Digits with leading zeros, or more of them than a number holds, name things."""
    texts = words.distinct
    if not pc.all(pc.match_substring_regex(texts, r"^\d+$")).as_py():
        return False
    return bool(pc.any(pc.match_substring_regex(texts, r"^0\d|^\d{19}")).as_py())


def numbers_by_row(words: Words, numbers: pa.Array) -> pa.Array:
    """Each row's number, given each word's. Every word must be a finite number."""
    refuse_non_numbers(words, numbers)
    exact = _cast(pa.chunked_array([words.distinct]), pa.int64())
    numbers = numbers if exact is None else exact.combine_chunks()
    return words.per_row(narrowed(_without_markers(numbers, words.column)))


def refuse_non_numbers(words: Words, numbers: pa.Array) -> None:
    words.refuse(
        pc.invert(is_true(pc.is_finite(numbers))),
        "is not a finite number, in a column of numbers. Correct it, or give --missing if it "
        "marks a missing value. A column of categories is loaded with --text.",
    )
