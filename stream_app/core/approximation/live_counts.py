"""Counts by granule and class that follow single objects, and the votes that go with them.

A move costs what it touches: only its granules vote again, and their other members are visited only
if that vote has flipped.
"""

from typing import Any

import numpy as np

from stream_app.core.approximation.votes import Rule, vote
from stream_app.core.kernels.bits import LOWER, UPPER, Flags, Integers, Positions, grown, narrowest
from stream_app.core.kernels.compiled import kernel, readonly
from stream_app.core.kernels.counting import LABEL_BITS, LABEL_MASK
from stream_app.core.kernels.shares import Share
from stream_app.core.kernels.tally import Tally
from stream_app.core.objects.population import Move, Population
from stream_app.core.relations.protocol import Disjoint

# A granule's row. It heads a list of entries, one for each class among its labels, and a list of
# its members. In a move, `_ARRIVED` is one more than the objects that have come to it.
_OBJECTS, _LABELLED, _KNOWS, _ARRIVED, _FIRST_ENTRY, _FIRST_MEMBER = range(6)
# An entry's row. Entry 0 is none: it counts the entries made, and heads the list of free ones.
_LABEL, _COUNT, _VOTES, _NEXT = range(4)
# A member's row has its neighbours' positions plus one.
_BEFORE, _AFTER = range(2)


class LiveCounts:
    def __init__(self, granules: Disjoint, classes: int, rule: Rule) -> None:
        slots, numbers = map(readonly, granules.counts)
        # A column may share the codes, until either of them changes.
        granules.codes = granules.codes.copy()
        self._disjoint, self._rule = granules, rule
        self._granules = np.zeros((granules.size + 1, 6), np.int32)
        self._entries = np.zeros((np.count_nonzero(slots & LABEL_MASK) + 1, 4), np.int32)
        # Made when a vote first flips, which in many structures it never does.
        self._links = np.zeros((0, 2), np.int32)
        # By side and label. Label 0 has the objects that get an upper vote for every class.
        self._sizes = np.zeros((2, classes + 1), np.int64)
        _enter(slots, numbers, self._granules, self._entries, *rule, self._sizes)

    @property
    def nbytes(self) -> int:
        return self._granules.nbytes + self._entries.nbytes + self._links.nbytes

    def sizes(self) -> list[list[int]]:
        (_, *lower), (everywhere, *upper) = self._sizes.tolist()
        return [lower, [size + everywhere for size in upper]]

    def follow(self, move: Move, targets: Positions, population: Population) -> Positions:
        """Move objects to these granules. Return those whose other members' votes have flipped."""
        disjoint, moved = self._disjoint, len(targets)
        if disjoint.size > len(self._granules) or disjoint.size >> 8 * disjoint.codes.itemsize:
            self._granules = grown(self._granules, disjoint.size)
            disjoint.codes = disjoint.codes.astype(narrowest(disjoint.size + 1), copy=False)
        if len(disjoint.codes) < population.room:
            disjoint.codes = grown(disjoint.codes, population.room, exactly=True)
            self._links = grown(self._links, population.room * bool(len(self._links)))
        if (entries := self._entries.item(0, _COUNT) + moved + 1) > len(self._entries):
            self._entries = grown(self._entries, entries)
        disjoint.forget_counts()
        touched = np.empty(2 * moved, np.int64)
        lists = self._granules, self._entries, self._links
        flipped = _move(
            disjoint.codes, disjoint.void, *lists, *move, targets, *self._rule, self._sizes, touched
        )
        return touched[:flipped]

    def objects_in(self, granules: Positions) -> int:
        return int(self._granules[granules, _OBJECTS].sum())

    def members(self, granules: Positions, population: Population) -> Positions:
        if not len(self._links):
            self._links = np.zeros((population.room, 2), np.int32)
            _link_all(self._disjoint.codes, population.positions(), self._granules, self._links)
        members = np.empty(self.objects_in(granules), np.int64)
        _list_members(self._granules, self._links, granules, members)
        return members

    def tally(self, positions: Positions, votes: Tally) -> None:
        """Add these objects' votes to `votes[side, label, row]`, laid out as the sizes are."""
        _tally(self._disjoint.codes, self._granules, self._entries, positions, votes)


@kernel
def _move(
    codes: Integers,
    void: Flags,
    granules: Integers,
    entries: Integers,
    links: Integers,
    positions: Positions,
    before: Integers,
    after: Integers,
    targets: Positions,
    beta: Share,
    min_support: int,
    sizes: Integers,
    touched: Positions,
) -> int:
    """Leave the flipped granules at the start of `touched`, and return how many they are."""
    count = 0
    for row in range(len(positions)):
        position = positions[row]
        for step in (-1, 1):
            label = before[row] if step < 0 else after[row]
            granule: Any = np.int64(codes[position]) if step < 0 else targets[row]
            if label < 0:
                continue
            if not granules[granule, _ARRIVED]:
                _add_sizes(granules, entries, granule, -1, sizes)
                granules[granule, _ARRIVED], touched[count] = 1, granule
                count += 1
            granules[granule, _OBJECTS] += step
            granules[granule, _ARRIVED] += step > 0
            if label and not void[granule]:
                _count_label(granules, entries, granule, label, step)
            if len(links):
                _relink(granules, links, granule, position, step > 0)
        codes[position] = targets[row] if after[row] >= 0 else 0
    flipped = 0
    for index in range(count):
        granule = touched[index]
        has_others = granules[granule, _OBJECTS] >= granules[granule, _ARRIVED]
        if _vote_again(granules, entries, granule, beta, min_support) and has_others:
            touched[flipped] = granule
            flipped += 1
        granules[granule, _ARRIVED] = 0
        _add_sizes(granules, entries, granule, 1, sizes)
    return flipped


@kernel
def _count_label(granules: Integers, entries: Integers, granule: int, label: int, by: int) -> None:
    entry = granules[granule, _FIRST_ENTRY]
    while entry and entries[entry, _LABEL] != label:
        entry = entries[entry, _NEXT]
    if not entry:
        entry = entries[0, _NEXT]
        if entry:
            entries[0, _NEXT] = entries[entry, _NEXT]
        else:
            entries[0, _COUNT] += 1
            entry = entries[0, _COUNT]
        entries[entry, _LABEL], entries[entry, _NEXT] = label, granules[granule, _FIRST_ENTRY]
        granules[granule, _FIRST_ENTRY] = entry
    entries[entry, _COUNT] += by
    granules[granule, _LABELLED] += by


@kernel
def _vote_again(
    granules: Integers, entries: Integers, granule: int, beta: Share, min_support: int
) -> bool:
    """Free the entries that have emptied, and return whether any vote has changed."""
    labelled = np.int64(granules[granule, _LABELLED])
    knows = not vote(0, labelled, beta, min_support)[UPPER]  # type: ignore[arg-type]
    changed = knows != bool(granules[granule, _KNOWS])
    granules[granule, _KNOWS] = knows
    entry, previous = granules[granule, _FIRST_ENTRY], 0
    while entry:
        lower, upper = vote(np.int64(entries[entry, _COUNT]), labelled, beta, min_support)  # type: ignore[arg-type]
        votes, following = knows * (lower << LOWER | upper << UPPER), entries[entry, _NEXT]
        changed |= votes != entries[entry, _VOTES]
        entries[entry, _VOTES] = votes
        if entries[entry, _COUNT]:
            previous = entry
        else:
            if previous:
                entries[previous, _NEXT] = following
            else:
                granules[granule, _FIRST_ENTRY] = following
            entries[entry, _NEXT], entries[0, _NEXT] = entries[0, _NEXT], entry
        entry = following
    return changed


@kernel
def _add_sizes(
    granules: Integers, entries: Integers, granule: int, by: int, sizes: Integers
) -> None:
    objects, entry = by * granules[granule, _OBJECTS], granules[granule, _FIRST_ENTRY]
    sizes[UPPER, 0] += objects * (1 - granules[granule, _KNOWS])
    while entry:
        for side in range(2):
            sizes[side, entries[entry, _LABEL]] += objects * (entries[entry, _VOTES] >> side & 1)
        entry = entries[entry, _NEXT]


@kernel
def _tally(
    codes: Integers, granules: Integers, entries: Integers, positions: Positions, votes: Tally
) -> None:
    for row in range(len(positions)):
        granule = codes[positions[row]]
        votes[UPPER, 0, row] += 1 - granules[granule, _KNOWS]
        entry = granules[granule, _FIRST_ENTRY]
        while entry:
            for side in range(2):
                votes[side, entries[entry, _LABEL], row] += entries[entry, _VOTES] >> side & 1
            entry = entries[entry, _NEXT]


@kernel
def _enter(
    slots: Integers,
    numbers: Integers,
    granules: Integers,
    entries: Integers,
    beta: Share,
    min_support: int,
    sizes: Integers,
) -> None:
    for index in range(len(slots)):
        granule, label = slots[index] >> LABEL_BITS, slots[index] & LABEL_MASK
        if label:
            entry = entries[0, _COUNT] = entries[0, _COUNT] + 1
            entries[entry, _LABEL], entries[entry, _COUNT] = label, numbers[index]
            entries[entry, _NEXT] = granules[granule, _FIRST_ENTRY]
            granules[granule, _FIRST_ENTRY] = entry
        granules[granule, _LABELLED if label else _OBJECTS] += numbers[index]
    for granule in range(len(granules)):
        _vote_again(granules, entries, granule, beta, min_support)
        _add_sizes(granules, entries, granule, 1, sizes)


@kernel
def _relink(granules: Integers, links: Integers, granule: int, position: int, joins: bool) -> None:
    if joins:
        first = granules[granule, _FIRST_MEMBER]
        links[position, _BEFORE], links[position, _AFTER] = 0, first
        granules[granule, _FIRST_MEMBER] = position + 1
        if first:
            links[first - 1, _BEFORE] = position + 1
        return
    before, after = links[position, _BEFORE], links[position, _AFTER]
    if before:
        links[before - 1, _AFTER] = after
    else:
        granules[granule, _FIRST_MEMBER] = after
    if after:
        links[after - 1, _BEFORE] = before


@kernel
def _link_all(codes: Integers, positions: Positions, granules: Integers, links: Integers) -> None:
    for position in positions:
        _relink(granules, links, np.int64(codes[position]), position, True)  # type: ignore[arg-type]


@kernel
def _list_members(granules: Integers, links: Integers, chosen: Positions, out: Positions) -> None:
    count = 0
    for granule in chosen:
        member = granules[granule, _FIRST_MEMBER]
        while member:
            out[count], count = member - 1, count + 1
            member = links[member - 1, _AFTER]
