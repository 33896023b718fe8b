"""Reads CSV and its relatives. Every cell stays text here, so "007" keeps its zeros."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from stream_app.errors import BadInput, quoted
from stream_app.tables.layout import HEAD_ROWS, Layout, assemble, blank_rows, find_layout
from stream_app.tables.limits import check_shape
from stream_app.tables.options import NAMED_DELIMITERS, ReadOptions
from stream_app.tables.table import EITHER_MARK, MISSING_MARKERS, PADDING, Table, listed

_DELIMITERS = ",;\t|"
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_EXCEL_HINT = re.compile(rb'"?sep=([^\r\n"])"?[\r\n]', re.IGNORECASE)
_HEAD_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 22


def decode(data: bytes, encoding: str | None) -> str:
    # Despite its home, this function only tells UTF-8, UTF-16 and UTF-32 apart.
    encoding = encoding or json.detect_encoding(data)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise BadInput(
            f"The file is not {encoding} text (see line {line}). Name its encoding with "
            "--encoding; Excel on Windows in western countries writes cp1252."
        ) from None


def read_delimited(data: bytes, options: ReadOptions, suffix: str) -> Table:
    if options.encoding or not data.isascii() or b"\0" in data[:4]:
        data = decode(data, options.encoding).encode(errors="replace")
    skipped = options.skip_rows or 0
    delimiter = options.delimiter and NAMED_DELIMITERS.get(options.delimiter, options.delimiter)
    if hint := _EXCEL_HINT.match(data):
        delimiter, skipped = delimiter or hint[1].decode(), max(skipped, 1)
    start = sum(len(line[0]) for line in islice(_LINE.finditer(data), skipped))
    lines = _head_lines(data, start)
    delimiter = delimiter or _find_delimiter(lines, suffix)
    try:
        head, line_counts = _parse_head(lines, delimiter)
        layout = find_layout(head, options)
        if delimiter == ";" and layout.usual_decimal is None:
            # Semicolons come from countries where 1.234 is a thousand and more.
            layout = replace(layout, usual_decimal=EITHER_MARK)
        check_shape(0, len(layout.header))
        start += len("".join(lines[: line_counts[layout.rows_above]]).encode())
        body = memoryview(data)[start : _end_of_rows(data, start, delimiter, options.skip_footer)]
        has_quotes = data.find(b'"', start) >= 0
        if delimiter == " " or (has_quotes and f'{delimiter} "' in "".join(lines)):
            body = _without_padding(body, delimiter)
    except csv.Error as error:
        raise BadInput(f"The file is not a table, or a quote is not closed: {error}.") from None
    if not body:
        raise BadInput("The table has a header but no rows.")
    parser = _Body(body, delimiter, _width(layout, head), skipped + layout.rows_above, has_quotes)
    columns, row_numbers = parser.parse([*MISSING_MARKERS, *options.missing])
    if all(cells.null_count for cells in columns) and len(blank_rows(columns)):
        # A row of markers is an object with gaps, so it must be told from a blank row.
        columns, row_numbers = parser.parse([""])
    return assemble(layout, columns, row_numbers, options)


def _head_lines(data: bytes, start: int) -> list[str]:
    lines = []
    for line in islice(_LINE.finditer(data, start), HEAD_ROWS):
        lines.append(line[0].decode())
        if line.end() - start > _HEAD_BYTES and len(lines) > 10:
            break
    return lines


def _parse_head(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and how many lines precede each: a quoted cell may span several."""
    if delimiter == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, line_counts = [], [0]
    for row in reader:
        rows.append(row)
        line_counts.append(reader.line_num)
    return rows, line_counts


def _find_delimiter(lines: list[str], suffix: str) -> str:
    """The delimiter that cuts the most rows into the same number of cells."""
    scores = {delimiter: _regular_rows(lines, delimiter) for delimiter in _DELIMITERS}
    best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
    if not scores[best[0]]:
        # One column, or a ragged table, whose faulty row is named later.
        header = next((line for line in lines if line.strip()), "")
        return max(_DELIMITERS, key=header.count)
    if "\t" in best and suffix in (".tsv", ".tab"):
        return "\t"
    if len(best) > 1 and "," in best and not re.search(r"\D,|,\D", "".join(lines[1:])):
        best.remove(",")  # Every comma stands between digits, so it is a decimal mark.
    if len(best) > 1:
        raise BadInput(f"Cells could be separated by any of {listed(best)}. Give --delimiter.")
    return best[0]


def _regular_rows(lines: list[str], delimiter: str) -> int:
    try:
        rows, _ = _parse_head(lines, delimiter)
    except csv.Error:
        return 0
    widths = Counter(len(row) for row in rows if "".join(row).strip())
    single = widths.pop(1, 0)
    count = max(widths.values(), default=0)
    return count if count > single or (count > 1 and len(rows[-1]) > 1) else 0


def _width(layout: Layout, head: list[list[str]]) -> int:
    """The number of cells in a row. Header and data may differ by a trailing delimiter."""
    rows = [row for row in head[layout.rows_above :] if "".join(row).strip()]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    named = len(layout.header)
    surplus = [layout.header[width:], *(row[named:] for row in rows if len(row) == width)]
    return width if width and not any("".join(cells).strip() for cells in surplus) else named


def _end_of_rows(data: bytes, start: int, delimiter: str, footer: int | None) -> int:
    """Where the last row ends, before the footer and any blank lines."""
    end, footer = len(data), footer or 0
    line_break = b"\n" if data.find(b"\n", start) >= 0 else b"\r"
    while end > start:
        line_start = max(data.rfind(line_break, start, end), start)
        line = data[line_start:end]
        if line.strip(b" \t\r\n\x1a" + delimiter.encode()):
            if not footer:
                return line_start + len(line.rstrip(b"\r\n"))
            footer -= 1
        end = line_start
    return start


def _without_padding(body: memoryview, delimiter: str) -> memoryview:
    """Rewrite rows without spaces before their cells, since Arrow sees no quote after one."""
    lines = io.StringIO(str(body, "utf-8"), newline="")
    trimmed = (line.strip() for line in lines) if delimiter == " " else lines
    rewritten = io.StringIO(newline="")
    rows = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True)
    csv.writer(rewritten, delimiter=delimiter).writerows(rows)
    return memoryview(rewritten.getvalue().removesuffix("\r\n").encode())


class _Body:
    """The rows below the header, as Arrow parses them."""

    def __init__(
        self, data: memoryview, delimiter: str, width: int, rows_above: int, has_quotes: bool
    ) -> None:
        self.data = data
        self.delimiter = delimiter
        self.names = [str(position) for position in range(width)]
        self.rows_above = rows_above
        self.has_quotes = has_quotes

    def parse(self, missing: list[str]) -> tuple[list[pa.ChunkedArray], Sequence[int]]:
        skipped: list[int] = []
        try:
            table = self._read(missing, None)
        except pa.ArrowInvalid:
            table, skipped = self._read_irregular(missing)
        check_shape(table.num_rows, table.num_columns)
        first = self.rows_above + 1
        row_numbers: Sequence[int] = range(first, first + table.num_rows + len(skipped))
        if skipped:
            row_numbers = np.delete(np.asarray(row_numbers), skipped).tolist()
        # Arrow lets an open quote in the last column swallow the rest of the file.
        last = (table.columns[-1][-1].as_py() or "") if table.num_rows else ""
        if re.search(r"[\r\n]", last) and not bytes(self.data[-64:]).rstrip().endswith(b'"'):
            raise BadInput(f"Row {row_numbers[-1]} opens a quote that is never closed.")
        return table.columns, row_numbers

    def _read_irregular(self, missing: list[str]) -> tuple[pa.Table, list[int]]:
        """Pass over blank rows of the wrong width, and name the first other such row."""
        skipped: list[int] = []
        faults: list[str] = []

        def judge(row: arrow_csv.InvalidRow) -> str:
            if not row.text.strip(PADDING + self.delimiter):
                skipped.append(row.number - 1)
                return "skip"
            faults.append(
                f"Row {self.rows_above + row.number} has the wrong number of cells "
                f"({row.actual_columns}, not {row.expected_columns}): "
                f"{quoted(row.text)}. A cell that holds "
                f"{quoted(self.delimiter)} needs quotes around it. If the row is not part of "
                "the table, give --skip-rows or --skip-footer; if cells are separated by "
                "something else, give --delimiter."
            )
            return "error"

        try:
            return self._read(missing, judge), skipped
        except pa.ArrowInvalid as error:
            cause = f"The file is not a table, or a quote is not closed: {quoted(str(error))}."
            raise BadInput(faults[0] if faults else cause) from None

    def _read(self, missing: list[str], judge: object) -> pa.Table:
        # Arrow cannot read a last row that is also the first unless a line break ends it.
        data = bytes(self.data) + b"\n" if len(self.data) <= _BLOCK_BYTES else self.data
        return arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)),
            # Only a reader on one thread knows the number of a faulty row.
            arrow_csv.ReadOptions(
                column_names=self.names, use_threads=judge is None, block_size=_BLOCK_BYTES
            ),
            arrow_csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=self.has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=judge,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(self.names, pa.string()),
                null_values=missing,
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
