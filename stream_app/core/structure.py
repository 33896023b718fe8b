"""A relation on some of the space's columns, with its granules and their votes."""

from functools import cached_property
from typing import cast

from stream_app.core.approximation.verdicts import Verdicts, judge
from stream_app.core.approximation.votes import Rule
from stream_app.core.description import Description, stored_names
from stream_app.core.inputs.validation import parse
from stream_app.core.kernels.bits import Integers
from stream_app.core.objects.population import Move, Population
from stream_app.core.relations.counts import Counts
from stream_app.core.relations.kinds import RELATION
from stream_app.core.relations.protocol import Granules, Overlapping, Relation
from stream_app.core.table.columns import Column

_SMALL_BYTES = 1 << 16


class Structure:
    """Adding a structure needs no earlier one's granules, so their keeper may put them away."""

    granules: Granules

    def __init__(self, description: Description, sizes: list[list[int]], rule: Rule) -> None:
        self.description, self._sizes, self._rule = description, sizes, rule
        # The names under which its columns are stored.
        self.columns = stored_names(description)
        self._verdicts: dict[Rule, Verdicts] = {}
        # By side and label, where `LiveCounts` keeps them.
        self.live_sizes: Integers | None = None

    @cached_property
    def relation(self) -> Relation:
        return parse(RELATION, self.description["relation"])

    @property
    def sizes(self) -> list[list[int]]:
        """How many objects get a lower and an upper vote, by class."""
        if self.live_sizes is None:
            return self._sizes
        (_, *lower), (everywhere, *upper) = self.live_sizes.tolist()
        return [lower, [size + everywhere for size in upper]]

    @property
    def has_granules(self) -> bool:
        return "granules" in vars(self)

    @property
    def nbytes(self) -> int:
        return self.granules.nbytes + sum(each.table.nbytes for each in self._verdicts.values())

    def granulate(
        self, columns: list[Column], population: Population, counts: Counts | None = None
    ) -> None:
        self.release()
        named = dict(zip(self.description["columns"], columns, strict=True))
        self.granules = self.relation.granulate(named, population, counts)

    def release(self) -> None:
        vars(self).pop("granules", None)
        self._sizes, self._verdicts, self.live_sizes = self.sizes, {}, None

    def verdicts(self, classes: list[str], rule: Rule) -> Verdicts:
        if rule in self._verdicts:
            return self._verdicts[rule]
        verdicts = judge(self.granules.counts, self.granules.size, rule.thresholds(classes))
        if rule == self._rule:
            self._sizes = verdicts.sizes.tolist()
        # The table grows with granules times classes, and all structures' would add up.
        if verdicts.table.nbytes <= 4 * self.granules.counts.slots.nbytes + _SMALL_BYTES:
            self._verdicts[rule] = verdicts
        return verdicts

    def forget_votes(self) -> None:
        self._verdicts = {}
        self.granules.forget_counts()

    def follow_afresh(
        self, move: Move, columns: list[Column] | None, population: Population
    ) -> None:
        """Without live counts. `columns` is None if the moved objects' values are as they were."""
        self.live_sizes = None
        self.forget_votes()
        if self.relation.overlaps:
            cast(Overlapping, self.granules).follow(move, columns)
        elif columns is not None:
            self.granulate(columns, population)

    def relabel(self, new_label: Integers | None) -> None:
        """Called after the classes have changed. If some are gone, `new_label` renumbers them."""
        self.live_sizes = None
        self.forget_votes()
        if self.relation.overlaps and new_label is not None:
            cast(Overlapping, self.granules).relabel(new_label)
