"""What every relation and every model must do. A new one needs an example here, and no more."""

import re
from typing import get_args

import numpy as np
import pytest

from stream_app import Space, naca
from stream_app.core.approximation.models import MODELS
from stream_app.core.inputs.validation import parse
from stream_app.core.relations.kinds import RELATION, AnyRelation
from tests.core.driving import TOLERANCE, sets_of

RELATIONS = {
    "equivalence": {"kind": "equivalence"},
    "bins": {"kind": "bins", "count": {"p": 3}},
    "tolerance": TOLERANCE,
}
MODEL_NAMES = ["optimistic", "pessimistic", "consensus:0.6"]

SIZE, FIRST = 90, 70
IDS = [f"x{number}" for number in range(SIZE)]
_random = np.random.default_rng(7)
_CLASSES = _random.integers(0, 3, SIZE)
LABELS = [None if number % 9 == 8 else int(label) for number, label in enumerate(_CLASSES)]
TABLES = [
    {
        name: [
            None if _random.random() < 0.05 else int(2 * c + _random.integers(3)) for c in _CLASSES
        ]
        for name in "pq"
    }
    for _ in range(3)
]


def rows(table, chosen):
    return {name: cells[chosen] for name, cells in table.items()}


def space_of(relation, models=MODEL_NAMES, tables=TABLES, chosen=slice(FIRST)):
    space = Space(LABELS[chosen], 0.2, IDS[chosen], models, min_support=2)
    for number, table in enumerate(tables):
        space.add(f"s{number}", rows(table, chosen), relation)
    return space


def newcomers():
    return {f"s{number}": rows(table, slice(FIRST, SIZE)) for number, table in enumerate(TABLES)}


def by_naca(space, labels):
    ledger = naca.Ledger(IDS, labels, 0.2, 2, space.models)
    for (name, described), table in zip(space.structures.items(), TABLES, strict=True):
        ledger.add_structure(name, table, described["relation"])
    ledger.remove_objects(sorted(set(IDS) - set(space.objects)))
    sets = {model: {} for model in space.models}
    for (model, label, side), bits in naca.approximate(ledger).sets.items():
        members = [IDS[position] for position in np.flatnonzero(np.unpackbits(bits))]
        sets[model].setdefault(label, {})[side] = members
    return sets


def test_every_implementation_has_an_example():
    kinds = [each.model_fields["kind"].default for each in get_args(get_args(AnyRelation)[0])]
    assert kinds == list(RELATIONS)
    assert all(any(re.fullmatch(pattern, name) for name in MODEL_NAMES) for pattern in MODELS)


@pytest.mark.parametrize("model", MODEL_NAMES)
@pytest.mark.parametrize("relation", RELATIONS.values(), ids=RELATIONS)
def test_the_sets_are_naca_s_after_every_kind_of_correction(relation, model):
    space, labels = space_of(relation, [model]), list(LABELS)
    space.add_objects(IDS[FIRST:], LABELS[FIRST:], newcomers())
    assert sets_of(space) == by_naca(space, labels)
    labels[:3] = None, "new", 0
    space.label_objects(dict(zip(IDS, labels[:3], strict=False)))
    space.remove_objects(IDS[5:9])
    assert sets_of(space) == by_naca(space, labels)
    assert any(space.upper(label) for label in space.classes)


@pytest.mark.parametrize("relation", RELATIONS.values(), ids=RELATIONS)
class TestRelation:
    def test_its_recorded_form_is_allowed_and_leaves_nothing_to_choose(self, relation):
        recorded = space_of(relation).structures["s0"]["relation"]
        asked, chosen = parse(RELATION, relation), parse(RELATION, recorded)
        assert asked.allows(chosen, ["p", "q"])
        others = [parse(RELATION, other) for other in RELATIONS.values() if other != relation]
        assert not any(asked.allows(other, ["p", "q"]) for other in others)
        assert space_of(recorded, chosen=slice(9)).structures["s0"]["relation"] == recorded

    def test_a_labelled_object_is_counted_in_its_own_granule(self, relation):
        space = space_of(relation)
        for id, label in zip(IDS[:FIRST], LABELS, strict=False):
            votes = space.explain(id)["votes"]
            whole = [vote for vote in votes if "missing" not in vote["granule"]]
            assert label is None or all(str(label) in vote["counts"] for vote in whole)
            assert all("p" in vote["granule"] and "q" in vote["granule"] for vote in votes)

    def test_restored_granules_go_on_as_the_originals_do(self, relation):
        spaces = original, restored = space_of(relation), space_of(relation)
        for structure in restored.state.structures.values():
            counts = structure.granules.counts if structure.relation.overlaps else None
            structure.granulate(
                restored.state.columns_of(structure), restored.state.population, counts
            )
        for space in spaces:
            space.add_objects(IDS[FIRST:], LABELS[FIRST:], newcomers())
        assert sets_of(restored) == sets_of(original)
        assert restored.rules().equals(original.rules())

    def test_guests_are_decided_as_unlabelled_members_are_and_leave_no_trace(self, relation):
        space = space_of(relation)
        sizes = [each.granules.size for each in space.state.structures.values()]
        guests = space.classify(newcomers())["class"].to_pylist()
        assert [each.granules.size for each in space.state.structures.values()] == sizes
        space.add_objects(IDS[FIRST:], [None] * len(guests), newcomers())
        assert [space.explain(id)["decisions"][space.models[0]] for id in IDS[FIRST:]] == guests
        assert any(guests)


@pytest.mark.parametrize("model", MODEL_NAMES)
class TestModel:
    def test_the_order_of_the_structures_makes_no_difference(self, model):
        forwards, backwards = (space_of(None, [model], TABLES[::step]) for step in (1, -1))
        assert sets_of(forwards) == sets_of(backwards)

    def test_a_change_says_exactly_what_moved(self, model):
        space, folded = space_of(None, [model], []), {}
        for number, table in enumerate(TABLES):
            for moved in space.add(str(number), rows(table, slice(FIRST))).sets:
                members = folded.setdefault((moved.label, moved.side), set())
                assert members.isdisjoint(moved.added)
                assert members.issuperset(moved.removed)
                members ^= {*moved.added, *moved.removed}
        assert folded
        assert all(set(space.region(*name)) == members for name, members in folded.items())

    def test_each_object_has_one_decision_or_one_reason(self, model):
        space = space_of(None, [model])
        accepted = [id for label in space.classes for id in space.region(label, "accept")]
        assert len(accepted) == len(set(accepted))
        result = space.evaluate()
        judged = result["models"][model]
        assert judged["decided"] + sum(judged["abstentions"].values()) == result["labelled"]
