"""Votes that owe nothing to an object's label: not in the counts, and not in the cuts."""

from collections.abc import Callable

import numpy as np

from stream_app.core.approximation.leave_one_out import LeaveOneOut
from stream_app.core.approximation.votes import Rule
from stream_app.core.definition import Learning
from stream_app.core.ensemble.structures import Ensemble, Partition
from stream_app.core.kernels.bits import LOWER, Bits, Flags, Positions, pack
from stream_app.core.kernels.compiled import kernel
from stream_app.core.kernels.distinct import mix
from stream_app.core.kernels.tally import Tally, add_votes
from stream_app.core.state import State


def seen_by(structure: int, learning: Learning, serials: Positions) -> Flags:
    """Whose labels the structure may be grown on. It must never change: logs rely on it."""
    seen = np.empty(len(serials), np.bool_)
    _draw(learning.seed, structure, serials, int(learning.share * 2**32), seen)
    return seen & (serials < learning.positions)


def unseen_votes(
    state: State,
    ensemble: Ensemble,
    rule: Rule,
    learning: Learning | None,
    advance: Callable[[int], None] = lambda done: None,
) -> Tally:
    """Labelled objects' lower votes from the structures that did not see them, scaled to all."""
    population, hidden = state.population, LeaveOneOut(state.population)
    serials = population.ids.serials_of(np.arange(population.room))
    classes = np.arange(len(population.classes))
    tally = np.zeros((len(classes), population.room), np.uint16)
    asked = np.zeros((1, population.room), np.uint16)

    def cast(each: Partition) -> tuple[Bits, Bits]:
        unseen = ~pack(seen_by(each.number, learning, serials)) if learning else hidden.labelled
        return hidden.votes(each, rule)[LOWER] & unseen, unseen[None]

    for done, (votes, unseen) in enumerate(ensemble.each(state.columns, population, cast), 1):
        add_votes(tally, votes, classes)
        add_votes(asked, unseen, np.zeros(1, np.int64))
        advance(done)
    scale = len(ensemble.structures) / np.maximum(asked[0], 1)
    for row in tally:
        row[:] = np.rint(row * scale)
    return tally


@kernel
def _draw(seed: int, structure: int, positions: Positions, below: int, seen: Flags) -> None:
    start = mix(mix(np.uint64(1), seed), structure)
    for row in range(len(positions)):
        seen[row] = np.int64(mix(mix(start, positions[row]), 0) >> np.uint64(32)) < below
