"""Several columns: comparing each query with a block of 512 members at once.

Two rectangles intersect when four inequalities hold, each of the form member's key <= query's
key. In a block, the members that fail one are a suffix in key order, so a query cell's misses
are the union of four ready-made sets. Bit-sliced counters then add up the columns.

Queries are taken a tile at a time, which bounds the memory and shares out the work.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stream_app.core.kernels.compiled import intrinsic, kernel
from stream_app.core.kernels.instructions import popcount
from stream_app.core.kernels.intervals.arrays import (
    LANE_WORDS,
    LANES,
    SIZE_END,
    ClassCounts,
    Flags,
    Integers,
    MissLimits,
    Ranks,
    WeightedRows,
    Words,
    rank_bound,
)
from stream_app.core.kernels.threads import even_slices, in_parallel

# A set of lanes, which exists only in compiled code, and the operations on it.
Lanes = Any
load, store, every_lane, is_full, count_lanes = (
    intrinsic("stream_app.core.kernels.intervals.lanes", name)
    for name in ("load", "store", "every_lane", "is_full", "count_lanes")
)

_CELLS_PER_TILE = 1 << 17
_FEWEST_ROWS_PER_TILE = 2048
# A counter's lowest bits stay in registers; they carry at most once in this many additions.
_LOW_PLANES = 3
_ADDITIONS_PER_CARRY = 1 << _LOW_PLANES


class _Lineup(NamedTuple):
    """The members, one to a lane. A lane stands for 2**doublings members."""

    cells: Integers
    labels: Integers
    doublings: Integers


class _Tile(NamedTuple):
    """Some queries. Column c's distinct cells are numbered from starts[c] to starts[c + 1]."""

    cells: Ranks
    starts: Integers
    missing: Flags
    # [inequality, cell]: the place of the cell's key among those of its column in the tile.
    places: Ranks
    # [column, inequality]: the directory of those keys.
    directories: Integers


class _Block(NamedTuple):
    """Sets of lanes that describe the block in hand."""

    # By the tile's cell: the lanes that do not agree with it.
    missed: Words
    # By column: the lanes whose cell is missing.
    unknown: Words
    # Runs of lanes with one label and one weight, and a member from each.
    segments: Words
    leaders: Integers


def rows_per_tile(columns: int) -> int:
    return max(_FEWEST_ROWS_PER_TILE, _CELLS_PER_TILE // columns)


def count_by_bitsets(
    columns: Sequence[Ranks],
    rows: Integers,
    queries: Integers,
    members: WeightedRows,
    limits: MissLimits,
    counts: ClassCounts,
) -> None:
    """Fill a row of `counts` for each of `queries`; rows[r, c] is a rectangle of column c."""
    offsets = np.cumsum([0, *map(len, columns)])
    rectangles = np.concatenate(columns)
    bound = max(map(rank_bound, columns))
    lineup = _line_up(members, rows, offsets)

    def count_tile(part: slice) -> None:
        tile = _tile_for(queries[part], rows, rectangles, offsets, bound)
        block = _Block(
            missed=_empty_sets(len(tile.missing)),
            unknown=_empty_sets(len(columns)),
            segments=_empty_sets(LANES),
            leaders=np.empty(LANES, np.int64),
        )
        scratch = _empty_sets(max(LANES + 1, 2 * len(columns)))
        _count_tile(tile, lineup, rectangles, bound, limits, block, scratch, counts[part])

    steps = len(queries) * len(columns) * (1 + len(lineup.labels) // LANES) // 8
    in_parallel(count_tile, even_slices(len(queries), rows_per_tile(len(columns))), steps)


def _empty_sets(count: int) -> Words:
    """Room for `count` sets, none of which straddles two cache lines."""
    words = np.zeros((count + 1) * LANE_WORDS, np.uint64)
    skipped = -(words.ctypes.data // words.itemsize) % LANE_WORDS
    return words[skipped : skipped + count * LANE_WORDS].reshape(count, LANE_WORDS)


def _line_up(members: WeightedRows, rows: Integers, offsets: Integers) -> _Lineup:
    """Write each weight in binary, so that counting bits still counts members."""
    powers = range(int(members.weights.max()).bit_length())
    having = [np.flatnonzero(members.weights >> power & 1) for power in powers]
    chosen = np.concatenate(having)
    doublings = np.repeat(powers, [len(part) for part in having])
    order = np.argsort(members.labels[chosen], kind="stable")
    chosen = chosen[order]
    cells = rows.take(members.rows[chosen], axis=0)
    cells += offsets[:-1]
    return _Lineup(cells, members.labels[chosen], doublings[order])


def _tile_for(
    queries: Integers, rows: Integers, rectangles: Ranks, offsets: Integers, bound: int
) -> _Tile:
    columns = rows.shape[1]
    cells = np.empty((len(queries), columns), np.int32)
    starts = np.zeros(columns + 1, np.int64)
    sources = np.empty(cells.size, np.int64)
    numbers = np.full(bound, -1, np.int32)
    _number_cells(rows.take(queries, axis=0), offsets, numbers, cells, starts, sources)
    corners = rectangles.take(sources[: starts[-1]], axis=0)
    # A query offers its ends to the members' starts, and its starts, reversed, to their ends.
    keys = np.stack([corners[:, 1], bound - corners[:, 0], corners[:, 3], bound - corners[:, 2]])
    directories = np.empty((columns, 4, bound // 64 + 1, 2), np.int64)
    _replace_by_places(keys, starts, directories)
    return _Tile(cells, starts, corners[:, SIZE_END] == 0, keys, directories)


@kernel
def _number_cells(
    rows: Integers,
    offsets: Integers,
    numbers: Ranks,
    cells: Ranks,
    starts: Integers,
    sources: Integers,
) -> None:
    found = 0
    for column in range(rows.shape[1]):
        for row in range(len(rows)):
            cell = rows[row, column]
            if numbers[cell] < starts[column]:
                numbers[cell], sources[found] = found, offsets[column] + cell
                found += 1
            cells[row, column] = numbers[cell]
        starts[column + 1] = found


@kernel
def _index_keys(keys: Ranks, directory: Integers) -> int:
    """Record the keys as words of bits, each with the count before it; return the total."""
    for word in range(len(directory)):
        directory[word, 0] = 0
    for key in keys:
        directory[np.uint64(key >> 6), 0] |= 1 << (key & 63)
    total = 0
    for word in range(len(directory)):
        directory[word, 1] = total
        total += popcount(directory[word, 0])
    return total


@kernel
def _keys_below(directory: Integers, key: int) -> int:
    word = np.uint64(key >> 6)
    below: int = directory[word, 1] + popcount(directory[word, 0] & ((1 << (key & 63)) - 1))
    return below


@kernel
def _replace_by_places(keys: Ranks, starts: Integers, directories: Integers) -> None:
    for column in range(len(directories)):
        for inequality in range(4):
            directory = directories[column, inequality]
            own = keys[inequality][starts[column] : starts[column + 1]]
            _index_keys(own, directory)
            for cell in range(len(own)):
                own[cell] = _keys_below(directory, own[cell])


@kernel
def _count_tile(
    tile: _Tile,
    lineup: _Lineup,
    rectangles: Ranks,
    bound: int,
    limits: MissLimits,
    block: _Block,
    scratch: Words,
    counts: ClassCounts,
) -> None:
    for first in range(0, len(lineup.labels), LANES):
        stop = min(first + LANES, len(lineup.labels))
        _describe_cells(lineup.cells[first:stop], rectangles, bound, tile, block, scratch)
        segments = _find_segments(lineup, first, stop, block)
        _count_block(tile, lineup, limits, block, segments, scratch, counts)


@kernel
def _add_lane(sets: Words, index: int, lane: int) -> None:
    sets[index, lane >> 6] |= np.uint64(1) << np.uint64(lane & 63)


@kernel
def _describe_cells(
    cells: Integers, rectangles: Ranks, bound: int, tile: _Tile, block: _Block, scratch: Words
) -> None:
    keys = np.empty((4, len(cells)), np.int32)
    directory = np.empty((len(tile.cells) // 64 + 2, 2), np.int64)
    for column in range(cells.shape[1]):
        store(block.unknown, column, every_lane(False))
        for lane in range(len(cells)):
            cell = cells[lane, column]
            for axis in range(0, 4, 2):
                keys[axis, lane] = rectangles[cell, axis]
                keys[axis + 1, lane] = bound - rectangles[cell, axis + 1]
            if rectangles[cell, SIZE_END] == 0:
                _add_lane(block.unknown, column, lane)
        start, stop = tile.starts[column], tile.starts[column + 1]
        for inequality in range(4):
            _add_misses(
                keys[inequality],
                tile.places[inequality][start:stop],
                tile.directories[column, inequality],
                directory[: (stop - start) // 64 + 2],
                scratch,
                block.missed[start:stop],
                inequality > 0,
            )


@kernel
def _find_segments(lineup: _Lineup, first: int, stop: int, block: _Block) -> int:
    labels, doublings = lineup.labels, lineup.doublings
    found = 0
    for at in range(first, stop):
        if at == first or labels[at] != labels[at - 1] or doublings[at] != doublings[at - 1]:
            store(block.segments, found, every_lane(False))
            block.leaders[found] = at
            found += 1
        _add_lane(block.segments, found - 1, at - first)
    return found


@kernel
def _count_block(
    tile: _Tile,
    lineup: _Lineup,
    limits: MissLimits,
    block: _Block,
    segments: int,
    scratch: Words,
    counts: ClassCounts,
) -> None:
    columns = len(block.unknown)
    marks, planes = scratch[:columns], scratch[columns:]
    for query in range(len(tile.cells)):
        for column in range(columns):
            store(marks, column, load(block.missed, tile.cells[query, column]))
        failed = _exceeds(marks, limits.misses, planes)
        if is_full(failed):
            continue
        # A miss is either opposed or unknown. A limit that the total implies needs no count.
        for opposing, limit in ((True, limits.opposed), (False, limits.unknown)):
            if limit < limits.misses:
                for column in range(columns):
                    cell = np.uint32(tile.cells[query, column])
                    gaps = load(block.unknown, column) | every_lane(tile.missing[cell])
                    store(marks, column, load(block.missed, cell) ^ gaps if opposing else gaps)
                failed = failed | _exceeds(marks, limit, planes)
        tolerated = failed ^ every_lane(True)
        for segment in range(segments):
            at = block.leaders[segment]
            found = count_lanes(tolerated & load(block.segments, segment))
            counts[query, lineup.labels[at]] += found << lineup.doublings[at]


@kernel
def _add_misses(
    keys: Ranks,
    places: Ranks,
    tile_directory: Integers,
    directory: Integers,
    suffixes: Words,
    missed: Words,
    keep: bool,
) -> None:
    """Add to each query cell's set the lanes whose key is above its own."""
    for lane in range(len(keys)):
        keys[lane] = _keys_below(tile_directory, keys[lane])
    distinct = _index_keys(keys, directory)
    for slot in range(distinct + 1):
        store(suffixes, slot, every_lane(False))
    for lane in range(len(keys)):
        _add_lane(suffixes, _keys_below(directory, keys[lane]), lane)
    above = every_lane(False)
    for slot in range(distinct - 1, -1, -1):
        above = above | load(suffixes, slot)
        store(suffixes, slot, above)
    for cell in range(len(places)):
        above = load(suffixes, _keys_below(directory, places[cell] + 1))
        store(missed, cell, above | load(missed, cell) if keep else above)


@kernel
def _exceeds(marks: Words, limit: int, planes: Words) -> Lanes:
    """Return the lanes that are in more than `limit` of the sets.

    The counters start at the complement of the limit, so that passing it overflows them.
    """
    ones, twos, fours = every_lane(~limit & 1), every_lane(~limit & 2), every_lane(~limit & 4)
    high_planes = 0
    while limit >> (_LOW_PLANES + high_planes):
        store(planes, high_planes, every_lane(~limit >> (_LOW_PLANES + high_planes) & 1))
        high_planes += 1
    overflowed = every_lane(False)
    for first in range(0, len(marks), _ADDITIONS_PER_CARRY):
        eights = every_lane(False)
        for column in range(first, min(first + _ADDITIONS_PER_CARRY, len(marks))):
            carry = load(marks, column)
            ones, carry = ones ^ carry, ones & carry
            twos, carry = twos ^ carry, twos & carry
            fours, eights = fours ^ carry, eights | (fours & carry)
        for plane in range(high_planes):
            held = load(planes, plane)
            store(planes, plane, held ^ eights)
            eights = eights & held
        overflowed = overflowed | eights
    return overflowed
