"""From ids to positions, laid out so that a reader fetches a few bytes. docs/redis.md has the form.

It is a hash table with chains, over the rows of the named objects that are present. A chain's
entries are a row plus one, and 0 ends it. Its hash needs nothing that Redis's Lua lacks.
"""

import secrets
from typing import Self

import numpy as np

from stream_app.core.kernels.bits import Integers, Positions, grown
from stream_app.core.kernels.compiled import kernel
from stream_app.core.objects.population import Population
from stream_app.service.cache.layout import ID_PRIME
from stream_app.service.cache.pages import Arrays

# A hash times a seed below twice this is exact in a double.
_LEAST_SEED = 1 << 20


class IdIndex:
    """`shape` is the seed, which senders cannot guess, and the number of chains."""

    def __init__(self, shape: Integers, heads: Integers, links: Integers) -> None:
        self.shape, self.heads, self.links = shape, heads, links

    @classmethod
    def of(cls, population: Population) -> Self:
        ids = population.ids
        named = len(ids) - ids.numbered
        seed, chains = _LEAST_SEED + secrets.randbelow(_LEAST_SEED), 1 << named.bit_length() >> 1
        sizes = max(chains, 1), named
        index = cls(np.array([seed, sizes[0]], "<u4"), *(np.zeros(n, "<u4") for n in sizes))
        if named:
            positions = population.positions()
            index._relink(population, positions[positions >= ids.numbered], True)
        return index

    @property
    def arrays(self) -> Arrays:
        return {"shape": self.shape, "heads": self.heads, "links": self.links}

    def has_room_for(self, population: Population) -> bool:
        return len(population.ids) - population.ids.numbered <= 2 * len(self.heads)

    def follow(
        self, population: Population, joined: Positions, left: Positions
    ) -> dict[str, Positions]:
        """The ids of those that left must still be there. Return the items that changed."""
        ids, changed = population.ids, [np.empty((2, 0), np.int64)]
        self.links = grown(self.links, len(ids) - ids.numbered)
        if len(left):
            left = left[left >= ids.numbered]
            joined, left = np.setdiff1d(joined, left), np.setdiff1d(left, joined)
            changed.append(self._relink(population, left, False))
        if len(joined):
            changed.append(self._relink(population, joined, True))
        heads, links = np.hstack(changed)
        return {"heads": heads, "links": np.append(links, left - ids.numbered), "shape": left[:0]}

    def _relink(self, population: Population, positions: Positions, joins: bool) -> Positions:
        ids, changed = population.ids, np.empty((2, len(positions)), np.int64)
        table = int(self.shape[0]), self.heads, self.links
        _relink(*table, ids.bounds, ids.text, positions - ids.numbered, joins, changed)
        return changed


@kernel
def _relink(
    seed: int,
    heads: Integers,
    links: Integers,
    bounds: Integers,
    text: Integers,
    rows: Positions,
    joins: bool,
    changed: Positions,
) -> None:
    """`changed` gets, for each row, its chain and the row whose link was written."""
    for index, row in enumerate(rows):
        hashed = 0
        for byte in text[bounds[row] : bounds[row + 1]]:
            hashed = (hashed * seed + byte + 1) % ID_PRIME
        chain, before = hashed & (len(heads) - 1), row
        if joins:
            links[row], heads[chain] = heads[chain], row + 1
        elif heads[chain] == row + 1:
            heads[chain], links[row] = links[row], 0
        else:
            before = np.int64(heads[chain]) - 1
            while links[before] != row + 1:
                before = np.int64(links[before]) - 1
            links[before], links[row] = links[row], 0
        changed[0, index], changed[1, index] = chain, before
