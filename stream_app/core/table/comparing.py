"""Whether two columns hold the same values, however each of them is stored."""

import numpy as np

from stream_app.core.inputs.cells import BadCell, Cells, Intervals, Numbers, as_intervals, identity
from stream_app.core.inputs.coding import code_column
from stream_app.core.table.columns import Column, Selection

_SAMPLE = 32


def hold_the_same(first: Column, second: Column, present: Selection) -> bool:
    """Columns that differ nearly always do so among the first few objects."""
    few = slice(min(present.stop, _SAMPLE)) if isinstance(present, slice) else present[:_SAMPLE]
    return all(are_the_same(first.cells(each), second.cells(each)) for each in (few, present))


def are_the_same(first: Cells, second: Cells) -> bool:
    if isinstance(first, Intervals) or isinstance(second, Intervals):
        try:
            ends = as_intervals(first).ends, as_intervals(second).ends
        except BadCell:
            return False
        return np.array_equal(*ends, equal_nan=True)
    both_numbers = isinstance(first, Numbers) and isinstance(second, Numbers)
    if both_numbers and first.values.dtype == second.values.dtype == np.float64:  # type: ignore[union-attr]
        return np.array_equal(first.values, second.values, equal_nan=True)
    numbering: dict[object, int] = {}
    numbered = []
    for codes, (values,) in map(code_column, (first, second)):
        numbers = [numbering.setdefault(identity(each), len(numbering)) for each in values.tolist()]
        numbered.append(np.array(numbers, np.int32)[codes])
    return np.array_equal(numbered[0], numbered[1])
