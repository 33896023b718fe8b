import csv

import pyarrow as pa
import pyarrow.parquet as parquet
import pytest
from python_calamine import CalamineWorkbook

from stream_app.errors import BadInput
from stream_app.tables.writing import EXCEL_ROWS, write_table

TABLE = pa.table(
    {
        "=id": ["007", "=1+1", "-5"],
        "region": pa.array(["a,b", None, "+"]).dictionary_encode(),
        "votes": [-1, 2**60, None],
        "span": [[1.5, 2.0], None, None],
        "sure": [True, False, None],
    }
)


@pytest.mark.parametrize(("suffix", "delimiter"), [(".csv", ","), (".TSV", "\t")])
def test_delimited_text_cannot_run_as_a_formula(tmp_path, suffix, delimiter):
    path = tmp_path / f"out{suffix}"
    write_table(TABLE, path)
    assert list(csv.reader(path.read_text().splitlines(), delimiter=delimiter)) == [
        ["'=id", "region", "votes", "span", "sure"],
        ["007", "a,b", "-1", "[1.5, 2.0]", "true"],
        ["'=1+1", "", str(2**60), "", "false"],
        ["-5", "+", "", "", ""],
    ]


def test_excel_keeps_text_as_text(tmp_path):
    write_table(TABLE, tmp_path / "out.xlsx")
    book = CalamineWorkbook.from_path(tmp_path / "out.xlsx")
    assert book.get_sheet_by_name("Sheet1", load_merged_cells=False).to_python() == [
        TABLE.column_names,
        ["007", "a,b", -1, "[1.5, 2.0]", True],
        ["=1+1", "", str(2**60), "", False],
        ["-5", "+", "", "", ""],
    ]


def test_parquet_keeps_everything(tmp_path):
    write_table(TABLE, str(tmp_path / "out.parquet"))
    assert parquet.read_table(tmp_path / "out.parquet").to_pydict() == TABLE.to_pydict()


@pytest.mark.parametrize("cells", [pa.nulls(EXCEL_ROWS), ["x" * 40_000]])
def test_a_table_too_large_for_excel_leaves_the_old_file(tmp_path, cells):
    path = tmp_path / "out.xlsx"
    path.write_text("old")
    with pytest.raises(BadInput, match="Excel holds at most"):
        write_table(pa.table({"a": cells}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "message"), [("out.txt", "must end in"), ("absent/out.csv", "Cannot write")]
)
def test_a_bad_path_is_named(tmp_path, name, message):
    with pytest.raises(BadInput, match=message):
        write_table(TABLE, tmp_path / name)


def test_a_link_is_followed_and_a_folder_is_refused(tmp_path):
    link, folder = tmp_path / "link.parquet", tmp_path / "folder.csv"
    link.symlink_to(tmp_path / "target")
    write_table(TABLE, link)
    assert parquet.read_table(tmp_path / "target").num_rows == TABLE.num_rows
    folder.mkdir()
    with pytest.raises(BadInput, match="not a plain file"):
        write_table(TABLE, folder)
