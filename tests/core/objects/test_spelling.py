"""A class or an object is found by the value that it was given as, in every way of reading."""

from decimal import Decimal
from enum import Enum, IntEnum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import stream_app
from stream_app import NotFound, Space

Mood = Enum("Mood", {"GLAD": "glad", "SAD": "sad"}, type=str)
Grade = IntEnum("Grade", ["LOW", "HIGH"])

# Two values, and how the first is spelled.
COLUMNS = {
    "booleans": ([True, False], "true"),
    "floats": ([1.0, 2.0], "1"),
    "negative zero": ([-0.0, 2.0], "0"),
    "large floats": ([1e15, 2.0], "1000000000000000"),
    "text enum": (list(Mood), "glad"),
    "integer enum": (list(Grade), "1"),
    "NumPy booleans": (np.array([True, False]), "true"),
    "NumPy floats": (np.array([1, 2], np.float32), "1"),
    "NumPy integers": (np.array([2**62 + 1, 2], np.uint64), str(2**62 + 1)),
    "NumPy text": (np.array(["a", "b"]), "a"),
    "pandas booleans": (pd.Series([True, False], dtype="boolean"), "true"),
    "pandas floats": (pd.Series([1.0, 2.0]), "1"),
    "Arrow booleans": (pa.array([True, False]), "true"),
    "Arrow floats": (pa.array([1.0, 2.0]), "1"),
    "Arrow dictionary": (pa.array(["a", "b"]).dictionary_encode(), "a"),
    "Polars decimals": (pl.Series([Decimal("1.00"), Decimal("2.00")]), "1"),
}
every_column = pytest.mark.parametrize(("column", "name"), COLUMNS.values(), ids=COLUMNS)


@pytest.fixture
def embedded(tmp_path):
    with stream_app.connect(data=tmp_path) as client:
        yield client


def assert_finds(space, given, name):
    assert space.lower(given) == space.upper(given) == space.region(given, "accept") == [name]
    assert space.rules(label=given)["class"].to_pylist() == [name]
    assert space.explain(given)["object"] == name


@every_column
def test_a_space_finds_what_it_was_given(column, name):
    space = Space(column, 0, objects=column)
    space.add("p", [1, 2])
    assert_finds(space, column[0], name)
    space.remove_objects(column[:1])
    assert name not in space.objects


@every_column
def test_a_client_finds_what_it_was_given(embedded, column, name):
    embedded.create("s", column, 0, objects=column)
    embedded.add("s", "p", [1, 2])
    assert_finds(embedded.space("s"), column[0], name)
    assert embedded.snapshot("s").lower(column[0]) == [name]
    assert embedded.explain("s", column[0])["object"] == name
    embedded.remove_objects("s", column[:1])
    assert name not in embedded.snapshot("s").objects


@pytest.mark.parametrize("values", [[True, False], [1.0, 2.0], [1.5, 2.0], [1e15, 2.0]], ids=str)
def test_a_client_finds_what_a_data_frame_held(embedded, values):
    frame = pd.DataFrame({"id": values, "class": values, "p": ["a", "b"]})
    embedded.load("s", frame, "class", beta=0, min_support=1, id="id")
    first = embedded.snapshot("s").objects[0]
    assert embedded.snapshot("s").lower(frame["class"][0]) == [first]
    assert embedded.explain("s", frame["id"][0])["object"] == first


@pytest.mark.parametrize("gap", [None, float("nan"), pd.NA], ids=str)
def test_a_missing_label_is_no_class(gap):
    with pytest.raises(NotFound, match="there is no class"):
        Space(["None", "nan", "<NA>"], 0).lower(gap)
