"""The space's structures as they follow a few objects at a time."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from stream_app.core.approximation.live_counts import Counted, LiveCounts
from stream_app.core.approximation.moving import STAYS
from stream_app.core.approximation.verdicts import Verdicts
from stream_app.core.approximation.votes import Rule
from stream_app.core.kernels.bits import WORD, Positions, narrowest, unpack, widened
from stream_app.core.kernels.tally import Tally
from stream_app.core.objects.population import Move, Population
from stream_app.core.relations.protocol import Disjoint
from stream_app.core.structure import Structure
from stream_app.core.table.columns import Column


class LiveStructures:
    """It holds for these rules, and for the classes as they are. The first rule is the space's."""

    def __init__(self, population: Population, rules: list[Rule]) -> None:
        self._population, self._rules = population, rules
        self._groups: list[_Group] = []
        self._overlapping: dict[str, Structure] = {}
        self._verdicts: dict[str, list[Verdicts]] = {}

    @property
    def nbytes(self) -> int:
        return sum(group.live.nbytes for group in self._groups)

    @property
    def is_wasteful(self) -> bool:
        return any(group.is_wasteful for group in self._groups)

    def include(self, structures: Mapping[str, Structure]) -> None:
        """Before any object or value changes. Those that it has already cost nothing."""
        if len(structures) == len(self._overlapping) + sum(len(g.names) for g in self._groups):
            return
        known = {*self._overlapping, *(name for group in self._groups for name in group.names)}
        new = {name: each for name, each in structures.items() if name not in known}
        for name in [name for name, each in new.items() if each.relation.overlaps]:
            self._overlapping[name] = new.pop(name)
            self._verdicts[name] = self._judge(self._overlapping[name])
        if new:
            self._groups.append(_Group(new, self._population, self._rules))

    def follow(
        self, move: Move, touched: Mapping[str, list[Column] | None], most: int
    ) -> list[Positions] | None:
        """`touched` has structures, with their columns if the objects' values there are new.

        Return the other objects whose votes have changed, or None if there are over `most`.
        """
        found = [group.follow(move, touched, self._population, most) for group in self._groups]
        for name in self._overlapping.keys() & touched.keys():
            found.append(self._follow_overlapping(name, move, touched[name]))
        others = [each for each in found if each is not None]
        return others if len(others) == len(found) and sum(map(len, others)) <= most else None

    def tally(self, positions: Positions, rule: Rule, votes: Tally) -> None:
        """Add these objects' votes to `votes[side, label, row]`."""
        number = self._rules.index(rule)
        for group in self._groups:
            group.live.tally(group.live.codes.take(positions, axis=1), number, votes)
        for name, structure in self._overlapping.items():
            codes = widened(structure.granules.codes[positions], votes.shape[2])
            everyone = ~np.zeros(votes.shape[2] // WORD, np.uint64)
            votes[:, 1:] += unpack(self._verdicts[name][number].spread(codes, everyone))

    def _judge(self, structure: Structure) -> list[Verdicts]:
        return [structure.verdicts(self._population.classes, rule) for rule in self._rules]

    def _follow_overlapping(self, name: str, move: Move, columns: list[Column] | None) -> Positions:
        structure, earlier = self._overlapping[name], self._verdicts[name]
        structure.follow_afresh(move, columns, self._population)
        self._verdicts[name], known = self._judge(structure), earlier[0].table.shape[1]
        differs = np.zeros(known, np.bool_)
        for before, after in zip(earlier, self._verdicts[name], strict=True):
            differs |= (before.table != after.table[:, :known]).any(axis=0)
        return np.flatnonzero(differs & unpack(self._population.present)[:known])


class _Group:
    """Structures with disjoint granules, whose codes become rows of one array."""

    def __init__(
        self, structures: Mapping[str, Structure], population: Population, rules: list[Rule]
    ) -> None:
        self.names, self._structures = list(structures), list(structures.values())
        self._granules = [cast(Disjoint, each.granules) for each in self._structures]
        self._sizes, self.is_wasteful = [each.size for each in self._granules], False
        codes = np.empty((len(structures), population.room), narrowest(max(self._sizes) + 1))
        for row, each in zip(codes, self._granules, strict=True):
            row[:] = each.codes
        counted = [
            Counted(each.counts, each.size, np.flatnonzero(each.void)) for each in self._granules
        ]
        thresholds = np.array([rule.thresholds(population.classes) for rule in rules])
        self.live = LiveCounts(codes, counted, thresholds)
        self._share()

    def follow(
        self,
        move: Move,
        touched: Mapping[str, list[Column] | None],
        population: Population,
        most: int,
    ) -> Positions | None:
        chosen = [number for number, name in enumerate(self.names) if name in touched]
        targets, grown = np.full((len(chosen), len(move.positions)), STAYS), []
        for row, number in enumerate(chosen):
            granules = self._granules[number]
            self._structures[number].forget_votes()
            if (columns := touched[self.names[number]]) is not None:
                targets[row] = granules.locate(move.positions, columns)
                if granules.size > self._sizes[number]:
                    grown.append(number)
        if grown or population.room > self.live.codes.shape[1]:
            self._grow(grown, population.room)
        flipped = self.live.follow(move, np.array(chosen, np.int64), targets, population, most)
        return None if flipped is None else flipped.members

    def _grow(self, grown: list[int], room: int) -> None:
        codes, known = self.live.codes, self._sizes
        self._sizes = [each.size for each in self._granules]
        self.live.reserve(np.array(self._sizes), room)
        for number in grown:
            if len(void := self._granules[number].void[known[number] :].nonzero()[0]):
                self.live.make_void(number, known[number] + void)
        # Granules of several columns are not used again once they have emptied.
        self.is_wasteful = max(self._sizes) > 4 * room + 65_536
        if self.live.codes is not codes:
            self._share()

    def _share(self) -> None:
        for each, codes, sizes in zip(
            self._structures, self.live.codes, self.live.sizes, strict=True
        ):
            each.granules.codes, each.live_sizes = codes, sizes
