"""Commands as bytes: JSON, or Arrow IPC when the columns are long."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import NoneType
from typing import Any

import jiter
import numpy as np
import orjson
import pyarrow as pa

from stream_app.contract import MESSAGE_BYTES, ipc
from stream_app.core.inputs.forms import as_arrow, python_cell
from stream_app.core.kernels.arrow import numbers_of
from stream_app.core.limits import Limits
from stream_app.errors import BadInput, Code, Refusal, quoted

Path = tuple[str, ...]

# How many names lie between each field that holds columns and the columns themselves.
_COLUMN_DEPTH = {"objects": 0, "decision": 0, "remove": 0, "columns": 1, "structures": 2}
_JSON_SCALARS = {str, int, float, bool, NoneType}


def decode(payload: bytes, limits: Limits | None) -> dict[str, Any]:
    """The command's fields, unchecked. A replay has no limits."""
    if payload.startswith(ipc.MAGIC):
        envelope, columns = ipc.read(payload, limits)
        fields = _from_json(envelope, limits)
        for path, column in columns:
            _place(fields, path, column)
        return fields
    return _from_json(payload, limits)


def glance(payload: bytes) -> dict[str, Any]:
    """The fields of a command that may be harmful to read. Only short JSON is sure not to be."""
    with suppress(Refusal):
        if len(payload) <= MESSAGE_BYTES:
            return _from_json(payload, None)
    return {}


def encode(command: Mapping[str, Any], shortest_for_arrow: int = 1000) -> bytes:
    """Columns may be lists, or NumPy, Arrow, pandas or Polars columns."""
    fields = dict(command)
    if isinstance(labels := fields.get("labels"), Mapping):
        values = orjson.loads(_as_json(("labels",), list(labels.values())))
        fields["labels"] = dict(zip(labels, values, strict=True))
    if isinstance(records := fields.get("records"), list):
        fields["records"] = orjson.Fragment(_records_as_json(records))
    columns = {path: _plain(path, column) for path, column in columns_of(fields)}
    lengths = set(map(len, columns.values()))
    long_and_even = len(lengths) == 1 and min(lengths) >= shortest_for_arrow
    arrays = {
        path: column if path == ("objects",) else _compact(column)
        for path, column in columns.items()
        if long_and_even and not isinstance(column, list) and ipc.can_carry(column.type)
    }
    for name in _COLUMN_DEPTH.keys() & fields.keys():
        fields[name] = _with_columns(fields[name], (name,), columns, arrays)
    if arrays:
        fields = {name: value for name, value in fields.items() if (name,) not in arrays}
    try:
        envelope = orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise BadInput(f"the command cannot be written as JSON: {error}") from None
    for name in fields.keys() - _COLUMN_DEPTH.keys() - {"labels"}:
        require_finite(name, fields[name])
    return ipc.write(envelope, arrays) if arrays else envelope


def require_finite(field: str, value: Any) -> None:
    """JSON can spell 1e999, which is read as an infinity and would be written as null."""
    if not all(map(math.isfinite, _floats_in(value))):
        raise Refusal(Code.INVALID, f"{quoted(field)} holds a number that is not finite")


def columns_of(fields: Mapping[str, Any]) -> Iterator[tuple[Path, Any]]:
    def below(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
        if len(path) > _COLUMN_DEPTH[path[0]]:
            if value is not None:
                yield path, value
        elif isinstance(value, Mapping):
            for name, inner in value.items():
                yield from below(inner, (*path, name))

    for name in _COLUMN_DEPTH:
        if name in fields:
            yield from below(fields[name], (name,))


def _plain(path: Path, column: Any) -> Any:
    try:
        return as_arrow(column)
    except (pa.ArrowException, TypeError, ValueError) as error:
        reason = f"cannot be read as a column: {str(error)[:200]}"
        raise Refusal(Code.BAD_VALUE, f"{_subject(path)} {reason}") from None


def _subject(path: Path) -> str:
    return f"column {quoted(path[-1])}" if len(path) > 1 else f"the {path[0]}"


def _compact(column: pa.Array) -> pa.Array:
    """The same cells in fewer bytes, as every byte is sent, replicated and kept for ever."""
    if column.type in (pa.string(), pa.large_string()):
        column = column.dictionary_encode()
    if pa.types.is_dictionary(column.type):
        indices = _compact(column.indices)
        return pa.DictionaryArray.from_arrays(indices, column.dictionary, safe=False)
    if pa.types.is_integer(column.type) and len(column):
        values = numbers_of(column)[0]
        # One pass finds the widest value, provided that none is negative.
        widest = int(np.bitwise_or.reduce(values))
        narrow = np.min_scalar_type(-1 - widest) if 0 <= widest < 2**31 else values.dtype
        if narrow.itemsize < values.itemsize:
            return column.cast(pa.from_numpy_dtype(narrow), safe=False)
    return column


def _with_columns(value: Any, path: Path, columns: dict[Path, Any], arrays: dict[Path, Any]) -> Any:
    """Lists where JSON carries the column, and null where Arrow does, which keeps the order."""
    if path in columns:
        return None if path in arrays else orjson.Fragment(_as_json(path, columns[path]))
    if not isinstance(value, Mapping):
        return value
    return {
        name: _with_columns(inner, (*path, name), columns, arrays) for name, inner in value.items()
    }


def _as_json(path: Path, column: Any) -> bytes:
    """orjson would write an infinity as null and a date as text, which the engine would accept."""
    cells = column if isinstance(column, list) else column.to_pylist()
    if not (kinds := set(map(type, cells))) <= _JSON_SCALARS:
        # Arrow gives plain Python already.
        cells = python_cell(cells) if cells is column else cells
        kinds = set(map(type, cells))
    if kinds <= _JSON_SCALARS | {list, dict}:
        with suppress(TypeError):
            text = orjson.dumps(cells, option=orjson.OPT_PASSTHROUGH_DATETIME)
            suspect = b"null" in text and kinds & {float, list}
            if not (suspect and any(map(math.isinf, _floats_in(cells)))):
                return text
    _require_cells(path, column)
    return orjson.dumps(cells)


def _records_as_json(records: list[Any]) -> bytes:
    with suppress(TypeError):
        text = orjson.dumps(records, option=orjson.OPT_PASSTHROUGH_DATETIME)
        if b"null" not in text or not any(map(math.isinf, _floats_in(records))):
            return text
    return b"[%b]" % b",".join(map(_record_as_json, records))


def _record_as_json(record: Any) -> bytes:
    """Cell by cell, for values of NumPy or pandas, and to name one that is no value."""

    def written(path: Path, value: Any) -> Any:
        if isinstance(value, Mapping) and len(path) < 3:
            return {str(name): written((*path, str(name)), each) for name, each in value.items()}
        return orjson.Fragment(_as_json(path[1:] or path, [value])[1:-1])

    return orjson.dumps(written(("record",), record))


def _require_cells(path: Path, column: Any) -> None:
    """The engine words the refusal. It is slow to import, so only a doubtful column comes here."""
    from stream_app.core.inputs.cells import read_cells
    from stream_app.core.inputs.columns import blaming

    with blaming(_subject(path)):
        read_cells(column)


def _floats_in(value: Any) -> Iterator[float]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, float | np.floating):
            yield float(value)
        elif isinstance(value, list | tuple | dict):
            waiting += value.values() if isinstance(value, dict) else value


def _from_json(payload: bytes, limits: Limits | None) -> dict[str, Any]:
    if limits:
        limits.require("json_command_bytes", len(payload))
        if len(payload) > limits.json_lists_and_objects:
            limits.require("json_lists_and_objects", payload.count(b"[") + payload.count(b"{"))
    try:
        fields = jiter.from_json(payload, allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError as error:
        raise Refusal(Code.MALFORMED, f"the command is not JSON: {str(error)[:300]}") from None
    if not isinstance(fields, dict):
        raise Refusal(Code.MALFORMED, "the command is not a JSON object")
    return fields


def _place(fields: dict[str, Any], path: Path, column: pa.Array) -> None:
    holder: Any = fields
    if path and len(path) == _COLUMN_DEPTH.get(path[0], -1) + 1:
        for name in path[:-1]:
            holder = holder.setdefault(name, {}) if isinstance(holder, dict) else None
        if isinstance(holder, dict) and holder.get(path[-1]) is None:
            holder[path[-1]] = column
            return
    raise Refusal(Code.MALFORMED, f"the Arrow field {ipc.pointer(path)[:200]!r} has no free place")
