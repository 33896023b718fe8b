"""Thresholds on the lead that keep two promises about objects whose labels were not seen.

of those that a class accepts, a share of at least 1 - β belong to it
of those that belong to a class, at most the share β are rejected by it
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_app.core.approximation.models import leads_of
from stream_app.core.definition import Leads
from stream_app.core.ensemble.cuts import MOST_STRUCTURES
from stream_app.core.kernels.bits import Integers
from stream_app.core.kernels.tally import Tally
from stream_app.core.objects.population import Population

# A class is small until it has this many times the members that could show its promise.
_SMALL = 3


def least_share(hits: Any, tries: Any, errors: float) -> Any:
    """Wilson's lower bound for a share, at so many standard errors.

    >>> least_share(np.array([9, 93]), np.array([9, 100]), errors=1).round(3).tolist()
    [0.9, 0.9]
    """
    spread = errors * np.sqrt(hits * (tries - hits) / np.maximum(tries, 1) + errors**2 / 4)
    return (hits + errors**2 / 2 - spread) / (tries + errors**2)


def calibrate(votes: Tally, population: Population, betas: Mapping[str, float]) -> dict[str, Leads]:
    """`votes` are unseen ones, and `betas` has every class."""
    labels, leads, chosen = population.labels, leads_of(votes), {}
    # By class and threshold, how many objects it would accept, and how many of them rightly.
    accepted, right = np.zeros((2, len(betas), MOST_STRUCTURES + 1), np.int64)
    for index, lead in enumerate(leads):
        accepted[index], right[index] = _at_least(lead), _at_least(lead[labels == index + 1])
    pooled = accepted.sum(axis=0), right.sum(axis=0)
    for index, label in enumerate(population.classes):
        beta, members = betas[label], leads[index][labels == index + 1]
        lower = _least_lead(accepted[index], right[index], beta)
        if lower is None and len(members) * beta < _SMALL * (1 - beta):
            lower = _least_lead(*pooled, beta)
            if lower and right[index, lower] <= (1 - beta) * accepted[index, lower]:
                lower = None
        chosen[label] = Leads(lower=lower, upper=_conformal_lead(members, beta))
    return chosen


def _at_least(leads: Integers) -> Integers:
    return np.bincount(leads[leads > 0], minlength=MOST_STRUCTURES + 1)[::-1].cumsum()[::-1]


def _least_lead(accepted: Integers, right: Integers, beta: float) -> int | None:
    """A lead that some object had: below the lowest of them nothing has been tried."""
    is_met = accepted > np.append(accepted[1:], 0)
    kept = np.flatnonzero(is_met & (least_share(right, accepted, errors=1) >= 1 - beta))
    return int(kept[0]) if len(kept) else None


def _conformal_lead(members: Integers, beta: float) -> int | None:
    """One more member would fall below it with a chance of at most beta.

    Members that are just at it count by half, since more structures would break those ties.
    """
    at = np.bincount(members + MOST_STRUCTURES, minlength=MOST_STRUCTURES + 1)[
        : MOST_STRUCTURES + 1
    ]
    kept = np.flatnonzero(at.cumsum() - at / 2 + 1 <= beta * (len(members) + 1))
    return int(kept[-1]) - MOST_STRUCTURES if len(kept) else None
