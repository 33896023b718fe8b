"""Reads later rows for a space's columns, each cell as it would have been read at first."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import pyarrow as pa

from stream_app.core.description import Description, stored_names
from stream_app.errors import quoted
from stream_app.tables import attributes
from stream_app.tables.numerals import parse_numbers
from stream_app.tables.objects import read_decision
from stream_app.tables.table import Column, Table
from stream_app.tables.words import read_words


@dataclass(frozen=True)
class Recipe:
    """How to read one column: under its name in the space, or else from the `origin` columns."""

    stored: str
    origin: tuple[str, ...]
    kind: str
    relative_error: float | None
    letter_case: str | None
    missing: tuple[str, ...]

    def headers(self, table: Table) -> tuple[str, ...]:
        return (self.stored,) if table.matches(self.stored) else self.origin

    def is_in(self, table: Table) -> bool:
        return any(map(table.matches, self.headers(table)))


def stored_by_column(described: Description) -> dict[str, str]:
    """For each of a structure's columns, its name in the space."""
    return dict(zip(described["columns"], stored_names(described), strict=True))


def first_users(structures: Mapping[str, Description]) -> dict[str, tuple[Description, str]]:
    """By stored column, the structure that says how it is read, and its own name for it.

    Tolerance takes numbers too, while no other relation takes intervals, so it comes last.
    """
    users: dict[str, tuple[Description, str]] = {}
    for described in sorted(
        structures.values(),
        key=lambda each: (each["relation"]["kind"] == "tolerance", each.get("follows", False)),
    ):
        for name, stored in stored_by_column(described).items():
            users.setdefault(stored, (described, name))
    return users


def recipes(structures: Mapping[str, Description], kinds: Mapping[str, str]) -> dict[str, Recipe]:
    """By stored column. `kinds` says what each holds now."""
    return {stored: _recipe(*user, kinds) for stored, user in first_users(structures).items()}


def read_rows(
    table: Table, structures: Mapping[str, Description], kinds: Mapping[str, str], whole: bool
) -> dict[str, dict[str, pa.Array]]:
    """Values by structure and column. Unless it must be `whole`, the table may lack columns."""
    shared, read = recipes(structures, kinds), cache(partial(read_column, table))
    rows: dict[str, dict[str, pa.Array]] = {name: {} for name in structures}
    for name, described in structures.items():
        for column, stored in stored_by_column(described).items():
            follows = described.get("follows")
            recipe = shared[stored] if follows else _recipe(described, column, kinds)
            for header in recipe.headers(table) if whole else ():
                table.find(header, f"needed by structure {quoted(name)}")
            rows[name][column] = read(recipe) if recipe.is_in(table) else pa.nulls(table.row_count)
    return rows


def read_labels(table: Table, name: str, structures: Mapping[str, Description]) -> pa.Array:
    """What marked a missing value in the first table also marks a missing label."""
    markers = (mark for each in structures.values() for mark in each["source"].get("missing", ()))
    return read_decision(_column(table, name, tuple(markers)))


def _recipe(described: Description, column: str, kinds: Mapping[str, str]) -> Recipe:
    source, relation = described["source"], described["relation"]
    stored = described.get("stored_as", {}).get(column, column)
    kind = source.get("kinds", {}).get(column) or kinds[stored]
    if relation["kind"] == "tolerance":
        kind = "interval"
    elif column in relation.get("edges", ()):
        kind = "number"
    return Recipe(
        stored,
        tuple(source.get("ends", {}).get(column, [column])),
        kind,
        source.get("relative_error"),
        # Without a record, the stored text is as it was sent, so folding would never match it.
        source.get("letter_case") if source else "keep",
        tuple(source.get("missing", ())),
    )


def _column(table: Table, name: str, missing: tuple[str, ...]) -> Column:
    markers = tuple(dict.fromkeys(table.options.missing + missing))
    return replace(table.column(name), options=replace(table.options, missing=markers))


def read_column(table: Table, recipe: Recipe) -> pa.Array:
    names = (table.find(name, f"for {quoted(recipe.stored)}") for name in recipe.headers(table))
    column, *high = (_column(table, name, recipe.missing) for name in names)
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
            letter_case = recipe.letter_case or ("keep" if table.options.letter_case else None)
            text = attributes.text_attribute(read_words(column))
            return attributes.settle_case(text, letter_case).values
        case "empty":
            return attributes.infer(column).values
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
