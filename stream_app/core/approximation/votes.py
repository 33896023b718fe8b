"""What one structure says about an object.

Let [x] be the labelled objects in x's granule, and p = |[x] ∩ X| / |[x]| for a class X. Then x gets

    a lower vote for X    if p ≥ 1 - β
    an upper vote for X   if p > β

A granule with fewer than `min_support` labels knows nothing: no lower vote, and every upper vote.

Of the patients with a high fever, 1 of 1 has flu; with a mild one, 1 of 2; with none, 0 of 1:

>>> rule = Rule.of(beta=0, min_support=1)
>>> vote(1, 1, *rule), vote(1, 2, *rule), vote(0, 1, *rule)
((True, True), (False, True), (False, False))
"""

from typing import NamedTuple

from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.shares import Share, as_typed, exceeds, share


class Rule(NamedTuple):
    beta: Share
    min_support: int

    @classmethod
    def of(cls, beta: float, min_support: int) -> "Rule":
        return cls(share(as_typed(beta)), min_support)


@kernel
def vote(members: int, labelled: int, beta: Share, min_support: int) -> tuple[bool, bool]:
    """The lower and the upper vote for a class that has `members` of a granule's `labelled`."""
    if labelled < min_support:
        return False, True
    return not exceeds(labelled - members, labelled, beta), bool(exceeds(members, labelled, beta))
