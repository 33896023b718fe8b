"""What the engine asks of a relation, and of its granules. Those are disjoint, or else overlap."""

from abc import abstractmethod
from typing import ClassVar, Protocol

import pyarrow as pa

from stream_app.core.inputs.columns import Columns
from stream_app.core.inputs.validation import Strict
from stream_app.core.kernels.bits import Flags, Integers, Positions
from stream_app.core.objects.population import Move, Population
from stream_app.core.relations.counts import Counts
from stream_app.core.table.columns import Column, Reading


class _Granules(Protocol):
    """The object at a position has the granule `codes[position]`, which is below `size`."""

    codes: Integers
    size: int

    @property
    def counts(self) -> Counts: ...

    @property
    def nbytes(self) -> int: ...

    def forget_counts(self) -> None:
        """Objects have moved, so counts that were made on demand are out of date."""
        return

    def of_guests(
        self, guests: list[Column], rows: int, columns: list[Column]
    ) -> tuple[Integers, Counts, int]:
        """The `codes`, `counts` and `size` that new objects would meet. Nothing changes here."""

    def conditions(
        self, names: list[str], columns: list[Column], chosen: Positions
    ) -> pa.LargeStringArray:
        """For each of these granules, the condition that its members meet, in words."""

    def without_repeats(self, chosen: Positions, classes: Integers) -> Positions | slice:
        """An index of these granules that has each condition once for each class."""
        return slice(None)


class Disjoint(_Granules, Protocol):
    """The engine moves objects between these, and keeps the counts. `void` ones count no label."""

    void: Flags

    def locate(self, positions: Positions, columns: list[Column]) -> Integers:
        """The granules that these objects' values now put them in, which may be new."""


class Overlapping(_Granules, Protocol):
    """Each object has a granule of its own, whose counts take long to make and so are stored."""

    def follow(self, move: Move, columns: list[Column] | None) -> None:
        """Bring the counts up to a move that the population has followed, and any new values."""

    def relabel(self, new_label: Integers) -> None: ...

    def seconds(self, queries: int, members: int, guests: list[Column] | None = None) -> float:
        """To compare so many objects, or guests, with so many."""


Granules = Disjoint | Overlapping


class Relation(Strict):
    """Its fields are those of `relation` in a command."""

    overlaps: ClassVar[bool] = False

    def chosen_for(self, columns: Columns) -> "Relation":
        """As it is recorded: with every choice made that depends on the values."""
        return self

    def allows(self, chosen: "Relation", columns: list[str]) -> bool:
        """Whether some release could have made this choice, for the audit."""
        return chosen == self

    def in_format_1(self) -> "Relation":
        """What the same words meant in the first release."""
        return self

    def seconds(self, columns: list[Column], population: Population) -> float:
        """For `granulate`. 0 if the work is only linear."""
        return 0

    @abstractmethod
    def reading(self, column: str) -> Reading:
        """This and `granulate` are only for a relation whose choices are made."""

    @abstractmethod
    def granulate(
        self, columns: dict[str, Column], population: Population, counts: Counts | None = None
    ) -> Granules:
        """`counts` are stored ones, of granules that overlap."""
