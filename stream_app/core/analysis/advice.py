"""What is wrong with a model on this space. A remedy is named only if it was seen to help."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from stream_app.core.analysis.examining import Examiner
from stream_app.core.analysis.polls import NO_VOTE
from stream_app.core.analysis.results import ModelEvaluation, Scores
from stream_app.core.approximation.models import LEARNED
from stream_app.core.definition import Definition, Request
from stream_app.core.kernels.counting import LABEL_BITS, LABEL_MASK
from stream_app.core.learning.choosing import ENOUGH_LABELS, choose
from stream_app.core.state import State
from stream_app.errors import Refusal, listed

_LOW_COVERAGE = 0.1
# Members of one granule are right or wrong together, so the usual two would pass too much noise.
_STANDARD_ERRORS = 3
# With many decisions even a useless lead is significant, so this share of mistakes must go too.
_MISTAKES_AVOIDED = 0.1
# A remedy for one class must keep this share of the right decisions.
_RIGHT_KEPT = 0.9
_BETAS, _SUPPORTS = (0, 0.05, 0.1, 0.2, 0.3, 0.4), (1, 5)


def works(result: Scores) -> bool:
    """Whether it decides enough objects, and clearly better than guessing one class for them."""
    coverage, accuracy, baseline = result["coverage"], result["accuracy"], result["baseline"]
    if not (coverage and accuracy and baseline) or coverage < _LOW_COVERAGE:
        return False
    chance = math.sqrt(baseline * (1 - baseline) / result["decided"])
    return accuracy - baseline > max(_STANDARD_ERRORS * chance, _MISTAKES_AVOIDED * (1 - baseline))


def advise(
    examiner: Examiner, model: str, results: Mapping[str, ModelEvaluation], tries: bool
) -> str | None:
    """Without `tries`, the only remedies are the space's other models."""
    state, result = examiner.state, results[model]
    if result["coverage"] is None:
        return "No object has a label, so there is nothing to learn from; label some."
    if model not in state.voting:
        return "The space has no structures, so nothing is decided; add some columns."
    if len(result["classes"]) == 1:
        return "Every label is the same, so there is nothing to tell apart; label another class."
    if result["broken"]:
        return " ".join(["A promise has stopped holding.", *result["broken"], "Learn again."])
    if not (problems := " ".join(_problems(state, model, result))):
        return None
    for other, theirs in results.items():
        if _is_better(theirs, result) and not theirs["broken"]:
            return f"{problems} Use {other}, which {_feat(theirs)}."
    if not tries or (result["works"] and state.models[model].ensemble):
        return problems
    for remedy, definition in _remedies(examiner, model):
        if _is_better(tried := examiner.scores([definition])[0], result):
            return f"{problems} Try {remedy}, which {_feat(tried)}."
    return f"{problems} No setting that was tried helps; it needs other columns or more labels."


def _problems(state: State, model: str, result: ModelEvaluation) -> Iterator[str]:
    coverage, accuracy, baseline = result["coverage"], result["accuracy"], result["baseline"]
    is_learned, never = state.models[model].ensemble is not None, _never_accepted(result)
    if not (coverage and accuracy is not None and baseline) or coverage < _LOW_COVERAGE:
        cause = (
            "the labels cannot support the promise"
            if is_learned
            else _obstacle(state, model, result)
        )
        yield f"It decides {'almost ' if result['decided'] else ''}nothing, because {cause}."
        return
    if not result["works"]:
        verdict = "too close to" if accuracy > baseline else "no better than"
        yield (
            f"Its accuracy ({accuracy:.0%} of {result['decided']:,} decided) is {verdict} "
            f"guessing one class for those objects ({baseline:.0%})."
        )
    if never:
        why = ": the labels cannot support the promise there, so it defers" * is_learned
        yield f"It never accepts {listed(never, 6)}{why}."


def _never_accepted(result: Scores) -> list[str]:
    return [label for label, each in result["classes"].items() if not each["recall"]]


def _is_better(other: Scores, result: Scores) -> bool:
    finds_more = len(_never_accepted(other)) < len(_never_accepted(result))
    keeps = other["right"] >= _RIGHT_KEPT * result["right"]
    return works(other) and (not works(result) or (finds_more and keeps))


def _feat(result: Scores) -> str:
    return f"decides {result['coverage']:.0%} with an accuracy of {result['accuracy']:.0%}"


def _remedies(examiner: Examiner, model: str) -> Iterator[tuple[str, Definition]]:
    """The smallest changes come first."""
    state, kept = examiner.state, examiner.state.models[model]
    learning = kept.definition.learning
    present = learning.beta if learning else kept.rule.lower_beta
    beta = present if isinstance(present, float | int) else state.settings.beta
    for other in sorted(set(_BETAS) - {beta}, key=lambda other: abs(other - beta)):
        if other > beta or not kept.ensemble:
            remedy = f"a {'higher' if other > beta else 'lower'} beta of {other}"
            yield remedy, examiner.varied(model, {"beta": other})
    if kept.ensemble:
        return
    for support in sorted(set(_SUPPORTS) - {kept.rule.min_support}):
        yield f"a min_support of {support}", examiner.varied(model, {"min_support": support})
    if not kept.fold.model.tallies:
        yield "the model consensus:0.8", Definition(kind="consensus:0.8")
    if LEARNED not in state.models and state.population.sizes[1:].sum() >= ENOUGH_LABELS:
        with suppress(Refusal):
            yield "learn", choose(state, Request())


def _obstacle(state: State, model: str, result: Scores) -> str:
    """The commonest cause of abstention."""
    kept, abstentions = state.models[model], result["abstentions"]
    if max(abstentions, key=abstentions.__getitem__) != NO_VOTE:
        strictness = kept.fold.model.strictness
        return strictness[1] if strictness else "the structures vote for different classes"
    if _granules_are_too_small(state, kept.rule.min_support):
        return "most granules hold too few other labelled objects"
    return "granules are too mixed to give lower votes"


def _granules_are_too_small(state: State, min_support: int) -> bool:
    """Whether, over all structures, most objects lack `min_support` labelled neighbours."""
    lonely = 0
    for structure in state.structures.values():
        slots, counts = structure.granules.counts
        granules, by_class = slots >> LABEL_BITS, slots & LABEL_MASK > 0
        labelled = np.bincount(granules, counts * by_class)
        lonely += counts[~by_class & (labelled[granules] <= min_support)].sum()
    return 2 * lonely > state.population.count * len(state.structures)
