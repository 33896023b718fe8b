"""How the structures' votes make a class's lower and upper set.

Structure i gives the objects lowᵢ a lower vote for the class, and the objects upᵢ an upper vote.

    optimistic     Lower = ⋃ lowᵢ    Upper = ⋂ upᵢ
    pessimistic    Lower = ⋂ lowᵢ    Upper = ⋃ upᵢ
    consensus:θ    Lower: those with lower votes, at least the share θ of them for this class
                   Upper: those in no other class's Lower
    learned        Lower = {lead ≥ a}    Upper = {lead ≥ b}, with a > 0 ≥ b recorded for the class.
                   The lead is the lower votes for it, less the most that any other class has

>>> from stream_app import Space
>>> models = ["optimistic", "pessimistic", "consensus:0.8"]
>>> space = Space(["flu", "flu", "cold", "cold"], 0, ["ann", "bo", "cy", "di"], models)
>>> change = space.add("fever", ["high", "mild", "mild", "none"])
>>> change = space.add("cough", ["dry", "wet", "none", "dry"])
>>> for model in models:
...     print(space.lower("flu", model), space.upper("flu", model))
['ann', 'bo'] ['ann', 'bo']
[] ['ann', 'bo', 'cy', 'di']
['ann', 'bo'] ['ann', 'bo']
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from stream_app.core.approximation.theorems import theorem_5, theorem_6, theorem_7, theorem_8
from stream_app.core.kernels import tally
from stream_app.core.kernels.bits import LOWER, UPPER, WORD, Bits, pack, union
from stream_app.core.kernels.flipping import Flips, Planes, unite
from stream_app.core.kernels.memory import allocate
from stream_app.core.kernels.shares import Share


class Model(Protocol):
    """Sets go by side, class and word. For a new structure, a model updates them by `include`,
    or else in `settle`. Two names for one model give equal models.
    """

    # Whether it needs a tally of each object's lower votes by class.
    tallies: bool = False
    # Whether its lower sets are shaped by the votes that a structure withholds.
    is_unanimous: bool = False
    # If lower votes for one class alone can fall short: the reason for that abstention, and why.
    strictness: tuple[str, str] | None = None

    def decide(self, lower_votes: tally.Tally, upper_votes: tally.Tally, structures: int) -> Bits:
        """The definition: the sets of some objects, from how many votes each has for each class."""

    def threshold(self, index: int) -> str | None:
        """In words, what this class needs to accept an object. None if it never does."""

    def include(self, sets: Bits, votes: list[Planes], first: bool) -> list[Flips] | None:
        """Take in one more structure's votes, and say what moved. Both go by side."""
        return None

    def settle(self, lower_votes: tally.Tally, present: Bits) -> Bits:
        """If it tallies: new sets, once for any number of structures."""
        return self.decide(lower_votes, lower_votes, 0) & present


@dataclass(frozen=True)
class _ByTheorems(Model):
    theorems: tuple[Callable[[Bits, Planes], Flips], ...]
    strictness: tuple[str, str]
    is_unanimous: bool = False

    def decide(self, lower_votes: tally.Tally, upper_votes: tally.Tally, structures: int) -> Bits:
        lower, upper = (structures, 1) if self.is_unanimous else (1, structures)
        return pack(np.array([lower_votes >= lower, upper_votes >= upper]))

    def threshold(self, index: int) -> str:
        return "every lower vote" if self.is_unanimous else "one lower vote and every upper vote"

    def include(self, sets: Bits, votes: list[Planes], first: bool) -> list[Flips]:
        # The first structure's votes become the sets, which are empty until then.
        lower, upper = (unite, unite) if first else self.theorems
        return [lower(sets[LOWER], votes[LOWER]), upper(sets[UPPER], votes[UPPER])]


@dataclass(frozen=True)
class _Consensus(Model):
    theta: Fraction
    tallies = True

    def __post_init__(self) -> None:
        if not 0.5 < self.theta <= 1:
            raise ValueError("θ must be above 0.5 and at most 1")

    def decide(self, lower_votes: tally.Tally, upper_votes: tally.Tally, structures: int) -> Bits:
        return self.settle(lower_votes, ~np.zeros(lower_votes.shape[1] // WORD, np.uint64))

    def threshold(self, index: int) -> str:
        return f"{float(100 * self.theta):g}% of the lower votes cast"

    def settle(self, lower_votes: tally.Tally, present: Bits) -> Bits:
        sets = allocate((2, len(lower_votes), len(present)), np.uint64)
        tally.find_winners(lower_votes, self._dissent, sets[LOWER])
        # As θ > 0.5, an object is in one lower set at most.
        np.bitwise_or(sets[LOWER], present & ~union(sets[LOWER]), out=sets[UPPER])
        return sets

    @cached_property
    def _dissent(self) -> Share:
        return tally.dissent(self.theta)


@dataclass(frozen=True, eq=False)
class ByLead(Model):
    """`least[side, class]` is the least lead of a member."""

    least: NDArray[np.int16]
    tallies = True
    strictness = "lead too small", "the labels do not show that such a lead keeps the promise"

    @classmethod
    def of(cls, thresholds: list[tuple[int | None, int | None]]) -> "ByLead":
        """By class. None accepts nobody, and rejects nobody."""
        pairs = [(lower or _NEVER, -_NEVER if up is None else up) for lower, up in thresholds]
        return cls(np.array(pairs, np.int16).reshape(-1, 2).T.copy())

    def decide(self, lower_votes: tally.Tally, upper_votes: tally.Tally, structures: int) -> Bits:
        leads = leads_of(lower_votes)
        return np.array([pack(leads >= least[:, None]) for least in self.least])

    def threshold(self, index: int) -> str | None:
        return None if (lead := self.least[LOWER, index]) == _NEVER else f"a lead of {lead}"


def leads_of(lower_votes: tally.Tally) -> NDArray[np.int16]:
    """By class and object.

    >>> leads_of(np.array([[7, 4], [2, 4], [1, 0]], np.uint16)).tolist()
    [[5, 0], [-5, 0], [-6, -4]]
    """
    leads = np.empty(lower_votes.shape, np.int16)
    tally.subtract_rivals(lower_votes, leads, np.zeros((2, lower_votes.shape[-1]), np.uint16))
    return leads


LEARNED, _NEVER = "learned", 2**15 - 1
_VETO = (
    "ruled out by another structure",
    "one structure that rules a class out is enough to block it",
)
_UNANIMITY = (
    "not unanimous",
    "every structure must give the same lower vote, and few objects get that",
)

# By the pattern of its names, what makes a model from the text after the colon.
MODELS: dict[str, Callable[[str], Model]] = {
    "optimistic": lambda _: _ByTheorems((theorem_5, theorem_6), _VETO),
    "pessimistic": lambda _: _ByTheorems((theorem_7, theorem_8), _UNANIMITY, is_unanimous=True),
    r"consensus:[01](\.[0-9]{1,17})?": lambda theta: _Consensus(Fraction(theta)),
}
PAPER_MODELS = ["optimistic", "pessimistic"]


@lru_cache(maxsize=256)
def model_named(name: str) -> Model:
    make = next(make for pattern, make in MODELS.items() if re.fullmatch(pattern, name))
    return make(name.partition(":")[2])
