"""One or more columns and a relation."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.core.approximation.votes import Rule, Verdicts, judge
from stream_app.core.description import Description
from stream_app.core.relations.equivalence.granules import EquivalenceClasses
from stream_app.core.relations.tolerance.granules import Neighbourhoods, thresholds_of

Granules = EquivalenceClasses | Neighbourhoods

_SMALL_BYTES = 1 << 16


def granules_from_arrays(description: Description, arrays: Mapping[str, NDArray[Any]]) -> Granules:
    if description["relation"]["kind"] == "tolerance":
        return Neighbourhoods.from_arrays(thresholds_of(description["relation"]), arrays)
    return EquivalenceClasses.from_arrays(arrays)


class Structure:
    """Adding a structure needs no earlier one, so the granules may be fetched on first use."""

    def __init__(
        self,
        description: Description,
        granules: Granules | Callable[[], Granules],
        sizes: list[list[int]],
    ) -> None:
        self.description = description
        # How many objects get a lower and an upper vote, by class.
        self.sizes = sizes
        self._granules = granules
        self._verdicts: Verdicts | None = None

    @property
    def granules(self) -> Granules:
        if callable(self._granules):
            self._granules = self._granules()
        return self._granules

    @property
    def is_tolerance(self) -> bool:
        return bool(self.description["relation"]["kind"] == "tolerance")

    @property
    def nbytes(self) -> int:
        return self.granules.nbytes + (self._verdicts.table.nbytes if self._verdicts else 0)

    def release(self, fetch: Callable[[], Granules]) -> None:
        self._granules, self._verdicts = fetch, None

    def verdicts(self, classes: int, rule: Rule) -> Verdicts:
        return self._verdicts or self.judge(classes, rule)

    def judge(self, classes: int, rule: Rule) -> Verdicts:
        """Decide the votes again, after the counts changed."""
        verdicts = judge(self.granules.counts, self.granules.size, classes, rule)
        self.sizes = verdicts.sizes.tolist()
        # The table grows with granules times classes, and all structures' would add up.
        is_small = verdicts.table.nbytes <= 4 * self.granules.counts.slots.nbytes + _SMALL_BYTES
        self._verdicts = verdicts if is_small else None
        return verdicts

    def words_that_differ(self, before: Verdicts, after: Verdicts) -> NDArray[np.bool_] | None:
        """The words of objects whose votes differ, if there are any."""
        known = before.table.shape[1]
        differs = before.table != after.table[:, :known]
        if not differs.any():
            return None
        granules = np.zeros(after.table.shape[1], np.bool_)
        granules[:known] = differs.any(axis=0)
        words: NDArray[np.bool_] = np.packbits(granules.take(self.granules.codes)).view("u8") != 0
        return words
