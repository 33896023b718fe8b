"""About how much memory a command needs at its peak, worked out before it takes any of it.

The factors are measured by `python -m tests.operations.footprints`, and err on the high side.
"""

from typing import Any

import pyarrow as pa

from stream_app.contract.commands import Command
from stream_app.core import steps
from stream_app.core.approximation.models import LEARNED, model_named
from stream_app.core.ensemble.live import MOST_MEMBERS
from stream_app.core.relations.protocol import Relation
from stream_app.core.table.columns import Reading
from stream_app.service.applying import columns_needed
from stream_app.service.versioned import VersionedSpace

_POSITION_BYTES = 40
# A value that becomes a Python object, and one that becomes an interval.
_OBJECT_BYTES, _INTERVAL_BYTES = 190, 50
_MEASURE_BYTES = 600
# For a learned model: an object in the partitions that are being made, and in its index.
_PARTITION_BYTES, _MEMBER_BYTES = 120, 16


def to_read(column: Any, relation: Relation | None = None) -> int:
    """For turning a column's cells into codes or intervals."""
    size = _INTERVAL_BYTES * len(column) if relation and relation.overlaps else 0
    if isinstance(column, list):
        return size + 40 * len(column)
    if isinstance(column, pa.DictionaryArray):
        return size + to_read(column.indices) + to_read(column.dictionary)
    if column.type in (pa.string(), pa.large_string()):
        return size + int(_OBJECT_BYTES * len(column) + 4 * column.nbytes)
    return size + int(
        (20 if pa.types.is_null(column.type) else 4) * len(column) + 5 * column.nbytes
    )


def to_enter(column: Any, readings: frozenset[Reading]) -> int:
    """For writing cells into a stored column. Wide numbers may each be a new value there."""
    is_wide = isinstance(column, list) or column.nbytes >= 4 * len(column)
    each = _OBJECT_BYTES * ("values" in readings and is_wide)
    return len(column) * (each + _INTERVAL_BYTES * ("intervals" in readings))


def to_apply(step: steps.Step, command: Command, space: VersionedSpace | None, stored: int) -> int:
    """For the space as the step leaves it, with the copies that are made on the way.

    `stored` is the size of the columns and counts that it needs.
    """
    positions, classes = step.shape
    kinds = [each.definition.kind for each in space.state.models.values()] if space else []
    kinds += vars(command).get("models", [])
    if isinstance(step, steps.PutModel) and step.definition:
        kinds.append(step.definition.kind)
    votes = positions * classes // 4
    sets: int = len(kinds) * votes
    tally = 2 * positions * classes * sum(k != LEARNED and model_named(k).tallies for k in kinds)
    # Loading or widening a space copies it. A fold has old and new sets, and their differences.
    size = max(2 * (tally + sets), tally + 5 * sets + 2 * votes) + _POSITION_BYTES * positions
    # Where granules overlap, each object may count every class, in a table and then in a list.
    neighbours = 24 * positions * (classes + 1)
    relation = vars(command).get("relation")
    size += 2 * neighbours if relation and relation.overlaps else 0
    if space is None:
        return size
    ids = space.state.population.ids
    size += 3 * (ids.text.nbytes + ids.bounds.nbytes) + 3 * stored
    for model in space.state.models.values() if isinstance(step, steps.Upsert) else ():
        members = positions * model.fold.structures * bool(model.ensemble)
        size += _MEMBER_BYTES * members * (members <= MOST_MEMBERS)
    if columns_needed(space, command) is None:
        size += positions * (5 * classes + _PARTITION_BYTES) * (LEARNED in kinds)
        overlapping = sum(each.relation.overlaps for each in space.state.structures.values())
        size += neighbours * overlapping + _MEASURE_BYTES * classes * len(space.state.structures)
    return int(size)
