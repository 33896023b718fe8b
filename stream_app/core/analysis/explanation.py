"""Why one object is where it is."""

import numpy as np

from stream_app.core.analysis.grounds import votes_and_grounds
from stream_app.core.analysis.results import Explanation, StructureVote
from stream_app.core.approximation.measures import REGIONS
from stream_app.core.approximation.sets import decisions, regions_at
from stream_app.core.approximation.verdicts import judge_one
from stream_app.core.approximation.votes import Rule
from stream_app.core.inputs.columns import blaming
from stream_app.core.kept_model import KeptModel
from stream_app.core.kernels.arrow import text_of
from stream_app.core.kernels.bits import LOWER, UPPER, Flags, Integers
from stream_app.core.kernels.counting import LABEL_BITS, LABEL_MASK
from stream_app.core.kernels.indexes import ABSENT
from stream_app.core.objects.naming import read_ids
from stream_app.core.objects.spelling import spelled
from stream_app.core.state import State
from stream_app.core.structure import Structure
from stream_app.errors import NotFound, quoted


def wanted_id(given: str | int) -> str:
    with blaming("the object"):
        return str(read_ids([spelled(given)])[0].as_py())


def explain(state: State, wanted: str | int) -> Explanation:
    population, classes, id = state.population, state.population.classes, wanted_id(wanted)
    position = int(population.find(text_of([id]))[0])
    if position == ABSENT:
        raise NotFound(f"there is no object {quoted(id)}")
    label = int(population.labels[position])
    members = [_members(each, position, len(classes)) for each in state.structures.values()]
    by_rule = dict[Rule, Flags]()
    for rule in {state.rule, *(each.rule for each in state.models.values() if not each.ensemble)}:
        judged = [judge_one(each, rule.thresholds(classes)) for each in members]
        by_rule[rule] = np.array(judged, np.bool_).reshape(len(members), 2, len(classes))
    why = Explanation(
        object=population.ids.at(position),
        position=position,
        numbering=population.ids.skipped,
        label=classes[label - 1] if label else None,
        decisions={},
        regions={},
        reasons={},
        tallies={},
        grounds={},
        votes=[
            _vote(state, position, *each)
            for each in zip(state.structures, members, by_rule[state.rule], strict=True)
        ],
    )
    for name, model in state.models.items():
        if model.ensemble:
            votes, why["grounds"][name] = votes_and_grounds(state, model, position)
        else:
            votes = by_rule[model.rule]
        found = zip(classes, regions_at(model.fold.sets, position).tolist(), strict=True)
        why["regions"][name] = {each: REGIONS[region] for each, region in found if len(votes)}
        why["decisions"][name] = decisions(model.fold.sets, classes, np.array([position]))[0]
        why["tallies"][name] = _by_class(classes, votes[:, LOWER].sum(axis=0))
        why["reasons"][name] = _reason(model, classes, votes, why["regions"][name])
    return why


def _members(structure: Structure, position: int, classes: int) -> Integers:
    """Of each class, in the object's granule."""
    granule, (slots, counts) = int(structure.granules.codes[position]), structure.granules.counts
    own = slice(*np.searchsorted(slots, [granule << LABEL_BITS | 1, granule + 1 << LABEL_BITS]))
    members = np.zeros(classes, np.int64)
    members[(slots[own] & LABEL_MASK) - 1] = counts[own]
    return members


def _vote(state: State, position: int, name: str, members: Integers, votes: Flags) -> StructureVote:
    structure, classes = state.structures[name], state.population.classes
    granule, labelled = structure.granules.codes[[position]].astype(int), int(members.sum())
    lower, upper = (list(_by_class(classes, side)) for side in votes)
    supported = labelled >= state.settings.min_support
    return StructureVote(
        structure=name,
        granule=state.conditions(structure, granule)[0].as_py(),
        counts=_by_class(classes, members),
        lower=lower[0] if lower else None,
        upper=upper,
        supported=supported,
        alone=supported and labelled == 1 and bool(state.population.labels[position]),
    )


def _by_class(classes: list[str], numbers: Integers | Flags) -> dict[str, int]:
    return {classes[index]: int(numbers[index]) for index in np.flatnonzero(numbers).tolist()}


def _reason(model: KeptModel, classes: list[str], votes: Flags, regions: dict[str, str]) -> str:
    structures, (lower, upper) = len(votes), votes.sum(axis=0)[[LOWER, UPPER]]
    if not lower.any():
        return f"No class has a lower vote from any of the {structures:,} structures."
    accepting = [regions[label] == "accept" for label in classes]
    first, *rivals = sorted(range(len(classes)), key=lambda at: (not accepting[at], -lower[at]))
    said = f"{quoted(classes[first])} has {lower[first]:,} of {structures:,} lower votes"
    if rivals:
        said += f" and its rival {quoted(classes[rivals[0]])} has {lower[rivals[0]]:,}"
    if not model.fold.model.tallies and upper[first] < structures:
        said += f", and {structures - upper[first]:,} rule it out"
    if (needed := model.fold.model.threshold(first)) is None:
        return f"{said}, but the labels cannot support the promise for it at any lead."
    tie = ", but so does the rival" if sum(accepting) > 1 else ""
    return f"{said}; that {'meets' if accepting[first] else 'misses'} the threshold, {needed}{tie}."
