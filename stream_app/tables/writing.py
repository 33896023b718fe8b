"""Writes a table as CSV, TSV, Excel or Parquet, whole or not at all."""

import json
import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from stream_app.errors import BadInput, quoted
from stream_app.files import replacing

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL_LENGTH = 32_767
_EXCEL_DIGITS = 15

_FORMULA = r"^\s*[-+=@]."
_SIGNED_NUMBER = r"^[-+]\d+(\.\d+)?([eE][-+]?\d+)?$"


def write_table(table: pa.Table, path: str | os.PathLike[str]) -> None:
    """The suffix chooses the format. An existing file is replaced only by a complete one."""
    path = Path(path)
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        raise BadInput(f"{quoted(path.name)} must end in one of {', '.join(_WRITERS)}.")
    with replacing(path) as file:
        write(table, file)


def _flat(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers, booleans or plain text: all that a cell of a spreadsheet can hold."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _flat(cells.cast(kind.value_type))
    if pa.types.is_nested(kind):
        spell = partial(json.dumps, ensure_ascii=False, default=str)
        texts = [None if cell is None else spell(cell) for cell in cells.to_pylist()]
        return pa.chunked_array([texts], pa.string())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return cells
    return cells.cast(pa.string())


def _defused(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not pa.types.is_string(cells.type):
        return cells
    is_formula = pc.match_substring_regex(cells, f"(?s){_FORMULA}")
    if not pc.any(is_formula).as_py():
        return cells
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, _SIGNED_NUMBER))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", cells, ""), cells)


def _write_delimited(table: pa.Table, file: BinaryIO, delimiter: str) -> None:
    names = _defused(pa.chunked_array([table.column_names], pa.string())).to_pylist()
    safe = pa.table([_defused(_flat(cells)) for cells in table.columns], names=names)
    arrow_csv.write_csv(safe, file, arrow_csv.WriteOptions(delimiter=delimiter))


def _write_parquet(table: pa.Table, file: BinaryIO) -> None:
    import pyarrow.parquet as parquet

    parquet.write_table(table, file)


def _write_excel(table: pa.Table, file: BinaryIO) -> None:
    import xlsxwriter

    _check_fits_excel(table.num_rows, EXCEL_ROWS - 1, "rows below the header")
    _check_fits_excel(table.num_columns, EXCEL_COLUMNS, "columns")
    table = pa.table([_flat(cells) for cells in table.columns], names=table.column_names)
    for cells in table.columns:
        if pa.types.is_string(cells.type):
            longest = pc.max(pc.utf8_length(cells)).as_py() or 0
            _check_fits_excel(longest, EXCEL_CELL_LENGTH, "characters in a cell")
    workbook = xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True})
    sheet = workbook.add_worksheet()
    sheet.freeze_panes(1, 0)
    for position, name in enumerate(table.column_names):
        sheet.write_string(0, position, name)
    rows = (
        row
        for batch in table.to_batches(10_000)
        for row in zip(*(cells.to_pylist() for cells in batch.columns), strict=True)
    )
    for number, row in enumerate(rows, 1):
        for position, cell in enumerate(row):
            if isinstance(cell, bool):
                sheet.write_boolean(number, position, cell)
            elif _is_excel_number(cell):
                sheet.write_number(number, position, cell)
            elif cell is not None:
                sheet.write_string(number, position, str(cell))
    try:
        workbook.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _is_excel_number(cell: object) -> bool:
    if isinstance(cell, int):
        return abs(cell) < int(10**_EXCEL_DIGITS)
    return isinstance(cell, float) and math.isfinite(cell)


def _check_fits_excel(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise BadInput(
            f"Excel holds at most {limit:,} {unit}, and this table has {amount:,}. "
            "Write .csv or .parquet instead."
        )


_WRITERS: dict[str, Callable[[pa.Table, BinaryIO], None]] = {
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".xlsx": _write_excel,
    ".parquet": _write_parquet,
}
