"""Reads new objects for a space's structures, each cell as it would have been read at first."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from stream_app.errors import quoted
from stream_app.tables import attributes
from stream_app.tables.numerals import parse_numbers
from stream_app.tables.objects import read_decision, read_ids
from stream_app.tables.table import Column, Table
from stream_app.tables.words import read_words

# Keys: "columns" (names), "relation", "source" (may be empty) and "kinds" (by column).
StructureInfo = Mapping[str, Any]


@dataclass(frozen=True)
class Rows:
    """`structures` holds the values by structure, then by column, in the table's row order."""

    objects: pa.Array | None
    decision: pa.Array | None
    structures: dict[str, dict[str, pa.Array]]


@dataclass(frozen=True)
class _Recipe:
    """How to read one column. Structures that share a recipe share the result."""

    columns: tuple[str, ...]
    kind: str
    relative_error: float | None
    letter_case: str | None
    missing: tuple[str, ...]


def read_rows(
    table: Table,
    structures: Mapping[str, StructureInfo],
    id: str | None = None,
    decision: str | None = None,
) -> Rows:
    """Columns that no structure uses are not read."""
    objects = None if id is None else read_ids(table.column(table.find(id, "--id")))
    recipes = {
        name: {column: _recipe(table, name, info, column) for column in info["columns"]}
        for name, info in structures.items()
    }
    distinct = dict.fromkeys(each for columns in recipes.values() for each in columns.values())
    arrays = {recipe: _follow(table, recipe) for recipe in distinct}
    labels = None
    if decision is not None:
        markers = tuple(marker for recipe in distinct for marker in recipe.missing)
        labels = read_decision(_column(table, table.find(decision, "--decision"), markers))
    values = {
        name: {column: arrays[recipe] for column, recipe in columns.items()}
        for name, columns in recipes.items()
    }
    return Rows(objects, labels, values)


def _recipe(table: Table, structure: str, info: StructureInfo, column: str) -> _Recipe:
    source, relation = info.get("source") or {}, info.get("relation") or {}
    kinds = {**(info.get("kinds") or {}), **source.get("kinds", {})}
    kind = "interval" if relation.get("kind") == "tolerance" else kinds.get(column, "mixed")
    names = source.get("ends", {}).get(column, [column])
    # Without a record, the stored text is as it was sent, so folding would never match it.
    letter_case = source.get("letter_case") or ("keep" if table.options.letter_case else None)
    return _Recipe(
        tuple(table.find(name, f"needed by structure {quoted(structure)}") for name in names),
        kind,
        source.get("relative_error"),
        letter_case if source else "keep",
        tuple(source.get("missing", ())),
    )


def _column(table: Table, name: str, missing: tuple[str, ...]) -> Column:
    markers = tuple(dict.fromkeys(table.options.missing + missing))
    return replace(table.column(name), options=replace(table.options, missing=markers))


def _follow(table: Table, recipe: _Recipe) -> pa.Array:
    column, *high = (_column(table, name, recipe.missing) for name in recipe.columns)
    if high:
        return attributes.join_ends(column.name, column, high[0]).values
    match recipe.kind:
        case "interval":
            return attributes.read_intervals(column, recipe.relative_error)
        case "number":
            return attributes.read_numbers(column)
        case "boolean":
            return attributes.read_booleans(column)
        case "text":
            return attributes.settle_case(
                attributes.text_attribute(read_words(column)), recipe.letter_case
            ).values
    return _read_mixed(column)


def _read_mixed(column: Column) -> pa.Array:
    """A raw command may have put both 1 and "1" in a column; a table cannot say which it means."""
    attribute = attributes.infer(column)
    if (words := attribute.words) is not None:
        words.refuse(
            parse_numbers(words.distinct, words).is_valid(),
            "could be a number or text, and the space holds both in this column. Send these "
            "objects as a JSON command, or put numbers and text in separate tables.",
        )
    return attribute.values
