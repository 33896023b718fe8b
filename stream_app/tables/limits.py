"""The sizes past which a table is refused, checked before the memory is spent."""

from stream_app.errors import BadInput

MAX_FILE_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_PARQUET_BYTES = 4_000_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000
# Workbook and ARFF cells pass through Python objects, which take far more memory.
MAX_BOXED_CELLS = 50_000_000


def check_limit(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise BadInput(f"The table has {amount:,} {unit}, and the limit is {limit:,}.")


def check_shape(rows: int, columns: int, *, boxed: bool = False) -> None:
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows * columns, MAX_BOXED_CELLS if boxed else MAX_CELLS, "cells")
