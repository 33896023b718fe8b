"""Every analysis, worked out again from the oracle on generated histories."""

import json
from collections import Counter
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from tests.core.driving import build, sets_of
from tests.histories import after, histories, more_cells
from tests.oracle import Oracle
from tests.strategies import seeded, structure_fields

REGION = {(True, True): "accept", (False, True): "defer", (True, False): "conflict"}
REASONS = {
    "optimistic": "ruled out by another structure",
    "pessimistic": "not unanimous",
    "learned": "lead too small",
}


def replayed(commands):
    oracle = Oracle()
    for command in commands:
        oracle.apply(command)
    return oracle


def counts_in(oracle, structure, x, without=None):
    labels = (oracle.labels[y] for y in oracle.granule(structure, x) if y != without)
    return Counter(label for label in labels if label is not None)


def votes_without_itself(oracle, model, x):
    own = oracle.definitions[model].get("structures")
    granules = [oracle.own_granule(cuts, x) for cuts in own or ()]
    granules = granules or [oracle.granule(name, x) for name in oracle.structures]
    return [oracle.votes_of([y for y in granule if y != x], model) for granule in granules]


def outcome(oracle, model, votes):
    """The accepted class, the reason for none, and the classes that are not rejected."""
    if not votes:
        return None, "no lower vote", set(oracle.classes)
    lower, upper = oracle.classes_of(oracle.definitions[model], votes)
    if len(lower & upper) == 1:
        return (lower & upper).pop(), None, lower | upper
    voted = set.union(*(classes for classes, _ in votes))
    if len(voted) != 1:
        return None, "votes disagree" if voted else "no lower vote", lower | upper
    return None, REASONS[oracle.definitions[model]["kind"]], lower | upper


def left_out(oracle, model):
    """Each labelled object's label, followed by its outcome."""
    return [
        (label, *outcome(oracle, model, votes_without_itself(oracle, model, x)))
        for x, label in oracle.labels.items()
        if label is not None
    ]


def sharing_models(oracle):
    return [name for name, each in oracle.definitions.items() if each["kind"] != "learned"]


def lower_pairs(oracle, model, structures):
    definition = oracle.definitions[model]
    sets = oracle._sets(definition, lambda x: [oracle.votes(s, x, model) for s in structures])
    return {(x, label) for label in sets for x in sets[label]["lower"]}


@seeded(25)
@given(histories())
def test_evaluate(commands):
    evaluation, oracle = build(commands).evaluate(), replayed(commands)
    sizes = Counter(label for label in oracle.labels.values() if label is not None)
    assert json.loads(json.dumps(evaluation)) == evaluation
    assert evaluation["labelled"] == sizes.total()
    assert evaluation["baseline"] == (max(sizes.values()) / sizes.total() if sizes else None)
    assert sizes[evaluation["largest_class"]] == max(sizes.values(), default=0)
    assert list(evaluation["models"]) == oracle.models
    for model, result in evaluation["models"].items():
        rows = left_out(oracle, model)
        decided = sum(accepted is not None for _, accepted, _, _ in rows)
        right = Counter(label for label, accepted, _, _ in rows if label == accepted)
        rejected = Counter(label for label, _, _, possible in rows if label not in possible)
        assert (result["decided"], result["right"]) == (decided, right.total())
        assert result["coverage"] == (decided / len(rows) if rows else None)
        assert result["accuracy"] == (right.total() / decided if decided else None)
        assert Counter(result["abstentions"]) == Counter(row[2] for row in rows if row[2])
        taken = Counter(accepted for _, accepted, _, _ in rows)
        guessed = Counter(label for label, accepted, _, _ in rows if accepted is not None)
        assert result["baseline"] == (max(guessed.values()) / decided if decided else None)
        assert result["classes"] == {
            label: {
                "objects": n,
                "accepted": taken[label],
                "precision": right[label] / taken[label] if taken[label] else None,
                "recall": right[label] / n,
                "wrong_reject_rate": rejected[label] / n,
            }
            for label, n in sizes.items()
        }


@seeded(25)
@given(histories().filter(lambda commands: replayed(commands).structures), st.data())
def test_classify_gives_the_votes_of_unlabelled_objects(commands, data):
    space, oracle = build(commands), replayed(commands)
    new = [f"new {number}" for number in range(data.draw(st.sampled_from([5, 1, 64, 70])))]
    cells = {name: data.draw(more_cells(oracle, name, len(new))) for name in oracle.table}
    rows = {
        key: {column: cells[name] for column, name in structure.stored.items()}
        for key, structure in oracle.structures.items()
    }
    joining = {"objects": new, "decision": [None] * len(new), "structures": rows}
    joined = after(oracle, {"type": "add_objects", **joining})

    for model in oracle.models:
        expected = []
        for x in new:
            votes = joined.votes_under(model, x)
            accepted, reason, _ = outcome(joined, model, votes)
            tally = {f"votes/{c}": sum(c in lower for lower, _ in votes) for c in oracle.classes}
            expected.append({"object": x, "class": accepted, "reason": reason, **tally})
        assert space.classify(rows, new, model).to_pylist() == expected
    assert sets_of(space) == oracle.sets()
    space.add_objects(**joining)
    assert sets_of(space) == joined.sets()


@seeded(25)
@given(histories())
def test_explain(commands):
    space, oracle = build(commands), replayed(commands)
    sets = oracle.sets()
    for x in oracle.ids[:6] + oracle.ids[6:][-3:]:
        found = space.explain(x)
        assert json.loads(json.dumps(found)) == found
        assert (found["object"], found["position"]) == (x, oracle.positions[x])
        assert found["label"] == oracle.labels[x]
        votes = [oracle.votes(name, x) for name in oracle.structures]
        for model in oracle.models:
            own = oracle.votes_under(model, x)
            assert found["decisions"][model] == outcome(oracle, model, own)[0]
            assert found["tallies"][model] == Counter(c for lower, _ in own for c in lower)
            if found["decisions"][model] is not None:
                assert found["reasons"][model].startswith(repr(found["decisions"][model])[:70])
                assert "that meets the threshold" in found["reasons"][model]
            assert found["regions"][model] == {
                label: REGION.get((x in both["lower"], x in both["upper"]), "reject")
                for label, both in sets[model].items()
                if own
            }
        assert [vote["structure"] for vote in found["votes"]] == list(oracle.structures)
        for vote, (lower, upper) in zip(found["votes"], votes, strict=True):
            counts = counts_in(oracle, vote["structure"], x)
            others = counts_in(oracle, vote["structure"], x, without=x)
            assert vote["counts"] == counts
            assert ({vote["lower"]} - {None}, set(vote["upper"])) == (lower, upper)
            assert vote["supported"] == (counts.total() >= oracle.min_support)
            assert vote["alone"] == (bool(lower) and not others)


@seeded(25)
@given(histories(max_commands=6).filter(lambda each: sharing_models(replayed(each))), st.data())
def test_what_if_and_rank(commands, data):
    space, oracle = build(commands), replayed(commands)
    fields = {name: data.draw(structure_fields(len(oracle.ids))) for name in ("one", "two")}
    candidates = {name: (each["columns"], each.get("relation")) for name, each in fields.items()}
    model = data.draw(st.sampled_from(sharing_models(oracle)))

    def score(oracle):
        rows = left_out(oracle, model)
        sizes = Counter(row[0] for row in rows)
        decided = [(label, accepted) for label, accepted, _, _ in rows if accepted is not None]
        right = sum(label == accepted for label, accepted in decided)
        by_chance = sum(Fraction(sizes[accepted], len(rows)) for _, accepted in decided)
        return right - by_chance, right, len(decided) - right

    expected = []
    for name in fields:
        added = after(oracle, {"type": "add_structure", "name": name, **fields[name]})
        gain, right, wrong = (
            new - old for new, old in zip(score(added), score(oracle), strict=True)
        )
        dependence = added.measures()[model]["dependence"]
        row = {"name": name, "gain": float(gain), "right": right, "wrong": wrong}
        row["dependence"] = None if dependence is None else float(dependence)
        for side in ("lower", "upper"):
            old, new = (
                {(x, label) for label, both in each.sets()[model].items() for x in both[side]}
                for each in (oracle, added)
            )
            row |= {f"{side}_added": len(new - old), f"{side}_removed": len(old - new)}
        expected.append(row)
    assert space.rank(candidates, model) == sorted(expected, key=lambda row: -row["gain"])

    imagined = space.what_if("one", *candidates["one"])
    assert sets_of(space) == oracle.sets()
    assert imagined == space.add("one", *candidates["one"])


@seeded(25)
@given(histories())
def test_reduce(commands):
    space, oracle = build(commands), replayed(commands)
    everything = list(oracle.structures)
    for model in sharing_models(oracle):
        reduct, target = space.reduce(model), lower_pairs(oracle, model, everything)

        def moved(names, dropped, model=model, target=target):
            rest = [name for name in names if name != dropped]
            return len({x for x, _ in lower_pairs(oracle, model, rest) ^ target})

        kept = reduct["kept"]
        assert reduct["lower_objects"] == len({x for x, _ in target})
        assert lower_pairs(oracle, model, kept) == target
        assert all(moved(kept, name) for name in kept)
        assert reduct["dropped"] == [name for name in everything if name not in kept]
        assert reduct["structures"] == {
            name: {
                "significance": moved(everything, name) / max(len(oracle.ids), 1),
                "moved": moved(everything, name),
                "moved_in_reduct": moved(kept, name) if name in kept else None,
            }
            for name in everything
        }


@seeded(25)
@given(histories(), st.integers(1, 3))
def test_rules(commands, min_support):
    space, oracle = build(commands), replayed(commands)
    expected, members = set(), {}
    for x in oracle.ids:
        for vote in space.explain(x)["votes"]:
            name, counts = vote["structure"], counts_in(oracle, vote["structure"], x)
            if oracle.structures[name].relation["kind"] != "tolerance":
                # Two objects get the same words only if they share a granule.
                granule = oracle.granule(name, x)
                assert members.setdefault((name, vote["granule"]), granule) == granule
            for label in oracle.votes(name, x)[0] if counts.total() >= min_support else ():
                confidence = counts[label] / counts.total()
                expected.add((name, vote["granule"], label, counts.total(), confidence))

    table = space.rules(min_support)
    rows = [tuple(row.values()) for row in table.to_pylist()]
    assert sorted(rows) == sorted(expected)
    strength = [(round(support * confidence), confidence) for *_, support, confidence in rows]
    assert strength == sorted(strength, reverse=True)
    assert space.rules(min_support, limit=2) == table.slice(0, 2)
    for label in oracle.classes:
        of_class = [row for row in table.to_pylist() if row["class"] == label]
        assert space.rules(min_support, label).to_pylist() == of_class
