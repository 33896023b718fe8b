"""One or more columns and a relation."""

from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stream_app.core.approximation.verdicts import Verdicts, judge
from stream_app.core.approximation.votes import Rule
from stream_app.core.description import Description
from stream_app.core.inputs.validation import parse
from stream_app.core.kernels.bits import Positions
from stream_app.core.relations.kinds import RELATION
from stream_app.core.relations.protocol import Granules, Relation

_SMALL_BYTES = 1 << 16


class Structure:
    """Adding a structure needs no earlier one's granules, so their keeper may put them away."""

    granules: Granules

    def __init__(self, description: Description, sizes: list[list[int]]) -> None:
        self.description = description
        # How many objects get a lower and an upper vote, by class.
        self.sizes = sizes
        self._verdicts: Verdicts | None = None

    @cached_property
    def relation(self) -> Relation:
        return parse(RELATION, self.description["relation"])

    @property
    def has_granules(self) -> bool:
        return "granules" in vars(self)

    @property
    def nbytes(self) -> int:
        return self.granules.nbytes + (self._verdicts.table.nbytes if self._verdicts else 0)

    def release(self) -> None:
        del self.granules
        self._verdicts = None

    def conditions(self, chosen: Positions) -> pa.LargeStringArray:
        return self.granules.conditions(self.description["columns"], chosen)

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
