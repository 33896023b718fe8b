"""Reads tables whose columns already have types: DataFrames, dicts and Parquet."""

import datetime
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa

from stream_app.core.objects.spelling import spelled
from stream_app.errors import BadInput, quoted
from stream_app.tables import limits
from stream_app.tables.layout import HEAD_ROWS
from stream_app.tables.numerals import usual_decimal
from stream_app.tables.options import ReadOptions
from stream_app.tables.table import Table, column_names

_UNNAMED_PANDAS_INDEX = "__index_level_"


def read_frame(source: Any, options: ReadOptions) -> Table:
    if hasattr(source, "reset_index") and hasattr(source, "columns") and any(source.index.names):
        source = source.reset_index(allow_duplicates=True)
    if hasattr(source, "keys") and not hasattr(source, "dtype"):
        # Column by column, so that one column of mixed objects does not fail the rest.
        named = [(name, _to_arrow(name, values)) for name, values in source.items()]
        return typed_table([name for name, _ in named], [cells for _, cells in named], options)
    try:
        table = pa.table(source)
    except (TypeError, ValueError, pa.ArrowException):
        raise BadInput(
            "A table is a path, a pandas, Polars or Arrow table, or a dict of columns, "
            f"not {type(source).__name__}."
        ) from None
    table = table.drop_columns(
        [name for name in table.column_names if name.startswith(_UNNAMED_PANDAS_INDEX)]
    )
    return typed_table(table.column_names, table.columns, options)


def read_parquet(path: Path, options: ReadOptions) -> Table:
    import pyarrow.parquet as parquet

    try:
        with path.open("rb") as stream:
            file = parquet.ParquetFile(stream)
            about = file.metadata
            limits.check_shape(about.num_rows, about.num_columns)
            unpacked = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
            limits.check_limit(unpacked, limits.MAX_PARQUET_BYTES, "bytes when unpacked")
            table = file.read()
            table.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise BadInput(f"The file is not Parquet that can be read: {quoted(str(error))}.") from None
    return read_frame(table, options)


def typed_table(
    header: Sequence[object], columns: Sequence[pa.ChunkedArray], options: ReadOptions
) -> Table:
    if not columns:
        raise BadInput("The table has no columns.")
    names, rows = column_names(header), len(columns[0])
    limits.check_shape(rows, len(columns))
    for name, cells in zip(names, columns, strict=True):
        if len(cells) != rows:
            raise BadInput(
                f"Column {quoted(name)} has {len(cells):,} values, "
                f"but column {quoted(names[0])} has {rows:,}."
            )
    columns = [
        cells.cast(pa.string()) if _is_other_text(cells.type) else cells for cells in columns
    ]
    texts = [cells[:HEAD_ROWS].to_pylist() for cells in columns if pa.types.is_string(cells.type)]
    head = [[cell or "" for cell in row] for row in zip_longest(*texts)]
    by_name = dict(zip(names, columns, strict=True))
    return Table(by_name, options, range(1, rows + 1), usual_decimal(head))


def _is_other_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def _to_arrow(name: object, values: Any) -> pa.ChunkedArray:
    dimensions = getattr(values, "ndim", int(hasattr(values, "__len__")))
    if isinstance(values, str | bytes | dict | set) or not dimensions:
        raise BadInput(f"Column {quoted(name)} must be a list or an array, not {quoted(values)}.")
    if dimensions == 2:
        values = values.tolist()
    try:
        if hasattr(values, "__arrow_c_stream__"):
            return pa.chunked_array(values)
        return pa.chunked_array([pa.array(values, from_pandas=True)])
    except UnicodeError as error:
        raise BadInput(f"Column {quoted(name)} holds text that is not Unicode: {error}.") from None
    except (pa.ArrowException, OverflowError, TypeError):
        if hasattr(values, "notna"):
            values = values.astype(object).where(values.notna(), None)
        return pa.chunked_array([[cell_text(cell) for cell in values]], pa.string())


def cell_text(cell: object, decimal: str = ".") -> str | None:
    """A cell of a column of mixed types, as it would be typed in a CSV file."""
    match cell:
        case None | bool() | float():
            return (text := spelled(cell)) and text.replace(".", decimal)
        case datetime.datetime() if cell.time() == datetime.time():
            return cell.date().isoformat()
        case [low, high]:
            return f"[{cell_text(low, decimal) or '*'}; {cell_text(high, decimal) or '*'}]"
    return str(cell)
