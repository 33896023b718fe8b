"""The estimate follows what makes the count slow."""

from fractions import Fraction

import numpy as np
import pytest

from stream_app.core.relations.tolerance.cost import estimate_seconds
from stream_app.core.relations.tolerance.thresholds import Thresholds

THRESHOLDS = Thresholds(*map(Fraction, ("0.5", "0.6", "0.4", "0.2")))
SIZE = 200_000


@pytest.fixture(scope="module")
def columns():
    return list(np.sort(np.random.default_rng(0).random((3, SIZE, 2)), axis=2))


def estimate(columns, thresholds=THRESHOLDS, queries=None, members=None, classes=2):
    size = len(columns[0])
    return estimate_seconds(columns, thresholds, queries or size, members or size, classes)


def test_the_same_input_gives_the_same_estimate(columns):
    assert estimate(columns) == estimate([np.asfortranarray(column) for column in columns]) > 0


def test_an_empty_side_costs_nothing(columns):
    assert estimate_seconds(columns, THRESHOLDS, 0, SIZE, 2) == 0
    assert estimate_seconds(columns, THRESHOLDS, SIZE, SIZE, 0) == 0
    assert estimate_seconds([np.empty((0, 2))], THRESHOLDS, 0, 0, 2) == 0


def test_one_column_grows_linearly_and_several_quadratically(columns):
    tenths = [column[: SIZE // 10] for column in columns]
    assert estimate(columns[:1]) < 15 * estimate(tenths[:1])
    assert estimate(columns) > 50 * estimate(tenths)


def test_a_few_rows_on_either_side_are_cheap(columns):
    assert estimate(columns, queries=100) < estimate(columns) / 10
    assert estimate(columns, members=100) < estimate(columns) / 10


def test_rows_that_need_no_comparing_are_cheap(columns):
    full = estimate(columns)
    assert estimate([np.round(column * 3) for column in columns]) < full / 10
    assert estimate([*columns[:2], np.full((SIZE, 2), np.nan)]) < full / 10
    assert estimate(columns, THRESHOLDS._replace(similarity=Fraction(0))) < full / 10


def test_many_classes_cost_more(columns):
    assert estimate(columns[:1], classes=1000) > 10 * estimate(columns[:1])
