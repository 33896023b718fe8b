"""What one structure says: the variable-precision votes of paper 1, and paper 2's measures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from stream_app.naca.cells import Column, Flags, Integers, exact

Bits: TypeAlias = NDArray[np.uint8]


class ClassMeasures(TypedDict):
    accept: int | None
    defer: int | None
    conflict: int | None
    reject: int | None
    roughness: Fraction | None


class Measures(TypedDict):
    dependence: Fraction | None
    classes: dict[str, ClassMeasures]


def floor_of_share(share: Fraction, sizes: Integers) -> Integers:
    """floor(share * size), exactly."""
    fits = share.denominator * (int(sizes.max(initial=0)) + 1) < 2**63
    wide = sizes.astype(np.int64 if fits else object, copy=False)
    return np.asarray(wide * share.numerator // share.denominator, np.int64)


class Thresholds(NamedTuple):
    """The betas go by class."""

    lower_betas: tuple[float, ...]
    upper_betas: tuple[float, ...]
    min_support: int


@dataclass(frozen=True)
class Decision:
    """The objects as they stand, and the rule by which a granule votes."""

    classes: list[str]
    labels: Integers  # by position: an index into classes, or len(classes) if there is no label
    present: Flags
    thresholds: Thresholds

    @cached_property
    def everyone(self) -> Bits:
        return np.packbits(self.present)

    def no_sets(self) -> Bits:
        return np.zeros((len(self.classes), len(self.everyone)), np.uint8)

    def vote(self, members: Integers, labelled: Integers, classes: Integers) -> tuple[Flags, Flags]:
        """The lower and upper vote of granules that hold `members` of a class among `labelled`.

        With p = members / labelled: lower if p >= 1 - its lower beta, upper if p > its upper beta.
        """
        lower_betas, upper_betas, _ = self.thresholds
        exceptions = too_few = _floor_by_class(lower_betas, classes, labelled)
        if upper_betas != lower_betas:
            too_few = _floor_by_class(upper_betas, classes, labelled)
        ignorant = self.knows_nothing(labelled)
        return (labelled - members <= exceptions) & ~ignorant, (members > too_few) | ignorant

    def knows_nothing(self, labelled: Integers) -> Flags:
        return labelled < self.thresholds.min_support


def _floor_by_class(shares: tuple[float, ...], classes: Integers, sizes: Integers) -> Integers:
    first, *others = dict.fromkeys(shares) or [0.0]
    floors = floor_of_share(exact(first), sizes)
    for share in others:
        has_it = np.array([each == share for each in shares])[classes]
        floors = np.where(has_it, floor_of_share(exact(share), sizes), floors)
    return floors


@dataclass(frozen=True)
class Approximation:
    """A lower and an upper set for each class: one row of packed bits each, over positions."""

    decision: Decision
    lower: Bits
    upper: Bits

    @cached_property
    def measures(self) -> Measures:
        objects = int(np.count_nonzero(self.decision.present))
        classes: dict[str, ClassMeasures] = {}
        accepted = 0
        for name, lower, upper in zip(self.decision.classes, self.lower, self.upper, strict=True):
            accept, certain, possible = _size(lower & upper), _size(lower), _size(upper)
            classes[name] = {
                "accept": accept,
                "defer": possible - accept,
                "conflict": certain - accept,
                "reject": objects - certain - possible + accept,
                "roughness": Fraction(possible - accept, possible) if possible else Fraction(1),
            }
            accepted += accept
        return {"dependence": Fraction(accepted, objects) if objects else None, "classes": classes}


class Relation(Protocol):
    def votes(
        self, columns: Mapping[str, Column], decision: Decision, advance: Callable[[int], None]
    ) -> Approximation:
        """`columns` has a cell for every position."""

    def comparisons(self, decision: Decision) -> int:
        """Of pairs of objects in each column, which `votes` reports to `advance`."""
        return 0


def no_measures(classes: list[str]) -> Measures:
    unknown = ClassMeasures(accept=None, defer=None, conflict=None, reject=None, roughness=None)
    return {"dependence": None, "classes": {name: unknown.copy() for name in classes}}


def _size(bits: Bits) -> int:
    if not np.count_nonzero(bits):  # as with most sets, when there are many classes
        return 0
    whole_words = len(bits) - len(bits) % 8
    words, rest = bits[:whole_words].view(np.uint64), bits[whole_words:]
    return int(np.bitwise_count(words).sum() + np.bitwise_count(rest).sum())
