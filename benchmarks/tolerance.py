"""The tolerance count against all-pairs loops, and how it grows.

Run `python -m benchmarks.tolerance`. Each figure is the best of several turns, which the
contenders take alternately, after a first turn that compiles them and gives their answers.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np
from numba import njit, prange

from benchmarks.racing import Work, race, require_equal
from stream_app.core.kernels.intervals.arrays import ClassCounts, Floats, Integers, MissLimits
from stream_app.core.kernels.threads import CORES
from stream_app.core.relations.tolerance.counting import count_tolerated
from stream_app.core.relations.tolerance.thresholds import Thresholds, miss_limits

THRESHOLDS = Thresholds(Fraction("0.5"), Fraction("0.6"), Fraction("0.4"), Fraction("0.2"))
RELATIVE_ERROR = 0.05
CLASSES = 2
TURNS = 5
# WeightedRows per step of the vectorised loop: with eight columns, they fit the first-level cache.
STRIP = 256


@njit(parallel=True, cache=True)
def pair_by_pair(
    cells: Floats, labels: Integers, similarity: float, limits: MissLimits, counts: ClassCounts
) -> None:
    """The definition as a compiled loop without branches or division. Ties are left to floats."""
    size, columns, _ = cells.shape
    for x in prange(size):
        for y in range(size):
            agree = unknown = 0
            for column in range(columns):
                x_low, x_high = cells[x, column, 0], cells[x, column, 1]
                y_low, y_high = cells[y, column, 0], cells[y, column, 1]
                common = min(x_high, y_high) - max(x_low, y_low)
                whole = max(x_high, y_high) - min(x_low, y_low)
                gap = np.isnan(x_low) | np.isnan(y_low)
                agree += (common >= similarity * whole) & ~gap
                unknown += gap
            counts[x, labels[y]] += (x == y) | _within(limits, columns - agree, unknown)


@njit(parallel=True, cache=True)
def strip_by_strip(
    cells: Floats, labels: Integers, similarity: float, limits: MissLimits, counts: ClassCounts
) -> None:
    """The same loop, with cells laid out [column, end, row] so that it compiles to SIMD."""
    columns, _, size = cells.shape
    for x in prange(size):
        # Agreements count in the low half and unknowns in the high half.
        tally = np.empty(STRIP, np.int64)
        for first in range(0, size, STRIP):
            tally[:] = 0
            for column in range(columns):
                x_low, x_high = cells[column, 0, x], cells[column, 1, x]
                lows = cells[column, 0][first : first + STRIP]
                highs = cells[column, 1][first : first + STRIP]
                for y in range(len(lows)):
                    common = min(x_high, highs[y]) - max(x_low, lows[y])
                    whole = max(x_high, highs[y]) - min(x_low, lows[y])
                    gap = np.isnan(x_low) | np.isnan(lows[y])
                    tally[y] += 1 << 32 if gap else np.int64(common >= similarity * whole)
            strip_labels = labels[first : first + STRIP]
            for label in range(counts.shape[1]):
                found = 0
                for y in range(len(strip_labels)):
                    within = _within(limits, columns - (tally[y] & 0xFFFFFFFF), tally[y] >> 32)
                    found += (within | (first + y == x)) & (strip_labels[y] == label)
                counts[x, label] += found


@njit(cache=True)
def _within(limits: MissLimits, misses: int, unknown: int) -> bool:
    opposed = misses - unknown
    return (misses <= limits.misses) & (opposed <= limits.opposed) & (unknown <= limits.unknown)


def all_pairs(
    loop: Callable[..., None], cells: Floats, columns: int, labels: Integers
) -> ClassCounts:
    counts = np.zeros((len(labels), CLASSES), np.uint32)
    loop(cells, labels, float(THRESHOLDS.similarity), miss_limits(THRESHOLDS, columns), counts)
    return counts


def fast(columns: list[Floats], queries: Integers, members: Integers) -> Callable[[], ClassCounts]:
    labels = members % CLASSES
    return partial(count_tolerated, columns, THRESHOLDS, queries, members, labels, CLASSES)


def timed(*works: Work) -> tuple[list[ClassCounts], list[float]]:
    """Return each one's answer and its best time. None needs setting up."""
    ready = {str(index): partial(lambda work: work, work) for index, work in enumerate(works)}
    outcomes = race(ready, TURNS).values()
    return [each.answer for each in outcomes], [each.seconds for each in outcomes]


def widened(values: Floats, relative_error: float = RELATIVE_ERROR) -> Floats:
    return np.column_stack([values * (1 - relative_error), values * (1 + relative_error)])


def compare_with_all_pairs(title: str, values: Floats, random: np.random.Generator) -> None:
    values = np.where(random.random(values.shape) < 0.1, np.nan, values)
    # Wide enough that neighbouring values agree, so that granules are not trivial.
    columns = [widened(column, 0.3) for column in values]
    everyone = np.arange(values.shape[1])
    by_row = np.stack(columns, axis=1)
    by_column = np.ascontiguousarray(by_row.transpose(1, 2, 0))
    answers, (ours, plain, simd) = timed(
        fast(columns, everyone, everyone),
        partial(all_pairs, pair_by_pair, by_row, len(columns), everyone % CLASSES),
        partial(all_pairs, strip_by_strip, by_column, len(columns), everyone % CLASSES),
    )
    for answer in answers[1:]:
        require_equal(answers[0], answer)
    print(f"{len(everyone):,} objects, {len(columns)} columns, {title}, 10% missing")
    print(f"  count_tolerated     {ours:8.4f} s")
    print(f"  all pairs           {plain:8.4f} s  {plain / ours:5.1f}x as long")
    print(f"  all pairs, SIMD     {simd:8.4f} s  {simd / ours:5.1f}x as long")


def measure_growth(small: int, large: int, random: np.random.Generator) -> None:
    column = widened(random.uniform(1, 100, large))
    everyone = np.arange(large)
    few = everyone[:: large // 100]
    (_, full, by_few, of_few), (short, long, querying, joining) = timed(
        fast([column[:small]], everyone[:small], everyone[:small]),
        fast([column], everyone, everyone),
        fast([column], few, everyone),
        fast([column], everyone, few),
    )
    require_equal(by_few, full[few])
    # The relation is symmetric, so both short calls find the same pairs.
    require_equal(by_few.sum(), of_few.sum())
    print(f"One column of distinct values, widened by {RELATIVE_ERROR:.0%}")
    print(f"  {small:>9,} objects   {short:8.4f} s")
    print(f"  {large:>9,} objects   {long:8.4f} s  {long / short:5.1f}x as long")
    print(f"  {len(few)} queries only    {querying:8.4f} s  {long / querying:5.1f}x quicker")
    print(f"  {len(few)} members only    {joining:8.4f} s  {long / joining:5.1f}x quicker")


def main() -> None:
    random = np.random.default_rng(0)
    shape = (8, 20_000)
    print(f"{CORES} cores, best of {TURNS}")
    # Not whole numbers, whose ties the loops in floats would get wrong.
    levels = random.uniform(1, 15, 15)
    compare_with_all_pairs("15 values each", random.choice(levels, shape), random)
    compare_with_all_pairs("all values distinct", random.uniform(1, 15, shape), random)
    measure_growth(100_000, 1_000_000, random)


if __name__ == "__main__":
    main()
