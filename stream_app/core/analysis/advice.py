"""Why a model is of little use on this space, and what to try."""

import math

import numpy as np

from stream_app.core.analysis.decisions import Reason
from stream_app.core.analysis.results import ModelEvaluation
from stream_app.core.counts import LABEL_BITS, LABEL_MASK
from stream_app.core.state import State

_LOW_COVERAGE = 0.1
# Members of one granule are right or wrong together, so the usual two would pass too much noise.
_STANDARD_ERRORS = 3


def advise(state: State, model: str, result: ModelEvaluation) -> str | None:
    coverage, accuracy, baseline = result["coverage"], result["accuracy"], result["baseline"]
    if coverage is None or baseline is None:
        return "No object has a label, so there is nothing to learn from; label some."
    if not state.structures:
        return "The space has no structures, so nothing is decided; add some columns."
    if len(result["classes"]) == 1:
        return "Every label is the same, so there is nothing to tell apart; label another class."
    if accuracy is None or coverage < _LOW_COVERAGE:
        how_much = "almost nothing" if result["decided"] else "nothing"
        return f"It decides {how_much}, because {_obstacle(state, model, result)}."
    chance = math.sqrt(baseline * (1 - baseline) / result["decided"])
    if accuracy > baseline + _STANDARD_ERRORS * chance:
        return None
    guessing = f"always guessing the largest class ({baseline:.0%})"
    if accuracy > baseline:
        return (
            f"Its accuracy ({accuracy:.0%}) on {result['decided']:,} decisions is within chance of "
            f"{guessing}; label more objects, or try --pairs or a lower --beta."
        )
    return (
        f"Its accuracy ({accuracy:.0%}) is no better than {guessing}, so the columns as they are "
        "cut say little about the decision; try --pairs, other --bins or a lower --beta."
    )


def _obstacle(state: State, model: str, result: ModelEvaluation) -> str:
    reason = max(result["abstentions"], key=result["abstentions"].__getitem__)
    if reason == Reason.NO_VOTE:
        if _granules_are_too_small(state):
            return "most granules hold too few other labelled objects; try fewer --bins"
        return (
            "granules are too mixed to give lower votes; try --pairs, more --bins or a higher "
            "--beta"
        )
    if model not in ("optimistic", "pessimistic"):
        return "the structures vote for different classes; try a lower --beta, or a lower θ"
    needs = {
        "optimistic": "one structure that rules a class out is enough to block it",
        "pessimistic": "every structure must give the same lower vote, and few objects get that",
    }
    others = [other for other in state.settings.models if other not in needs]
    return f"{needs[model]}; " + (f"use {others[0]}" if others else "try --models consensus:0.8")


def _granules_are_too_small(state: State) -> bool:
    """Whether, over all structures, most objects lack `min_support` labelled neighbours."""
    lonely = 0
    for structure in state.structures.values():
        slots, counts = structure.granules.counts
        granules, by_class = slots >> LABEL_BITS, slots & LABEL_MASK > 0
        labelled = np.bincount(granules, counts * by_class)
        lonely += counts[~by_class & (labelled[granules] <= state.settings.min_support)].sum()
    return 2 * lonely > state.population.count * len(state.structures)
