"""Refuses a command that is too large by itself, before any of its cells is read.

Reading takes many times the memory of the message, so the steps' own checks would come too late.
"""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from stream_app.contract.codec import Path, columns_of
from stream_app.contract.commands import Command, PutStructure
from stream_app.core.limits import Limits
from stream_app.core.relations.protocol import Relation
from stream_app.errors import Code, Refusal
from stream_app.service.versioned import VersionedSpace
from stream_app.service.write import footprint

_SLICE = 1 << 18


def require_bounded(command: Command, space: VersionedSpace | None, limits: Limits) -> int:
    """Return about how much memory reading the cells will take."""
    size = 0
    if isinstance(command, PutStructure):
        limits.require("columns_per_structure", len(command.columns))
    for path, column in columns_of(vars(command)):
        limits.require("objects", len(column))
        size += footprint.to_read(column, _relation_of(path, command, space))
        if space and command.type in ("upsert", "add_objects") and len(path) > 1:
            size += footprint.to_enter(column, space.state.readings.get(path[-1], frozenset()))
        if path == ("decision",):
            _require_few_labels(column, limits)
        elif path == ("objects",) and isinstance(column, pa.DictionaryArray):
            spelled_out = pc.binary_length(column.dictionary).take(column.indices)
            limits.require("command_bytes", pc.sum(spelled_out, min_count=0).as_py())
    require_memory(size, limits)
    return size


def require_memory(size: int, limits: Limits) -> None:
    advice = "where there is more, ROUGHSTREAM_COMMAND_MEMORY_MB raises this limit"
    limits.require("memory_bytes", size, advice)


def _relation_of(path: Path, command: Command, space: VersionedSpace | None) -> Relation | None:
    if space and path[0] == "structures" and path[1] in space.state.structures:
        return space.state.structures[path[1]].relation
    return vars(command).get("relation")


def _require_few_labels(decision: Any, limits: Limits) -> None:
    """A class has at most two spellings, such as 1 and "1". Null and NaN are not classes."""
    most = 2 * limits.classes + 1
    if isinstance(decision, pa.DictionaryArray):
        decision = decision.indices
    seen: set[object] = set()
    for start in range(0, len(decision) if len(decision) > most else 0, _SLICE):
        labels = decision[start : start + _SLICE]
        try:
            distinct = labels if isinstance(labels, list) else pc.unique(labels).to_pylist()
            seen.update(label for label in distinct if label == label)
        except (TypeError, pa.ArrowNotImplementedError):
            return  # These are not labels at all, and the step says which one is not.
        if len(seen) > most:
            many = f"the decision has more than {limits.classes:,} different labels"
            raise Refusal(Code.LIMIT_EXCEEDED, f"classes: {many}")
