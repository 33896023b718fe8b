"""Reads the columns that are about the objects themselves: their ids and their decision."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import BadInput, quoted
from stream_app.tables.arrays import first_true, present
from stream_app.tables.attributes import MAX_CATEGORIES, Attribute
from stream_app.tables.numerals import are_codes, plain_numbers
from stream_app.tables.table import Column, listed
from stream_app.tables.words import Words, check_case, commonest_case, read_words

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|index|uid|uuid)$|^id[\W_])|[a-z](Id|ID)$")


def read_ids(column: Column, may_repeat: bool = False) -> pa.Array:
    """Ids as text, exactly as written. None may be missing."""
    words = read_words(column)
    if (row := first_true(pc.is_null(words.codes))) is not None:
        raise column.fault(row, "the id is missing.")
    if may_repeat:
        return words.per_row(words.distinct)
    if len(words.distinct) < len(words.codes):
        repeated = np.flatnonzero(words.counts() > 1)
        first, second = np.flatnonzero(present(words.codes) == repeated[0])[:2]
        raise BadInput(
            f"Column {quoted(column.name)} repeats ids: "
            f"{some_of(words.distinct.take(repeated))}. "
            f"The first is in rows {column.row_numbers[first]} and {column.row_numbers[second]}."
        )
    return words.distinct


def some_of(texts: pa.Array) -> str:
    return listed(texts[:5].to_pylist(), total=len(texts))


def read_decision(column: Column) -> pa.Array:
    """Labels as integers if all are whole numbers, or else as text; null if unlabelled."""
    numbers = plain_numbers(column)
    if numbers is not None and pa.types.is_integer(numbers.type):
        return numbers
    words = read_words(column)
    words = words.respelled(_usual_spellings(words))
    if column.options.letter_case == "fold":
        words = commonest_case(words)
    elif column.options.letter_case is None:
        check_case(words)
    return words.per_row(words.distinct)


def _usual_spellings(words: Words) -> pa.Array:
    """Give a class one name in every format: true for TRUE, and 1.5 for 1.50 or 1,5."""
    texts = words.distinct
    if pc.all(pc.match_substring_regex(texts, "(?i)^(true|false)$")).as_py():
        return pc.utf8_lower(texts)
    mark = words.column.options.decimal or words.column.usual_decimal or "."
    numeric = pc.all(pc.match_substring_regex(texts, rf"^-?\d+([{mark}]\d+)?$")).as_py()
    if not numeric or are_codes(words):
        return texts
    with_point = pc.replace_substring(texts, ",", ".")
    return pc.replace_substring_regex(with_point, r"\.0+$|(\.\d*[1-9])0+$", r"\1")


def is_nearly_unique(values: pa.Array) -> bool:
    """Whether most objects would be alone with their value."""
    codes = values.indices if pa.types.is_dictionary(values.type) else values
    filled = len(values) - values.null_count
    if pa.types.is_dictionary(values.type) and 2 * len(values.dictionary) <= filled:
        return False
    counts = present(pc.value_counts(codes.drop_null()).field("counts"))
    if len(counts) <= MAX_CATEGORIES:
        # In a tiny table even a real attribute has few repeats, so only none at all counts.
        return len(counts) == len(values) >= 4
    return bool(2 * np.count_nonzero(counts == 1) > filled)


def looks_like_id(attribute: Attribute) -> bool:
    """Nearly unique text, or whole numbers that number the rows or are named as ids are."""
    values = attribute.values
    if attribute.kind == "text":
        return is_nearly_unique(values)
    if not pa.types.is_integer(values.type) or values.null_count == len(values):
        return False
    if _ID_NAME.search(attribute.name):
        return is_nearly_unique(values)
    extremes = pc.min_max(values).as_py()
    span = extremes["max"] - extremes["min"] + 1
    if len(values) < 4 or not len(values) <= span <= 1.1 * len(values):
        return False
    return bool(pc.count_distinct(values).as_py() == len(values))
