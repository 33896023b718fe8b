"""Matches a later table's rows to a space's objects, and refuses an order that looks wrong."""

from contextlib import suppress
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import BadInput, quoted
from stream_app.tables.objects import read_decision, read_ids, some_of
from stream_app.tables.options import ColumnOptions
from stream_app.tables.selection import columns_named
from stream_app.tables.table import Column, Table
from stream_app.tables.words import read_words

# Every column is looked at, so the first rows decide which deserve a full reading.
_SAMPLE = 1000
# Labels may have been corrected since the table was made, but not this many.
_LABELS_AMISS = 0.1


@dataclass(frozen=True)
class Target:
    """A space's objects and their labels, as text, and the columns that it remembers."""

    objects: pa.Array
    labels: pa.Array
    id_column: str | None = None
    decision_column: str | None = None


@dataclass(frozen=True)
class Match:
    """`objects` are those that have a row, in the space's order, and `rows` are theirs.

    `reserved` names the columns that are not attributes.
    """

    id_column: str | None
    objects: pa.Array
    rows: pa.Array | None
    reserved: set[str]
    notes: list[str]

    def ordered(self, values: pa.Array) -> pa.Array:
        return values if self.rows is None else values.take(self.rows)


def match(table: Table, options: ColumnOptions, target: Target) -> Match:
    id_column = table.chosen(options.id, "--id", target.id_column)
    decision = table.chosen(None, "--decision", target.decision_column)
    settled = columns_named(table, (*options.ignore, *options.keep))
    unsettled = [name for name in table.names if name not in settled and name != id_column]
    objects, labels, rows, notes = target.objects, target.labels, None, []
    if id_column is None:
        _require_order(table, unsettled, target, decision)
        if target.id_column is not None:
            notes.append(
                f"The table has no column {quoted(target.id_column)}, so its rows were matched "
                "to the objects by their order."
            )
    elif not (ids := read_ids(table.column(id_column))).equals(objects):
        places = pc.index_in(ids, objects)
        if places.null_count:
            raise BadInput(
                f"Column {quoted(id_column)} has ids unknown to the space: "
                f"{some_of(ids.filter(pc.is_null(places)))}. Correct them, or add those "
                "objects first."
            )
        rows, labels = pc.sort_indices(places), labels.take(places)
        objects = ids.take(rows)
    reserved = {id_column, decision, table.chosen(None, "--id", target.id_column)}
    if target.decision_column is None:
        for name in unsettled:
            if _holds_labels(table.column(name), labels):
                reserved.add(name)
                notes.append(f"Skipped {quoted(name)}: it holds the labels. --keep adds it.")
    return Match(id_column, objects, rows, {name for name in reserved if name}, notes)


def _require_order(table: Table, names: list[str], target: Target, decision: str | None) -> None:
    if table.row_count != len(target.objects):
        raise BadInput(
            f"The table has {table.row_count:,} rows, but the space has {len(target.objects):,} "
            "objects. Without --id, rows are matched to objects by their order."
        )
    for name in names:
        if _holds_shuffled_ids(table.column(name), target.objects):
            raise BadInput(
                f"Column {quoted(name)} holds the space's ids in another order. Give --id to "
                "match rows by it. To match them by their order, --ignore or --keep the column."
            )
    if decision in names:
        same = _same_labels(table.column(decision), target.labels)
        if same.false_count > max(1, _LABELS_AMISS * len(same)):
            raise BadInput(
                f"Column {quoted(decision)} differs from the space's labels in "
                f"{same.false_count:,} rows, so the rows seem to be in another order. Give --id, "
                "or --ignore the column to match them by their order."
            )


def _head(column: Column) -> Column:
    return replace(column, cells=column.cells[:_SAMPLE])


def _holds_shuffled_ids(column: Column, objects: pa.Array) -> bool:
    """A few ids may be mistyped, blank or repeated."""
    with suppress(BadInput):
        head = read_words(_head(column))
        rows = len(head.codes)
        # Many a count or an age is also some object's number, so numbers must nearly all be ids.
        numbers = pc.all(pc.utf8_is_digit(objects[:_SAMPLE])).as_py()
        needed = max(2, min(0.8 * rows, rows - 1) if numbers else rows // 2 + 1)
        if len(head.distinct) < needed or pc.is_in(objects, head.distinct).true_count < needed:
            return False
        words = read_words(column)
        ids = words.per_row(words.distinct)
        return bool(pc.any(pc.is_in(ids.filter(pc.not_equal(ids, objects)), objects)).as_py())
    return False


def _same_labels(column: Column, labels: pa.Array) -> pa.Array:
    """For each row that has a label both in the table and in the space."""
    with suppress(BadInput):
        return pc.equal(read_decision(column).cast(pa.string()), labels).drop_null()
    return pa.nulls(0, pa.bool_())


def _holds_labels(column: Column, labels: pa.Array) -> bool:
    if _same_labels(_head(column), labels[:_SAMPLE]).false_count:
        return False
    same = _same_labels(column, labels)
    is_whole = same.true_count == len(labels) - labels.null_count
    return bool(is_whole and pc.count_distinct(labels).as_py() > 1)
