"""What a step is, and the checks that several make."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from stream_app.core.change import Change
from stream_app.core.inputs.columns import blaming, require_length
from stream_app.core.kernels.bits import Positions
from stream_app.core.kernels.indexes import ABSENT
from stream_app.core.limits import Limits
from stream_app.core.objects.naming import read_ids, read_labels
from stream_app.core.objects.population import Labels
from stream_app.core.relations.protocol import Relation
from stream_app.core.settings import Settings
from stream_app.core.state import State
from stream_app.core.structure import Structure
from stream_app.errors import Code, Refusal, listed, quoted


class Step(Protocol):
    """`shape` has the most positions and classes that the space has on the way."""

    state: State
    shape: tuple[int, int]

    def require(self, limits: Limits) -> None: ...

    def apply(self) -> Change: ...


def distinct_ids(objects: Any) -> pa.LargeStringArray:
    with blaming("objects"):
        return read_ids(objects)


def read_decision(
    decision: Any, settings: Settings, rows: int | None, id_at: Callable[[int], str] | None
) -> Labels:
    if rows is not None and hasattr(decision, "__len__"):
        require_length("the decision", len(decision), rows)
    with blaming("the decision", id_at):
        return read_labels(decision, settings.allowed)


def structure_named(state: State, name: str) -> Structure:
    if name not in state.structures:
        raise Refusal(Code.UNKNOWN_STRUCTURE, f"there is no structure {quoted(name)}")
    return state.structures[name]


def require_columns(state: State, names: Iterable[str]) -> None:
    for name in names:
        if not state.has_column(name):
            known = f"its columns are {listed(state.readings)}" if state.readings else "it has none"
            advice = f"{known}, and add_structure brings new ones"
            raise Refusal(Code.UNKNOWN_COLUMN, f"the space has no column {quoted(name)}; {advice}")


def positions_of(state: State, ids: pa.LargeStringArray) -> Positions:
    positions = state.population.find(ids)
    for index in np.flatnonzero(positions == ABSENT):
        raise Refusal(Code.UNKNOWN_OBJECT, f"there is no object {quoted(ids[index].as_py())}")
    return positions


def require_counts_fit(limits: Limits, relation: Relation, objects: int, classes: int) -> None:
    limits.require("tolerance_objects_times_classes", relation.overlaps * objects * classes)


def require_shape(limits: Limits, objects: int, classes: int, structures: int) -> None:
    limits.require("objects", objects)
    limits.require("classes", classes)
    limits.require("structures", structures)
    limits.require("objects_times_classes", objects * classes)
    limits.require("objects_times_structures", objects * structures)
    limits.require("classes_times_structures", classes * structures)
