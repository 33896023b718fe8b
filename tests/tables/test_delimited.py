import subprocess
import sys

import pytest

from stream_app.errors import BadInput
from stream_app.tables import limits
from stream_app.tables.reading import read_table

CLEAN = "id,size,colour,class\n007,1.5,blé,a\n008,?,None,b\n009,-2.25,blé,a\n"
EXPECTED = {
    "id": ["007", "008", "009"],
    "size": [1.5, None, -2.25],
    "colour": ["blé", "None", "blé"],
    "class": ["a", "b", "a"],
}
LINES = CLEAN.splitlines()
ALL_QUOTED = "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in LINES)
SAME_TABLE = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without bom": CLEAN.encode("utf-16-le"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": ALL_QUOTED,
    "spaces before quotes": ALL_QUOTED.replace(",", ", "),
    "blank rows": "\n" + CLEAN.replace("\n008", "\n\n  \n,,,\n008") + "\n,,,\n",
    "title": "Survey, 2024\n\n" + CLEAN,
    "padded title": "Survey,,,\nExported,today,,\n,,,\n" + CLEAN,
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in the header": CLEAN.replace("\n", ",\n", 1),
    "trailing delimiters in the data": CLEAN.replace("\n", ",\n").replace("class,", "class"),
    "header case": CLEAN.replace("id", "ID").replace("class", " Class "),
    "separate accent": CLEAN.replace("é", "e\u0301", 1),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    **{f"marker {mark!r}": CLEAN.replace("?", mark) for mark in ("", "*", "N/A", " ? ", "#N/A")},
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_file_as_people_save_it_gives_the_clean_table(cells, content):
    assert cells(content, id="id") == EXPECTED


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (CLEAN.encode("cp1252"), "line 2.*--encoding", {"encoding": "cp1252"}),
        (CLEAN + "Total,-0.75,,\n", "row 5.*--skip-footer 1", {"skip_footer": 1}),
        (CLEAN + "Source: us\n\n", "Row 5.*--skip-footer", {"skip_footer": 1}),
        (CLEAN.replace("?", "NA"), "'size', row 3: 'NA'.*--missing", {"missing": "NA"}),
        (CLEAN.replace(",", "   "), "--delimiter", {"delimiter": "space"}),
        ("a,b,c,d\n" + CLEAN, "--skip-rows|'id'", {"skip_rows": 1}),
    ],
)
def test_the_flag_that_a_message_names_settles_it(cells, content, message, options):
    with pytest.raises(BadInput, match=message):
        cells(content, id="id")
    assert cells(content, id="id", **options) == EXPECTED


@pytest.mark.parametrize("content", ["1,2.5,a\n2,3.5,b\n", "red,y,n\nred,n,n\nblue,y,y\n"])
def test_a_headerless_file_never_loses_its_first_row(read, content):
    with pytest.raises(BadInput, match=r"Row 1 looks like data.*--no-header"):
        read(content)
    table = read(content, header=False)
    assert (table.names, table.row_count) == (["c1", "c2", "c3"], content.count("\n"))
    assert read(content.replace(",n,n", ",n,x"), header=True).row_count == table.row_count - 1


def test_a_skipped_title_is_reported(load):
    assert "row 3 as the header" in load("Survey\n\n" + CLEAN, id="id").notes[0]


def test_the_unnamed_index_that_pandas_writes_is_not_a_title(read):
    assert read(",class\n0,a\n1,b\n2,a\n").names == ["c1", "class"]


def test_a_row_of_markers_is_an_object_but_a_blank_row_is_not(cells):
    assert cells("a,class\nx,p\n?,?\n,\nx,q\n") == {
        "a": ["x", None, "x"],
        "class": ["p", None, "q"],
    }


def test_a_blank_line_in_a_single_column_is_a_missing_value(cells):
    assert cells("class\np\n\nq\n\n") == {"class": ["p", None, "q"]}


def test_quoted_cells_may_hold_delimiters_and_line_breaks(cells):
    content = '"a,\nb",class\n"x,""y""",p\n"two\nlines","q\nr"\n'
    assert cells(content) == {"a,\nb": ['x,"y"', "two\nlines"], "class": ["p", "q\nr"]}


def test_rows_are_numbered_as_in_the_file(load):
    with pytest.raises(BadInput, match="'a', row 8: 'oops'"):
        load("Title\n\na,class\n1.5,p\n\n  \n2.5,p\noops,q\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,class\n", "no rows"),
        ("a,a,class\n1,2,p\n", "More than one column is named 'a'"),
        ("a,class\n1,p\n2,p,3\n3,q\n", r"Row 3 has the wrong number of cells \(3, not 2\)"),
        ('a,class\n1,p\n2,"p\n3,q\n4,q\n', "Row 3 opens a quote"),
        ("a,class\nx,p\nx,p\ny,q\na,class\n", "looks like data"),
        ("a,class\n" + "x,p\n" * 200 + "a,class\nx,q\n", "Row 202 repeats the header"),
        ("a,b,class\nkg,cm,\n1,2,p\n2,3,p\n3,4,q\n", "row of units"),
        ("a;b,class\nx;y,p\nx;y,q\n", "--delimiter"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(load, content, message):
    with pytest.raises(BadInput, match=message):
        load(content)


def test_a_path_that_cannot_be_read_is_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(BadInput, match=f"Cannot read.*{path.name}"):
            read_table(path)


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(BadInput, match="the limit is 3"):
        read(CLEAN)


def test_late_cells_count_as_much_as_early_ones(cells):
    rows = 400_000
    found = cells("a,b,c,class\n" + "1,1,7,pppp\n" * rows + "2.5,?,07,q\n")
    assert [found[name][-2:] for name in "abc"] == [[1, 2.5], [1, None], ["7", "07"]]


def test_a_clean_file_is_planned_without_slow_imports(tmp_path):
    path = tmp_path / "clean.csv"
    rows = (f"x{i},{i % 3},{i / 4},{i * i},w{i % 2},true,n{i},p{i % 2}\n" for i in range(30))
    path.write_text("id,a,b,c,d,e,name,class\n" + "".join(rows))
    script = """
import sys
from stream_app.tables.options import ColumnOptions
assert "pyarrow" not in sys.modules
from stream_app.tables import planning, reading, rows, writing
planning.plan_space(reading.read_table(sys.argv[1]), "class", ColumnOptions(id="id"))
print({"pandas", "python_calamine", "xlsxwriter", "arff"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "set()\n"
