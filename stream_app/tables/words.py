"""A column as text: its distinct values, tidied, and each row's position among them.

Whatever is slow is done once for each distinct value, not once for each row.
"""

import unicodedata
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stream_app.errors import BadInput, quoted
from stream_app.tables.arrays import except_where, first_true, is_true, present, strings
from stream_app.tables.table import MISSING_MARKERS, PADDING, Column, listed, tidy


@dataclass(frozen=True)
class Words:
    """`distinct` is in order of first appearance. A missing cell has a null code."""

    column: Column
    distinct: pa.Array
    codes: pa.Array

    def per_row(self, per_word: pa.Array) -> pa.Array:
        return per_word.take(self.codes)

    def counts(self) -> NDArray[np.int64]:
        return np.bincount(present(self.codes), minlength=len(self.distinct))

    def as_dictionary(self) -> pa.Array:
        size = len(self.distinct)
        narrow = pa.int8() if size < 2**7 else pa.int16() if size < 2**15 else pa.int32()
        codes = self.codes.cast(narrow, safe=False)
        return pa.DictionaryArray.from_arrays(codes, self.distinct, safe=False)

    def respelled(self, spellings: pa.Array) -> "Words":
        """Replace each word, merging those that become equal. A null makes it missing."""
        if spellings.equals(self.distinct):
            return self
        merged = spellings.dictionary_encode()
        return Words(self.column, merged.dictionary, merged.indices.take(self.codes))

    def refuse(self, faulty: pa.Array, problem: str) -> None:
        """If the mask marks any word, raise an error that names its first row."""
        if (word := first_true(faulty)) is not None:
            row = pc.index(self.codes, word).as_py()
            raise self.column.fault(row, f"{quoted(self.distinct[word].as_py())} {problem}")


def read_words(column: Column) -> Words:
    cells = column.cells
    if pa.types.is_dictionary(cells.type):
        cells = pa.chunked_array(
            [_as_text(chunk.dictionary, column).take(chunk.indices) for chunk in cells.chunks]
        )
    elif pa.types.is_null(cells.type) or cells.type == pa.float16() or _is_nested(cells.type):
        cells = pa.chunked_array([_as_text(cells.combine_chunks(), column)])
    encoded = cells.dictionary_encode().combine_chunks()
    texts = _normalized(pc.utf8_trim(_as_text(encoded.dictionary, column), PADDING), "NFC")
    markers = strings([*MISSING_MARKERS, *map(tidy, column.options.missing)])
    words = Words(column, encoded.dictionary, encoded.indices)
    return words.respelled(except_where(pc.is_in(texts, markers), texts))


def _is_nested(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType)


def _normalized(texts: pa.Array, form: Literal["NFC", "NFKC"]) -> pa.Array:
    accented = is_true(pc.invert(pc.string_is_ascii(texts)))
    if not pc.any(accented).as_py():
        return texts
    # Arrow's own NFC leaves accents apart from their letters in some releases.
    composed = [unicodedata.normalize(form, text) for text in texts.filter(accented).to_pylist()]
    return pc.replace_with_mask(texts, accented, strings(composed))


def _as_text(values: pa.Array, column: Column) -> pa.Array:
    """Spell typed values as a CSV file would, so that every format gives the same text."""
    kind = values.type
    if pa.types.is_floating(kind):
        values = values.cast(pa.float32()) if kind == pa.float16() else values
        values = pc.if_else(pc.is_nan(values), None, values)
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**53))
        integers = pc.if_else(whole, values, None).cast(pa.int64())
        return pc.coalesce(integers.cast(pa.string()), values.cast(pa.string()))
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(values.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "")
    if getattr(kind, "extension_name", "") in ("pandas.interval", "arrow.uuid"):
        return pa.array([_spell_extension(value, kind) for value in values.to_pylist()], "string")
    try:
        return values.cast(pa.string())
    except pa.ArrowException:
        raise BadInput(
            f"Column {quoted(column.name)} holds {quoted(str(kind))} values, which are not "
            "numbers, text or intervals. Leave it out with --ignore."
        ) from None


def _spell_extension(value: object, kind: pa.DataType) -> str | None:
    if isinstance(value, dict):
        opening = "[" if kind.closed in ("left", "both") else "("
        closing = "]" if kind.closed in ("right", "both") else ")"
        return f"{opening}{value['left']}, {value['right']}{closing}"
    return None if value is None else str(value)


def lower_case(words: Words) -> Words:
    return words.respelled(_case_keys(words.distinct))


def commonest_case(words: Words) -> Words:
    """Merge words that differ only in case under their commonest spelling."""
    commonest_first = words.distinct.take(np.argsort(-words.counts(), kind="stable"))
    keys = _case_keys(commonest_first)
    return words.respelled(commonest_first.take(pc.index_in(_case_keys(words.distinct), keys)))


def check_case(words: Words) -> None:
    """Stop at words that differ only in case: Yes and yes are one value, Aa and aa are two."""
    keys = present(_case_keys(words.distinct).dictionary_encode().indices)
    sizes = np.bincount(keys)
    if len(sizes) < len(keys):
        clashes = np.flatnonzero(sizes > 1)
        shown = [listed(words.distinct.filter(keys == key).to_pylist()) for key in clashes[:3]]
        more = f"; and {len(clashes) - 3:,} more" if len(clashes) > 3 else ""
        raise BadInput(
            f"Column {quoted(words.column.name)} has values that differ only in letter case, "
            f"letter width or a final period: {'; '.join(shown)}{more}. "
            "Give --letter-case fold if they mean the same, or keep if they do not."
        )


def _case_keys(texts: pa.Array) -> pa.Array:
    """What is left of each text without its case, full-width forms and a final period."""
    texts = pc.replace_substring_regex(_normalized(texts, "NFKC"), r"(\pL)\.$", r"\1")
    # Through upper case, so that letters with two small forms, such as sigma, meet.
    return pc.utf8_lower(pc.utf8_upper(texts))
