from bisect import bisect_left

import numpy as np
import pyarrow as pa
import pytest

from stream_app.core.inputs.cells import Numbers, read_cells
from stream_app.core.inputs.coding import code_column, code_jointly
from stream_app.core.kernels.ranks import at_ranks
from stream_app.core.kernels.text import code_text
from stream_app.core.relations.equivalence.cutting import cut, equal_frequency_edges

CELLS = 40_000


def alike(longest):
    """Every size, and values that differ in one byte at each place."""
    sizes = range(longest + 1)
    marked = [
        ("x" * place + "y" + "x" * size)[:size] for size in sizes for place in range(size + 1)
    ]
    return [None, "\0", "\0\0", "é", *marked]


TEXTS = {
    "one word": (pa.string(), alike(7)),
    "two words": (pa.large_string(), alike(8)),
    "the most words": (pa.string(), alike(47)),
    "too many words": (pa.string(), alike(48)),
    "empty": (pa.string(), [""]),
    "null": (pa.string(), [None]),
    "as many values as fit": (pa.string(), list(map(str, range(8192)))),
    "more values than fit": (pa.string(), list(map(str, range(30_000)))),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_is_coded_as_arrow_codes_it(name):
    kind, values = TEXTS[name]
    chosen = np.random.default_rng(0).permutation(CELLS) % len(values)
    column = pa.array(values, kind).take(chosen)[3:]
    codes, found = code_text(column)
    expected = column.dictionary_encode(null_encoding="encode")
    assert found == expected.dictionary.to_pylist()
    assert np.array_equal(codes, expected.indices)


def test_bytes_under_a_null_are_not_a_value():
    _, offsets, data = pa.array(["a"] * CELLS).buffers()
    every_other = pa.py_buffer(b"\xaa" * (CELLS // 8))
    codes, values = code_text(
        pa.Array.from_buffers(pa.string(), CELLS, [every_other, offsets, data])
    )
    assert values == [None, "a"]
    assert codes.tolist() == [0, 1] * (CELLS // 2)


COLUMNS = {
    "normal": lambda random: random.normal(size=CELLS),
    "sorted": lambda random: np.sort(random.normal(size=CELLS)),
    "heavy tails": lambda random: random.standard_cauchy(CELLS) ** 9,
    "mostly zero": lambda random: random.random(CELLS) * (random.random(CELLS) < 0.1),
    "constant": lambda random: np.ones(CELLS),
    "widest": lambda random: random.uniform(-1, 1, CELLS) * np.finfo(float).max,
    "narrowest": lambda random: random.integers(50, size=CELLS) * 5e-324,
    "integers that floats confuse": lambda random: 2**62 + random.integers(10_000, size=CELLS),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_ranks_are_those_of_a_sort(name):
    values = COLUMNS[name](np.random.default_rng(0))
    for count in 2, 6, 1000:
        ranks = np.linspace(0, CELLS - 1, count).astype(np.int64)
        assert np.array_equal(at_ranks(values, ranks), np.sort(values)[ranks])


def test_an_edge_at_the_largest_value_moves_down():
    values = np.minimum(np.arange(CELLS), CELLS // 2)
    assert equal_frequency_edges(Numbers(values), 5) == [7999, 15999, 19999]


@pytest.mark.parametrize("count", [24, 31, 32, 255, 256])
@pytest.mark.parametrize("kind", [np.int64, np.float64])
def test_a_bin_is_the_number_of_edges_below(kind, count):
    edges = [-1e30, *(step / 2 for step in range(count - 3)), 2**62 + 1, 1e30]
    values = np.array([-(2**63), 2**63 - 1, 2**62, 2**62 + 2, *range(-3, 1500)], kind)
    expected = [bisect_left(edges, value) for value in values.tolist()]
    assert cut(Numbers(values), edges).tolist() == expected


@pytest.mark.parametrize("columns", [2, 5, 63, 64, 700])
def test_joint_keys_spell_the_rows(columns):
    rows = np.random.default_rng(0).integers(2, size=(300, columns)).repeat(2, axis=0)
    codes, keys = code_jointly([code_column(read_cells(column)) for column in rows.T])
    spelled = np.column_stack(keys)
    assert np.array_equal(spelled[codes], rows)
    assert len(np.unique(spelled, axis=0)) == len(spelled)


@pytest.mark.parametrize("flags", [[True, False, True], [None, True, False], [None]])
def test_booleans_keep_their_values(flags):
    cells = read_cells(pa.array([True, *flags])[1:])
    assert [cells.values[code] for code in cells.codes] == flags
