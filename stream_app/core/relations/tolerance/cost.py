"""What a count will cost, from a formula over the sizes and a census of the rows."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from stream_app.core.kernels.distinct import mix_rows, number_distinct
from stream_app.core.kernels.intervals.arrays import LANES, Floats, Integers, for_kernels
from stream_app.core.kernels.intervals.bitsets import rows_per_tile
from stream_app.core.kernels.intervals.grouping import worth_anchoring
from stream_app.core.kernels.intervals.sweep import classes_per_batch
from stream_app.core.relations.tolerance.thresholds import Thresholds, miss_limits

# Seconds, fitted on two AMD EPYC cores with AVX-512.
_PER_COLUMN = 1e-4
_READ_CELL = 15e-9
_RANK_CELL = 100e-9
_WRITE_COUNT = 1e-9
_SWEEP_CELL = 170e-9
_SWEEP_COUNT = 4e-9
_FILL_LANE = 20e-9
_LOOK_UP_CELL = 4e-9
_ADD_COLUMN = 1.5e-9
_COUNT_SEGMENT = 1e-9

_SAMPLE = 8192


def estimate_seconds(
    columns: Sequence[Floats], thresholds: Thresholds, queries: int, members: int, classes: int
) -> float:
    """Estimate `count_tolerated`, once compiled. The same input always gives the same figure.

    The queries and members are taken to be typical of the columns' rows.
    """
    if 0 in (queries, members, classes):
        return 0.0
    size = len(columns[0])
    involved = min(size, queries + members)
    few, many = sorted((queries, members))
    cells = [min(involved, _distinct_cells(column)) for column in columns]
    if thresholds.similarity == 0:
        cells = [2] * len(columns)
    elif worth_anchoring(few, many):
        cells = [min(count, 2 * few * few) for count in cells]

    seconds = len(columns) * (_PER_COLUMN + involved * _READ_CELL) + sum(cells) * _RANK_CELL
    seconds += queries * classes * _WRITE_COUNT
    if len(columns) == 1:
        asked = min(queries, cells[0])
        batches = ceil(classes / classes_per_batch(min(2 * cells[0], 4 * asked)))
        swept = max(cells[0], asked * batches)
        return seconds + swept * _SWEEP_CELL + asked * classes * _SWEEP_COUNT

    repeats = _repeats_of_comparable_rows(columns, thresholds)
    distinct_queries = np.minimum(repeats * (queries / size), 1).sum()
    # A row takes a lane for each class that has it, and for each set bit of that weight.
    per_class = repeats * (members / size / classes)
    lanes = classes * np.minimum(per_class, 1 + np.log2(1 + per_class) / 2).sum()
    tile = rows_per_tile(len(columns))
    tiles, blocks = ceil(distinct_queries / tile), ceil(lanes / LANES)
    cells_per_tile = sum(min(count, tile, distinct_queries) for count in cells)
    return float(
        seconds
        + tiles * lanes * len(columns) * _FILL_LANE
        + tiles * blocks * cells_per_tile * _LOOK_UP_CELL
        + distinct_queries * blocks * len(columns) * _ADD_COLUMN
        + distinct_queries * (blocks + min(classes, lanes)) * _COUNT_SEGMENT
    )


def _distinct_cells(column: Floats) -> int:
    """Extrapolate from the cells that an even sample holds only once."""
    sample = for_kernels(column[:: ceil(len(column) / _SAMPLE)])
    repeats = np.bincount(number_distinct(sample.view(np.int64))[0])
    return len(repeats) + int((repeats == 1).sum()) * (len(column) - len(sample)) // len(sample)


def _repeats_of_comparable_rows(columns: Sequence[Floats], thresholds: Thresholds) -> Integers:
    """How often each distinct row occurs, leaving out those with too many gaps.

    The cost goes with the square of their number, which no sample pins down, so all are hashed.
    """
    hashes, gaps = np.zeros(len(columns[0]), np.uint64), np.zeros(len(columns[0]), np.int64)
    for column in columns:
        missing = np.isnan(column[:, :1])
        gaps += missing[:, 0]
        # At similarity 0, only the gaps tell rows apart.
        mix_rows(for_kernels(column if thresholds.similarity else missing).view(np.int64), hashes)
    comparable = gaps <= miss_limits(thresholds, len(columns)).unknown
    return np.unique(hashes[comparable], return_counts=True)[1]
