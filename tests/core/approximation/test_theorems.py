"""Theorems 5 to 8, each against its formula in Python's own sets."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stream_app.core.approximation.theorems import theorem_5, theorem_6, theorem_7, theorem_8
from stream_app.core.kernels.bits import NOBODY, pack, positions_of
from stream_app.core.kernels.flipping import Planes
from tests.strategies import seeded

OBJECTS = 128
MEMBERS = st.sets(st.integers(0, OBJECTS - 1))
# For each class: its set, and the objects with the new structure's vote.
CLASSES = st.lists(st.tuples(MEMBERS, MEMBERS), min_size=1, max_size=4)


def packed(sets):
    return pack(np.array([np.isin(np.arange(OBJECTS), list(members)) for members in sets]))


def members_of(bits):
    return set(positions_of(bits).tolist())


def assert_follows(theorem, formula, classes, entered):
    sets, voters = (packed(side) for side in zip(*classes, strict=True))
    rows = np.array([row if votes else NOBODY for row, (_, votes) in enumerate(classes)])
    flips = theorem(sets, Planes(np.vstack([voters, packed([set()])]), rows))
    expected = [formula(before, votes) for before, votes in classes]
    assert list(map(members_of, sets)) == expected
    moved = [set() if row == NOBODY else members_of(flips.bits[row]) for row in flips.rows]
    assert moved == [before ^ after for (before, _), after in zip(classes, expected, strict=True)]
    assert flips.entered == entered


@seeded(25)
@given(CLASSES)
def test_theorem_5_the_optimistic_lower_set_gains_the_lower_votes(classes):
    assert_follows(theorem_5, set.union, classes, entered=True)


@seeded(25)
@given(CLASSES)
def test_theorem_6_the_optimistic_upper_set_keeps_only_the_upper_votes(classes):
    assert_follows(theorem_6, set.intersection, classes, entered=False)


@seeded(25)
@given(CLASSES)
def test_theorem_7_the_pessimistic_lower_set_keeps_only_the_lower_votes(classes):
    assert_follows(theorem_7, set.intersection, classes, entered=False)


@seeded(25)
@given(CLASSES)
def test_theorem_8_the_pessimistic_upper_set_gains_the_upper_votes(classes):
    assert_follows(theorem_8, set.union, classes, entered=True)
