"""Why a model is of little use on this space, and what to try."""

import math
from collections.abc import Mapping

import numpy as np

from stream_app.core.analysis.abstentions import NO_VOTE
from stream_app.core.analysis.results import ModelEvaluation
from stream_app.core.approximation.models import PAPER_MODELS, model_named
from stream_app.core.kernels.counting import LABEL_BITS, LABEL_MASK
from stream_app.core.limits import MAX_PAIRS
from stream_app.core.state import State

_LOW_COVERAGE = 0.1
# Members of one granule are right or wrong together, so the usual two would pass too much noise.
_STANDARD_ERRORS = 3
# With many decisions even a useless lead is significant, so this share of mistakes must go too.
_MISTAKES_AVOIDED = 0.1
_HIGH_BETA = 0.4


def advise(state: State, results: Mapping[str, ModelEvaluation]) -> dict[str, str | None]:
    """Nothing for a model that works. The others are pointed to one that does, if there is one."""
    working = [model for model, result in results.items() if _works(result)]
    return {
        model: None if model in working else _advice(state, model, result, working)
        for model, result in results.items()
    }


def _works(result: ModelEvaluation) -> bool:
    coverage, accuracy, baseline = result["coverage"], result["accuracy"], result["baseline"]
    if not (coverage and accuracy and baseline) or coverage < _LOW_COVERAGE:
        return False
    chance = math.sqrt(baseline * (1 - baseline) / result["decided"])
    return accuracy - baseline > max(_STANDARD_ERRORS * chance, _MISTAKES_AVOIDED * (1 - baseline))


def _advice(state: State, model: str, result: ModelEvaluation, working: list[str]) -> str:
    coverage, accuracy, baseline = result["coverage"], result["accuracy"], result["baseline"]
    if coverage is None or baseline is None:
        return "No object has a label, so there is nothing to learn from; label some."
    if not state.structures:
        return "The space has no structures, so nothing is decided; add some columns."
    if len(result["classes"]) == 1:
        return "Every label is the same, so there is nothing to tell apart; label another class."
    if accuracy is None or coverage < _LOW_COVERAGE:
        obstacle, remedies = _obstacle(state, model, result)
        problem = f"It decides {'almost ' if result['decided'] else ''}nothing, because {obstacle}"
    else:
        verdict = "too close to" if accuracy > baseline else "no better than"
        problem = (
            f"Its accuracy ({accuracy:.0%} of {result['decided']:,} decided) is {verdict} "
            f"always guessing the largest class ({baseline:.0%})"
        )
        remedies = _for_weak_votes(state)
    return f"{problem}; " + (f"use {working[0]}." if working else f"try {_either(remedies)}.")


def _obstacle(state: State, model: str, result: ModelEvaluation) -> tuple[str, list[str]]:
    """The commonest cause of abstention, and the remedies that this space has not used up."""
    reason = max(result["abstentions"], key=result["abstentions"].__getitem__)
    if reason == NO_VOTE and _granules_are_too_small(state):
        return "most granules hold too few other labelled objects", _for_small_granules(state)
    if reason == NO_VOTE:
        return "granules are too mixed to give lower votes", _for_mixed_granules(state)
    if not (strictness := model_named(model).strictness):
        remedies = [*_for_weak_votes(state), "a lower θ"]
        return "the structures vote for different classes", remedies
    untried = set(state.settings.models) <= set(PAPER_MODELS)
    return strictness[1], ["the model consensus:0.8"] if untried else _for_weak_votes(state)


def _for_small_granules(state: State) -> list[str]:
    return _applicable(
        *((each.relation.coarser, True) for each in state.structures.values()),
        ("a lower min_support", state.settings.min_support > 2),
        ("more labelled objects", True),
    )


def _for_mixed_granules(state: State) -> list[str]:
    return _applicable(
        ("pairs of columns", _can_pair(state)),
        *((each.relation.finer, True) for each in state.structures.values()),
        ("a higher beta", state.settings.beta < _HIGH_BETA),
        ("other columns", True),
    )


def _for_weak_votes(state: State) -> list[str]:
    if _granules_are_too_small(state):
        return _for_small_granules(state)
    return _applicable(
        ("pairs of columns", _can_pair(state)),
        ("a lower beta", state.settings.beta > 0),
        ("more labelled objects", True),
        ("other columns", True),
    )


def _applicable(*remedies: tuple[str | None, bool]) -> list[str]:
    return list(dict.fromkeys(remedy for remedy, applies in remedies if remedy and applies))[:3]


def _either(choices: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def _can_pair(state: State) -> bool:
    singles = sum(len(each.description["columns"]) == 1 for each in state.structures.values())
    return 0 < singles * (singles - 1) // 2 <= MAX_PAIRS


def _granules_are_too_small(state: State) -> bool:
    """Whether, over all structures, most objects lack `min_support` labelled neighbours."""
    lonely = 0
    for structure in state.structures.values():
        slots, counts = structure.granules.counts
        granules, by_class = slots >> LABEL_BITS, slots & LABEL_MASK > 0
        labelled = np.bincount(granules, counts * by_class)
        lonely += counts[~by_class & (labelled[granules] <= state.settings.min_support)].sum()
    return 2 * lonely > state.population.count * len(state.structures)
