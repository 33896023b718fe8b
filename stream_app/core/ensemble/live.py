"""A learned model's structures as they follow a few objects at a time."""

from collections.abc import Mapping

import numpy as np

from stream_app.core.approximation.live_counts import Counted, LiveCounts
from stream_app.core.approximation.moving import LOSER, MEMBERS, STAYS, WINNER
from stream_app.core.approximation.votes import Rule
from stream_app.core.ensemble.structures import Ensemble, Partition
from stream_app.core.kernels.bits import LOWER, Integers, Positions, grown, widened
from stream_app.core.kernels.flipping import Planes
from stream_app.core.kernels.indexes import ABSENT, RowIndex
from stream_app.core.kernels.tally import Tally, add_votes
from stream_app.core.objects.population import Move, Population
from stream_app.core.table.columns import Column

# Objects times structures. Past this it would take gigabytes, and records fold all again instead.
MOST_MEMBERS = 100_000_000


class LiveEnsemble:
    """It holds for the classes as they are. An index finds a granule by its word.

    It keeps the tally of lower votes, so that a flip costs one count for each member.
    """

    def __init__(
        self, ensemble: Ensemble, columns: Mapping[str, Column], population: Population, rule: Rule
    ) -> None:
        self._ensemble, self._population = ensemble, population
        codes = np.empty((len(ensemble.structures), population.room), np.uint32)

        thresholds = rule.thresholds(population.classes)

        def enter(each: Partition) -> tuple[Counted, Integers, Planes]:
            codes[each.number], counted = (
                each.codes,
                Counted(each.counts, each.size, np.zeros(1, int)),
            )
            return counted, each.words, each.votes(thresholds, population)

        # Row 0 takes the votes that go to no class.
        self._tally = np.zeros((len(thresholds), population.room), np.uint16)
        counted, words = [], []
        for counts, its_words, votes in ensemble.each(columns, population, enter):
            add_votes(self._tally[1:], votes.bits, votes.rows)
            counted.append(counts)
            words.append(its_words)
        self._counts = LiveCounts(codes, counted, thresholds[None])
        self._sizes = np.array([each.size for each in counted])
        self._index = RowIndex(np.concatenate(words)[:, None])
        self._granule_of = np.concatenate([np.arange(size, dtype=np.int32) for size in self._sizes])

    @property
    def nbytes(self) -> int:
        return (
            self._counts.nbytes + self._index.nbytes + self._granule_of.nbytes + self._tally.nbytes
        )

    @property
    def is_wasteful(self) -> bool:
        """Granules are not used again once they have emptied."""
        return self._index.size > 2 * self._counts.codes.size + 65_536

    def follow(
        self, move: Move, columns: Mapping[str, Column] | None, most: int
    ) -> Positions | None:
        """`columns` is None if the objects' values are as they were.

        Return the other objects whose votes have changed, or None if there are over `most`.
        """
        structures = np.arange(len(self._sizes))
        if columns is None:
            targets = np.full((len(structures), len(move.positions)), STAYS)
        else:
            targets = self._granules(self._ensemble.keys(columns, move.positions), adding=True)
            self._counts.reserve(self._sizes, self._population.room)
        flipped = self._counts.follow(move, structures, targets, self._population, most)
        if flipped is None:
            return None
        self._tally, (flips, members) = widened(self._tally, self._population.room), flipped
        for step, labels in ((np.subtract, flips[:, LOSER]), (np.add, flips[:, WINNER])):
            cells = labels.repeat(flips[:, MEMBERS]) * self._population.room + members
            step.at(self._tally.reshape(-1), cells, np.uint16(1))
        own = np.zeros((2, len(self._tally), len(move.positions)), np.uint16)
        self._counts.tally(self._counts.codes.take(move.positions, axis=1), 0, own)
        self._tally[:, move.positions] = own[LOWER]
        return members

    def tally(self, positions: Positions, votes: Tally) -> None:
        """Put these objects' lower votes in `votes[side, label, row]`."""
        votes[LOWER, 1:, : len(positions)] = self._tally[1:].take(positions, axis=1)

    def tally_guests(self, keys: Integers, votes: Tally) -> None:
        self._counts.tally(self._granules(keys, adding=False), 0, votes)

    def _granules(self, keys: Integers, adding: bool) -> Positions:
        words, known = self._ensemble.words(keys), self._index.size
        rows = self._index.find(words.reshape(-1, 1), adding).reshape(words.shape)
        if self._index.size > known:
            # New rows are numbered in the order of the structures, so each one's are consecutive.
            ends = np.maximum.accumulate(np.maximum(rows.max(axis=1) + 1, known))
            new = np.diff(ends, prepend=known)
            self._sizes += new
            self._granule_of = grown(self._granule_of, self._index.size)
            fresh = np.arange(known, self._index.size)
            self._granule_of[fresh] = fresh + (self._sizes - ends).repeat(new)
        return np.where(rows == ABSENT, rows, self._granule_of[rows])
