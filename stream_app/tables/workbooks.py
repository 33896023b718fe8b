"""Reads one sheet of an Excel or OpenDocument workbook."""

import io
import zipfile
from collections.abc import Sequence

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from stream_app.errors import BadInput, quoted
from stream_app.tables import limits
from stream_app.tables.frames import cell_text
from stream_app.tables.layout import HEAD_ROWS, assemble, find_layout
from stream_app.tables.options import ReadOptions
from stream_app.tables.table import Table, listed, tidy


def read_workbook(data: bytes, options: ReadOptions) -> Table:
    try:
        rows = _sheet_rows(data, options.sheet)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise BadInput(f"The file is not a workbook that can be read: {error}.") from None
    skipped = options.skip_rows or 0
    head = [[_text(cell, options) for cell in row] for row in rows[skipped : skipped + HEAD_ROWS]]
    layout = find_layout(head, options)
    start = skipped + layout.rows_above
    body = rows[start : _end_of_rows(rows, options.skip_footer or 0)]
    columns = [_column(cells, options) for cells in zip(*body, strict=True)]
    return assemble(layout, columns, range(start + 1, start + 1 + len(body)), options)


def _sheet_rows(data: bytes, wanted: str | None) -> Sequence[Sequence[object]]:
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_limit(unpacked, limits.MAX_WORKBOOK_BYTES, "bytes when unpacked")
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        sheet = workbook.get_sheet_by_name(_choose_sheet(workbook, wanted), load_merged_cells=False)
        last_row, last_column = sheet.end or (0, 0)
        limits.check_shape(last_row + 1, last_column + 1, boxed=True)
        return sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None) -> str:
    names = workbook.sheet_names
    if wanted is None:
        visible = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        if len(visible) > 1:
            visible = [
                name
                for name in visible
                if workbook.get_sheet_by_name(name, load_merged_cells=False).height
            ]
        if not visible:
            raise BadInput("The workbook has no visible sheet with cells in it.")
        if len(visible) > 1:
            raise BadInput(
                f"The workbook has {len(visible)} sheets: {listed(visible, 12)}. "
                "Choose one with --sheet."
            )
        return visible[0]
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    by_name = {tidy(name).casefold(): name for name in names}
    if chosen := (by_number | by_name).get(tidy(str(wanted)).casefold()):
        return chosen
    raise BadInput(
        f"The workbook has no sheet {quoted(wanted)} (--sheet). Its sheets are {listed(names, 12)}."
    )


def _end_of_rows(rows: Sequence[Sequence[object]], footer: int) -> int:
    for end in range(len(rows), 0, -1):
        if any(cell is not None and tidy(str(cell)) for cell in rows[end - 1]):
            if not footer:
                return end
            footer -= 1
    return 0


def _column(cells: Sequence[object], options: ReadOptions) -> pa.ChunkedArray:
    if set(map(type, cells)) <= {float, type(None)}:
        return pa.chunked_array([cells], pa.float64())
    return pa.chunked_array([[_text(cell, options) or None for cell in cells]], pa.string())


def _text(cell: object, options: ReadOptions) -> str:
    if isinstance(cell, CellError):
        return cell.value
    return cell_text(cell, options.decimal or ".") or ""
