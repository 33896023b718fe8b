"""A column means the same in whatever form it comes."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from stream_app import Space
from tests.core.driving import TOLERANCE, sets_of
from tests.oracle import Oracle

DECISION = ["a", "a", "b", "b", "a", None, "b", "a"]

FORMS = {
    "list": list,
    "tuple": tuple,
    "numpy": np.array,
    "numpy objects": lambda cells: np.fromiter(cells, object),
    "numpy strided": lambda cells: np.array(cells[::-1]).repeat(2, axis=0)[::-2],
    "arrow": pa.array,
    "arrow slice": lambda cells: pa.array(cells[3:] + cells)[len(cells) - 3 :],
    "arrow chunks": lambda cells: pa.chunked_array([pa.array(cells)[:3], pa.array(cells)[3:]]),
    "pandas": lambda cells: pd.Series(cells, index=range(len(cells), 0, -1)),
    "pandas objects": lambda cells: pd.Series(cells, dtype=object),
    "pandas nullable": lambda cells: pd.Series(cells).convert_dtypes(),
    "polars": pl.Series,
}
COLUMNS = {
    "integers": ([1, 1, 2, 2, 3, 1, 3, -4], None),
    "wide integers": ([2**62, 2**62, 0, 0, 2**62 + 1, 0, -(2**62), 7], None),
    "integers with gaps": ([0, 0, None, None, 3, 0, 3, 4], None),
    "text": (["é", "é", "", "", "x", "é", "x", "y"], None),
    "text with gaps": (["None", "None", None, None, "x", None, "x", "y"], None),
    "booleans": ([True, True, False, False, True, False, True, True], None),
    "booleans with gaps": ([False, False, None, None, True, None, True, False], None),
    "only gaps": ([None] * 8, None),
    "fractions": ([0.1, 0.1, 0.0, -0.0, 0.3, 0.0, 0.3, 0.7], {"kind": "equivalence"}),
    "binned": ([0.1, 0.05, 0.2, None, 0.3, 0.1, 0.3, 0.7], {"kind": "bins", "edges": [0.1, 0.2]}),
    "points": ([0.1, 0.1, 0.2, None, 0.3, 0.1, 0.3, 0.7], TOLERANCE),
    "intervals": ([[0.2, 0.3], [1.0, 2.0], [0.2, 0.4], [5.0, 5.0]] * 2, TOLERANCE),
}
TYPED = [
    ("integers", lambda cells: np.array(cells, np.int8)),
    ("integers", lambda cells: np.array(cells, np.float64)),
    ("integers", lambda cells: list(np.array(cells))),
    ("integers", lambda cells: pd.Index(cells)),
    ("integers with gaps", lambda cells: np.array(cells, np.float64)),
    (
        "integers with gaps",
        lambda cells: np.ma.masked_equal([9 if c is None else c for c in cells], 9),
    ),
    ("integers with gaps", lambda cells: pa.array(cells, pa.uint64())),
    ("integers with gaps", lambda cells: pd.Series(cells, dtype="category")),
    ("text with gaps", lambda cells: pa.array(cells).dictionary_encode()),
    ("text with gaps", lambda cells: pa.array(cells, pa.string_view())),
    ("text with gaps", lambda cells: pd.Series(cells, dtype="category")),
    ("text with gaps", lambda cells: pd.Categorical(cells)),
    ("text with gaps", lambda cells: pl.Series(cells, dtype=pl.Categorical)),
    ("binned", lambda cells: np.array(cells, np.float32)),
    ("binned", lambda cells: pl.Series(cells, dtype=pl.Float32)),
    ("binned", lambda cells: pa.array([cell and Decimal(str(cell)) for cell in cells])),
    ("intervals", lambda cells: np.array(cells, np.float32)),
    ("intervals", lambda cells: list(np.array(cells))),
    ("intervals", lambda cells: list(map(tuple, cells))),
    ("intervals", lambda cells: pl.Series(cells, dtype=pl.Array(pl.Float64, 2))),
]
TABLES = [dict, pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch]


def by_the_oracle(columns, relation):
    oracle = Oracle()
    oracle.apply({"type": "create_space", "decision": DECISION, "beta": 0.1})
    oracle.apply({"type": "add_structure", "name": "p", "columns": columns, "relation": relation})
    return oracle.sets()


def by_the_engine(columns, relation):
    space = Space(DECISION, 0.1)
    space.add("p", columns, relation)
    return sets_of(space)


@pytest.mark.parametrize(
    ("kind", "form"),
    [pytest.param(k, form, id=f"{k}, {name}") for k in COLUMNS for name, form in FORMS.items()]
    + TYPED,
)
def test_column(kind, form):
    cells, relation = COLUMNS[kind]
    assert by_the_engine(form(cells), relation) == by_the_oracle({"p": cells}, relation)


@pytest.mark.parametrize("form", ["list", "numpy objects", "pandas objects"])
def test_only_numbers_are_equal_across_types(form):
    cells = [1, 1.0, "1", True, None, True, None, "true"]
    assert by_the_engine(FORMS[form](cells), None) == by_the_oracle({"p": cells}, None)


@pytest.mark.parametrize("form", FORMS.values(), ids=list(FORMS))
@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["b", "a", None, "b"], ["b", "a"]),
        ([10, 2, None, 10], ["10", "2"]),
        ([True, False, None, True], ["true", "false"]),
    ],
)
def test_decision_and_ids(form, labels, classes):
    for ids in (["w", "x", "y", "é"], [4, 3, 2, 1]):
        space = Space(form(labels), 0, form(ids))
        space.add("p", [0, 1, 1, 0])
        first, second, third, fourth = map(str, ids)
        assert [space.lower(label) for label in classes] == [[first, fourth], [second, third]]


@pytest.mark.parametrize("table", TABLES)
def test_a_table_is_a_structure_of_several_columns(table):
    columns = {"p": COLUMNS["booleans"][0], "q": COLUMNS["text with gaps"][0]}
    assert by_the_engine(table(columns), None) == by_the_oracle(columns, None)


@pytest.mark.parametrize("table", TABLES[1:])
def test_new_rows_may_be_one_table_for_all_structures(table):
    space = Space(["a", "b"], 0)
    space.add("size", [1, 2])
    space.add("pair", {"size": [1, 2], "colour": ["red", "blue"]})
    rows = table({"unused": [0, 0], "colour": ["blue", "blue"], "size": [1, 2]})
    votes = space.classify(rows).select(["votes/a", "votes/b"])
    assert votes.to_pydict() == {"votes/a": [1, 0], "votes/b": [0, 2]}
    space.add_objects(["new", "newer"], [None, None], rows)
    assert space.lower("b", "pessimistic") == ["2", "newer"]


def test_labels_may_be_a_series_by_id():
    space = Space(["a", "a", "a"], 0)
    space.add("p", [1, 2, 2])
    space.label_objects(pd.Series({"3": "b", "2": None}))
    assert space.lower("b") == ["2", "3"]


def test_settings_may_come_from_numpy():
    space = Space(["a"] * 3 + ["b"] * 7, np.float32(0.3), None, ("optimistic",), np.int64(2))
    space.add("p", np.zeros(10), {"kind": "bins", "edges": np.array([0.1, 2], np.float32)})
    assert space.structures["p"]["relation"]["edges"] == {"p": [0.1, 2]}
    assert repr(space).endswith("beta 0.3>")


@pytest.mark.parametrize("relation", [None, TOLERANCE])
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float64])
def test_the_space_and_the_caller_share_no_array(dtype, relation):
    decision, column = np.array([1, 1, 2, 2], dtype), np.array([0, 0, 1, 1], dtype)
    space = Space(decision, 0)
    space.add("p", column, relation)
    space.label_objects({"1": 2})
    assert (decision.tolist(), column.tolist()) == ([1, 1, 2, 2], [0, 0, 1, 1])
    decision[:] = column[:] = 0
    space.label_objects({"1": 1})
    assert (space.lower(1), space.lower(2)) == (["1", "2"], ["3", "4"])
