"""Columns of object ids and class labels, checked and spelled as text."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.core.inputs.cells import BadCell, Intervals, Numbers, plain_column, read_cells
from stream_app.core.inputs.coding import code_column
from stream_app.core.kernels.arrow import arrow_of, buffers_of, numbers_of, text_of
from stream_app.core.kernels.bits import Integers, narrowest
from stream_app.core.limits import LONGEST_NAME
from stream_app.core.objects.population import Labels
from stream_app.core.objects.spelling import is_whole, spelled
from stream_app.errors import listed, quoted


def read_labels(column: Any, allowed: frozenset[str] | None = None) -> Labels:
    codes, (values,) = code_column(_scalars(column))
    counts = np.bincount(codes, minlength=len(values))
    used = np.flatnonzero(counts)
    names = _spell_all(values[used].tolist(), used, codes)
    for code, name in zip(used, names, strict=True) if allowed is not None else ():
        if name is not None and allowed is not None and name not in allowed:
            known = f"is not one of the space's classes, which are {listed(sorted(allowed))}"
            raise BadCell(int(np.argmax(codes == code)), f"{quoted(name)} {known}")
    # Shorter before longer puts whole numbers in order, and other names stay alphabetical.
    classes = sorted(
        {name for name in names if name is not None},
        key=lambda name: (len(name) if name.isdecimal() else LONGEST_NAME + 1, name),
    )
    code_of = {None: 0} | {name: code for code, name in enumerate(classes, 1)}
    recoded = np.zeros(len(values), narrowest(len(classes) + 1))
    recoded[used] = [code_of[name] for name in names]
    sizes = np.bincount(recoded, counts, len(classes) + 1).astype(np.int64)
    return Labels(recoded.take(codes), classes, sizes)


def read_ids(column: Any) -> pa.LargeStringArray:
    ids = checked_ids(column)
    for index in _repeats(ids):
        raise BadCell(index, f"the id {quoted(ids[index].as_py())} is given twice")
    return ids


def checked_ids(column: Any) -> pa.LargeStringArray:
    """They may repeat."""
    ids = as_text(column)
    if ids.null_count:
        raise BadCell(pc.index(ids.is_null(), True).as_py(), "an id cannot be null")
    lengths = np.diff(buffers_of(ids)[0])
    for index in np.flatnonzero((lengths == 0) | (lengths > LONGEST_NAME)).tolist():
        _spell(index, ids[index].as_py())
    return ids


def spelled_ids(ids: list[Any]) -> list[str]:
    if all(type(id) is str and id.isascii() and 0 < len(id) <= LONGEST_NAME for id in ids):
        return ids
    return list(checked_ids(ids).to_pylist())


def has_repeats(ids: pa.LargeStringArray) -> bool:
    return bool(len(_repeats(ids)))


def _repeats(ids: pa.LargeStringArray) -> Integers:
    if len(ids) < 2:
        return np.empty(0, np.int64)
    first_seen = numbers_of(pc.dictionary_encode(ids).indices)[0]
    return np.flatnonzero(first_seen != np.arange(len(ids)))


def as_text(column: Any) -> pa.LargeStringArray:
    column = plain_column(column)
    if isinstance(column, list):
        if set(map(type, column)) <= {str} and all(map(str.isascii, column)):
            return text_of(column)
    elif len(column) and column.type in (pa.string(), pa.large_string()):
        return column.cast(pa.large_string())
    cells = _scalars(column)
    if isinstance(cells, Numbers) and cells.missing is None and cells.values.dtype.kind != "f":
        return arrow_of(cells.values).cast(pa.large_string())
    codes, (values,) = code_column(cells)
    names = [_spell(index, value) for index, value in enumerate(values[codes].tolist())]
    return pa.array(names, pa.large_string())


def _scalars(column: Any) -> Any:
    cells = read_cells(column)
    if isinstance(cells, Intervals):
        raise BadCell(None, "must hold text, integers or booleans, not lists")
    return cells


def _spell_all(values: list[Any], used: Integers, codes: Integers) -> list[str | None]:
    try:
        return [_spell(index, value) for index, value in enumerate(values)]
    except BadCell as fault:
        raise BadCell(int(np.argmax(codes == used[fault.index])), str(fault)) from None


def _spell(index: int, value: str | float | None) -> str | None:
    if isinstance(value, str):
        if not 0 < len(value) <= LONGEST_NAME:
            raise BadCell(index, f"{quoted(value)} must have 1 to {LONGEST_NAME} characters")
    elif value is not None and not is_whole(value):
        raise BadCell(index, f"{value} is not text, an integer or a boolean")
    return spelled(value)
