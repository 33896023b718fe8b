"""What one structure says about an object.

Let [x] be the labelled objects in x's granule, and p = |[x] ∩ X| / |[x]| for a class X. Then x gets

    a lower vote for X    if p ≥ 1 - β
    an upper vote for X   if p > β

Each side and class may have a β of its own. A granule with fewer than `min_support` labels knows
nothing: no lower vote, and every upper vote.

Of the patients with a high fever, 1 of 1 has flu; with a mild one, 1 of 2; with none, 0 of 1:

>>> (flu,) = Rule(lower_beta=0, upper_beta=0, min_support=1).thresholds(["flu"])[1:]
>>> vote(1, 1, flu), vote(1, 2, flu), vote(0, 1, flu)
((True, True), (False, True), (False, False))
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stream_app.core.kernels.bits import Integers
from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.shares import Share, as_typed, exceeds, share

# A row of thresholds holds two shares, and then this.
MIN_SUPPORT = 6


class Rule(NamedTuple):
    """`by_class` has the classes that differ, each with its lower and its upper β."""

    lower_beta: float
    upper_beta: float
    min_support: int
    by_class: tuple[tuple[str, float, float], ...] = ()

    def thresholds(self, classes: list[str]) -> Integers:
        """A row for each label, in the form that `vote` takes."""
        rows = np.empty((len(classes) + 1, MIN_SUPPORT + 1), np.int64)
        rows[:] = _row(self.lower_beta, self.upper_beta, self.min_support)
        own = {name: betas for name, *betas in self.by_class}
        for label, name in enumerate(classes, 1) if own else ():
            if name in own:
                rows[label] = _row(*own[name], self.min_support)
        return rows


@kernel
def vote(members: int, labelled: int, thresholds: Integers) -> tuple[bool, bool]:
    """The lower and the upper vote for a class that has `members` of a granule's `labelled`."""
    if labelled < thresholds[MIN_SUPPORT]:
        return False, True
    lower_beta = Share(thresholds[0], thresholds[1], thresholds[2])
    upper_beta = Share(thresholds[3], thresholds[4], thresholds[5])
    lower = not exceeds(labelled - members, labelled, lower_beta)
    return lower, bool(exceeds(members, labelled, upper_beta))


@lru_cache(maxsize=1024)
def _row(lower_beta: float, upper_beta: float, min_support: int) -> tuple[int, ...]:
    return *share(as_typed(lower_beta)), *share(as_typed(upper_beta)), min_support
