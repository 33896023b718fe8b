"""From cells to a new column, or into one that exists, in a form that its structures can read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.core.inputs import cells as reading
from stream_app.core.inputs.cells import BadCell, Categories, Cells, Intervals, Numbers
from stream_app.core.inputs.coding import code_numbers, with_gap
from stream_app.core.kernels.bits import narrowest
from stream_app.core.kernels.indexes import ABSENT
from stream_app.core.objects.population import Population
from stream_app.core.table.columns import EMPTY, CodedColumn, Column, FloatColumn, Place, Reading
from stream_app.core.table.dictionary import Dictionary

_EXACT = 2**53


def column_of(cells: Cells, readings: frozenset[Reading], place: Place) -> Column:
    """Raises BadCell if one of the readings cannot be made."""
    cells = readable(cells, readings)
    kind = EMPTY if reading.is_all_missing(cells) else reading.kind_of(cells)
    if isinstance(cells, Intervals):
        return FloatColumn(place.spread(cells.ends, np.nan), kind)
    if isinstance(cells, Numbers) and "values" not in readings and _suits_floats(cells.values):
        has_gaps = cells.missing is not None or place.others is not None
        return FloatColumn(place.spread(_as_floats(cells), np.nan), kind, has_gaps)
    if isinstance(cells, Categories):
        codes, numbers, others = cells.codes, np.empty(0), list(cells.values)
    else:
        codes, numbers = code_numbers(cells)
        codes = with_gap(codes, len(numbers), cells.missing)
        others = [] if cells.missing is None else [None]
    if place.others is not None and None not in others:
        others.append(None)
    gap = len(numbers) + others.index(None) if None in others else ABSENT
    codes = place.spread(codes, gap, narrowest(len(numbers) + len(others)))
    return CodedColumn(codes, Dictionary(numbers, others, gap), kind)


def readable(cells: Cells, readings: frozenset[Reading]) -> Cells:
    """The cells, as numbers if those are needed. Raises BadCell if a reading cannot be made."""
    if isinstance(cells, Intervals) and readings - {"intervals"}:
        raise BadCell(None, "holds intervals, which need a tolerance relation")
    if isinstance(cells, Intervals) or readings == {"values"}:
        return cells
    numbers = reading.as_numbers(cells)
    if "intervals" in readings:
        reading.exact_floats(numbers.values)
    return numbers


def admit(
    column: Column, values: Any, readings: frozenset[Reading], population: Population
) -> tuple[Column, Any]:
    """The column, or a copy in a form that can hold these values, and what to `write` to it."""
    if isinstance(column, CodedColumn):
        column.indexed(population.selection)
        if isinstance(values, list) and (incoming := column.look_up(values, readings)):
            return column, incoming
    elif isinstance(values, list) and all(map(reading.is_small_number, values)):
        floats = np.array(values, np.float64)
        return column, floats if column.values.ndim == 1 else floats[:, None]
    cells = readable(reading.read_cells(values), readings)
    if isinstance(cells, Intervals) or (
        isinstance(column, FloatColumn) and column.values.ndim == 2
    ):
        if isinstance(column, CodedColumn) or column.values.ndim == 1:
            column = converted(column, frozenset(["intervals"]), population, reading.as_intervals)
        return column, reading.as_intervals(cells).ends
    if isinstance(column, FloatColumn):
        if isinstance(cells, Numbers) and _is_exact(cells.values):
            return column, _as_floats(cells)
        column = converted(column, frozenset(["values"]), population)
    assert isinstance(column, CodedColumn)
    column.indexed(population.selection)
    return column, column.take(cells)


def converted(
    column: Column, readings: frozenset[Reading], population: Population, form: Any = None
) -> Column:
    present = population.selection()
    cells = column.cells(present)
    return column_of(form(cells) if form else cells, readings, Place(population.room, present))


def _suits_floats(values: NDArray[Any]) -> bool:
    """Integers that lie close together take far less room as codes."""
    if values.dtype.kind == "f" or not len(values):
        return True
    return (
        values.itemsize > 2
        and int(values.max()) - int(values.min()) >> 16 > 0
        and _is_exact(values)
    )


def _is_exact(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "f" or bool(((values <= _EXACT) & (values >= -_EXACT)).all())


def _as_floats(numbers: Numbers) -> NDArray[Any]:
    whole = numbers.values.dtype.kind != "f" and numbers.missing is not None
    return np.where(numbers.missing, np.nan, numbers.values) if whole else numbers.values  # type: ignore[arg-type]
