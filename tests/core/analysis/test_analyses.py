"""What the analyses tell a user: worthless models, advice, useful candidates, readable rules."""

import numpy as np
import pytest

from stream_app import Space
from stream_app.core.analysis.advice import works
from stream_app.core.analysis.examining import Examiner
from tests.core.driving import TOLERANCE

CONSENSUS = "consensus:0.8"
MODELS = [CONSENSUS, "optimistic", "pessimistic"]
SIZE = 600
LABELS = np.arange(SIZE) % 2
BINS = {"kind": "bins", "count": 5}


def space_of(labels, columns, relation=None, beta=0.1, models=MODELS):
    space = Space(labels, beta, models=models)
    for number, column in enumerate(columns):
        space.add(f"c{number}", column, relation)
    return space


def measurements(count=8):
    return np.random.default_rng(0).normal(2 * LABELS, 1, (count, SIZE))


def advice(space):
    return {model: result["advice"] for model, result in space.evaluate()["models"].items()}


def test_a_model_that_works_gets_no_advice_and_is_recommended():
    found = advice(space_of(LABELS, measurements(), BINS))
    assert found[CONSENSUS] is None
    assert found["pessimistic"].startswith(
        "It decides nothing, because every structure must give the same lower vote, and "
        "few objects get that. Use consensus:0.8, which decides "
    )


@pytest.mark.parametrize("beta", [0, 0.1, 0.3, 0.45])
@pytest.mark.parametrize("bins", [5, 50, 300])
def test_shuffled_labels_are_worthless_under_every_model(beta, bins):
    for seed in range(5):
        shuffled = np.random.default_rng(seed).permutation(LABELS)
        space = space_of(shuffled, measurements(), {"kind": "bins", "count": bins}, beta)
        examined = Examiner(space.state).scores(
            [each.definition for each in space.state.models.values()]
        )
        assert not any(map(works, examined))


def test_sets_that_look_perfect_decide_nothing_when_each_object_is_alone():
    space = space_of(LABELS, [np.arange(SIZE)])
    assert space.measures()["dependence"] == 1
    assert advice(space)[CONSENSUS] == (
        "It decides nothing, because most granules hold too few other labelled objects. "
        "No setting that was tried helps; it needs other columns or more labels."
    )


def test_always_voting_for_a_dominant_class_is_no_achievement():
    result = space_of(np.arange(SIZE) % 20 == 0, [np.arange(SIZE) % 3]).evaluate()["models"]
    assert (result[CONSENSUS]["coverage"], result[CONSENSUS]["accuracy"]) == (1, 0.95)
    assert result[CONSENSUS]["classes"]["true"]["wrong_reject_rate"] == 1
    assert result[CONSENSUS]["advice"].startswith(
        "Its accuracy (95% of 600 decided) is no better than guessing one class for those objects "
        "(95%). It never accepts 'true'."
    )


def test_a_lead_must_be_both_significant_and_worth_having():
    def judged(granule, repeats):
        labels = np.repeat([*granule, *(1 - label for label in granule)], repeats)
        halves = np.arange(len(labels)) < len(labels) // 2
        return advice(space_of(labels, [halves], beta=0.49))[CONSENSUS]

    assert "(80% of 10 decided) is too close to" in judged([0] * 4 + [1], 1)
    assert "(53% of 20,000 decided) is too close to" in judged([0] * 53 + [1] * 47, 100)
    assert judged([0] * 4 + [1], 10) is None


def test_the_baseline_is_taken_on_the_decided_objects():
    labels = [0] * 290 + [1] * 10 + [0, 1] * 150
    result = space_of(labels, [np.arange(SIZE) < 300]).evaluate()
    assert (result["baseline"], result["models"][CONSENSUS]["baseline"]) == (440 / 600, 290 / 300)
    assert not result["models"][CONSENSUS]["works"]


def test_learning_is_advised_where_it_helps():
    first, second = np.random.default_rng(0).integers(0, 2, (2, SIZE))
    assert advice(space_of(first ^ second, [first, second]))[CONSENSUS] == (
        "It decides nothing, because granules are too mixed to give lower votes. "
        "Try learn, which decides 100% with an accuracy of 100%."
    )


def test_consensus_is_suggested_to_a_space_without_it():
    found = advice(space_of(LABELS, measurements(30), BINS, models="pessimistic"))
    assert "Try the model consensus:0.8, which decides" in found["pessimistic"]


def test_structures_that_contradict_each_other_are_named_as_the_cause():
    # Without itself, an object finds its own class in one granule and the other in the second.
    pairs = np.arange(SIZE) // 2
    same, opposite = np.arange(SIZE) // 4 * 2 + LABELS, pairs
    found = advice(space_of(LABELS, [same, opposite]))
    assert "because the structures vote for different classes." in found[CONSENSUS]
    assert "one structure that rules a class out is enough" in found["optimistic"]


@pytest.mark.parametrize(
    ("labels", "columns", "start"),
    [
        ([None, None], [[1, 2]], "No object has a label"),
        (["a", "b"], [], "The space has no structures"),
        (["a", "a"], [[1, 1]], "Every label is the same"),
    ],
)
def test_a_space_with_nothing_to_learn_says_so(labels, columns, start):
    assert all(text.startswith(start) for text in advice(space_of(labels, columns)).values())


def test_rank_prefers_a_signal_to_an_id_although_the_id_makes_the_sets_perfect():
    candidates = {"id": (np.arange(SIZE), None), "signal": (measurements(1)[0], BINS)}
    signal, identifier = space_of(LABELS, []).rank(candidates)
    assert (signal["name"], identifier["gain"], identifier["dependence"]) == ("signal", 0, 1)


def test_a_thousand_copies_reduce_to_one():
    reduct = space_of([0, 1], [[0, 1]] * 1000).reduce()
    assert (len(reduct["kept"]), len(reduct["dropped"])) == (1, 999)
    assert {each["significance"] for each in reduct["structures"].values()} == {0}


@pytest.mark.parametrize(
    ("columns", "relation", "conditions"),
    [
        ([1, "1", True, None], None, ["p = 1", 'p = "1"', "p = true", "p is missing"]),
        (
            [0.5, 2, 2.5, None],
            {"kind": "bins", "edges": [0.5, 2]},
            ["p <= 0.5", "0.5 < p <= 2", "p > 2", "p is missing"],
        ),
        ([7, 7, 7, 7], BINS, ["p is any number"] * 4),
        (
            {"p": [1, 9, 1, 9], "q": ["é", "é", "a\nb", None]},
            {"kind": "bins", "edges": {"p": [5]}},
            [
                'p <= 5 and q = "é"',
                'p > 5 and q = "é"',
                'p <= 5 and q = "a\\nb"',
                "p > 5 and q is missing",
            ],
        ),
        (
            [[1.9, 2.1], 3, None, [-1, 0]],
            TOLERANCE,
            [
                f"resembles (p {cell})"
                for cell in ("= [1.9, 2.1]", "= 3", "is missing", "= [-1, 0]")
            ],
        ),
    ],
)
def test_granules_in_words(columns, relation, conditions):
    space = Space(["a"] * 4, 0)
    space.add("p", columns, relation)
    assert [space.explain(x)["votes"][0]["granule"] for x in space.objects] == conditions
    are_evidence = {each for each in conditions if "resembles" in each or "missing" not in each}
    assert set(space.rules()["condition"].to_pylist()) == are_evidence
