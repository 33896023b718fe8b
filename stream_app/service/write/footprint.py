"""About how much memory a command needs at its peak, worked out before it takes any of it.

The factors are measured by `python -m tests.operations.footprints`, and err on the high side.
"""

from typing import Any

import pyarrow as pa

from stream_app.contract.codec import columns_of
from stream_app.contract.commands import Command
from stream_app.core import steps
from stream_app.core.settings import PAPER_MODELS, Tolerance
from stream_app.service.cache.held import HeldSpace

_POSITION_BYTES = 40
# A value that becomes a Python object, and one that becomes an interval.
_OBJECT_BYTES, _INTERVAL_BYTES = 190, 50
_MEASURE_BYTES = 600


def to_read(command: Command, held: HeldSpace | None) -> int:
    """For turning the command's cells into codes and intervals."""
    size = 0
    for path, column in columns_of(vars(command)):
        size += _to_read(column)
        if path[0] == "columns":
            is_tolerance = isinstance(getattr(command, "relation", None), Tolerance)
        else:
            structure = held and len(path) > 1 and held.state.structures.get(path[1])
            is_tolerance = bool(structure and structure.is_tolerance)
        size += is_tolerance * _INTERVAL_BYTES * len(column)
    return size


def to_apply(step: steps.Step, command: Command, held: HeldSpace | None) -> int:
    """For the space as the step leaves it, with the copies that are made on the way."""
    positions, classes = step.shape
    models = held.state.settings.models if held else getattr(command, "models", [])
    votes = positions * classes // 4
    sets: int = len(models) * votes
    tally = 0 if set(models) <= set(PAPER_MODELS) else 2 * positions * classes
    # Loading or widening a space copies it. A fold has old and new sets, and their differences.
    size = max(2 * (tally + sets), tally + 5 * sets + 2 * votes) + _POSITION_BYTES * positions
    # Each object of a tolerance structure may count every class, in a table and then in a list.
    neighbours = 24 * positions * (classes + 1)
    size += 2 * neighbours * isinstance(getattr(command, "relation", None), Tolerance)
    if held is None:
        return size
    size += 3 * held.state.population.ids.named.nbytes
    if command.type != "add_structure":
        structures = held.state.structures.values()
        size += sum(neighbours for each in structures if each.is_tolerance)
        size += 2 * held.all_granule_bytes
        size += _MEASURE_BYTES * classes * len(structures)
    return int(size)


def _to_read(column: Any) -> int:
    if isinstance(column, list):
        return 40 * len(column)
    if isinstance(column, pa.DictionaryArray):
        return _to_read(column.indices) + _to_read(column.dictionary)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return int(_OBJECT_BYTES * len(column) + 4 * column.nbytes)
    return int((20 if pa.types.is_null(column.type) else 4) * len(column) + 5 * column.nbytes)
