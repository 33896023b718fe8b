"""The granules of all of a learned model's structures, made one at a time and not kept."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stream_app.core.approximation.verdicts import judge
from stream_app.core.ensemble.cuts import Cuts
from stream_app.core.ensemble.keys import FineKeys
from stream_app.core.kernels.answers import VOID_BIT, answer
from stream_app.core.kernels.bits import Flags, Integers, Positions, narrowest
from stream_app.core.kernels.counting import LABEL_MASK
from stream_app.core.kernels.distinct import number_distinct
from stream_app.core.kernels.flipping import Planes
from stream_app.core.kernels.threads import in_parallel, in_turns
from stream_app.core.objects.population import Population
from stream_app.core.relations.counts import Counts, count
from stream_app.core.table.columns import Column

Result = TypeVar("Result")


class Partition(NamedTuple):
    """Of structure `number`. `words[granule]` has the answers that its members share.

    Granule 0 holds the objects of which the structure knows nothing.
    """

    number: int
    codes: Integers
    counts: Counts
    words: Integers

    @property
    def size(self) -> int:
        return len(self.words)

    def votes(self, thresholds: Integers, population: Population) -> Planes:
        return judge(self.counts, self.size, thresholds).cast(self.codes, population.present)


class Ensemble:
    """An edge or a value is a question, and the answers to one structure's fit a word."""

    def __init__(self, structures: Sequence[Cuts]) -> None:
        self.structures = structures
        self.columns = list(dict.fromkeys(name for each in structures for name in each.columns))

    @cached_property
    def keyings(self) -> dict[str, FineKeys]:
        edges, values = defaultdict[str, list[Any]](list), defaultdict[str, list[Any]](list)
        for each in self.structures:
            for gathered, given in ((edges, each.edges), (values, each.values)):
                for name, listed in given.items():
                    gathered[name] += listed
        return {name: FineKeys(edges[name], values[name]) for name in self.columns}

    def keys(self, columns: Mapping[str, Column], positions: Positions | None = None) -> Integers:
        """By column and object: those at these positions, or at all."""
        first = columns[self.columns[0]]
        objects = first.room if positions is None else len(positions)
        keys = np.empty((len(self.columns), objects), self._key_type)

        def fill(row: int) -> None:
            name = self.columns[row]
            keys[row] = self.keyings[name].of(columns[name], positions)

        in_parallel(fill, range(len(keys)), objects)
        return keys

    def words(self, keys: Integers, structures: range | None = None) -> Integers:
        """By structure and object. Two are equal only for one granule of one structure."""
        return answer(keys, *self._questions, structures or range(len(self.structures)))[:, 1:]

    def each(
        self,
        columns: Mapping[str, Column],
        population: Population,
        work: Callable[[Partition], Result],
    ) -> Iterator[Result]:
        """What `work` makes of each structure's partition, in their order."""
        keys, questions = self.keys(columns), self._questions

        def do(number: int) -> Result:
            (words,) = answer(keys, *questions, range(number, number + 1))
            numbers, firsts = number_distinct(words[:, None])
            codes = population.blanked(numbers[1:].view(np.uint32))
            slots, members = count(codes, len(firsts), population)
            void_labels = slice(*np.searchsorted(slots, [1, LABEL_MASK + 1]))
            counts = Counts(np.delete(slots, void_labels), np.delete(members, void_labels))
            return work(Partition(number, codes, counts, words[firsts]))

        return in_turns(do, range(len(self.structures)), population.room)

    def bin_of(self, structure: Cuts, column: str, key: int) -> Flags:
        """The keys that this structure does not tell from the given one."""
        alike, keys = np.ones(self.keyings[column].size, np.bool_), self._all_keys(column)
        for yes in (*self._asked(structure, column), *self._void(structure, column)):
            alike &= ((yes.start <= keys) & (keys < yes.stop)) == (key in yes)
        return alike

    def _all_keys(self, column: str) -> Integers:
        return np.arange(self.keyings[column].size)

    @cached_property
    def _key_type(self) -> np.dtype[np.integer]:
        return narrowest(max(each.size for each in self.keyings.values()))

    @cached_property
    def _questions(self) -> tuple[Integers, Integers]:
        row_of, rows, starts = {name: row for row, name in enumerate(self.columns)}, [], [0]
        for each in self.structures:
            asked = [(name, yes) for name in each.columns for yes in self._asked(each, name)]
            for bit, (name, yes) in enumerate(asked):
                rows.append((row_of[name], yes.start, yes.stop - 1, bit))
            for name in each.columns:
                voids = self._void(each, name)
                rows += [(row_of[name], yes.start, yes.stop - 1, VOID_BIT) for yes in voids]
            starts.append(len(rows))
        return np.array(rows, np.int64), np.array(starts, np.int64)

    def _asked(self, structure: Cuts, column: str) -> list[range]:
        keying = self.keyings[column]
        listed = map(keying.key_of.__getitem__, structure.values.get(column, ()))
        above = map(keying.above, structure.edges.get(column, ()))
        return [*above, *(range(key, key + 1) for key in listed)]

    def _void(self, structure: Cuts, column: str) -> list[range]:
        keying = self.keyings[column]
        stop = keying.size if column in structure.edges else keying.other
        listed = map(keying.key_of.__getitem__, structure.values.get(column, ()))
        ends = sorted(key for key in listed if key < stop)
        between = map(range, [keying.gap_key, *(key + 1 for key in ends)], [*ends, stop])
        return [keys for keys in between if keys]
