"""Decides what a column holds (text, numbers, booleans or intervals) and reads it as that."""

from dataclasses import dataclass, replace
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from stream_app.tables import intervals, numerals
from stream_app.tables.arrays import strings
from stream_app.tables.table import Column
from stream_app.tables.words import Words, check_case, lower_case, read_words

Kind = Literal["text", "number", "boolean", "interval"]

MAX_CATEGORIES = 10

_NON_FINITE = r"(?i)^[-+]?(inf|infinity|nan)$"
_DECORATED_NUMBER = (
    r"^(?P<before>[-(]?[$€£¥]?\s?)(?P<number>[-+]?\d[\d.,]*)(?P<after>\s?[^\d\s]{0,8})$"
)


@dataclass(frozen=True)
class Attribute:
    """A column's values. `words` is kept for text, `ends` for a joined low and high column."""

    name: str
    kind: Kind
    values: pa.Array
    words: Words | None = None
    ends: tuple[str, str] | None = None


def infer(column: Column, relative_error: float | None = None) -> Attribute:
    """Read a column as whatever it holds. Letter case is not looked at yet."""
    kind = column.cells.type
    if intervals.is_list(kind):
        return Attribute(column.name, "interval", intervals.from_lists(column))
    if (numbers := numerals.plain_numbers(column)) is not None:
        return Attribute(column.name, "number", numbers)
    words = read_words(column)
    if len(words.distinct) <= 8 and (truths := _truths(words)).null_count == 0 and len(truths):
        return Attribute(column.name, "boolean", words.per_row(truths))
    if pa.types.is_dictionary(kind) or numerals.are_codes(words):
        return text_attribute(words)
    if intervals.written_as_intervals(words):
        return Attribute(column.name, "interval", intervals.from_words(words, relative_error))
    numbers = numerals.parse_numbers(words.distinct, words)
    if _meant_as_numbers(words, numbers):
        return Attribute(column.name, "number", numerals.numbers_by_row(words, numbers))
    _refuse_decorated_numbers(words)
    return text_attribute(words)


def needs_bins(numbers: pa.Array) -> bool:
    """Whether narrowed numbers are measurements: with fractions, or with many distinct values."""
    if pa.types.is_floating(numbers.type):
        return True
    extremes = pc.min_max(numbers).as_py()
    if extremes["min"] is None or extremes["max"] - extremes["min"] < MAX_CATEGORIES:
        return False
    parts = (numbers[:1000], numbers)
    return any(pc.count_distinct(part).as_py() > MAX_CATEGORIES for part in parts)


def _meant_as_numbers(words: Words, numbers: pa.Array) -> bool:
    """Text among measurements is a fault, but 2, 3, 4 and 5more are categories."""
    found = numbers.drop_null()
    non_finite = pc.sum(pc.match_substring_regex(words.distinct, _NON_FINITE)).as_py() or 0
    if len(found) + non_finite == len(numbers):
        return len(found) > 0 or not non_finite
    return 2 * len(found) >= len(numbers) and needs_bins(numerals.narrowed(found))


def _refuse_decorated_numbers(words: Words) -> None:
    """As categories, measurements such as 12.5 kg would lose their order without a word."""
    if not pc.all(pc.match_substring_regex(words.distinct, _DECORATED_NUMBER)).as_py():
        return
    before, number, after = pc.extract_regex(words.distinct, _DECORATED_NUMBER).flatten()
    decorations = pc.unique(pc.binary_join_element_wise(before, after, strings([""])[0]))
    digits = pc.match_substring_regex(number, r"^[-+]?\d+([.,]\d{3})*([.,]\d+)?$")
    if (
        len({text.strip("-() ") for text in decorations.to_pylist()}) > 1
        or not pc.all(digits).as_py()
    ):
        return
    if len(number) > MAX_CATEGORIES or pc.any(pc.match_substring_regex(number, "[.,]")).as_py():
        words.refuse(
            pc.not_equal(words.distinct, number),
            "is a number with a unit or a symbol. Leave only the numbers in the cells, or give "
            "--text to read the column as categories, or --ignore to leave it out.",
        )


def _truths(words: Words) -> pa.Array:
    position = pc.index_in(pc.utf8_lower(words.distinct), strings(["false", "true"]))
    return position.cast(pa.bool_())


def text_attribute(words: Words) -> Attribute:
    return Attribute(words.column.name, "text", words.as_dictionary(), words)


def settle_case(attribute: Attribute, letter_case: str | None) -> Attribute:
    """Fold text, or keep it, or stop if that matters and the user has not said which."""
    if attribute.words is None or letter_case == "keep":
        return attribute
    if letter_case == "fold":
        return text_attribute(lower_case(attribute.words))
    check_case(attribute.words)
    return attribute


def read_numbers(column: Column) -> pa.Array:
    if (numbers := numerals.plain_numbers(column)) is not None:
        return numbers
    words = read_words(column)
    return numerals.numbers_by_row(words, numerals.parse_numbers(words.distinct, words))


def read_booleans(column: Column) -> pa.Array:
    words = read_words(column)
    truths = _truths(words)
    words.refuse(pc.is_null(truths), "is neither true nor false.")
    return words.per_row(truths)


def read_intervals(column: Column, relative_error: float | None) -> pa.Array:
    if intervals.is_list(column.cells.type):
        return intervals.from_lists(column)
    if (numbers := numerals.plain_numbers(column)) is not None:
        return numbers_as_intervals(numbers, column, relative_error)
    return intervals.from_words(read_words(column), relative_error)


def numbers_as_intervals(
    numbers: pa.Array, column: Column, relative_error: float | None
) -> pa.Array:
    low, high = intervals.widen(numbers, relative_error) if relative_error else (numbers, numbers)
    return intervals.from_ends(low, high, column)


def join_ends(name: str, low: Column, high: Column) -> Attribute:
    both = replace(low, name=f"{low.name}..{high.name}")
    values = intervals.from_ends(read_numbers(low), read_numbers(high), both)
    return Attribute(name, "interval", values, ends=(low.name, high.name))
