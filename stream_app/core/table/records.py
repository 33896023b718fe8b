"""Records as their net effect: one row for each object, and its new values by column."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app.core.inputs.cells import as_intervals, is_sound, plain_column, read_cells
from stream_app.core.inputs.columns import blaming, require_length
from stream_app.core.kernels.arrow import arrow_of, numbers_of, text_of
from stream_app.core.kernels.bits import Flags, Positions
from stream_app.core.objects.naming import checked_ids, has_repeats, spelled_ids
from stream_app.core.table.columns import Column, FloatColumn
from stream_app.errors import Code, Refusal, quoted

_FIELDS = {"object", "values", "label", "remove"}
_EXAMPLE = 'a record is an object such as {"object":"ann","values":{"age":41},"label":"good"}'


class Given(NamedTuple):
    """A cell for each of these rows, or for every row."""

    cells: Any
    rows: Positions | None = None


@dataclass
class Rows:
    """An object that is `reset` was removed and added again, and keeps nothing from before."""

    ids: pa.LargeStringArray
    columns: dict[str, Given] = field(default_factory=dict)
    labels: Given | None = None
    removed: Flags | None = None
    reset: Flags | None = None
    # Values and labels that were given, but may not have lasted. They are checked all the same.
    every_label: Any = None
    superseded: list[Mapping[str, Any]] = field(default_factory=list)

    def id_at(self, given: Given) -> Callable[[int], str]:
        return lambda at: str(self.ids[at if given.rows is None else given.rows[at]].as_py())

    def as_intervals(self, names: list[str]) -> list[Column]:
        """For columns that are given in every row, and have been checked."""
        ends = (as_intervals(read_cells(self.columns[name].cells)).ends for name in names)
        return [FloatColumn(each, "interval") for each in ends]


def rows_of(
    records: list[Any] | None = None,
    objects: Any = None,
    columns: Mapping[str, Any] | None = None,
    decision: Any = None,
    remove: Any = None,
) -> Rows:
    """From the fields of an `upsert`."""
    if records is not None:
        return _from_records(records)
    return _from_columns(objects, columns or {}, decision, remove)


def _from_records(records: list[Any]) -> Rows:
    for number, record in enumerate(records, 1):
        if not (type(record) is dict and len(record) == 3 and _is_full(record)):
            _check(number, record)
    with blaming("the records"):
        ids = spelled_ids([record["object"] for record in records])
    superseded: list[Mapping[str, Any]] = []
    every_label = None
    if len(set(ids)) < len(ids):
        every_label = [record.get("label") for record in records]
        merged = _merged(ids, records, superseded)
        ids, records = list(merged), list(merged.values())
    rows = Rows(text_of(ids), _by_column([record.get("values") or {} for record in records]))
    labelled = [row for row, record in enumerate(records) if "label" in record]
    if labelled:
        labels = [records[row]["label"] for row in labelled]
        rows.labels = Given(labels, None if len(labels) == len(ids) else np.array(labelled))
    if any("remove" in record for record in records):
        rows.removed = np.array([record.get("remove") is True for record in records])
        rows.reset = np.array(["reset" in record for record in records])
    rows.superseded, rows.every_label = superseded, every_label
    return rows


def _from_columns(objects: Any, columns: Mapping[str, Any], decision: Any, remove: Any) -> Rows:
    with blaming("objects"):
        ids = checked_ids(objects)
    given = {f"column {quoted(name)}": cells for name, cells in columns.items()}
    for subject, cells in (given | {"the decision": decision, "remove": remove}).items():
        if hasattr(cells, "__len__"):
            require_length(subject, len(cells), len(ids))
    if remove is None and not has_repeats(ids):
        labels = None if decision is None else Given(decision)
        return Rows(ids, {name: Given(cells) for name, cells in columns.items()}, labels)
    return _last_rows(ids, columns, decision, _flags(remove, len(ids)))


def _last_rows(
    ids: pa.LargeStringArray, columns: Mapping[str, Any], decision: Any, removes: Flags
) -> Rows:
    """Each row has every column, so an object's last row is all that counts."""
    coded = pc.dictionary_encode(ids)
    objects, last = numbers_of(coded.indices)[0], np.zeros(len(coded.dictionary), np.int64)
    np.maximum.at(last, objects, np.arange(len(ids)))
    removed, was_removed = removes[last], np.bincount(objects[removes], minlength=len(last)) > 0
    rows = Rows(coded.dictionary, removed=removed, reset=was_removed & ~removed)
    staying = np.flatnonzero(~removed)

    def taken(subject: str, cells: Any, chosen: Positions) -> Any:
        with blaming(subject, lambda row: str(ids[row].as_py())):
            read_cells(plain := plain_column(cells))
        if isinstance(plain, list):
            return [plain[row] for row in chosen.tolist()]
        return plain.take(arrow_of(chosen))

    for name, cells in columns.items():
        rows.columns[name] = Given(taken(f"column {quoted(name)}", cells, last[staying]), staying)
    if decision is not None:
        rows.labels = Given(taken("the decision", decision, last[staying]), staying)
        rows.every_label = taken("the decision", decision, np.flatnonzero(~removes))
    return rows


def _flags(remove: Any, rows: int) -> Flags:
    with blaming("remove"):
        flags = [False] * rows if remove is None else plain_column(remove)
    flags = flags if isinstance(flags, list) else flags.to_pylist()
    if not set(map(type, flags)) <= {bool, type(None)}:
        raise Refusal(Code.INVALID, "remove must hold true or false")
    return np.array(flags, np.bool_)


def check_superseded(record: Mapping[str, Any]) -> None:
    """Whatever is accepted must also export, so even a value that did not last must be one."""
    for name, value in record.get("values", {}).items():
        if not is_sound(value):
            with blaming(f"column {quoted(name)}", lambda _: str(record["object"])):
                read_cells([value])


def _is_full(record: dict[str, Any]) -> bool:
    return "object" in record and "label" in record and type(record.get("values")) is dict


def _check(number: int, record: Any) -> None:
    if not isinstance(record, Mapping):
        fault = _EXAMPLE
    elif unknown := record.keys() - _FIELDS:
        fault = f"unknown field {quoted(min(unknown, key=str))}; {_EXAMPLE}"
    elif "object" not in record:
        fault = f"it names no object; {_EXAMPLE}"
    elif not isinstance(record.get("values", {}), Mapping):
        fault = "values must be an object with a value by column"
    elif type(record.get("remove", False)) is not bool:
        fault = "remove must be true or false"
    elif record.get("remove") and len(record) > 2:
        fault = "a record that removes its object can have no values and no label"
    else:
        return
    raise Refusal(Code.INVALID, f"record {number}: {fault}")


def _merged(
    ids: list[str], records: list[Any], superseded: list[Mapping[str, Any]]
) -> dict[str, Mapping[str, Any]]:
    merged: dict[str, Mapping[str, Any]] = {}
    for id, record in zip(ids, records, strict=True):
        earlier = merged.get(id)
        if earlier is None:
            merged[id] = record
        elif record.get("remove"):
            superseded.append(earlier)
            merged[id] = record
        elif earlier.get("remove"):
            merged[id] = {**record, "remove": False, "reset": True}
        else:
            old, new = earlier.get("values", {}), record.get("values", {})
            lost = {name: old[name] for name in old.keys() & new.keys()}
            superseded.append({"object": id, "values": lost})
            merged[id] = {**earlier, **record, "values": {**old, **new}}
    return merged


def _by_column(values: list[Mapping[str, Any]]) -> dict[str, Given]:
    names = list(values[0]) if values else []
    if all(map(names.__eq__, map(list, values))):
        cells = list(chain.from_iterable(each.values() for each in values))
        return {name: Given(cells[start :: len(names)]) for start, name in enumerate(names)}
    rows: dict[str, list[int]] = {}
    for row, each in enumerate(values):
        for name in each:
            rows.setdefault(name, []).append(row)
    return {n: Given([values[row][n] for row in at], np.array(at)) for n, at in rows.items()}
