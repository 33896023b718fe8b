"""Why one object is where it is."""

import numpy as np

from stream_app.core.analysis.results import Explanation, StructureVote
from stream_app.core.approximation.measures import REGIONS
from stream_app.core.approximation.sets import decisions, regions_at
from stream_app.core.inputs.columns import blaming
from stream_app.core.kernels.bits import WORD, bit_at
from stream_app.core.kernels.counting import LABEL_BITS, LABEL_MASK
from stream_app.core.kernels.indexes import ABSENT
from stream_app.core.objects.naming import read_ids
from stream_app.core.objects.spelling import spelled
from stream_app.core.state import State
from stream_app.errors import NotFound, quoted

_ALL = ~np.zeros(1, np.uint64)


def explain(state: State, wanted: str | int) -> Explanation:
    population = state.population
    with blaming("the object"):
        ids = read_ids([spelled(wanted)])
    position = int(population.ids.find(ids, population.present)[0])
    if position == ABSENT:
        raise NotFound(f"there is no object {quoted(ids[0].as_py())}")
    label = int(population.labels[position])

    regions = {}
    for model, sets in state.fold.sets.items():
        found = zip(population.classes, regions_at(sets, position).tolist(), strict=True)
        regions[model] = {name: REGIONS[region] for name, region in found if state.structures}
    return Explanation(
        object=population.ids.at(position),
        position=position,
        label=population.classes[label - 1] if label else None,
        decisions={
            model: decisions(sets, population.classes, np.array([position]))[0]
            for model, sets in state.fold.sets.items()
        },
        regions=regions,
        votes=[_vote(state, name, position) for name in state.structures],
    )


def _vote(state: State, name: str, position: int) -> StructureVote:
    structure, classes = state.structures[name], state.population.classes
    granule = int(structure.granules.codes[position])
    slots, counts = structure.granules.counts
    labelled = slice(
        *np.searchsorted(slots, [granule << LABEL_BITS | 1, granule + 1 << LABEL_BITS])
    )
    labels, members = (slots[labelled] & LABEL_MASK).tolist(), counts[labelled].tolist()
    supported = sum(members) >= state.settings.min_support
    votes = bit_at(state.verdicts(structure).spread(np.full(WORD, granule, np.uint32), _ALL), 0)
    lower, upper = ([classes[index] for index in np.flatnonzero(side).tolist()] for side in votes)
    return StructureVote(
        structure=name,
        granule=state.conditions(structure, np.array([granule]))[0].as_py(),
        counts={classes[label - 1]: count for label, count in zip(labels, members, strict=True)},
        lower=lower[0] if lower else None,
        upper=upper,
        supported=supported,
        alone=supported and members == [1] and bool(state.population.labels[position]),
    )
