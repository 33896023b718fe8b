"""Finds the table in a page of cells, which may also hold a title, notes, gaps and totals."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stream_app.core.kernels.arrow import arrow_of
from stream_app.errors import BadInput, quoted
from stream_app.tables.arrays import present, strings
from stream_app.tables.numerals import usual_decimal
from stream_app.tables.options import ReadOptions
from stream_app.tables.table import MISSING_MARKERS, PADDING, Table, column_names, listed, tidy

HEAD_ROWS = 100

_NUMERIC = re.compile(r"[-+\u2212\[]*[.,]?\d[-+\d.,;eE\s\]]*")
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totale|sum|summe|gesamt):?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The header's cells, and the number of rows above the first row of data."""

    header: list[str]
    rows_above: int
    usual_decimal: str | None
    notes: tuple[str, ...]


def find_layout(head: Sequence[Sequence[str]], options: ReadOptions) -> Layout:
    """Judge the first rows of a page, which begin after any that --skip-rows removed."""
    rows = [[tidy(cell) for cell in row] for row in head]
    start = next((index for index, row in enumerate(rows) if any(row)), None)
    if start is None:
        after = " after those that --skip-rows skips" if options.skip_rows else ""
        raise BadInput(f"The table is empty: it has no rows{after}.")
    notes: tuple[str, ...] = ()
    if options.skip_rows is None and options.header is not False:
        title, start = start, _end_of_title(rows, start)
        if start > title:
            text = next(cell for cell in rows[title] if cell)
            notes = (
                f"Took row {start + 1} as the header and skipped what is above it "
                f"({quoted(text)}); --skip-rows chooses another row.",
            )
    first, below = rows[start], [row for row in rows[start + 1 :] if any(row)]
    if options.header is False:
        return Layout([""] * len(first), start, usual_decimal([first, *below]), notes)
    if options.header is None:
        _check_header(first, below, start + (options.skip_rows or 0) + 1, options)
    return Layout(first, start + 1, usual_decimal(below), notes)


def _end_of_title(rows: list[list[str]], start: int) -> int:
    """A title, or a line of export details, fills few cells compared with the table."""
    filled = [sum(map(bool, row)) for row in rows]
    fullest = max(filled)
    width = Counter(len(row) for row in rows if any(row)).most_common(1)[0][0]
    first_full = filled.index(fullest)
    for index in range(start, first_full):
        row, count = rows[index], filled[index]
        if count and count == fullest - 1 and not row[0]:
            return index  # pandas leaves its index column unnamed.
        set_apart = len(row) < width or 0 in filled[index:first_full]
        if 2 * count > fullest and not (count <= 2 and set_apart):
            return index
    return first_full


def _check_header(first: list[str], below: list[list[str]], row: int, options: ReadOptions) -> None:
    """Stop unless the first row is unlike the data, and the second is like it."""
    missing = {*MISSING_MARKERS, *options.missing}
    like_names = like_data = 0
    over_numbers = []
    for position, name in enumerate(first):
        cells = [cells[position] if position < len(cells) else "" for cells in below]
        values = [cell for cell in cells if cell not in missing]
        if not name or not values:
            continue
        numeric = [bool(_NUMERIC.fullmatch(value)) for value in values]
        if name in missing or name in values or (all(numeric) and _NUMERIC.fullmatch(name)):
            like_data += 1
        elif all(numeric) or len(set(values)) < len(values):
            like_names += 1
        if len(values) > 2 and all(numeric[1:]) and cells[0] not in missing:
            over_numbers.append(cells[0])
    if like_data and like_data >= like_names:
        raise BadInput(
            f"Row {row} looks like data, not like column names: {listed(first)}. Give "
            "--no-header to read it as data, with columns c1, c2, …, or --header if it does "
            "name the columns."
        )
    if len(set(over_numbers)) > 1 and not any(map(_NUMERIC.fullmatch, over_numbers)):
        raise BadInput(
            f"The row below row {row} looks like a second header or a row of units: "
            f"{listed(over_numbers)}. Give --skip-rows {row} if it holds the column names, "
            "--header if it is data, or else delete it."
        )


def blank_rows(columns: Sequence[pa.ChunkedArray]) -> NDArray[np.int64]:
    """The positions of the rows that hold nothing but white space."""
    return _rows_holding(columns, [""] * len(columns))


def _rows_holding(columns: Sequence[pa.ChunkedArray], texts: Sequence[str]) -> NDArray[np.int64]:
    rows = np.arange(len(columns[0]))
    for cells, text in zip(columns, texts, strict=True):
        if len(rows):
            candidates = cells if len(rows) == len(cells) else cells.take(arrow_of(rows))
            rows = rows[present(pc.indices_nonzero(_holds(candidates, text)))]
    return rows


def _holds(cells: pa.ChunkedArray, text: str) -> pa.Array:
    if not pa.types.is_string(cells.type):
        cells = cells.cast(pa.string())
    holds = pc.is_in(pc.utf8_trim(cells, PADDING), strings([text]))
    return (holds if text else pc.or_(holds, pc.is_null(cells))).combine_chunks()


def _is_empty(cells: pa.ChunkedArray) -> bool:
    return bool(pc.all(_holds(cells, "")).as_py())


def assemble(
    layout: Layout,
    columns: Sequence[pa.ChunkedArray],
    row_numbers: Sequence[int],
    options: ReadOptions,
) -> Table:
    """Make a table of the cells below the header, less blank rows and what lies beside it."""
    header = [*layout.header, *[""] * (len(columns) - len(layout.header))]
    notes = list(layout.notes)
    kept: list[int] = []
    past_gap = False
    for position, cells in enumerate(columns):
        if not header[position] and _is_empty(cells):
            past_gap = bool(kept) and options.header is not False
        elif past_gap and 2 * cells.null_count > len(cells):
            notes.append(
                f"Skipped column {position + 1} ({quoted(header[position])}): it stands apart "
                "from the table and is mostly empty, like a side note."
            )
        else:
            kept.append(position)
    if not kept or not row_numbers:
        raise BadInput("The table has a header but no rows.")
    names = column_names([name if at in kept else "" for at, name in enumerate(header)])
    columns = [columns[position] for position in kept]
    # With one column, a blank row cannot be told from a missing value, and rows must not shift.
    if len(columns) > 1 and len(blank := blank_rows(columns)):
        filled = np.delete(np.arange(len(row_numbers)), blank)
        columns = [cells.take(arrow_of(filled)) for cells in columns]
        row_numbers = np.asarray(row_numbers)[filled].tolist()
    by_name = {names[position]: cells for position, cells in zip(kept, columns, strict=True)}
    table = Table(by_name, options, row_numbers, layout.usual_decimal, tuple(notes))
    if len(columns) > 1 and row_numbers:
        _check_no_repeated_header(table)
        if options.skip_footer is None:
            _check_no_totals(table)
    return table


def _check_no_repeated_header(table: Table) -> None:
    if len(rows := _rows_holding(list(table.cells.values()), table.names)):
        raise BadInput(
            f"Row {table.row_numbers[rows[0]]} repeats the header, as when two files are "
            "joined. Delete that row."
        )


def _check_no_totals(table: Table) -> None:
    for cells in table.cells.values():
        label = tidy(str(cells[-1].as_py()))
        if _TOTAL.fullmatch(label) and pc.sum(_holds(cells, label)).as_py() == 1:
            raise BadInput(
                f"The last row, row {table.row_numbers[-1]}, looks like totals ({quoted(label)}). "
                "Give --skip-footer 1 to leave it out, or --skip-footer 0 to keep it."
            )
