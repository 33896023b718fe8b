"""Why a model gives an object no class. The reasons' words are stable."""

from collections.abc import Iterable

import numpy as np

from stream_app.core.approximation.fold import Fold
from stream_app.core.approximation.models import model_named
from stream_app.core.approximation.sets import accepted
from stream_app.core.kernels.bits import LOWER, Bits, union

NO_VOTE, DISAGREEMENT = "no lower vote", "votes disagree"


def empty_fold(models: Iterable[str], classes: int, words: int) -> Fold:
    """A fold for `abstentions`, which reads who has any lower vote from the optimistic sets."""
    return Fold.empty([*models, "optimistic"], classes, words)


def abstentions(fold: Fold, model: str, objects: Bits) -> dict[str, Bits]:
    """Those of `objects` that no class accepts, each under one reason."""
    voted, contested = np.zeros_like(objects), np.zeros_like(objects)
    for votes in fold.sets["optimistic"][LOWER]:
        contested |= voted & votes
        voted |= votes
    undecided = objects & ~union(accepted(fold.sets[model]))
    reasons = {NO_VOTE: undecided & ~voted, DISAGREEMENT: undecided & contested}
    strictness = model_named(model).strictness
    return reasons | ({strictness[0]: undecided & voted & ~contested} if strictness else {})
