"""One structure: an approximate reduct with cuts, grown one cut at a time.

Each step draws a few cuts at random, and takes the one that leaves the granules purest. Once that
no longer makes the labels likelier, it goes on for a random number of steps, so that an ensemble
has coarse structures that speak for many objects, and fine ones that are seldom wrong.
"""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.core.ensemble.cuts import MOST_CUTS, Cuts
from stream_app.core.kernels.bits import Integers, Positions
from stream_app.core.kernels.compiled import kernel
from stream_app.core.learning.sample import KEYS, Sample

Floats = NDArray[np.float64]

_NO, _YES, _VOID = range(3)
_KEYS = np.arange(KEYS)
_MOST_FRUITLESS = 4


class Grown(NamedTuple):
    """`gains` has, by column, how much likelier its cuts made the labels."""

    cuts: Cuts
    gains: dict[str, float]


class _Cut(NamedTuple):
    """It asks whether the column's key lies from `low` to `high`. `sides` is the answer by key."""

    column: int
    low: int
    high: int
    sides: Integers


def grow(
    sample: Sample, rows: Positions, extra: int, is_cautious: bool, rng: np.random.Generator
) -> Grown:
    """A cautious structure judges purity without each object's own label."""
    if len(rows) < 2:
        return Grown(_recorded(sample, [_any_cut(sample, rng)]), {})
    names, granules = list(sample.keyings), _Granules(sample, rows)
    # Columns that one object has are likely to be had together, and a gap in any silences all.
    known = ~sample.void[np.arange(len(names)), sample.keys[:, rng.choice(rows)]]
    columns = np.flatnonzero(known) if known.any() else np.arange(len(names))
    draws = max(6, int(2 * math.sqrt(len(names))))
    cuts, gains, room, fruitless, past_best = list[_Cut](), dict[str, float](), MOST_CUTS, 0, 0
    while room > 1 and fruitless < _MOST_FRUITLESS and len(granules.rows):
        drawn = _draw(sample, granules.rows, columns[rng.integers(len(columns), size=draws)], rng)
        purities, likelihoods = granules.weigh(drawn, is_cautious)
        if purities[best := purities.argmax()] < 0:
            fruitless += 1
            continue
        gain = likelihoods[best] - granules.likelihood
        past_best += bool(past_best or gain <= 0)
        if past_best > extra and cuts:
            break
        cuts.append(cut := _Cut(*(each[best] for each in drawn)))
        granules.split(cut, likelihoods[best])
        gains[names[cut.column]] = gains.get(names[cut.column], 0) + max(float(gain), 0)
        room -= 1 + _counts_gaps(sample, cut.column)
    return Grown(_recorded(sample, cuts or [_any_cut(sample, rng)]), gains)


def _any_cut(sample: Sample, rng: np.random.Generator) -> _Cut:
    """For a structure whose rows are too few or too much alike to choose one."""
    column = rng.integers(len(sample.keys), size=1)
    rows = np.flatnonzero(sample.askable[column, sample.keys[column[0]]])
    return _Cut(*(each[0] for each in _draw(sample, rows, column, rng)))


def _draw(sample: Sample, rows: Positions, columns: Integers, rng: np.random.Generator) -> Any:
    """The fields of `_Cut`, for each column: at the value of some object, or at any edge."""
    chance = rng.random((3, len(columns)))
    keys = sample.keys[columns, rows[(chance[0] * len(rows)).astype(int)]].astype(int)
    edges = sample.edges[columns]
    edge = np.where(chance[1] < 0.5, keys - (chance[2] < 0.5), (chance[2] * edges).astype(int))
    is_number = keys <= edges
    low = np.where(is_number, np.maximum(np.minimum(edge, edges - 1), 0) + 1, keys)
    high = np.where(sample.askable[columns, keys], np.maximum(edges, keys), -1)
    sides = ((low[:, None] <= _KEYS) & (high[:, None] >= _KEYS)).view(np.uint8)
    sides[sample.void[columns]] = _VOID
    return columns, low, high, sides


def _counts_gaps(sample: Sample, column: int) -> bool:
    return not sample.void[column, sample.edges[column] + 1]


def _recorded(sample: Sample, cuts: list[_Cut]) -> Cuts:
    keyings = list(sample.keyings.items())
    edges, values = defaultdict[str, set[Any]](set), defaultdict[str, dict[Any, None]](dict)
    for cut in cuts:
        name, keying = keyings[cut.column]
        if cut.low < keying.gap_key:
            edges[name].add(keying.edges[cut.low - 1])
        else:
            values[name] |= {value: None for value, key in keying.key_of.items() if key == cut.low}
        if _counts_gaps(sample, cut.column):
            values[name][None] = None
    return Cuts(
        edges={name: sorted(each) for name, each in edges.items()},
        values={name: list(each) for name, each in values.items()},
    )


class _Granules:
    """Of some rows. Those of one granule and class make a group, numbered without gaps.

    `likelihood` is the log probability of the labels, under a Dirichlet prior of total weight 1.
    """

    def __init__(self, sample: Sample, rows: Positions) -> None:
        self._sample, self.rows, self._objects = sample, rows, len(rows)
        self._groups, labels = _renumbered(sample.labels[rows])
        self._granule_of: Integers = np.zeros(len(labels), np.int64)
        priors = np.array([[1 / sample.classes], [1]])
        self._logs = np.insert(np.log(priors + np.arange(len(rows))).cumsum(axis=1), 0, 0, axis=1)
        self.likelihood = self._logs[0, np.bincount(self._groups)].sum() - self._logs[1, -1]
        self._of_a_void_row = self.likelihood / len(rows)

    def weigh(self, drawn: Any, is_cautious: bool) -> tuple[Floats, Floats]:
        """Each cut's purity, which is negative if it splits no granule, and its likelihood."""
        sample, (columns, _, _, sides) = self._sample, drawn
        purities, likelihoods, counted = scores = np.zeros((3, len(columns)))
        lists = self.rows, self._groups, self._granule_of
        _weigh(sample.keys, columns, sides, *lists, self._logs, is_cautious, sample.classes, scores)
        return purities, likelihoods + self._of_a_void_row * (self._objects - counted)

    def split(self, cut: _Cut, likelihood: float) -> None:
        sides = cut.sides[self._sample.keys[cut.column].take(self.rows)]
        kept = sides != _VOID
        self.rows, self.likelihood = self.rows[kept], likelihood
        self._groups, halves = _renumbered((2 * self._groups + sides)[kept])
        self._granule_of, _ = _renumbered(2 * self._granule_of[halves >> 1] + (halves & 1))


def _renumbered(numbers: Integers) -> tuple[Integers, Integers]:
    """Without gaps, and the old number of each new one."""
    is_used = np.bincount(numbers) > 0
    return (is_used.cumsum() - 1).take(numbers), is_used.nonzero()[0]


@kernel
def _weigh(
    keys: Integers,
    columns: Integers,
    sides: Integers,
    rows: Positions,
    groups: Integers,
    granule_of: Integers,
    logs: Floats,
    is_cautious: bool,
    classes: int,
    scores: Floats,
) -> None:
    """Purity is the number of objects whose label a random member of their granule would share."""
    members = np.empty((len(granule_of), 3), np.int32)
    totals = np.empty((granule_of.max() + 1, 2, 2), np.int64)
    for cut in range(len(columns)):
        column, side_of = keys[columns[cut]], sides[cut]
        members.fill(0)
        totals.fill(0)
        for row in range(len(rows)):
            members[groups[row], side_of[column[rows[row]]]] += 1
        purity, likelihood, counted, splits = 0.0, 0.0, 0, False
        for group in range(len(granule_of)):
            for side in (_NO, _YES):
                alike = members[group, side]
                likelihood += logs[0, alike]
                totals[granule_of[group], side, 0] += alike
                totals[granule_of[group], side, 1] += alike * (alike - is_cautious)
        for halves in totals:
            splits |= halves[_NO, 0] > 0 and halves[_YES, 0] > 0
            for side in (_NO, _YES):
                size, pairs = halves[side, 0], halves[side, 1]
                likelihood, counted = likelihood - logs[1, size], counted + size
                purity += pairs / (size - is_cautious) if size > is_cautious else size / classes
        scores[0, cut], scores[1, cut] = purity if splits else -1, likelihood
        scores[2, cut] = counted
