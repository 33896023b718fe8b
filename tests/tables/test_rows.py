import pytest

from stream_app.errors import BadInput
from stream_app.tables.rows import read_labels, read_rows

HEADER = "id,doors,size,ok,colour,span,lo,hi,class\n"
ROWS = [
    "007,2,3,TRUE,Red,4,1,2,1\n",
    "008,more,-999,false,red,1..2,1,?,2\n",
    "009,02,0.5,true,BLUE,*,0.5,0.5,?\n",
]


def raw(kind, relation="equivalence"):
    return {"s": {"columns": ["a"], "relation": {"kind": relation}, "source": {}}}, {"a": kind}


@pytest.mark.parametrize("options", [{}, {"relative_error": 0.05}, {"pairs": True}])
def test_a_row_alone_reads_as_it_did_in_the_whole_table(load, read, options):
    settings = {"id": "id", "interval": "t=lo,hi", "letter_case": "fold", "missing": "-999"}
    plan = load(HEADER + "".join(ROWS), **settings, **options)
    structures = {
        each.name: {"columns": list(each.columns), "relation": each.relation, "source": each.source}
        for each in plan.structures
    }
    for position, row in enumerate(ROWS):
        table = read(HEADER.upper() + row)
        rows, labels = (
            read_rows(table, structures, {}, whole=True),
            read_labels(table, "CLASS", structures),
        )
        assert labels.to_pylist() == [plan.decision[position].as_py()]
        for each in plan.structures:
            for name, values in each.columns.items():
                assert rows[each.name][name].to_pylist() == [values[position].as_py()]


@pytest.mark.parametrize(
    ("structures", "cells", "expected"),
    [
        (raw("text"), [2.0, 2.5], ["2", "2.5"]),
        (raw("text"), ["Aa", "aa"], ["Aa", "aa"]),
        (raw("number"), ["007", "?"], [7, None]),
        (raw("number"), [None], [None]),
        (raw("boolean"), [True, None], [True, None]),
        (raw("number", "tolerance"), ["1", "1..2"], [[1, 1], [1, 2]]),
        (raw("interval", "tolerance"), [None], [None]),
        (raw("mixed"), ["1", "2"], [1, 2]),
        (raw("empty"), ["x", "1"], ["x", "1"]),
        (raw("mixed"), ["x"], ["x"]),
    ],
)
def test_structures_from_raw_commands_go_by_their_kinds(read, structures, cells, expected):
    rows = read_rows(read({"a": cells, "unused": [{"x": 1}] * len(cells)}), *structures, whole=True)
    assert rows["s"]["a"].to_pylist() == expected


@pytest.mark.parametrize(
    ("kind", "table", "message"),
    [
        ("number", {"a": ["1", "x"]}, "'a', row 2: 'x' is not a finite number"),
        ("boolean", {"a": ["maybe"]}, "neither true nor false"),
        ("mixed", {"a": ["x", "1"]}, "row 2: '1' could be a number or text"),
        ("text", {"b": ["x"]}, r"no column 'a' \(needed by structure 's'\)"),
    ],
)
def test_rows_that_do_not_fit_are_named(read, kind, table, message):
    with pytest.raises(BadInput, match=message):
        read_rows(read(table), *raw(kind), whole=True)
