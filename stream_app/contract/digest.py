"""What a command says, as a short text, to tell a retry from another use of the same id.

Spacing, the order of fields, spelled-out defaults and JSON or Arrow make no difference. Digests
are recorded in events, so the method cannot change without a new format.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from xxhash import xxh3_64_intdigest, xxh3_128

from stream_app.contract.codec import columns_of
from stream_app.contract.commands import Command
from stream_app.core.inputs.cells import (
    BadCell,
    Categories,
    Intervals,
    is_all_missing,
    read_cells,
)
from stream_app.core.kernels.arrow import buffers_of
from stream_app.core.objects.naming import as_text

_NOT_CONTENT = {"id", "expected_version", "objects_as_of", "chosen_edges", "chosen", "time"}
_NOT_CONTENT |= {"keep_relation", "id_column", "decision_column"}
_COLUMN_FIELDS = {"objects", "decision", "remove", "columns", "structures"}


def digest(command: Command) -> str | None:
    """None if it holds a value that no command may hold."""
    hasher = xxh3_128()
    try:
        fields = command.model_dump(exclude=_NOT_CONTENT | _COLUMN_FIELDS)
        # Format 1 had none of these, and its digests must stay as they were.
        for holder, name in ((fields, "classes"), (fields.get("relation") or {}, "missing")):
            if holder.get(name) is None:
                holder.pop(name, None)
        if isinstance(followed := vars(command).get("columns"), list):
            fields["columns"] = followed
        hasher.update(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS))
        for path, column in sorted(columns_of(vars(command)), key=lambda entry: entry[0]):
            hasher.update(orjson.dumps([path, len(column)]))
            for array in _ids(column) if path == ("objects",) else _cells(column):
                hasher.update(array.dtype.str.encode())
                hasher.update(np.ascontiguousarray(array).data)
    except (BadCell, TypeError):
        return None
    return hasher.hexdigest()


def _ids(column: Any) -> Iterator[np.ndarray]:
    bounds, text = buffers_of(as_text(column))
    yield np.diff(bounds)
    yield text[bounds[0] :]


def _cells(column: Any) -> Iterator[np.ndarray]:
    cells = read_cells(column)
    # Such a column has a type in Arrow and none in JSON.
    if is_all_missing(cells):
        return
    if isinstance(cells, Intervals):
        yield cells.ends
    elif isinstance(cells, Categories):
        hashes = map(xxh3_64_intdigest, map(orjson.dumps, cells.values))
        yield np.fromiter(hashes, np.uint64, len(cells.values)).take(cells.codes)
    else:
        known = cells.known()
        if cells.missing is not None:
            yield np.packbits(cells.missing)
        if known.dtype.kind != "f" and len(known):
            largest = max(-int(known.min()), int(known.max()) + 1)
            known = known.astype(np.min_scalar_type(-largest), copy=False)
        yield known
