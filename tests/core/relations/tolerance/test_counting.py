"""The fast count against the definitions, in fractions."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.core.relations.tolerance.counting import count_tolerated
from stream_app.core.relations.tolerance.thresholds import Thresholds
from tests.strategies import seeded

MISSING = (np.nan, np.nan)


def thresholds_of(similarity="0.5", min_agree="0.6", max_oppose="0.4", max_unknown="0.2"):
    return Thresholds(*map(Fraction, (similarity, min_agree, max_oppose, max_unknown)))


def similarity_of(one, other):
    common = min(one[1], other[1]) - max(one[0], other[0])
    if common <= 0:
        return int(one == other)
    return common / (max(one[1], other[1]) - min(one[0], other[0]))


def distinct_decimals(cells):
    distinct, numbers = np.unique(np.nan_to_num(cells), axis=0, return_inverse=True)
    return [[Fraction(repr(end)) for end in cell] for cell in distinct.tolist()], numbers.ravel()


def by_definition(columns, thresholds, queries, members, labels, classes):
    agree, unknown = np.zeros((2, len(queries), len(members)), np.int16)
    for column in columns:
        asking, asking_numbers = distinct_decimals(column[queries])
        asked, asked_numbers = distinct_decimals(column[members])
        table = np.array(
            [similarity_of(x, y) >= thresholds.similarity for x in asking for y in asked], bool
        ).reshape(len(asking), len(asked))
        gaps = np.isnan(column[queries, :1]) | np.isnan(column[members, 0])
        agree += table[asking_numbers][:, asked_numbers] & ~gaps
        unknown += gaps
    shares = np.array([Fraction(count, len(columns)) for count in range(len(columns) + 1)])
    tolerated = (
        (shares >= thresholds.min_agree)[agree]
        & (shares <= thresholds.max_oppose)[len(columns) - agree - unknown]
        & (shares <= thresholds.max_unknown)[unknown]
    ) | (queries[:, None] == members)
    return tolerated.astype(float) @ (labels[:, None] == np.arange(classes))


def check(columns, thresholds, queries=None, members=None, classes=3):
    everyone = np.arange(len(columns[0]))
    queries = everyone if queries is None else np.array(queries, np.int64)
    members = everyone if members is None else np.array(members, np.int64)
    labels = np.random.default_rng(0).integers(classes, size=len(members))
    arguments = (columns, thresholds, queries, members, labels, classes)
    counts = count_tolerated(*arguments)
    assert counts.dtype == np.uint32
    np.testing.assert_array_equal(counts, by_definition(*arguments))
    return counts


def granule_sizes(cells, thresholds):
    return check([np.array(cells, float)], thresholds).sum(axis=1).tolist()


def grid_column(random, size, steps=6, missing=0.1):
    column = np.sort(random.integers(-2, steps - 2, (size, 2)), axis=1) / 10
    column[random.random(size) < missing] = np.nan
    return column


def related_columns(random, size, count, noise=0.3):
    """Columns that mostly repeat one another, so that pairs fall either side of each limit."""
    shared = grid_column(random, size, steps=4, missing=0)
    return [
        np.where(random.random((size, 1)) < noise, grid_column(random, size, missing=0.25), shared)
        for _ in range(count)
    ]


def test_a_decimal_tie_agrees_and_points_match_only_their_equals():
    cells = [(0.2, 0.3), (0.2, 0.4), (0.25, 0.25), (0.25, 0.25), MISSING]
    assert granule_sizes(cells, thresholds_of("0.5")) == [2, 2, 2, 2, 1]
    assert granule_sizes(cells, thresholds_of(f"0.5{'0' * 40}1")) == [1, 1, 2, 2, 1]


def test_at_similarity_zero_all_known_cells_agree():
    assert granule_sizes([(0, 1), (5, 5), (8, 9), MISSING], thresholds_of("0")) == [3, 3, 3, 1]


def test_the_two_zeros_are_one_point():
    assert granule_sizes([(0.0, 0.0), (-0.0, -0.0), (-0.0, 0.0)], thresholds_of("1")) == [3, 3, 3]


def test_a_row_with_too_many_gaps_tolerates_only_itself():
    known, gappy = np.array([(0.0, 1.0)] * 3), np.array([MISSING, MISSING, (0, 1)])
    counts = check([known, gappy], thresholds_of(), members=[1, 2])
    assert counts.sum(axis=1).tolist() == [0, 1, 1]


@pytest.mark.parametrize(("queries", "members"), [([], [0, 1]), ([0, 1], []), ([], [])])
def test_either_side_may_be_empty(queries, members):
    counts = check([np.zeros((2, 2))], thresholds_of(), queries, members)
    assert counts.shape == (len(queries), 3)


SIMILARITIES = st.sampled_from(["0", "1e-320", "0.1", "0.25", "1/3", "0.5", "0.6", "0.75", "1"])
SMALL_SHARES = st.sampled_from(["0", "0.2", "0.25", "1/3", "0.4", "0.49"])
THRESHOLDS = st.builds(
    thresholds_of,
    SIMILARITIES | st.floats(0, 1).map(repr),
    st.sampled_from(["0.51", "0.6", "2/3", "0.75", "1"]),
    SMALL_SHARES,
    SMALL_SHARES,
)
EXTREMES = [0.0, -0.0, 5e-324, 1e-323, 2e-323, 1e-300, 1.0, 8.5e307, 1.7e308, -1.7e308]


@st.composite
def endpoint_pools(draw):
    exponent = draw(st.sampled_from([-322, -300, -20, -9, -1, 0, 15, 290]))
    offset = draw(st.sampled_from([0, -3, 123456780, 10**15]))
    grid = [float(f"{offset + step}e{exponent}") for step in range(7)]
    strays = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from(EXTREMES)
    neighbours = st.sampled_from(grid).map(lambda end: float(np.nextafter(end, np.inf)))
    return grid + draw(st.lists(strays | neighbours, max_size=5))


@seeded(250)
@given(st.lists(endpoint_pools(), min_size=1, max_size=5), THRESHOLDS, st.integers(0, 2**32))
def test_ties_are_exact_at_any_magnitude(pools, thresholds, seed):
    random = np.random.default_rng(seed)
    size = random.integers(1, 25)
    columns = [np.sort(random.choice(pool, (size, 2)), axis=1) for pool in pools]
    for column in columns:
        column[random.random(size) < 0.1] = np.nan
    queries, members = (np.flatnonzero(random.random(size) < 0.9) for _ in range(2))
    check(columns, thresholds, queries, members)
    check(columns[:1], thresholds)


@seeded(100)
@given(endpoint_pools(), THRESHOLDS, st.integers(0, 2**32))
def test_ties_are_exact_against_a_few_rows(pool, thresholds, seed):
    random = np.random.default_rng(seed)
    column = np.sort(random.choice(pool, (260, 2)), axis=1)
    column[random.random(260) < 0.1] = np.nan
    check([column], thresholds, queries=[3, 100, 259])
    check([column], thresholds, members=[0, 7, 8])


@pytest.mark.parametrize("size", [1, 63, 64, 65, 511, 512, 513, 1025])
def test_blocks_and_words_may_end_anywhere(size):
    random = np.random.default_rng(size)
    columns = related_columns(random, size, 12, noise=0.5)
    for column in columns:
        column[np.isnan(column)] = 0
    check(columns, thresholds_of("0.25", "0.51", "0.49"))


@pytest.mark.parametrize("count", [2, 3, 5, 8, 9, 17, 40, 200])
@pytest.mark.parametrize(
    "shares", [("0.6", "0.4", "0.2"), ("0.51", "0.3", "0.3"), ("0.6", "0.25", "0.49")]
)
def test_each_limit_holds_for_any_number_of_columns(count, shares):
    columns = related_columns(np.random.default_rng(count), 120, count, noise=0.25)
    assert check(columns, thresholds_of("0.5", *shares)).sum() > 120


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("classes", [1, 2, 1000])
def test_repeated_rows_count_as_often_as_they_occur(count, classes):
    columns = related_columns(np.random.default_rng(classes), 1200, count, noise=0.1)
    check(columns, thresholds_of(), members=range(1100), classes=classes)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("side", ["queries", "members"])
@pytest.mark.parametrize("stride", [37, 101])
def test_a_few_rows_against_many(count, side, stride):
    random = np.random.default_rng(count)
    columns = [grid_column(random, 1000, steps=40) for _ in range(count)]
    sides = {"queries": range(5, 1000), "members": range(5, 1000), side: range(0, 1000, stride)}
    check(columns, thresholds_of("0.25"), **sides)


@pytest.mark.parametrize("similarity", ["0.5", "0.6", "1"])
@pytest.mark.parametrize("widen", [lambda v: (v * 0.8, v * 1.2), lambda v: (v - 0.2, v + 0.2)])
def test_float_noise_in_widened_numbers_is_taken_as_printed(similarity, widen):
    values = np.arange(-40, 80) / 10
    check([np.sort(np.column_stack(widen(values)), axis=1)], thresholds_of(similarity))


@pytest.mark.parametrize(("count", "size", "classes"), [(1, 150_000, 70), (3, 100_000, 2)])
def test_large_counts_match_the_definition_on_a_sample(count, size, classes):
    """Large enough for threads, several tiles, several batches of classes and a big hash table."""
    random = np.random.default_rng(size)
    columns = [np.sort(random.integers(0, 900, (size, 2)), axis=1) for _ in range(count)]
    everyone, labels = np.arange(size), random.integers(classes, size=size)
    decimals = [column / 100 for column in columns]
    counts = count_tolerated(decimals, thresholds_of(), everyone, everyone, labels, classes)
    for row in random.choice(size, 40):
        agree = 0
        for low, high in (column.T for column in columns):
            common = np.minimum(high, high[row]) - np.maximum(low, low[row])
            whole = np.maximum(high, high[row]) - np.minimum(low, low[row])
            agree += 2 * common >= whole
        expected = np.bincount(labels[5 * agree >= 3 * count], minlength=classes)
        np.testing.assert_array_equal(counts[row], expected)


def test_columns_may_be_read_only_or_strided_and_are_left_alone():
    frozen, strided = related_columns(np.random.default_rng(1), 50, 2)
    frozen.flags.writeable = False
    plain = frozen.copy()
    check([frozen, np.asfortranarray(strided), plain], thresholds_of())
    np.testing.assert_array_equal(plain, frozen)


def test_callers_may_count_on_several_threads_at_once():
    columns = related_columns(np.random.default_rng(2), 4000, 8)
    everyone = np.arange(4000)

    def count(_):
        return count_tolerated(columns, thresholds_of(), everyone, everyone, everyone % 2, 2)

    alone = count(0)
    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(counts, alone) for counts in pool.map(count, range(8)))
