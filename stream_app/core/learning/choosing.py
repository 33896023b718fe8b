"""From a space to the definition of a learned model."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from stream_app.core.approximation.models import LEARNED
from stream_app.core.definition import Definition, Learning, Request, beta_for
from stream_app.core.ensemble.structures import Ensemble
from stream_app.core.kernels.threads import in_turns
from stream_app.core.learning.growing import Grown, grow
from stream_app.core.learning.promises import calibrate
from stream_app.core.learning.sample import sample_of
from stream_app.core.learning.unseen import seen_by, unseen_votes
from stream_app.core.state import State
from stream_app.core.steps.models import require_classes
from stream_app.errors import Code, Refusal

Progress = Callable[[str, int, int], None]

# `load` learns from this many labels on.
ENOUGH_LABELS = 100
_ROWS_SEEN = 16_384
# In a large space, so many objects times structures, and fewer steps past the likeliest.
_VOTES, _FEWEST, _USUAL = 32_000_000, 24, 128
_LARGE, _EXTRA_STEPS, _EXTRA_STEPS_IF_LARGE = 200_000, 32, 24


class Unlearnable(Refusal):
    """The space has nothing to learn from."""


def choose(
    state: State, request: Request, name: str = LEARNED, progress: Progress | None = None
) -> Definition:
    """`name` is the model that it will replace, if there is one."""
    population, report = state.population, progress or (lambda stage, done, total: None)
    promised = last_promise(state, name) if request.beta is None else request.beta
    betas = promises(state, promised)
    if len(population.classes) < 2:
        raise Unlearnable(Code.INVALID, "learning needs labelled objects of two classes or more")
    if not any(betas.values()):
        raise Refusal(Code.INVALID, "no labels can show a promise of beta 0; give a higher one")
    sample = sample_of(state, np.random.default_rng(request.seed))
    if not sample.keyings:
        lack = "no column has numbers or repeated values that differ among the labelled objects"
        raise Unlearnable(Code.INVALID, f"there is nothing to learn from: {lack}")
    count = request.structures or min(max(_VOTES // population.count, _FEWEST), _USUAL)
    extra = _EXTRA_STEPS if population.count < _LARGE else _EXTRA_STEPS_IF_LARGE
    share, positions = min(0.5, _ROWS_SEEN / len(sample.positions)), population.ids.ever
    learning = Learning(
        beta=promised, seed=request.seed, positions=positions, share=share, worth={}
    )

    serials = population.ids.serials_of(sample.positions)

    def grown(number: int) -> Grown:
        rng = np.random.default_rng([request.seed, number])
        rows = np.flatnonzero(seen_by(number, learning, serials))
        return grow(sample, rows, int(rng.integers(extra + 1)), number % 2 == 0, rng)

    structures, gains = [], Counter[str]()
    for number, each in enumerate(in_turns(grown, range(count), 0)):
        structures.append(each.cuts)
        gains.update(each.gains)
        report("Learning", number + 1, 2 * count)
    worth = {each: round(gain / (gains.total() or 1), 4) for each, gain in gains.most_common()}
    definition = Definition(
        kind=LEARNED,
        lower_beta=vote_beta(betas),
        min_support=1,
        structures=structures,
        learning=learning.model_copy(update={"worth": worth}),
    )
    rule, ensemble = definition.rule(state.settings), Ensemble(structures)
    votes = unseen_votes(
        state, ensemble, rule, learning, lambda done: report("Learning", count + done, 2 * count)
    )
    return definition.model_copy(update={"leads": calibrate(votes, population, betas)})


def vote_beta(promised: Mapping[str, float]) -> float:
    """The promises rest on the leads, so a single vote need not be as sure as they are."""
    return round(min(max([0.1, *promised.values()]) + 0.1, 0.49), 4)


def last_promise(state: State, name: str) -> float | dict[str, float]:
    """For the classes that are left, or else the space's beta."""
    learning = state.models[name].definition.learning if name in state.models else None
    beta = learning.beta if learning else state.settings.beta
    if isinstance(beta, dict):
        return {label: beta[label] for label in state.population.classes if label in beta}
    return beta


def promises(state: State, beta: float | Mapping[str, float]) -> dict[str, float]:
    """For every class. One that is not named has the space's."""
    require_classes(state, beta if isinstance(beta, Mapping) else ())
    return {label: beta_for(label, beta, state.settings.beta) for label in state.population.classes}
