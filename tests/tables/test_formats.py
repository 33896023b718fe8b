import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as parquet
import pytest
import xlsxwriter

from stream_app.errors import BadInput
from stream_app.tables import limits

DAY = datetime.datetime(2024, 1, 2)
COLUMNS = {
    "id": [10_000_000_001, 2, 3],
    "size": [0.1, None, 2.0],
    "doors": ["2", "more", "2"],
    "ok": [True, False, True],
    "day": [DAY, DAY, None],
    "class": [1.0, 2.0, None],
}
EXPECTED = {
    **COLUMNS,
    "id": ["10000000001", "2", "3"],
    "day": ["2024-01-02", "2024-01-02", None],
    "class": [1, 2, None],
}
ROWS = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]
ARFF = """% A comment
@RELATION 'a table'
@ATTRIBUTE id	INTEGER
@attribute 'size' integer
@attribute doors {2, more}
@attribute ok {TRUE, FALSE}
@attribute day date "yyyy-MM-dd"
@attribute class numeric
@data
10000000001, 0.1, 2, TRUE, 2024-01-02, 1
{0 2, 1 ?, 2 more, 3 FALSE, 4 2024-01-02, 5 2}
3, 2, '2', TRUE, ?, ?
"""


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return path

    return workbook


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pa.table,
        pa.record_batch,
        pl.DataFrame,
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).set_index("id"),
        lambda columns: pd.DataFrame(columns, index=[5, 3, 9]),
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).astype({"size": "float32", "doors": "category"}),
        lambda columns: pd.DataFrame({**columns, "doors": [2, "more", 2.0]}),
        lambda columns: pd.DataFrame(columns).to_csv(index=False),
        lambda columns: pl.DataFrame(columns).cast({"doors": pl.Categorical}),
        lambda columns: pl.DataFrame(columns).to_dict(),
        lambda columns: {**columns, "size": np.array([0.1, np.nan, 2])},
        lambda columns: {**columns, "size": [Decimal("0.10"), None, Decimal(2)]},
    ],
)
def test_every_kind_of_frame_gives_the_same_cells(cells, make):
    assert cells(make(COLUMNS), id="id") == EXPECTED


def test_parquet(cells, tmp_path):
    pd.DataFrame(COLUMNS, index=[5, 3, 9]).to_parquet(tmp_path / "t.parquet")
    assert cells(tmp_path / "t.parquet", id="id") == EXPECTED


def test_arff_with_sparse_rows_and_dates(cells):
    assert cells(ARFF.replace("\n", "\r\n"), name="t.arff", id="id") == EXPECTED


def test_a_sheet_with_a_title_gaps_and_side_notes(cells, load, workbook):
    header, first, *rest = ROWS
    path = workbook(
        data=[["Survey"], [], [*header, None, "Notes"], [*first, None, "hi"], [], *rest]
    )
    assert cells(path, id="id") == EXPECTED
    assert "side note" in load(path, id="id").notes[1]


def test_several_sheets_ask_which(cells, workbook):
    path = workbook(About=[["Read me"]], Data=ROWS, Empty=[])
    with pytest.raises(BadInput, match=r"2 sheets: 'About', 'Data'\. Choose one with --sheet"):
        cells(path)
    with pytest.raises(BadInput, match="no sheet 'Date'"):
        cells(path, sheet="Date")
    assert cells(path, id="id", sheet="data") == cells(path, id="id", sheet="2") == EXPECTED


def test_totals_in_a_sheet(cells, workbook):
    path = workbook(data=[*ROWS, ["Total", 2.1]])
    with pytest.raises(BadInput, match="--skip-footer"):
        cells(path, id="id")
    assert cells(path, id="id", skip_footer=1) == EXPECTED


def test_an_error_in_a_sheet_is_not_a_missing_value(cells, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", 1.5, 2.5])
        sheet.write_formula(3, 0, "=1/0", None, "#DIV/0!")
        sheet.write_column(0, 1, ["class", "p", "p", "q"])
    with pytest.raises(BadInput, match="'a', row 4: '#DIV/0!'"):
        cells(tmp_path / "t.xlsx")


def test_declared_categories_are_never_cut(load, cells):
    numbers = pd.Series(list(range(20)) * 3)
    frame = pd.DataFrame({"a": numbers.astype("category"), "b": pd.cut(numbers, [-1, 5, 20])})
    frame["class"] = 1
    assert [each.relation for each in load(frame).structures] == [{"kind": "equivalence"}] * 2
    assert cells(frame)["b"][0] == "(-1, 5]"


def test_unpacked_sizes_are_limited(read, workbook, tmp_path, monkeypatch):
    parquet.write_table(pa.table(COLUMNS), tmp_path / "t.parquet")
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 100)
    monkeypatch.setattr(limits, "MAX_PARQUET_BYTES", 100)
    for path in (workbook(data=ROWS), tmp_path / "t.parquet"):
        with pytest.raises(BadInput, match="when unpacked"):
            read(path)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"PK\x03\x04 cut short", "t.xlsx", "not a workbook"),
        (b"a,b\n1,2\n", "t.parquet", "not Parquet"),
        (ARFF.replace("2 more", "2 less"), "t.arff", "not ARFF.*less"),
        (ARFF + "1,5%\n", "t.arff", "not ARFF.*13"),
        (b"\x1f\x8b", "t.csv.gz", "Unpack it"),
        ("{}", "t.json", "not CSV"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(read, content, name, message):
    with pytest.raises(BadInput, match=message):
        read(content, name)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (42, "dict of columns, not int"),
        ({}, "no columns"),
        ({"class": []}, "no rows"),
        ({"a": [1], "class": [1, 2]}, "'class' has 2 values"),
        ({"a": ["\ud800"], "class": [1]}, "'a' holds text that is not Unicode"),
        ({"a": 1, "class": [1]}, "'a' must be a list"),
        ({"a": [{"x": 1}], "class": [1]}, "'a' holds.*--ignore"),
    ],
)
def test_a_faulty_frame_is_refused(load, source, message):
    with pytest.raises(BadInput, match=message):
        load(source)
