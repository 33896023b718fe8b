"""Arrays as cache fields. They are cut into pages, so that a small change is a small write."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from stream_app.core.approximation.sets import Approximations
from stream_app.core.kernels.arrow import buffers_of, text_from_buffers
from stream_app.core.kernels.bits import WORD, Bits
from stream_app.core.objects.ids import Ids
from stream_app.core.objects.population import Population
from stream_app.service.cache.layout import OBJECTS, PRESENT, SETS, Stored, set_fields
from stream_app.service.ports import Fields

Arrays = Mapping[str, NDArray[Any]]

_PAGE_BYTES = 1 << 18
_SHORT_BYTES = 1 << 14
_PACKED = "packed"


def to_fields(arrays: Arrays) -> dict[str, bytes | memoryview]:
    """One field has a line of JSON with the types and shapes, and then all the short arrays."""
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    packed = [orjson.dumps(layout), b"\n"]
    fields: dict[str, bytes | memoryview] = {}
    for name, array in arrays.items():
        if array.nbytes <= _SHORT_BYTES:
            packed.append(array.tobytes())
            continue
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        for start in range(0, len(data), _PAGE_BYTES):
            fields[f"{name}:{start}"] = data[start : start + _PAGE_BYTES]
    return fields | {_PACKED: b"".join(packed)}


def from_fields(fields: Fields) -> dict[str, NDArray[Any]]:
    """It takes the pages out of `fields`, so that a long array is not held twice."""
    packed, arrays = io.BytesIO(fields[_PACKED]), {}
    for name, (dtype, shape) in orjson.loads(packed.readline()).items():
        arrays[name] = np.empty(shape, dtype)
        data = arrays[name].reshape(-1).view(np.uint8).data
        if len(data) <= _SHORT_BYTES:
            packed.readinto(data)
            continue
        for start in range(0, len(data), _PAGE_BYTES):
            data[start : start + _PAGE_BYTES] = fields.pop(f"{name}:{start}")
    return arrays


def population_arrays(population: Population) -> Arrays:
    bounds, text = buffers_of(population.ids.named)
    return {
        "labels": population.labels,
        "sizes": population.sizes,
        "id_bounds": bounds,
        "id_text": text,
    }


def population_of(stored: Stored) -> Population:
    head, arrays = stored.head, from_fields(stored.fields[OBJECTS])
    ids = Ids(head["numbered"], text_from_buffers(arrays["id_bounds"], arrays["id_text"]))
    present = _bits_of(stored, [PRESENT], len(arrays["labels"]) // WORD)
    return Population(ids, present, arrays["labels"], head["classes"], arrays["sizes"])


def bitmaps(sets: Mapping[str, Bits], population: Population) -> dict[str, bytes]:
    """Without zeros at the end, as GETBIT reads past the end as zero."""
    rows = [population.present, *(row for bits in sets.values() for side in bits for row in side)]
    names = [PRESENT, *set_fields(sets, population.classes)]
    return {name: row.tobytes().rstrip(b"\0") for name, row in zip(names, rows, strict=True)}


def _bits_of(stored: Stored, names: list[str], words: int) -> Bits:
    rows = (stored.fields[SETS][name][: 8 * words].ljust(8 * words, b"\0") for name in names)
    return np.frombuffer(bytearray().join(rows), np.uint64)


def approximations_of(stored: Stored, population: Population) -> Approximations:
    head, words, sets = stored.head, len(population.present), {}
    for model in head["sizes"]:
        names = set_fields([model], population.classes)
        sets[model] = _bits_of(stored, names, words).reshape(2, -1, words)
    return Approximations.of(population, sets, head["structures"] > 0)
