"""What a learned model's votes for one object rest on."""

from collections import Counter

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

    Those on one column are then told as one, which each of them implies.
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

    carried, widest = Counter[str](), dict[str, Flags]()
    for structure in map(ensemble.structures.__getitem__, voters):
        bins = {name: ensemble.bin_of(structure, name, own[name]) for name in structure.columns}
        # Doubt keeps a bin that holds little but the object itself from winning.
        name = max(bins, key=lambda name: share(name, bins[name], doubt=10))
        carried[name] += 1
        widest[name] = widest.get(name, bins[name]) | bins[name]
    return [
        Condition(
            column=name,
            condition=ensemble.keyings[name].condition(name, widest[name]),
            votes=votes,
            share=share(name, widest[name]),
        )
        for name, votes in carried.most_common(_CONDITIONS)
    ]
