"""Reads a table whose columns the space already has, as the fields of an upsert."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

import pyarrow as pa

from stream_app.errors import BadInput, quoted
from stream_app.tables.options import ColumnOptions
from stream_app.tables.rows import Recipe, read_column
from stream_app.tables.selection import select
from stream_app.tables.table import Table, listed


def read_values(
    table: Table, recipes: Mapping[str, Recipe], options: ColumnOptions, reserved: Collection[str]
) -> dict[str, pa.Array]:
    """By stored column. A column that the space lacks stops it, since that may be a typo."""
    table = table.spelled_as([name for each in recipes.values() for name in each.headers(table)])
    wanted = select(table, options, reserved).used
    values, used = {}, set[str]()
    for stored, recipe in recipes.items():
        headers = recipe.headers(table)
        # A column that is kept under another name answers only to that name.
        is_named = headers == (stored,) or len(headers) == 2
        if is_named and not set(headers).isdisjoint(wanted):
            values[stored] = read_column(table, recipe)
            used.update(headers)
    if unknown := [name for name in wanted if name not in used]:
        close = get_close_matches(unknown[0], recipes, n=1)
        hint = f" Did you mean {quoted(close[0])}?" if close else ""
        raise BadInput(
            f"The space has no column {listed(unknown)}.{hint} Add it to the space first, leave it "
            "out with --ignore, or give --decision if it holds the labels. "
            f"The space's columns are: {listed(list(recipes), 12) or 'none'}."
        )
    return values


def filled_records(
    ids: pa.Array, labels: pa.Array | None, values: Mapping[str, pa.Array]
) -> list[dict[str, Any]]:
    """A record for each row, which names only the cells that are not empty."""
    records: list[dict[str, Any]] = [{"object": id, "values": {}} for id in ids.to_pylist()]
    for name, cells in values.items():
        for record, cell in zip(records, cells.to_pylist(), strict=True):
            if cell is not None:
                record["values"][name] = cell
    for record, label in zip(records, () if labels is None else labels.to_pylist(), strict=False):
        if label is not None:
            record["label"] = label
    return records
