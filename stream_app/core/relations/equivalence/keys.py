"""The values that granules stand for, one key for each column, and finding granules by them."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from stream_app.core.inputs.cells import identity
from stream_app.core.inputs.coding import Coded
from stream_app.core.kernels.bits import Integers

Key = NDArray[Any] | list[Any]


def is_numeric(key: Key) -> TypeGuard[NDArray[Any]]:
    return isinstance(key, np.ndarray) and key.dtype.kind != "O"


def as_list(key: Key) -> list[Any]:
    return key if isinstance(key, list) else key.tolist()


def find_or_add(keys: Sequence[Key], coded: Coded) -> tuple[Integers, Sequence[Key]]:
    """The granule of each cell, and the keys with those that are new after their end."""
    if (granules := _find_in_order(keys, coded)) is not None:
        return granules, keys
    used = np.flatnonzero(np.bincount(coded.codes))
    recoded = np.zeros(coded.granules, np.int64)
    recoded[used], keys = _find_rows(keys, [key[used] for key in coded.keys])
    return recoded[coded.codes], keys


def _find_in_order(keys: Sequence[Key], coded: Coded) -> Integers | None:
    """Each cell's granule if a binary search finds them all, as it does for known whole numbers."""
    key, wanted = keys[0], coded.keys[0]
    if len(keys) > 1 or not is_numeric(key) or key.dtype.kind != wanted.dtype.kind or not len(key):
        return None
    values = wanted[coded.codes]
    granules = key[:-1].searchsorted(values)
    return None if np.count_nonzero(key[granules] != values) else granules


def _find_rows(keys: Sequence[Key], wanted: Sequence[NDArray[Any]]) -> tuple[Integers, list[Key]]:
    """The wanted rows are distinct. Only granules that may match become Python objects."""
    candidates = np.flatnonzero(np.logical_and.reduce(list(map(_may_match, keys, wanted))))
    known = _rows([taken(key, candidates) for key in keys])
    granule_of = dict(zip(known, candidates.tolist(), strict=True))
    granules = np.array([granule_of.get(row, -1) for row in _rows(wanted)], np.int64)
    new = np.flatnonzero(granules < 0)
    if not len(new):
        return granules, list(keys)
    granules[new] = len(keys[0]) + np.arange(len(new))
    return granules, [_extended(key, more[new]) for key, more in zip(keys, wanted, strict=True)]


def _may_match(key: Key, wanted: NDArray[Any]) -> NDArray[np.bool_]:
    """It errs only towards true: it takes true for 1, and may round large integers."""
    if not is_numeric(key):
        return np.fromiter(map(set(wanted.tolist()).__contains__, key), np.bool_, len(key))
    if not is_numeric(wanted):
        wanted = np.array([value for value in wanted if isinstance(value, int | float)], float)
    return np.isin(key, wanted)


def _rows(keys: Sequence[Key]) -> Iterable[object]:
    columns = [key.tolist() if is_numeric(key) else map(identity, key) for key in keys]
    return columns[0] if len(columns) == 1 else zip(*columns, strict=True)


def taken(key: Key, granules: Integers) -> Key:
    return (
        [key[granule] for granule in granules.tolist()] if isinstance(key, list) else key[granules]
    )


def _extended(key: Key, more: NDArray[Any]) -> Key:
    if is_numeric(key) and key.dtype.kind == more.dtype.kind:
        return np.concatenate([key, more])
    return [*as_list(key), *more.tolist()]
