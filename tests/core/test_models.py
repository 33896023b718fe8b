"""Models with thresholds of their own."""

import pytest

from stream_app import Refusal, Space

LEARNED = {"structures": [{"values": {"p": ["u"]}}], "leads": {}}


@pytest.fixture
def space():
    """Granule u has 3 ill among 4, and granule v has 1 among 4."""
    space = Space(["ill"] * 3 + ["well", "ill"] + ["well"] * 3, 0.1, [*"abcdefgh"])
    space.add("p", [*"uuuuvvvv"])
    return space


def test_thresholds_go_by_class_and_by_side(space):
    space.put_model("bold", first=True, kind="optimistic", beta=0.25, upper_beta={"ill": 0.1})
    assert space.models == ["bold", "optimistic", "pessimistic"]
    assert (space.lower("ill"), space.upper("ill")) == ([*"abcd"], [*"abcdefgh"])
    assert (space.lower("well"), space.upper("well")) == ([*"efgh"], [*"efgh"])
    assert space.lower("ill", "optimistic") == []


def test_an_object_that_two_classes_accept_has_no_decision(space):
    space.add("q", [*"wzzwzwwz"])
    space.put_model("optimistic", lower_beta=0.25)
    why = space.explain("a")
    assert why["regions"]["optimistic"] == {"ill": "accept", "well": "accept"}
    assert why["decisions"]["optimistic"] is None
    assert why["reasons"]["optimistic"].endswith("but so does the rival.")


def test_making_a_model_the_first_keeps_its_definition(space):
    space.put_model("pessimistic", beta=0.25)
    assert space.put_model("pessimistic", first=True).sets == []
    assert space.definition() == {"kind": "pessimistic", "beta": 0.25}
    space.put_model("pessimistic")
    assert space.definition() == {"kind": "pessimistic"}


def test_a_sweep_tries_every_combination_as_put_model_would(space):
    trials = space.evaluate(kind=["optimistic", "consensus:0.6"], beta=[0.1, 0.4])["trials"]
    assert [each["decided"] for each in trials] == [2, 8, 2, 8]
    for trial in trials:
        space.put_model("tried", **trial.pop("settings"))
        assert trial.items() <= space.evaluate()["models"]["tried"].items()


@pytest.mark.parametrize(
    ("name", "definition", "cause"),
    [
        ("mine", {}, "needs a kind"),
        ("a:b", {"kind": "optimistic"}, "a model's name has"),
        ("consensus:0.3", {}, "θ must be above 0.5"),
        ("optimistic", {"kind": "pessimistic"}, "cannot be pessimistic"),
        ("optimistic", {"beta": 0.5}, "beta: Input should be less than 0.5"),
        ("optimistic", {"beta": {"Ill": 0.2}}, "no class 'Ill'"),
        ("optimistic", {"alpha": 0.9}, "alpha: unknown field"),
        ("optimistic", LEARNED, "only a learned model has"),
        ("consensus:0.8", {"upper_beta": 0.2}, "upper_beta would do nothing"),
        ("learned", {"beta": 0.05}, "learn chooses them"),
        ("learned", LEARNED | {"structures": [{"edges": {"r": [1]}}]}, "no column 'r'"),
        ("learned", LEARNED | {"structures": [{"edges": {"p": [*range(53)]}}]}, "1 to 52 edges"),
    ],
)
def test_a_bad_definition_is_refused_with_its_cause(space, name, definition, cause):
    with pytest.raises(Refusal, match=cause):
        space.put_model(name, **definition)
    assert space.models == ["optimistic", "pessimistic"]


def test_a_space_has_from_one_to_twelve_models_and_records_follow_in_each(space):
    for number in range(10):
        space.put_model(f"m{number}", kind="optimistic", beta=0.16 + number / 100)
    with pytest.raises(Refusal, match="at most 12"):
        space.put_model("consensus:0.8")
    space.upsert({"object": "i", "values": {"p": "u"}, "label": "ill"})
    assert [len(space.lower("ill", f"m{number}")) for number in range(10)] == [0] * 4 + [5] * 6
    for name in space.models[1:]:
        space.remove_model(name)
    for name, cause in (("optimistic", "needs a model"), ("m1", "no model 'm1'")):
        with pytest.raises(Refusal, match=cause):
            space.remove_model(name)


def test_questions_about_the_space_s_structures_pass_over_a_learned_model(space):
    space.put_model("learned", first=True, **LEARNED)
    assert space.reduce()["model"] == "optimistic"
    with pytest.raises(Refusal, match="structures of its own"):
        space.reduce("learned")
