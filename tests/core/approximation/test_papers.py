"""Both papers' worked examples, and their theorems as properties."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app import Space
from tests.core.driving import build, run
from tests.core.paper_examples import EXAMPLES, TARGET
from tests.oracle import read_case
from tests.strategies import BETAS, column_cells, repeated, seeded, structure_fields, tolerances

MODELS = ["optimistic", "pessimistic"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_paper_1_example(name):
    commands, printed = EXAMPLES[name]
    space = build(commands)
    assert {(model, side): space.region(TARGET, side, model) for model, side in printed} == printed


@pytest.mark.parametrize(
    ("name", "moved"),
    [
        ("example-2", ("optimistic", "lower", ["x5"], [])),
        ("example-3", ("optimistic", "upper", [], ["x4"])),
        ("example-4", ("pessimistic", "lower", [], ["x2"])),
        ("example-5", ("pessimistic", "lower", [], ["x2"])),
    ],
)
def test_paper_1_example_reports_the_object_that_moves(name, moved):
    *table_1, addition = EXAMPLES[name][0]
    changes = run(build(table_1), addition).sets
    assert moved in [(c.model, c.side, c.added, c.removed) for c in changes if c.label == TARGET]


@seeded(30)
@given(st.data(), st.integers(2, 20), st.sampled_from(BETAS))
def test_paper_1_propositions_each_set_moves_one_way(data, size, beta):
    space = Space(data.draw(repeated(st.sampled_from("abc"), size)), beta)
    growing = {("optimistic", "lower"), ("pessimistic", "upper")}
    for name in "pqrs":
        fields = data.draw(structure_fields(size))
        change = space.add(name, fields["columns"], fields.get("relation"))
        for moved in change.sets if name != "p" else ():
            grows = (moved.model, moved.side) in growing
            assert (bool(moved.added), bool(moved.removed)) == (grows, not grows)


def test_paper_2_example_1_measures():
    space = build(read_case("warts")[0])
    measures = [*map(space.structure_measures, ["B1", "B2"]), *map(space.measures, MODELS)]
    assert [each["classes"]["0"]["roughness"] for each in measures] == [1 / 3, 4 / 5, 1 / 5, 9 / 11]
    assert [each["dependence"] for each in measures] == [9 / 10, 3 / 5, 19 / 20, 11 / 20]


def test_paper_2_example_1_sets():
    creation, first, second = read_case("warts")[0]
    joint = first | {"columns": first["columns"] | second["columns"]}

    def sets(structures, model="optimistic"):
        space = build([creation, *structures])
        return [[int(x[1:]) for x in side(0, model)] for side in (space.lower, space.upper)]

    assert sets([first]) == [[10, 13, 14, 15], [5, 10, 13, 14, 15, 19]]
    assert sets([second]) == [[14, 15], [1, 2, 4, 5, 9, 10, 11, 13, 14, 15]]
    assert sets([joint]) == [[5, 10, 13, 14, 15], [5, 10, 13, 14, 15]]
    assert sets([first, second]) == [[10, 13, 14, 15], [5, 10, 13, 14, 15]]
    either = [1, 2, 4, 5, 9, 10, 11, 13, 14, 15, 19]
    assert sets([first, second], "pessimistic") == [[14, 15], either]


class Operators:
    """The lower and upper approximation of any set of objects, at beta 0."""

    def __init__(self, universe, structures, model="optimistic"):
        self.universe, self.structures, self.model = universe, structures, model
        self._spaces = {}

    def space(self, decision):
        space = Space(decision, 0, sorted(self.universe), self.model)
        for number, (columns, relation) in enumerate(self.structures):
            space.add(f"B{number}", columns, relation)
        return space

    def lower(self, target):
        return self._side("lower", target)

    def upper(self, target):
        return self._side("upper", target)

    def roughness(self, target):
        return self._deciding(target).measures()["classes"]["true"]["roughness"]

    def _side(self, side, target):
        if target:
            return frozenset(self._deciding(target).region(True, side))
        # The empty set is no class, so its sets can only be read from those of its complement.
        opposite = "upper" if side == "lower" else "lower"
        return self.universe - set(self._deciding(target).region(False, opposite))

    def _deciding(self, target):
        if target not in self._spaces:
            self._spaces[target] = self.space([x in target for x in sorted(self.universe)])
        return self._spaces[target]


class System:
    """An interval table with gaps, under each structure alone and under both models."""

    def __init__(self, universe, structures, x, y):
        self.universe, self.structures, self.x, self.y = universe, structures, x, y
        self.singles = [Operators(universe, [structure]) for structure in structures]
        self.optimistic, self.pessimistic = (Operators(universe, structures, m) for m in MODELS)

    def __repr__(self):
        return f"System({self.universe}, {self.structures}, {self.x}, {self.y})"


@st.composite
def systems(draw):
    size = draw(st.integers(4, 12))
    ids = [f"x{number}" for number in range(size)]
    relation = draw(tolerances())
    structures = [
        ({name: draw(column_cells(relation, name, size)) for name in names}, relation)
        for names in draw(
            st.lists(st.sampled_from(["p", "q", "rs", "pqr"]), min_size=2, max_size=3)
        )
    ]
    x, y = (draw(st.frozensets(st.sampled_from(ids), min_size=2)) for _ in range(2))
    return System(frozenset(ids), structures, x, y)


def union(sets):
    return frozenset.union(*sets)


def intersection(sets):
    return frozenset.intersection(*sets)


def assert_shared_laws(operators, x, y):
    """Parts 1, 2, 3, 5 and 6, which Theorems 1, 2 and 3 have in common."""
    lower, upper, universe = operators.lower, operators.upper, operators.universe
    assert lower(x) <= x <= upper(x)
    assert lower(universe - x) == universe - upper(x)
    assert upper(universe - x) == universe - lower(x)
    assert lower(frozenset()) == upper(frozenset()) == frozenset()
    assert lower(universe) == upper(universe) == universe
    for smaller, larger in combinations([x & y, x, x | y], 2):
        assert lower(smaller) <= lower(larger)
        assert upper(smaller) <= upper(larger)
    assert lower(x | y) >= lower(x) | lower(y)
    assert upper(x & y) <= upper(x) & upper(y)


@seeded(25)
@given(systems())
def test_paper_2_theorems_1_and_3_one_structure_and_the_pessimistic_model(system):
    x, y = system.x, system.y
    for operators in (system.singles[0], system.pessimistic):
        assert_shared_laws(operators, x, y)
        assert operators.lower(x & y) == operators.lower(x) & operators.lower(y)
        assert operators.upper(x | y) == operators.upper(x) | operators.upper(y)


@seeded(25)
@given(systems())
def test_paper_2_theorem_2_the_optimistic_model(system):
    operators, x, y = system.optimistic, system.x, system.y
    assert_shared_laws(operators, x, y)
    assert operators.lower(x & y) <= operators.lower(x) & operators.lower(y)
    assert operators.upper(x | y) >= operators.upper(x) | operators.upper(y)


@seeded(25)
@given(systems())
def test_paper_2_theorems_4_and_5_models_combine_single_structures(system):
    lowers = [single.lower(system.x) for single in system.singles]
    uppers = [single.upper(system.x) for single in system.singles]
    assert system.optimistic.lower(system.x) == union(lowers)
    assert system.optimistic.upper(system.x) == intersection(uppers)
    assert system.pessimistic.lower(system.x) == intersection(lowers)
    assert system.pessimistic.upper(system.x) == union(uppers)


@seeded(25)
@given(systems())
def test_paper_2_theorems_6_and_7_intersections_and_unions_of_targets(system):
    x, y = system.x, system.y
    lowers = [single.lower(x) & single.lower(y) for single in system.singles]
    uppers = [single.upper(x) | single.upper(y) for single in system.singles]
    assert system.optimistic.lower(x & y) == union(lowers)
    assert system.optimistic.upper(x | y) == intersection(uppers)
    assert system.pessimistic.lower(x & y) == intersection(lowers)
    assert system.pessimistic.upper(x | y) == union(uppers)


@seeded(25)
@given(systems())
def test_paper_2_theorems_8_to_10_one_structure_lies_between_the_models(system):
    optimistic, pessimistic, x = system.optimistic, system.pessimistic, system.x
    decision = [(each in x) + 2 * (each in system.y) for each in sorted(system.universe)]

    def dependence(operators):
        return operators.space(decision).measures()["dependence"]

    for single in system.singles:
        assert pessimistic.lower(x) <= single.lower(x) <= optimistic.lower(x)
        assert optimistic.upper(x) <= single.upper(x) <= pessimistic.upper(x)
        assert pessimistic.roughness(x) >= single.roughness(x) >= optimistic.roughness(x)
        assert dependence(pessimistic) <= dependence(single) <= dependence(optimistic)
