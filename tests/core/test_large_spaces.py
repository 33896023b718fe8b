"""The paths that only large inputs take, against NACA."""

import numpy as np
import pyarrow as pa
import pytest

from stream_app import Space, naca
from stream_app.core.kernels.bits import SIDES

# Past the size at which the fast paths start, and not a whole number of words.
OBJECTS = 33_001
MODELS = ["optimistic", "pessimistic", "consensus:0.6"]
EQUIVALENCE = {"kind": "equivalence"}


class Twins:
    """Gives each command to a space and to NACA, and compares the sets and the deltas."""

    def __init__(self, classes, min_support=1):
        self.random = np.random.default_rng(classes)
        self.labels = self.random.integers(classes, size=OBJECTS)
        decision = pa.array(self.labels, mask=self.random.random(OBJECTS) < 0.1)
        self.space = Space(decision, 0.3, models=MODELS, min_support=min_support)
        self.ledger = naca.Ledger(None, decision, 0.3, min_support, MODELS)
        self.folded = {}

    def column(self, values):
        noise = self.random.integers(values, size=OBJECTS)
        telling = (self.labels + self.random.integers(values)) % values
        return np.where(self.random.random(OBJECTS) < noise / values * 0.6, noise, telling)

    def add(self, name, *columns):
        named = {f"c{index}": pa.array(column) for index, column in enumerate(columns)}
        self.ledger.add_structure(name, named, EQUIVALENCE)
        self.check(self.space.add(name, named))

    def check(self, change):
        for moved in change.sets:
            members = self.folded.setdefault(
                (moved.model, moved.label, moved.side), np.zeros(2 * OBJECTS, bool)
            )
            added, removed = moved.added.positions, moved.removed.positions
            assert len(added) + len(removed)
            assert not members[added].any()
            assert members[removed].all()
            members[added], members[removed] = True, False
            assert members.sum() == moved.size
        state = self.space.state
        for (model, label, side), expected in naca.approximate(self.ledger).sets.items():
            bits = state.approximations.sets[model][
                SIDES.index(side), self.space.classes.index(label)
            ]
            folded = np.packbits(self.folded.get((model, label, side), np.zeros(2 * OBJECTS, bool)))
            for actual in bits.view(np.uint8), folded:
                assert np.array_equal(actual[: len(expected)], expected), (model, label, side)
                assert not actual[len(expected) :].any()


@pytest.mark.parametrize("classes", [1, 2, 5, 31, 40])
def test_few_and_many_granules(classes):
    twins = Twins(classes)
    for values in 5, 1, 2, 16, 21, 32, 33, 256, 257:
        twins.add(f"{values} values", twins.column(values) - 3)


def test_granules_without_support_vote_for_every_class():
    twins = Twins(5, min_support=2000)
    twins.add("few", twins.column(12))
    twins.add("many", twins.column(300))


def test_unusual_columns():
    twins = Twins(2)
    outlier = twins.column(4)
    outlier[1] = 70_000
    twins.add("an outlier that a sample misses", outlier)
    twins.add("sorted", np.sort(twins.column(100)))
    twins.add("distinct", np.arange(OBJECTS) * 1_000_003)
    twins.add("the largest integers", twins.column(3) + (2**63 - 3))
    twins.add("mostly missing", pa.array(twins.column(4), mask=twins.column(20) > 0))
    twins.add("several", twins.column(3), twins.column(300) - 7, twins.column(2) + 9)


def test_corrections():
    twins = Twins(3)
    space, ledger = twins.space, twins.ledger
    twins.add("few", twins.column(6))
    twins.add("many", twins.column(5000))
    gone = list(range(1, OBJECTS, 300))
    ledger.remove_objects(gone)
    twins.check(space.remove_objects(gone))
    twins.add("after a removal", twins.column(7)[len(gone) :])
    twins.add("many after a removal", twins.column(90)[len(gone) :])
    labels = {str(number): number % 3 for number in range(2, OBJECTS, 300)}
    ledger.label_objects(labels)
    twins.check(space.label_objects(labels))
    ids = [f"new {number}" for number in range(40)]
    rows = {name: {"c0": list(range(-20, 20))} for name in space.structures}
    ledger.add_objects(ids, [1] * 40, rows)
    twins.check(space.add_objects(ids, [1] * 40, rows))
    other = {"c0": pa.array(twins.column(9)[: len(space.objects)])}
    ledger.replace_structure("few", other, EQUIVALENCE)
    twins.check(space.replace("few", other))
    ledger.remove_structure("many")
    twins.check(space.remove("many"))


@pytest.mark.parametrize("kind", [np.uint8, np.int64])
def test_the_caller_may_change_its_array_afterwards(kind):
    twins = Twins(2)
    column = twins.column(8).astype(kind)
    twins.ledger.add_structure("a", {"a": pa.array(column.copy())}, EQUIVALENCE)
    change = twins.space.add("a", column)
    column[:] = 0
    twins.check(change)
    twins.ledger.remove_objects([1, 2])
    twins.check(twins.space.remove_objects([1, 2]))


@pytest.mark.parametrize(
    ("column", "later", "same_as"),
    [
        ([1, 2, 3], [3.0, 1.5, None, True, "1", 1], [2, 3, 4, 5, 6, 0]),
        ([0.5, 2.0, 3.0], [2, 7, 7], [1, 3, 3]),
        (["a", None, True], [1, True, None, "a"], [3, 2, 1, 0]),
        ([2**62, 2**62 + 1, 0], [2**62 + 1, None, 2**62 + 2], [1, 3, 4]),
    ],
)
def test_new_objects_find_their_granules(column, later, same_as):
    space = Space([0, 1, 0], 0.1)
    space.add("a", column, EQUIVALENCE)
    structure = space.state.structures["a"]
    space.add_objects([f"new {n}" for n in range(len(later))], [0] * len(later), {"a": later})
    codes, expected = structure.granules.codes[: 3 + len(later)], np.array([0, 1, 2, *same_as])
    assert np.array_equal(codes[:, None] == codes, expected[:, None] == expected)
