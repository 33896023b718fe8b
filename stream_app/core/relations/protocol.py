"""What the engine asks of a relation. `values` are whatever its own `read` returns."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

import pyarrow as pa
from numpy.typing import NDArray

from stream_app.core.inputs.columns import Columns
from stream_app.core.inputs.validation import Strict
from stream_app.core.kernels.bits import Integers, Positions
from stream_app.core.objects.population import Move, Population
from stream_app.core.relations.counts import Counts

Arrays = Mapping[str, NDArray[Any]]


class Granules(Protocol):
    """The object at a position has the granule `codes[position]`, which is below `size`."""

    counts: Counts

    @property
    def codes(self) -> Integers: ...

    @property
    def size(self) -> int: ...

    @property
    def nbytes(self) -> int: ...

    def admit(self, values: Any, positions: Positions, room: int) -> None:
        """Give new objects their granules. `follow` then counts them."""

    def follow(self, move: Move, population: Population) -> None:
        """Bring the counts up to a move that the population has already followed."""

    def of_guests(self, values: Any, room: int, population: Population) -> "Granules":
        """The granules that new objects would have, at positions from 0. Nothing changes here."""

    def seconds(self, queries: int, members: int, classes: int, guests: Any = None) -> float:
        """To compare so many objects, or guests, with so many. 0 if the work is only linear."""
        return 0

    def conditions(self, columns: list[str], chosen: Positions) -> pa.LargeStringArray:
        """For each of these granules, the condition that its members meet, in words."""

    def without_repeats(self, chosen: Positions, classes: Integers) -> Positions | slice:
        """An index of these granules that has each condition once for each class."""
        return slice(None)

    def to_arrays(self) -> Arrays: ...


class Relation(Strict):
    """Its fields are those of `relation` in a command."""

    # Whether each object has a granule of its own, so that counts grow with objects times classes.
    overlaps: ClassVar[bool] = False
    # Advice for making its granules larger, and smaller.
    coarser: ClassVar[str]
    finer: ClassVar[str | None] = None

    def chosen_for(self, columns: Columns) -> "Relation":
        """As it is recorded: with every choice made that depends on the values."""
        return self

    def allows(self, chosen: "Relation", columns: list[str]) -> bool:
        """Whether some release could have made this choice, for the audit."""
        return chosen == self

    def seconds(self, values: Any, population: Population) -> float:
        """For `granulate`. 0 if the work is only linear."""
        return 0

    @abstractmethod
    def read(self, columns: Columns) -> Any:
        """Only for a relation whose choices are made."""

    @abstractmethod
    def granulate(self, values: Any, population: Population) -> Granules: ...

    @abstractmethod
    def restore(self, arrays: Arrays) -> Granules: ...
