"""Paper 2's multi-threshold tolerance relation (Definitions 1 to 4), by comparing all pairs."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from stream_app.naca.cells import Column, Flags, Integers, compact, exact, python_cells
from stream_app.naca.columns import take
from stream_app.naca.votes import Approximation, Bits, Decision

# A comparison is one pair of objects in one column. Measured on one core, and rounded down.
COMPARISONS_PER_SECOND = 1_000_000_000

# Pairs are compared in blocks that fit the processor's cache.
BLOCK_PAIRS = 2**18

Interval: TypeAlias = tuple[float, float] | None


class Tolerance:
    def __init__(self, relation: Mapping[str, Any]) -> None:
        self._similarity = exact(relation["similarity"])
        self._min_agree = exact(relation["min_agree"])
        self._max_oppose = exact(relation["max_oppose"])
        self._max_unknown = exact(relation["max_unknown"])

    def comparisons(self, decision: Decision) -> int:
        """Every object meets every labelled one: the others count in no granule."""
        labelled = np.count_nonzero(decision.labels < len(decision.classes))
        return int(np.count_nonzero(decision.present)) * int(labelled)

    def votes(
        self, columns: Mapping[str, Column], decision: Decision, advance: Callable[[int], None]
    ) -> Approximation:
        class_count = len(decision.classes)
        if not class_count:
            return Approximation(decision, decision.no_sets(), decision.no_sets())

        # In order of class, the unlabelled last, so that each class is one run to count over.
        positions = np.flatnonzero(decision.present)
        positions = positions[np.argsort(decision.labels[positions], kind="stable")]
        *class_starts, labelled = np.searchsorted(
            decision.labels[positions], np.arange(class_count + 1)
        ).tolist()
        ranked = [
            RankedColumn.of(_intervals(take(column, positions)), self._similarity)
            for column in columns.values()
        ]

        lower, upper = decision.no_sets(), decision.no_sets()
        step = max(1, BLOCK_PAIRS // labelled)
        for start in range(0, len(positions), step):
            block = slice(start, min(start + step, len(positions)))
            granules = self._tolerated(ranked, block, labelled)
            members = np.add.reduceat(granules, class_starts, axis=1, dtype=np.int32)
            totals, classes = members.sum(axis=1, keepdims=True), np.arange(members.shape[1])
            lower_votes, upper_votes = decision.vote(members, totals, classes)
            _mark(lower, positions[block], lower_votes)
            _mark(upper, positions[block], upper_votes)
            advance(granules.size * len(columns))
        return Approximation(decision, lower, upper)

    def _tolerated(self, columns: list["RankedColumn"], block: slice, labelled: int) -> Flags:
        """Definitions 3 and 4, for each object of the block against each labelled object."""
        x, y = np.s_[block, None], np.s_[None, :labelled]
        agree = np.zeros((block.stop - block.start, labelled), np.min_scalar_type(len(columns)))
        known = np.zeros_like(agree)
        for column in columns:
            agree += column.similar(x, y).view(np.uint8)
            known += column.known[y] * column.known[x]
        # Definition 4's shares of the columns, as numbers of columns.
        tolerated: Flags = (
            (agree >= math.ceil(self._min_agree * len(columns)))
            & (known - agree <= math.floor(self._max_oppose * len(columns)))
            & (len(columns) - known <= math.floor(self._max_unknown * len(columns)))
        )
        np.fill_diagonal(tolerated[:, block], True)  # x always tolerates itself
        return tolerated


@dataclass(frozen=True)
class RankedColumn:
    """Decides exactly whether Definition 1's similarity reaches a level λ > 0.

    For intervals [l, h], the similarity reaches λ when

        min(hx, hy) - max(lx, ly) >= λ * (max(hx, hy) - min(lx, ly))

    which is also right for disjoint intervals and for Remark 1's points. The true choice of
    minima and maxima is the hardest to satisfy, so this holds when all four choices do:

        hx + λ*lx >= ly + λ*hy     (reach of x >= onset of y)      and with x and y exchanged
        hx - lx >= λ * (hy - ly)   (length of x >= share of y)     and with x and y exchanged

    Each side depends on one interval only. The sides are computed as unbounded integers and
    replaced by their ranks, so no pair is ever rounded, whatever the magnitudes.
    """

    known: Bits
    reach: Integers
    onset: Integers
    length: Integers
    share: Integers

    @classmethod
    def of(cls, cells: list[Interval], level: Fraction) -> "RankedColumn":
        known = np.array([cell is not None for cell in cells])
        # Every similarity reaches a level of 0, as if all cells were the same point.
        intervals = [cell if level else (0, 0) for cell in cells if cell is not None]
        whole = _scaled_to_integers([end for interval in intervals for end in interval])
        ends = list(zip(whole[::2], whole[1::2], strict=True))
        p, q = level.as_integer_ratio()
        reach, onset = _ranks(
            [q * high + p * low for low, high in ends],
            [q * low + p * high for low, high in ends],
            known,
        )
        length, share = _ranks(
            [q * (high - low) for low, high in ends],
            [p * (high - low) for low, high in ends],
            known,
        )
        return cls(known.view(np.uint8), reach, onset, length, share)

    def similar(self, x: tuple[slice, None], y: tuple[None, slice]) -> Flags:
        similar = self.reach[x] >= self.onset[y]
        similar &= self.reach[y] >= self.onset[x]
        similar &= self.length[x] >= self.share[y]
        similar &= self.length[y] >= self.share[x]
        return similar


def _intervals(column: Column) -> list[Interval]:
    cells = python_cells(column)
    return [cell if cell is None or isinstance(cell, tuple) else (cell, cell) for cell in cells]


def _scaled_to_integers(numbers: list[float]) -> list[int]:
    fractions = list(map(lru_cache(maxsize=None, typed=True)(exact), numbers))
    scale = math.lcm(*{fraction.denominator for fraction in fractions})
    return [fraction.numerator * (scale // fraction.denominator) for fraction in fractions]


def _ranks(left: list[int], right: list[int], known: Flags) -> tuple[Integers, Integers]:
    """Small numbers that compare as `left` and `right` do. A missing cell fails left >= right."""
    rank = {value: i for i, value in enumerate(sorted({*left, *right}), start=1)}
    top = len(rank) + 1
    left_ranks, right_ranks = np.full(len(known), 0), np.full(len(known), top)
    left_ranks[known] = [rank[value] for value in left]
    right_ranks[known] = [rank[value] for value in right]
    return compact(left_ranks, top), compact(right_ranks, top)


def _mark(sets: Bits, positions: Integers, votes: Flags) -> None:
    objects, classes = np.nonzero(votes)
    byte, bit = np.divmod(positions[objects], 8)
    np.bitwise_or.at(sets, (classes, byte), (128 >> bit).astype(np.uint8))
