"""A space as a table, with one row for each object."""

import numpy as np
import pyarrow as pa

from stream_app.core.approximation.sets import Approximations, SetsView, accepted
from stream_app.core.kernels.arrow import arrow_of
from stream_app.core.kernels.bits import positions_of
from stream_app.tables.arrays import strings


def labels_of(sets: Approximations) -> pa.Array:
    return _classes(sets, sets.labels)


def regions(view: SetsView, model: str | None) -> pa.Table:
    """Each object's id, label, region for each model and class, and decision under one model."""
    sets = view.approximations
    decided = np.zeros(len(sets.ids), np.int32)
    for code, members in enumerate(accepted(sets.sets[sets.model(model)]), 1):
        decided[positions_of(members)] = code
    table = sets.table(None if model is None else [model]).add_column(1, "label", labels_of(sets))
    return table.append_column("decision", _classes(sets, decided))


def with_values(table: pa.Table, values: pa.Table) -> pa.Table:
    """`values` is from `Space.values`. A column whose name is taken becomes "values/NAME"."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for name, cells in zip(values.column_names[1:], values.columns[1:], strict=True):
        while name in columns:
            name = f"values/{name}"
        columns[name] = cells
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _classes(sets: Approximations, codes: np.ndarray) -> pa.Array:
    """`codes` is by position: 0 is no class, and k the k-th."""
    names = pa.concat_arrays([pa.nulls(1, pa.string()), strings(sets.classes)])
    return names.take(arrow_of(codes[sets.objects.positions]))
