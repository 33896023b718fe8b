"""A table as it was read: named columns whose cells are not yet interpreted."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property

import pyarrow as pa

from stream_app.errors import BadInput, quoted
from stream_app.tables.options import ReadOptions

MISSING_MARKERS = ("", "?", "*", "N/A", "n/a", "#N/A")
# White space, and the invisible characters that exports and copying leave around a value.
PADDING = " \t\r\n\v\f\0\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
# The usual decimal mark of a table in which even 1.234 cannot be taken at face value.
EITHER_MARK = ".,"


@dataclass(frozen=True)
class Column:
    """The cells of one column, with what is needed to interpret them and to name a bad one."""

    name: str
    cells: pa.ChunkedArray
    options: ReadOptions
    row_numbers: Sequence[int]
    usual_decimal: str | None

    def fault(self, index: int, problem: str) -> BadInput:
        return BadInput(f"Column {quoted(self.name)}, row {self.row_numbers[index]}: {problem}")


@dataclass(frozen=True)
class Table:
    """Columns by name.

    `row_numbers` are those that the user sees in an editor or a spreadsheet. `usual_decimal`
    is the decimal mark that the table's unambiguous numbers use, if they agree on one.
    """

    cells: dict[str, pa.ChunkedArray]
    options: ReadOptions
    row_numbers: Sequence[int]
    usual_decimal: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    @property
    def row_count(self) -> int:
        return len(self.row_numbers)

    def column(self, name: str) -> Column:
        return Column(name, self.cells[name], self.options, self.row_numbers, self.usual_decimal)

    def matches(self, name: str) -> list[str]:
        """The column of exactly this name, or else those that differ only in case or spacing."""
        return [name] if name in self.cells else self._names_by_key.get(_key(name), [])

    def find(self, name: str, wanted_by: str) -> str:
        """The table's own spelling of a column's name."""
        found = self.matches(name)
        if len(found) == 1:
            return found[0]
        if found:
            raise BadInput(f"{quoted(name)} ({wanted_by}) could be any of {listed(found)}.")
        message = f"The table has no column {quoted(name)} ({wanted_by})."
        if close := get_close_matches(_key(name), self._names_by_key, n=1):
            message += f" Did you mean {quoted(self._names_by_key[close[0]][0])}?"
        # The decision, which is asked for most, is usually the last.
        last = f", of which the last is {quoted(self.names[-1])}" if len(self.cells) > 12 else ""
        message += f" Its columns are {listed(self.names, 12)}{last}."
        if len(self.cells) == 1:
            message += " If that should be several columns, give --delimiter."
        raise BadInput(message)

    def chosen(self, given: str | None, flag: str, remembered: str | None) -> str | None:
        """The column that a flag names, or else the one that the space remembers, if it is here."""
        if given is not None:
            return self.find(str(given), flag)
        return self.find(remembered, flag) if remembered and self.matches(remembered) else None

    def spelled_as(self, names: Sequence[str]) -> "Table":
        """Rename the columns that differ from one of these names only in case or spacing."""
        found = {name: own[0] for name in names if len(own := self.matches(name)) == 1}
        claims = Counter(found.values())
        return self.renamed({own: name for name, own in found.items() if claims[own] == 1})

    def renamed(self, new: Mapping[str, str]) -> "Table":
        return replace(self, cells={new.get(own, own): each for own, each in self.cells.items()})

    @cached_property
    def _names_by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.cells:
            names.setdefault(_key(name), []).append(name)
        return names


def column_names(header: Sequence[object]) -> list[str]:
    """Tidy names for a header's cells. A column without one is c1, c2, … by its position."""
    names = [tidy(str(cell)) or f"c{position}" for position, cell in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BadInput(
            f"More than one column is named {listed(repeated)}. Rename them, or if that row "
            "is not the header, give --skip-rows or --no-header."
        )
    return names


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip(PADDING))


def listed(values: Sequence[object], limit: int = 5, total: int | None = None) -> str:
    """The first few values for a message, and how many more there are."""
    shown = ", ".join(quoted(value) for value in values[:limit])
    hidden = (len(values) if total is None else total) - limit
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown


def _key(name: str) -> str:
    return " ".join(tidy(name).casefold().split())
