"""The loops behind `LiveCounts`, and the lists that they keep."""

from typing import Any

import numpy as np

from stream_app.core.approximation.votes import MIN_SUPPORT, vote
from stream_app.core.kernels.bits import LOWER, UPPER, Integers, Positions
from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.counting import LABEL_BITS, LABEL_MASK
from stream_app.core.kernels.instructions import prefetch
from stream_app.core.kernels.tally import Tally

# A granule's row. It heads a list of entries, one for each class among its labels, and a list of
# its members. `KNOWS` has a bit for each rule. In a move, `ARRIVED` is one more than the objects
# that have come to it. A void granule has VOID for `LABELLED`, and counts no label.
OBJECTS, LABELLED, KNOWS, ARRIVED, FIRST_ENTRY, FIRST_MEMBER = GRANULE = range(6)
VOID = -1
# An entry's row. `VOTES` has two bits for each rule. Entry 0 is none: it counts the entries made,
# and heads the list of free ones.
LABEL, COUNT, VOTES, NEXT = ENTRY = range(4)
# A member's row has its neighbours' positions plus one.
BEFORE, AFTER = LINK = range(2)
# As a target, the granule that the object is in. As a partition's links, none yet.
STAYS = UNLINKED = -1
# A flip's row: a granule whose votes have changed, with its number of objects, and the label that
# had its lower vote under the first rule and the one that has it now, or 0.
PARTITION, NUMBER, MEMBERS, LOSER, WINNER = FLIP = range(5)


@kernel
def enter(
    slots: Integers,
    numbers: Integers,
    granules: Integers,
    entries: Integers,
    rules: Integers,
    sizes: Integers,
) -> None:
    for index in range(len(slots)):
        granule, label = granules[slots[index] >> LABEL_BITS], slots[index] & LABEL_MASK
        if label:
            entry = entries[0, COUNT] = entries[0, COUNT] + 1
            entries[entry, LABEL], entries[entry, COUNT] = label, numbers[index]
            entries[entry, NEXT], granule[FIRST_ENTRY] = granule[FIRST_ENTRY], entry
        granule[LABELLED if label else OBJECTS] += numbers[index]
    for granule in granules:
        _vote_again(granule, entries, rules)
        _add_sizes(granule, entries, 1, sizes)


@kernel
def move(
    lists: tuple[Integers, ...],
    rules: Integers,
    sizes: Integers,
    chosen: Positions,
    targets: Positions,
    positions: Positions,
    before: Integers,
    after: Integers,
    flipped: Positions,
) -> tuple[int, int]:
    """Fill `flipped` with flips. Count them, and their members."""
    codes, starts, all_granules, entries, all_links, links_of = lists
    count = members = 0
    for index in range(len(chosen)):
        partition, first = chosen[index], count
        own, granules = codes[partition], all_granules[starts[partition] :]
        links, has_links = all_links[links_of[partition]], links_of[partition] != UNLINKED
        goals = targets[index]
        for row in range(len(positions)):
            goals[row] = own[positions[row]] if goals[row] == STAYS else goals[row]
        _load_ahead(own, positions, goals, granules, entries, links)
        for row in range(len(positions)):
            position = positions[row]
            for step in (-1, 1):
                label = before[row] if step < 0 else after[row]
                number: Any = np.int64(own[position]) if step < 0 else goals[row]
                if label < 0:
                    continue
                granule = granules[number]
                if not granule[ARRIVED]:
                    _add_sizes(granule, entries, -1, sizes[partition])
                    granule[ARRIVED], flipped[count, NUMBER] = 1, number
                    count += 1
                granule[OBJECTS] += step
                granule[ARRIVED] += step > 0
                if label and granule[LABELLED] != VOID:
                    _count_label(granule, entries, label, step)
                if has_links:
                    _relink(granule, links, position, step > 0)
            own[position] = goals[row] if after[row] >= 0 else 0
        touched, count = flipped[first:count, NUMBER], first
        for number in touched:
            granule = granules[number]
            has_others = granule[OBJECTS] >= granule[ARRIVED]
            loser = _winner(granule, entries)
            if _vote_again(granule, entries, rules) and has_others:
                flip = flipped[count]
                flip[PARTITION], flip[NUMBER], flip[MEMBERS] = partition, number, granule[OBJECTS]
                flip[LOSER], flip[WINNER] = loser, _winner(granule, entries)
                count, members = count + 1, members + granule[OBJECTS]
            granule[ARRIVED] = 0
            _add_sizes(granule, entries, 1, sizes[partition])
    return count, members


@kernel
def tally(
    starts: Integers,
    granules: Integers,
    entries: Integers,
    codes: Integers,
    rule: int,
    votes: Tally,
) -> None:
    """`codes[partition, row]` is a granule, or negative for one that does not exist."""
    for partition in range(len(codes)):
        for row in range(codes.shape[1]):
            if codes[partition, row] < 0:
                votes[UPPER, 0, row] += 1
                continue
            granule = granules[starts[partition] + np.int64(codes[partition, row])]
            votes[UPPER, 0, row] += 1 - (granule[KNOWS] >> rule & 1)
            entry = granule[FIRST_ENTRY]
            while entry:
                label, cast = entries[entry, LABEL], entries[entry, VOTES] >> 2 * rule
                votes[LOWER, label, row] += cast >> LOWER & 1
                votes[UPPER, label, row] += cast >> UPPER & 1
                entry = entries[entry, NEXT]


@kernel
def link_all(codes: Integers, positions: Positions, granules: Integers, links: Integers) -> None:
    for position in positions:
        _relink(granules[codes[position]], links, position, True)


@kernel
def list_members(lists: tuple[Integers, ...], chosen: Positions, members: Positions) -> None:
    _, starts, granules, _, links, links_of = lists
    count = 0
    for row in range(len(chosen)):
        partition = chosen[row, PARTITION]
        member = granules[starts[partition] + chosen[row, NUMBER], FIRST_MEMBER]
        while member:
            members[count], count = member - 1, count + 1
            member = links[links_of[partition], member - 1, AFTER]


@kernel
def _load_ahead(
    codes: Integers,
    positions: Positions,
    goals: Positions,
    granules: Integers,
    entries: Integers,
    links: Integers,
) -> None:
    """A move waits for memory at every step. Asked for together, the waits overlap."""
    for row in range(len(positions)):
        prefetch(granules, np.int64(codes[positions[row]]) * granules.shape[1])
        prefetch(granules, goals[row] * granules.shape[1])
        prefetch(links, positions[row] * links.shape[1])
    for row in range(len(positions)):
        for number in (np.int64(codes[positions[row]]), goals[row]):
            prefetch(entries, granules[number, FIRST_ENTRY] * entries.shape[1])


@kernel
def _winner(granule: Integers, entries: Integers) -> int:
    entry = granule[FIRST_ENTRY]
    while entry and not entries[entry, VOTES] >> LOWER & 1:
        entry = entries[entry, NEXT]
    return int(entries[entry, LABEL])


@kernel
def _count_label(granule: Integers, entries: Integers, label: int, by: int) -> None:
    entry = granule[FIRST_ENTRY]
    while entry and entries[entry, LABEL] != label:
        entry = entries[entry, NEXT]
    if not entry:
        entry = entries[0, NEXT]
        if entry:
            entries[0, NEXT] = entries[entry, NEXT]
        else:
            entries[0, COUNT] += 1
            entry = entries[0, COUNT]
        entries[entry, LABEL], entries[entry, NEXT] = label, granule[FIRST_ENTRY]
        granule[FIRST_ENTRY] = entry
    entries[entry, COUNT] += by
    granule[LABELLED] += by


@kernel
def _vote_again(granule: Integers, entries: Integers, rules: Integers) -> bool:
    """Free the entries that have emptied, and return whether any vote has changed."""
    labelled: Any = np.int64(granule[LABELLED])
    knows = 0
    for rule in range(len(rules)):
        knows |= (labelled >= rules[rule, 0, MIN_SUPPORT]) << rule
    changed, granule[KNOWS] = knows != granule[KNOWS], knows
    entry, previous = granule[FIRST_ENTRY], 0
    while entry:
        members: Any = np.int64(entries[entry, COUNT])
        votes, following = 0, entries[entry, NEXT]
        for rule in range(len(rules)):
            lower, upper = vote(members, labelled, rules[rule, entries[entry, LABEL]])
            votes |= (knows >> rule & 1) * (lower << LOWER | upper << UPPER) << 2 * rule
        changed |= votes != entries[entry, VOTES]
        entries[entry, VOTES] = votes
        if members:
            previous = entry
        else:
            if previous:
                entries[previous, NEXT] = following
            else:
                granule[FIRST_ENTRY] = following
            entries[entry, NEXT], entries[0, NEXT] = entries[0, NEXT], entry
        entry = following
    return bool(changed)


@kernel
def _add_sizes(granule: Integers, entries: Integers, by: int, sizes: Integers) -> None:
    """Under the first rule."""
    objects, entry = by * granule[OBJECTS], granule[FIRST_ENTRY]
    sizes[UPPER, 0] += objects * (1 - (granule[KNOWS] & 1))
    while entry:
        for side in range(2):
            sizes[side, entries[entry, LABEL]] += objects * (entries[entry, VOTES] >> side & 1)
        entry = entries[entry, NEXT]


@kernel
def _relink(granule: Integers, links: Integers, position: int, joins: bool) -> None:
    if joins:
        first = granule[FIRST_MEMBER]
        links[position, BEFORE], links[position, AFTER] = 0, first
        granule[FIRST_MEMBER] = position + 1
        if first:
            links[first - 1, BEFORE] = position + 1
        return
    before, after = links[position, BEFORE], links[position, AFTER]
    if before:
        links[before - 1, AFTER] = after
    else:
        granule[FIRST_MEMBER] = after
    if after:
        links[after - 1, BEFORE] = before
