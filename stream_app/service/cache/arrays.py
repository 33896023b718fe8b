"""A space's objects, sets and columns as arrays to store, and back."""

from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np
import orjson

from stream_app.core.approximation.sets import Approximations
from stream_app.core.kernels.bits import WORD, Bits
from stream_app.core.objects.ids import Ids
from stream_app.core.objects.population import Population
from stream_app.core.table.columns import CodedColumn, Column, FloatColumn
from stream_app.core.table.dictionary import Dictionary
from stream_app.service.cache.layout import OBJECTS, SETS, Part, Stored, set_fields
from stream_app.service.cache.pages import Arrays, from_pages
from stream_app.service.ports import Fields

# A new value has its field written again, and a new column pays for each field.
_VALUES_IN_A_FIELD = 32


def population_arrays(population: Population) -> Arrays:
    ids, labels, sizes = population.ids, population.labels, population.sizes
    of_ids = {"id_bounds": ids.bounds, "id_text": ids.text, "serials": ids.serials}
    return {"labels": labels, "sizes": sizes, **of_ids}


def population_of(stored: Stored) -> Population:
    head = stored.head
    arrays = from_pages(head["shapes"][OBJECTS], stored.fields[OBJECTS])
    ids = Ids.restored(head["numbered"], head["positions"], arrays["id_bounds"], arrays["id_text"])
    ids.defaults, ids.skipped, ids.serials = head["defaults"], head["numbering"], arrays["serials"]
    present = _bits_of(stored, set_fields([], [], ids.skipped), len(arrays["labels"]) // WORD)
    return Population(ids, present, arrays["labels"], head["classes"], arrays["sizes"])


def bitmaps(sets: Mapping[str, Bits], population: Population) -> dict[str, bytes]:
    """Without zeros at the end, as GETBIT reads past the end as zero."""
    rows = [population.present, *(row for bits in sets.values() for side in bits for row in side)]
    names = set_fields(sets, population.classes, population.ids.skipped)
    return {name: row.tobytes().rstrip(b"\0") for name, row in zip(names, rows, strict=True)}


def approximations_of(stored: Stored, population: Population) -> Approximations:
    head, words, sets = stored.head, len(population.present), {}
    for model in head["sizes"]:
        _, *names = set_fields([model], population.classes, head["numbering"])
        sets[model] = _bits_of(stored, names, words).reshape(2, -1, words)
    return Approximations.of(population, sets, head["voting"])


def column_arrays(column: Column) -> Arrays:
    if isinstance(column, FloatColumn):
        return {"values": column.values}
    return {"values": column.codes, "numbers": column.dictionary.numbers}


def value_fields(dictionary: Dictionary, codes: Iterable[int] | None) -> Fields:
    """The fields that hold these codes' values, or all of them. The numbers are an array."""
    others, first, size = dictionary.others, len(dictionary.numbers), _VALUES_IN_A_FIELD
    starts: Iterable[int] = range(0, len(others), size)
    if codes is not None:
        starts = {(code - first) // size * size for code in codes if code >= first}
    return {str(start): orjson.dumps(others[start : start + size]) for start in starts}


def column_of(part: Part, pages: Fields, values: Fields) -> Column:
    arrays = from_pages(part["shapes"], pages)
    if "numbers" not in arrays:
        return FloatColumn(arrays["values"], part["kind"])
    others = chain.from_iterable(orjson.loads(values[start]) for start in sorted(values, key=int))
    dictionary = Dictionary(arrays["numbers"], list(others), part["gap"])
    return CodedColumn(arrays["values"], dictionary, part["kind"])


def _bits_of(stored: Stored, names: list[str], words: int) -> Bits:
    rows = (stored.fields[SETS][name][: 8 * words].ljust(8 * words, b"\0") for name in names)
    return np.frombuffer(bytearray().join(rows), np.uint64)
