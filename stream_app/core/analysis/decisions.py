"""From a model's sets to one class or an abstention for each object.

No object is in the accept region of two classes: a lower vote for one class leaves the others
a share of at most beta, so the structure that casts it gives them no vote of either kind.
"""

from collections.abc import Iterable
from enum import StrEnum

import numpy as np

from stream_app.core.approximation.fold import Fold
from stream_app.core.kernels.bits import LOWER, UPPER, Bits


class Reason(StrEnum):
    """Why a model abstains. The values are stable."""

    NO_VOTE = "no lower vote"
    DISAGREEMENT = "votes disagree"
    RULED_OUT = "ruled out by another structure"
    NOT_UNANIMOUS = "not unanimous"


def empty_fold(models: Iterable[str], classes: int, words: int) -> Fold:
    """A fold for `abstentions`, which reads who has any lower vote from the optimistic sets."""
    return Fold.empty([*models, "optimistic"], classes, words)


def accepted(fold: Fold, model: str) -> Bits:
    """Bits by class and word."""
    both: Bits = fold.sets[model][LOWER] & fold.sets[model][UPPER]
    return both


def abstentions(fold: Fold, model: str, objects: Bits) -> dict[Reason, Bits]:
    """Those of `objects` that no class accepts, each under one reason."""
    voted, contested = np.zeros_like(objects), np.zeros_like(objects)
    for votes in fold.sets["optimistic"][LOWER]:
        contested |= voted & votes
        voted |= votes
    undecided = objects & ~in_any_class(accepted(fold, model))
    reasons = {Reason.NO_VOTE: undecided & ~voted, Reason.DISAGREEMENT: undecided & contested}
    # Votes for one class only are always enough for a consensus.
    short = {"optimistic": Reason.RULED_OUT, "pessimistic": Reason.NOT_UNANIMOUS}.get(model)
    return reasons | ({short: undecided & voted & ~contested} if short else {})


def in_any_class(by_class: Bits) -> Bits:
    union: Bits = np.bitwise_or.reduce(by_class, axis=0)
    return union


def size(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum())


def sizes_by_class(by_class: Bits) -> list[int]:
    sizes: list[int] = np.bitwise_count(by_class).sum(axis=1).tolist()
    return sizes
