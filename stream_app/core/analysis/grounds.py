"""What a learned model's votes for one object rest on."""

from collections import defaultdict

import numpy as np

from stream_app.core.analysis.results import Condition, Grounds
from stream_app.core.approximation.verdicts import judge_one
from stream_app.core.ensemble.structures import Ensemble
from stream_app.core.kept_model import KeptModel
from stream_app.core.kernels.answers import VOID_BIT
from stream_app.core.kernels.bits import LOWER, Flags, Integers
from stream_app.core.state import State
from stream_app.core.table.exporting import to_arrow

_CONDITIONS = 4


def votes_and_grounds(state: State, model: KeptModel, position: int) -> tuple[Flags, Grounds]:
    """The votes go by structure, side and class."""
    ensemble, population, learning = model.ensemble, state.population, model.definition.learning
    assert ensemble
    keys, thresholds = ensemble.keys(state.columns), model.rule.thresholds(population.classes)
    votes = np.empty((len(ensemble.structures), 2, len(population.classes)), np.bool_)
    for number in range(len(votes)):
        (words,) = ensemble.words(keys, range(number, number + 1))
        fellows = (words == words[position]) & (not words[position] >> VOID_BIT & 1)
        members = np.bincount(population.labels[fellows], minlength=len(thresholds))[1:]
        votes[number] = judge_one(members, thresholds)
    conditions = []
    if (lower := votes[:, LOWER].sum(axis=0)).any():
        voters = np.flatnonzero(votes[:, LOWER, lower.argmax()]).tolist()
        conditions = _conditions(state, ensemble, keys, position, voters, int(lower.argmax()) + 1)
    worth = dict(learning.worth) if learning else {}
    names = sorted(ensemble.columns, key=lambda name: -worth.get(name, 0))
    values = {
        name: to_arrow(state.columns[name], np.array([position]))[0].as_py() for name in names
    }
    return votes, Grounds(values=values, conditions=conditions, worth=worth)


def _conditions(
    state: State, ensemble: Ensemble, keys: Integers, position: int, voters: list[int], label: int
) -> list[Condition]:
    """Each vote goes to the one condition of its granule that says most for the class by itself.

    For each column, the condition is told that best combines how many of those imply it and how
    much it says.
    """
    labels, members, labelled, own = state.population.labels, {}, {}, {}
    is_member, is_labelled = labels == label, labels > 0
    for (name, keying), column in zip(ensemble.keyings.items(), keys, strict=True):
        members[name] = np.bincount(column[is_member], minlength=keying.size)
        labelled[name] = np.bincount(column[is_labelled], minlength=keying.size)
        own[name] = int(column[position])
    prior = is_member.sum() / is_labelled.sum()

    def share(name: str, chosen: Flags, doubt: int = 0) -> float:
        return float((members[name] @ chosen + doubt * prior) / (labelled[name] @ chosen + doubt))

    credited = defaultdict[str, list[Flags]](list)
    for structure in map(ensemble.structures.__getitem__, voters):
        bins = {name: ensemble.bin_of(structure, name, own[name]) for name in structure.columns}
        # Doubt keeps a bin that holds little but the object itself from winning.
        name = max(bins, key=lambda name: share(name, bins[name], doubt=10))
        credited[name].append(bins[name])
    conditions = []
    for name, listed in credited.items():
        implying = (np.array(listed)[:, None] <= np.array(listed)).all(axis=2).sum(axis=0)
        shares = np.array([share(name, each) for each in listed])
        best = int((implying * (shares - prior)).argmax())
        words, carried = ensemble.keyings[name].condition(name, listed[best]), int(implying[best])
        conditions.append(
            Condition(column=name, condition=words, votes=carried, share=float(shares[best]))
        )
    return sorted(conditions, key=lambda each: -each["votes"])[:_CONDITIONS]
