"""How one new structure updates each approximation: Theorems 5 to 8 of paper 1.

Lower and Upper are a class's sets, and low and up the objects to which the new structure gives a
lower and an upper vote for it. No theorem looks at the earlier structures. Each works on all
classes at once, in place, and returns what moved.

For flu, cough has low = {bo} and up = {ann, bo, di}, and moves one patient by each theorem:

>>> from stream_app import Space
>>> space = Space(["flu", "flu", "cold", "cold"], beta=0, objects=["ann", "bo", "cy", "di"])
>>> change = space.add("fever", ["high", "mild", "mild", "none"])
>>> for moved in space.add("cough", ["dry", "wet", "none", "dry"]).sets:
...     if moved.label == "flu":
...         print(moved.model, moved.side, "gains", moved.added, "and loses", moved.removed)
optimistic lower gains ['bo'] and loses []
optimistic upper gains [] and loses ['cy']
pessimistic lower gains [] and loses ['ann']
pessimistic upper gains ['di'] and loses []
"""

from stream_app.core.kernels.bits import Bits
from stream_app.core.kernels.flipping import Flips, Planes, intersect, unite


def theorem_5(optimistic_lower: Bits, lower_votes: Planes) -> Flips:
    """Lower ← Lower ∪ low: the optimistic lower set gains the objects with a lower vote."""
    return unite(optimistic_lower, lower_votes)


def theorem_6(optimistic_upper: Bits, upper_votes: Planes) -> Flips:
    """Upper ← Upper ∩ up: the optimistic upper set loses the objects without an upper vote."""
    return intersect(optimistic_upper, upper_votes)


def theorem_7(pessimistic_lower: Bits, lower_votes: Planes) -> Flips:
    """Lower ← Lower ∩ low: the pessimistic lower set loses the objects without a lower vote."""
    return intersect(pessimistic_lower, lower_votes)


def theorem_8(pessimistic_upper: Bits, upper_votes: Planes) -> Flips:
    """Upper ← Upper ∪ up: the pessimistic upper set gains the objects with an upper vote."""
    return unite(pessimistic_upper, upper_votes)
