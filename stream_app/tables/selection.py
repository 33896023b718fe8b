"""Resolves the column names in a user's options against a table."""

import csv
from collections.abc import Collection
from dataclasses import dataclass, replace

from stream_app.errors import BadInput, quoted
from stream_app.tables.options import ColumnOptions
from stream_app.tables.table import Table, listed


@dataclass(frozen=True)
class Selection:
    """Attributes by name: a column's, or that of an interval made of two columns."""

    used: list[str]
    ungrouped: list[str]
    groups: list[tuple[str, list[str]]]
    ends: dict[str, tuple[str, str]]
    text: set[str]
    insisted: set[str]
    edges: dict[str, list[float]]


def select(table: Table, options: ColumnOptions, reserved: Collection[str]) -> Selection:
    """`reserved` holds the id and the decision, which are never attributes."""
    ends = _interval_ends(table, options, reserved)
    # An interval takes the place of its low column, and other options can name it.
    lows = {low: [name for name in ends if ends[name][0] == low] for low, _ in ends.values()}
    consumed = {column for pair in ends.values() for column in pair}
    cells = {
        name: cells
        for column, cells in table.cells.items()
        for name in lows.get(column, [] if column in consumed else [column])
    }
    view = replace(table, cells=cells)

    def named(entries: tuple[str, ...], flag: str) -> set[str]:
        return {name for entry in entries for name in _find_all(view, entry, flag)}

    only, ignored = named(options.only, "--only"), named(options.ignore, "--ignore")
    kept = named(options.keep, "--keep")
    groups = []
    for entry in options.group:
        name, members = _definition(view, entry, "--group")
        _refuse_reserved(members, {*reserved, *ignored}, "--group")
        groups.append((name or "+".join(members), members))
    _refuse_reserved(sorted(kept), {*reserved, *ignored}, "--keep")
    grouped = {member for _, members in groups for member in members}
    ungrouped = [
        name
        for name in view.names
        if name not in reserved
        and name not in ignored
        and (name in only or (not only and name not in grouped))
    ]
    wanted = grouped.union(ungrouped)
    used = [name for name in view.names if name in wanted]
    text = named(options.text, "--text")
    edges = {view.find(name, "--edges"): cuts for name, cuts in options.cuts().items()}
    if uncut := [name for name in edges if name not in wanted or name in text or name in ends]:
        raise BadInput(f"--edges is for columns of numbers that are used, not {listed(uncut)}.")
    return Selection(used, ungrouped, groups, ends, text, kept | grouped, edges)


def columns_named(table: Table, entries: tuple[str, ...]) -> set[str]:
    """The table's columns among those that flags name. `select` refuses the other names."""
    parts = (part for entry in entries for part in (entry, *_split(entry)))
    return {name for part in parts for name in table.matches(part)}


def _interval_ends(
    table: Table, options: ColumnOptions, reserved: Collection[str]
) -> dict[str, tuple[str, str]]:
    ends: dict[str, tuple[str, str]] = {}
    for entry in options.interval:
        name, members = _definition(table, entry, "--interval")
        if len(members) != 2:
            raise BadInput(f"--interval takes two columns, as NAME=low,high, not {quoted(entry)}.")
        _refuse_reserved(members, reserved, "--interval")
        name = name or "..".join(members)
        if name in ends or (name in table.cells and name not in members):
            raise BadInput(f"--interval needs a new name, and {quoted(name)} is taken.")
        ends[name] = (members[0], members[1])
    return ends


def _definition(table: Table, entry: str, flag: str) -> tuple[str, list[str]]:
    """Split NAME=a,b into its name, which may be left out, and its columns."""
    name, equals, members = entry.partition("=")
    if not equals or all(table.matches(part) for part in _split(entry)):
        name, members = "", entry
    columns = _find_all(table, members, flag)
    if len(set(columns)) < len(columns):
        raise BadInput(f"{flag} {quoted(entry)} names a column twice.")
    return name.strip(), columns


def _find_all(table: Table, entry: str, flag: str) -> list[str]:
    parts = [entry] if table.matches(entry) else _split(entry)
    return [table.find(part, flag) for part in parts]


def _split(entry: str) -> list[str]:
    """Names between commas. A name that holds a comma stands in double quotes."""
    try:
        return next(csv.reader([entry], skipinitialspace=True)) or [entry]
    except csv.Error:
        return [entry]


def _refuse_reserved(names: list[str], reserved: Collection[str], flag: str) -> None:
    if clashes := [name for name in names if name in reserved]:
        raise BadInput(
            f"{flag} cannot use the id, the decision or an ignored column: {listed(clashes)}."
        )
