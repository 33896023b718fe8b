import math
import random

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.naca import tolerance
from tests.histories import histories
from tests.naca.replay import Replay
from tests.oracle import CASE_NAMES, read_case
from tests.strategies import seeded


def arrow_forms(cells):
    """Every Arrow array that says the same as the list."""
    types = set(map(type, cells)) - {type(None)}
    if list in types:
        pairs = [cell if cell is None or type(cell) is list else [cell, cell] for cell in cells]
        with_nan = [[math.nan if end is None else end for end in p or [None] * 2] for p in pairs]
        fixed = pa.list_(pa.float64(), 2)
        return [
            pa.array(pairs, pa.list_(pa.float64())),
            pa.array(pairs, fixed),
            pa.array(with_nan, fixed),
        ]
    huge = any(type(cell) is int and abs(cell) > 2**53 for cell in cells)
    if len(types) > 1 and (huge or types != {int, float}):
        return []
    array = pa.array(cells)
    forms = [array, pa.concat_arrays([array, array])[len(array) :]]
    if types:
        forms += [array.dictionary_encode(), array.dictionary_encode(null_encoding="encode")]
    if types == {str}:
        forms.append(array.cast(pa.large_string()))
    if float in types:
        forms.append(pa.array([math.nan if cell is None else cell for cell in cells], pa.float64()))
    if types == {int} and all(abs(cell or 0) < 128 for cell in cells):
        forms.append(array.cast(pa.int8()))
    return forms


def creation(size, **fields):
    decision = [f"class {i % 3}" for i in range(size)]
    return {"type": "create_space", "decision": decision, "beta": 0, **fields}


def structure(columns, name="s", **relation):
    relation = {"kind": "equivalence", **relation}
    return {"type": "add_structure", "name": name, "columns": columns, "relation": relation}


def intervals(columns, similarity):
    shares = {"min_agree": 0.6, "max_oppose": 0.4, "max_unknown": 0.2}
    return structure(columns, kind="tolerance", similarity=similarity, **shares)


def one_class_each(size):
    """Makes each granule show in full, as the classes whose upper sets hold the object."""
    return creation(size, decision=list(range(size)))


@pytest.mark.parametrize("name", CASE_NAMES)
def test_cases(name):
    commands, expected = read_case(name)
    assert {version: Replay(commands[:version]).sets() for version in expected} == expected


@seeded(40)
@given(histories())
def test_lists_equal_the_oracle_after_every_command(commands):
    replay = Replay()
    for command in commands:
        replay.apply(command)
        replay.assert_equals_oracle()


@seeded(40)
@given(histories(), st.integers(0, 1000))
def test_arrow_mixed_with_lists_equals_the_oracle(commands, seed):
    chance = random.Random(seed)
    replay = Replay(convert=lambda cells: chance.choice([cells, *arrow_forms(cells)]))
    for command in commands:
        replay.apply(command)
        replay.assert_equals_oracle()


@seeded(30)
@given(histories(max_commands=14))
def test_writes_that_pile_up_unread_equal_the_oracle(commands):
    Replay(commands).assert_equals_oracle()


@pytest.mark.parametrize("left_behind", ["text", True, [1, 2]])
def test_the_values_of_objects_that_left_do_not_bind_a_later_relation(left_behind):
    first = intervals if isinstance(left_behind, list) else lambda cells, _: structure(cells)
    Replay(
        [
            creation(2),
            first({"p": [left_behind, None]}, 0.5),
            {"type": "remove_objects", "objects": ["1"]},
            structure({"p": [None]}, "cut", kind="bins", edges=[1]),
            {"type": "upsert", "objects": ["2", "3"], "columns": {"p": [0, 2]}},
        ]
    ).assert_equals_oracle()


@seeded(100)
@given(st.data(), st.sampled_from([0, 0.5, 1, 1 / 3, 1e-300]))
def test_similarity_is_exact_for_any_floats(data, similarity):
    ends = data.draw(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2))
    pairs = st.lists(st.sampled_from(ends), min_size=2, max_size=2).map(sorted)
    cells = data.draw(st.lists(pairs | st.none(), min_size=2, max_size=10))
    Replay([one_class_each(len(cells)), intervals({"p": cells}, similarity)]).assert_equals_oracle()


@pytest.mark.parametrize("exponent", [-300, -9, 0, 15, 290])
def test_a_tie_and_its_nearest_misses_at_any_magnitude(exponent):
    digits = [(100000001, 100000002), (100000001, 100000003), (0, 999999998), (0, 499999999)]
    digits += [(0, 499999998), (1, 499999999)]
    cells = [[float(f"{end}e{exponent}") for end in ends] for ends in digits]
    replay = Replay([one_class_each(7), intervals({"p": [*cells, [1e-320, 1e308]]}, 0.5)])
    assert replay.oracle.granule("s", 1) == ["1", "2"]
    assert replay.oracle.granule("s", 3) == ["3", "4"]
    replay.assert_equals_oracle()


@pytest.mark.parametrize("block_pairs", [1, 200])
def test_tolerance_does_not_depend_on_the_block_size(monkeypatch, block_pairs):
    monkeypatch.setattr(tolerance, "BLOCK_PAIRS", block_pairs)
    chance = random.Random(1)
    cells = [None, [0, 1], [0, 2], [1, 2], [0, 3], 1]
    columns = {name: chance.choices(cells, k=50) for name in "pqrst"}
    decision = chance.choices(["a", "b", None], k=50)
    replay = Replay([creation(50, decision=decision, beta=0.3), intervals(columns, 0.5)])
    replay.apply({"type": "remove_objects", "objects": ["3", "20"]})
    replay.assert_equals_oracle()


@pytest.mark.parametrize(
    "cells",
    [
        [2**53, 2**53 + 1, 2.0**53, 10**23, 1e23, 2**60, 2.0**60, None],
        [2**53, 2**53 + 1, 2**53 + 2, -(2**63), 2**63 - 1, 2**53],
        [2.0**53, 2.0**53 + 2, 1e23, 0.0, -0.0, 2.0**60],
        [2**64 - 1, 2**64 - 2, 2**64 - 1],
        [-128, 127, 0, -128],
        [0, 255, 1, 255],
    ],
)
@pytest.mark.parametrize(
    "relation",
    [
        {},
        {"kind": "bins", "edges": [-200, 2**53, 2**53 + 1, 10**23 - 1]},
        {"kind": "bins", "edges": [edge / 2 for edge in range(-300, 300)]},
    ],
)
def test_extreme_numbers_stay_distinct(cells, relation):
    added = {"type": "add_objects", "objects": ["x", "y"], "decision": [None, None]}
    added["structures"] = {"s": {"p": [cells[0], float(cells[1])]}}
    commands = [one_class_each(len(cells)), structure({"p": cells}, **relation), added]
    Replay(commands).assert_equals_oracle()


def test_the_whole_range_of_a_small_signed_type():
    def narrow(cells):
        return pa.array(cells, pa.int8())

    commands = [one_class_each(4), structure({"p": [-128, 127, 0, 127]})]
    Replay(commands, narrow).assert_equals_oracle()


def test_consensus_of_more_structures_than_a_byte_counts():
    columns = [[0, 1, 0]] * 260 + [[0, 1, 1]] * 65
    start = creation(3, decision=["a", "b", None], models=["consensus:0.8", "consensus:0.81"])
    replay = Replay([start, *(structure({"p": p}, str(i)) for i, p in enumerate(columns))])
    assert [sets["a"]["lower"] for sets in replay.sets().values()] == [["1", "3"], ["1"]]
