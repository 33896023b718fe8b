"""The one way in for every kind of table."""

import os
from pathlib import Path

from stream_app.errors import BadInput, quoted
from stream_app.tables import limits
from stream_app.tables.delimited import decode, read_delimited
from stream_app.tables.frames import read_frame, read_parquet
from stream_app.tables.options import ReadOptions
from stream_app.tables.table import Table

__all__ = ["Table", "read_table"]

_DEFAULTS = ReadOptions()
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARCHIVE_SUFFIXES = (".zip", ".gz", ".bz2", ".xz", ".zst", ".7z", ".tar")
_OTHER_SUFFIXES = (".json", ".jsonl", ".ndjson", ".xml", ".html", ".pdf", ".docx", ".feather")


def read_table(source: object, options: ReadOptions = _DEFAULTS) -> Table:
    """Read a file, a pandas, Polars or Arrow table, or a dict of columns."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        try:
            table = _read_file(Path(source), options)
        except OSError as error:
            cause = error.strerror or error
            raise BadInput(f"Cannot read {quoted(os.fspath(source), 300)}: {cause}.") from None
    else:
        table = read_frame(source, options)
    if not table.row_count:
        raise BadInput("The table has a header but no rows.")
    return table


def _read_file(path: Path, options: ReadOptions) -> Table:
    suffix = path.suffix.lower()
    if suffix in _ARCHIVE_SUFFIXES:
        raise BadInput(f"{quoted(path.name)} is an archive. Unpack it first.")
    if suffix in _OTHER_SUFFIXES:
        raise BadInput(f"{quoted(path.name)} is not CSV, TSV, Excel, Parquet or ARFF.")
    size = path.stat().st_size
    limits.check_limit(size, limits.MAX_FILE_BYTES, "bytes")
    with path.open("rb") as file:
        signature = file.peek(4)[:4]
        if suffix == ".parquet" or (signature == b"PAR1" and suffix not in (".csv", ".tsv")):
            return read_parquet(path, options)
        # A pipe has no size, so the limit is checked again on what arrives.
        data = file.read(size or limits.MAX_FILE_BYTES + 1)
    limits.check_limit(len(data), limits.MAX_FILE_BYTES, "bytes")
    if signature in _WORKBOOK_SIGNATURES or suffix in (".xlsx", ".xlsm", ".xlsb", ".ods"):
        from stream_app.tables.workbooks import read_workbook

        return read_workbook(data, options)
    if options.sheet is not None:
        raise BadInput(f"--sheet is for workbooks, and {quoted(path.name)} is not one.")
    if suffix == ".arff":
        from stream_app.tables.weka import read_arff

        return read_arff(decode(data, options.encoding), options)
    return read_delimited(data, options, suffix)
