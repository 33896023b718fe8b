import random
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

from stream_app.errors import BadInput
from stream_app.tables.intervals import INTERVAL, widen


def table_of(values):
    return {"a": values, "class": [1] * len(values)}


@pytest.mark.parametrize(
    "cell",
    [
        "[-1.9, 2.1]",
        "[-1.90,2.10]",
        "[ -1.9 , 2.1 ]",
        "-1.9..2.1",
        "-1.9 .. 2.1",
        "[-1.9..2.1]",
        "[-1,9; 2,1]",
        "[-1,9, 2,1]",
        "-1,9..2,1",
        [-1.9, 2.1],
    ],
)
def test_ways_to_write_an_interval(cells, cell):
    found = cells(table_of([cell, "*", "3", "[1, *]"]))["a"]
    assert found == [[-1.9, 2.1], None, [3, 3], None]


@pytest.mark.parametrize(
    "values",
    [
        [[1, 2], None, [1, None]],
        np.array([[1, 2], [np.nan, np.nan], [1, np.nan]]),
        pa.array([[1, 2], None, [1, None]], pa.list_(pa.float32(), 2)),
    ],
)
def test_lists_are_intervals(cells, values):
    assert cells(table_of(values))["a"] == [[1, 2], None, None]


def test_intervals_get_tolerance_and_min_support_2(load):
    plan = load(table_of(["1..2", "1..3"]), similarity=0.7)
    (structure,) = plan.structures
    assert structure.columns["a"].type == INTERVAL
    assert structure.relation == {
        "kind": "tolerance",
        "similarity": 0.7,
        "min_agree": 0.6,
        "max_oppose": 0.4,
        "max_unknown": 0.2,
    }
    assert plan.min_support == 2
    assert "min_support 2" in plan.notes[-1]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1..2", "[3, 2]"], "low end above"),
        (["1..2", "[1, inf]"], "finite ends"),
        (["1..2", "oops"], "not an interval"),
        (["1..2", "[1, 2, 3]"], "not an interval"),
        ([[1, 2], [3, 2]], "low end above"),
        ([[1, 2], [1, float("inf")]], "not finite"),
        ([[1, 2], [1]], "not a .low, high. pair"),
    ],
)
def test_a_bad_interval_is_named_by_column_and_row(load, values, message):
    with pytest.raises(BadInput, match=f"Column 'a', row 2: .*{message}"):
        load(table_of(values))


def test_low_and_high_columns_join_and_can_be_grouped(cells, load):
    content = "lo,hi,n,class\n1,2.5,4,p\n?,3,4,q\n"
    options = {"interval": "t=lo,hi", "group": "g=t,n"}
    assert cells(content, **options) == {
        "t": [[1, 2.5], None],
        "n": [[4, 4], [4, 4]],
        "class": ["p", "q"],
    }
    with pytest.raises(BadInput, match=r"'hi\.\.lo', row 2: .*low end above"):
        load(content, interval="hi,lo")
    with pytest.raises(BadInput, match="two columns"):
        load(content, interval="t=lo")


def test_intervals_are_never_joined_with_categories(load):
    table = {"a": ["1..2"], "b": ["x"], "c": [1], "class": [1]}
    with pytest.raises(BadInput, match=r"mixes intervals with categories \('b'\)"):
        load(table, group="a,b")
    assert [each.name for each in load(table, pairs=True).structures] == ["a+c", "b+c"]


def test_a_relative_error_widens_plain_numbers_only(cells):
    table = {"a": [3, -3, 0, None], "b": ["3", "1..2", "3", "*"], "c": ["x"] * 4, "class": [1] * 4}
    found = cells(table, relative_error=0.05)
    assert found["a"] == [[2.85, 3.15], [-3.15, -2.85], [0, 0], None]
    assert found["b"] == [[2.85, 3.15], [1, 2], [2.85, 3.15], None]
    assert found["c"] == table["c"]


@pytest.mark.parametrize("error", [0.05, 0.1, 0.333, 1e-12, 0.1 + 0.2, 1e-7 / 3])
def test_widened_ends_are_the_floats_nearest_to_the_exact_decimals(error):
    draw = random.Random(1)
    numbers = [round(draw.uniform(-500, 500), draw.randrange(5)) for _ in range(300)]
    numbers += [draw.uniform(-1, 1) * 10 ** draw.randrange(-30, 30) for _ in range(300)]
    numbers += [0.0, 5e-324, 1e300]
    low, high = widen(pa.array(numbers), error)
    exact = [(x := Fraction(repr(number)), abs(x) * Fraction(repr(error))) for number in numbers]
    assert low.to_pylist() == [float(x - margin) for x, margin in exact]
    assert high.to_pylist() == [float(x + margin) for x, margin in exact]


def test_widening_past_the_largest_float_is_named(load):
    with pytest.raises(BadInput, match=r"row 1: .*not finite"):
        load(table_of([1.79e308]), relative_error=0.05)
