"""What `learn` promises, on tables whose truth is known."""

import pickle

import numpy as np
import pytest

from stream_app import Refusal, Space
from stream_app.core.definition import Learning
from stream_app.core.learning.unseen import seen_by
from tests.core.driving import TOLERANCE, sets_of

BINS = {"kind": "bins", "count": 5}
FEW = {"structures": 32}


def table(rows, seed=0):
    """No column says anything alone: the class is whether x and y have one sign."""
    rng = np.random.default_rng(seed)
    x, y, noise = rng.normal(size=(3, rows))
    labels = np.where(x * y + rng.normal(0, 0.2, rows) > 0, "same", "other")
    return {"x": x, "y": y, "noise": noise, "word": rng.choice([*"abc"], rows)}, labels


def space_of(columns, labels, **missing):
    space = Space(labels, 0.1, models=["consensus:0.8"])
    for name, cells in columns.items():
        is_text = any(isinstance(cell, str) for cell in cells)
        space.add(name, cells, ({"kind": "equivalence"} if is_text else BINS) | missing)
    return space


@pytest.fixture(scope="module")
def pickled():
    space = space_of(*table(3000))
    space.learn(**FEW)
    return pickle.dumps(space)


@pytest.fixture
def learnt(pickled):
    return pickle.loads(pickled)


def stream_in(space, rows, seed, flipped=False):
    """Objects join without labels, which come afterwards."""
    columns, labels = table(rows, seed)
    ids = [f"{seed}-{n}" for n in range(rows)]
    space.upsert({"object": ids, **columns})
    labels = np.where(labels == "same", "other", "same") if flipped else labels
    before = {c: (space.region(c, "accept"), space.region(c, "reject")) for c in space.classes}
    space.upsert({"object": ids, "label": labels})
    return dict(zip(ids, labels.tolist(), strict=True)), before


@pytest.mark.parametrize("beta", [0.05, 0.2, {"same": 0.02}])
def test_both_promises_hold_for_objects_that_it_has_not_seen(learnt, beta):
    learnt.learn(beta, **FEW)
    truth, before = stream_in(learnt, 4000, seed=1)
    for label, (accepted, rejected) in before.items():
        allowed = 0.02 + (beta.get(label, 0.1) if isinstance(beta, dict) else beta)
        right = [truth[x] == label for x in accepted if x in truth]
        assert len(right) > 600
        assert 1 - np.mean(right) <= allowed
        assert sum(truth.get(x) == label for x in rejected) / 2000 <= allowed


def test_it_finds_what_no_single_column_shows_and_ranks_the_columns(learnt):
    report = learnt.evaluate()["models"]
    assert list(report) == ["learned", "consensus:0.8"]
    assert (report["consensus:0.8"]["decided"], report["learned"]["advice"]) == (0, None)
    assert report["learned"]["coverage"] > 0.7
    worth = report["learned"]["worth"]
    assert worth["x"] + worth["y"] > 0.95


def test_the_same_seed_gives_the_same_model_in_one_change(learnt):
    definition, sets = learnt.definition(), sets_of(learnt)
    assert learnt.learn(**FEW).sets == []
    assert learnt.definition() == definition
    assert learnt.learn(seed=1, **FEW).sets != []
    learnt.put_model("learned", **definition)
    assert sets_of(learnt) == sets


def test_learning_again_takes_new_columns_and_keeps_the_promise_and_the_place(learnt):
    learnt.learn({"same": 0.05}, **FEW)
    learnt.put_model("consensus:0.8", first=True)
    learnt.add("late", table(3000)[1] == "same")
    learnt.remove("noise")
    assert "noise" in learnt.columns
    learnt.learn(**FEW)
    report = learnt.evaluate()["models"]["learned"]
    assert (report["promised"], report["coverage"]) == ({"same": 0.05}, 1)
    assert (learnt.models[0], next(iter(report["worth"]))) == ("consensus:0.8", "late")
    assert "noise" not in learnt.columns


@pytest.mark.parametrize("seed", range(4))
def test_nothing_is_learnt_from_shuffled_labels(seed):
    columns, labels = table(400)
    space = space_of(columns, np.random.default_rng(seed).permutation(labels))
    space.learn(seed=seed)
    report = space.evaluate()["models"]["learned"]
    assert not report["works"]
    assert report["coverage"] < 0.05
    assert "the labels cannot support the promise" in report["advice"]
    assert "Try" not in report["advice"]


def test_a_gap_is_no_evidence_unless_it_was_made_a_value():
    labels = ["ill", "well"] * 100
    columns = {"test": [None, 1.5] * 50 + [7.5, 1.5] * 50, "ward": [None, "a"] * 100}
    for missing, region in (({}, "defer"), ({"missing": "value"}, "accept")):
        space = space_of(columns, labels, **missing)
        space.learn(**FEW)
        space.upsert({"object": "blank"})
        assert space.explain("blank")["regions"]["learned"]["ill"] == region


def test_a_class_that_cannot_be_told_is_deferred_and_named():
    columns, labels = table(2000)
    labels[:40] = "rare"
    space = space_of(columns, labels)
    space.learn(**FEW)
    assert space.region("rare", "accept") == []
    assert space.evaluate()["models"]["learned"]["advice"] == (
        "It never accepts 'rare': the labels cannot support the promise there, so it defers."
    )


def test_later_labels_score_the_decisions_that_stood(learnt):
    truth, before = stream_in(learnt, 700, seed=1)
    right = [truth[x] == c for c, (accepted, _) in before.items() for x in accepted if x in truth]
    rejected = sum(truth.get(x) == c for c, (_, ids) in before.items() for x in ids)
    learnt.label_objects({"1-0": "same", "1-1": "other"})
    report = learnt.evaluate()["models"]["learned"]
    expected = {"labels": 700, "decided": len(right), "right": sum(right), "rejected": rejected}
    assert (report["track_record"], report["broken"]) == (expected, [])


def test_a_promise_that_stops_holding_is_reported_however_long_it_had_held(learnt):
    stream_in(learnt, 20_000, seed=1)
    stream_in(learnt, 300, seed=2, flipped=True)
    report = learnt.evaluate()["models"]["learned"]
    assert report["accuracy"] > 0.88
    assert report["advice"].startswith("A promise has stopped holding. Lately, ")
    learnt.learn(**FEW)
    assert learnt.evaluate()["models"]["learned"]["track_record"]["labels"] == 0


def test_a_trial_gives_what_learning_with_that_promise_would(learnt):
    sets, trials = sets_of(learnt), learnt.evaluate(beta=[0.05, 0.2])["trials"]
    assert sets_of(learnt) == sets
    for trial in trials:
        learnt.learn(trial.pop("settings")["beta"], **FEW)
        assert trial.items() <= learnt.evaluate()["models"]["learned"].items()
    assert trials[0]["decided"] < trials[1]["decided"]


def test_the_explanation_names_votes_threshold_values_and_conditions(learnt):
    values = {"x": 1.5, "y": 1.25, "noise": 0.5, "word": "a"}
    learnt.upsert({"object": "new", "values": values})
    why, lead = learnt.explain("new"), learnt.definition()["leads"]["same"]["lower"]
    votes, grounds = why["tallies"]["learned"]["same"], why["grounds"]["learned"]
    assert why["reasons"]["learned"] == (
        f"'same' has {votes} of 32 lower votes and its rival 'other' has 0; "
        f"that meets the threshold, a lead of {lead}."
    )
    assert grounds["values"] == values
    assert votes / 2 < sum(each["votes"] for each in grounds["conditions"]) <= votes


def test_conditions_are_true_of_the_object_and_of_their_share():
    size, colour = np.arange(600) % 100, np.array(["red", "blue", "green"])[np.arange(600) // 200]
    labels = np.where(colour == "red", "red", np.where(size > 49, "large", "small"))
    space = space_of({"size": size, "colour": colour}, labels)
    space.learn(**FEW)
    (red, *_), large = (space.explain(x)["grounds"]["learned"]["conditions"] for x in (1, 600))
    assert (red["condition"], red["share"]) in [
        ('colour = "red"', 1),
        ('colour is not "blue" or "green"', 1),
    ]
    edge = float(large[0]["condition"].removeprefix("size > "))
    assert large[0]["share"] == np.mean(labels[size > edge] == "large")


@pytest.mark.parametrize(
    ("labels", "cells", "relation", "settings", "cause"),
    [
        ("aaaa", [1, 2, 3, 4], None, {}, "two classes"),
        ("aabb", [1, 1, 1, 1], None, {}, "nothing to learn from"),
        ("aabb", [*"wxyz"], None, {}, "nothing to learn from"),
        ("aabb", [[0, 1], [0, 2], [3, 4], [3, 5]], TOLERANCE, {}, "nothing to learn from"),
        ("aabb", [1, 2, 3, 4], None, {"beta": 0}, "promise of beta 0"),
        ("aabb", [1, 2, 3, 4], None, {"beta": 10}, "beta: Input should be less than 0.5"),
        ("aabb", [1, 2, 3, 4], None, {"beta": {"A": 0.1}}, "no class 'A'"),
        ("aabb", [1, 2, 3, 4], None, {"name": "a/b"}, "a model's name has"),
        ("aabb", [1, 2, 3, 4], None, {"name": "optimistic"}, "cannot be learned"),
    ],
)
def test_what_cannot_be_learnt_is_refused_with_its_cause(labels, cells, relation, settings, cause):
    space = Space([*labels], 0.1)
    space.add("p", cells, relation)
    with pytest.raises(Refusal, match=cause):
        space.learn(**settings)
    assert space.models == ["optimistic", "pessimistic"]


def test_whom_a_structure_saw_stays_as_stored_logs_have_it():
    learning = Learning(beta=0.1, seed=7, positions=20, share=0.5, worth={})
    assert np.flatnonzero(seen_by(3, learning, np.arange(40))).tolist() == [5, 9, 10, 13, 19]
