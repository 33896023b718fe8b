"""The lower and upper sets of a space at one version, for reading."""

from abc import abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stream_app.core.approximation.measures import REGIONS
from stream_app.core.kernels import bits
from stream_app.core.kernels.arrow import arrow_of, text_of
from stream_app.core.kernels.bits import LOWER, SIDES, UPPER, Bits, Integers, Positions
from stream_app.core.objects.ids import Ids, Members
from stream_app.core.objects.population import Population
from stream_app.core.objects.spelling import spelled
from stream_app.errors import NotFound, listed, quoted

# The index in REGIONS, by whether an object is in the lower and in the upper set.
_REGION = np.array([[3, 1], [2, 0]], np.int8)


def regions_at(sets: Bits, positions: Positions | int) -> NDArray[np.int8]:
    """Indices in REGIONS, from bits whose first axis is the side."""
    inside = bits.bit_at(sets, positions).view(np.uint8)
    regions: NDArray[np.int8] = _REGION[inside[LOWER], inside[UPPER]]
    return regions


def accepted(sets: Bits) -> Bits:
    """By class, the objects that it alone accepts. That is their decision.

    Two classes can accept one object only if an upper vote needs less than a lower one leaves over.
    """
    both: Bits = sets[LOWER] & sets[UPPER]
    return both & ~contested(both)


def contested(sets: Bits) -> Bits:
    """The objects in more than one of these sets."""
    return bits.union(np.bitwise_or.accumulate(sets[:-1]) & sets[1:])


def decisions(sets: Bits, classes: list[str], positions: Positions) -> list[str | None]:
    """The class that accepts each of these objects, if any does."""
    found: list[str | None] = [None] * len(positions)
    for index, row in np.argwhere(accepted(bits.bit_at(sets, positions))).tolist():  # type: ignore[arg-type]
        found[row] = classes[index]
    return found


def one_of(kind: str, name: str | None, known: Iterable[str]) -> str:
    names = list(known)
    if name is None or name not in names:
        choices = listed(names) or "none"
        raise NotFound(f"there is no {kind} {quoted(name)}; the choices are: {choices}")
    return name


@dataclass
class Approximations:
    """`sets[model]` holds bits by side, class and word. The first model is the default.

    `labels` is by position: 0 is unlabelled, and k is `classes[k - 1]`. `voting` names the models
    that have a structure.
    """

    ids: Ids
    present: Bits
    labels: Integers
    classes: list[str]
    sets: dict[str, Bits]
    voting: Collection[str]

    @classmethod
    def of(cls, objects: Population, sets: dict[str, Bits], voting: Collection[str]) -> Self:
        return cls(objects.ids, objects.present, objects.labels, objects.classes, sets, voting)

    @property
    def objects(self) -> Members:
        return Members(self.ids, self.present.copy())

    def model(self, model: str | None) -> str:
        return next(iter(self.sets)) if model is None else one_of("model", model, self.sets)

    def class_index(self, label: str | int) -> int:
        return self.classes.index(one_of("class", spelled(label), self.classes))

    def members(self, label: str | int, model: str | None, part: str) -> Members:
        """`part` is a side or a region. Without a structure, every part is empty."""
        model = self.model(model)
        lower, upper = self.sets[model][:, self.class_index(label)]
        if one_of("set or region", part, SIDES + REGIONS) in SIDES:
            return Members(self.ids, (lower if part == "lower" else upper).copy())
        in_lower = lower if part in ("accept", "conflict") else ~lower
        in_upper = upper if part in ("accept", "defer") else ~upper
        return Members(self.ids, in_lower & in_upper & self.present * (model in self.voting))

    def table(self, models: Iterable[str] | None = None, rows: Positions | None = None) -> pa.Table:
        """One row per object, with its region in a column "model/class" for each of both."""
        rows = bits.positions_of(self.present) if rows is None else rows
        columns = {"object": self.ids.take(rows)}
        names = text_of(list(REGIONS)).cast(pa.string())
        for model in map(self.model, models or self.sets):
            for index, label in enumerate(self.classes if model in self.voting else ()):
                regions = arrow_of(regions_at(self.sets[model][:, index], rows))
                columns[f"{model}/{label}"] = pa.DictionaryArray.from_arrays(regions, names)
        return pa.Table.from_arrays(list(columns.values()), list(columns))


class SetsView:
    """Where no model is named, the first is meant."""

    @property
    @abstractmethod
    def approximations(self) -> Approximations: ...

    @property
    def objects(self) -> list[str]:
        return self.approximations.objects.tolist()

    def lower(self, label: str | int, model: str | None = None) -> list[str]:
        return self.region(label, "lower", model)

    def upper(self, label: str | int, model: str | None = None) -> list[str]:
        return self.region(label, "upper", model)

    def region(self, label: str | int, region: str, model: str | None = None) -> list[str]:
        """`region` is "accept", "defer", "conflict" or "reject"."""
        return self.approximations.members(label, model, region).tolist()

    def to_arrow(self) -> pa.Table:
        """One row per object, with its region in a column "model/class" for each of both."""
        return self.approximations.table()
