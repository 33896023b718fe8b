"""The stored columns: which structures use each, and the name under which it is kept."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stream_app.errors import DamagedLog, quoted
from stream_app.naca.cells import Column
from stream_app.naca.columns import StoredColumn, equal, plain, take
from stream_app.naca.objects import Objects


class Use(NamedTuple):
    """A structure either brings its columns, or follows ones that were there."""

    stored: dict[str, str]  # by the column's name in the structure
    follows: bool


class Table:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self.columns: dict[str, StoredColumn] = {}
        self.uses: dict[str, Use] = {}  # by structure
        self._kept: dict[str, set[str]] = {}  # by learned model

    def cells(self, name: str) -> Column:
        return self.columns[name].cells(self._objects.size)

    def holds(self, name: str, cells: Column) -> bool:
        """Whether the column has these cells for the present objects."""
        return equal(self._of_present(self.cells(name)), plain(cells))

    def renumber(self, objects: Objects) -> None:
        self.columns = {n: StoredColumn(self._of_present(self.cells(n))) for n in self.columns}
        self._objects = objects

    def follow(self, structure: str, names: Sequence[str]) -> None:
        for name in set(names) - self.columns.keys():
            raise DamagedLog(f"The log follows column {quoted(name)}, which does not exist.")
        self._set_use(structure, Use({name: name for name in names}, follows=True))

    def keep(self, model: str, names: set[str]) -> None:
        for name in names - self.columns.keys():
            raise DamagedLog(f"The log follows column {quoted(name)}, which does not exist.")
        before, self._kept[model] = self._kept.get(model, set()), names
        self._drop_unused(before)

    def bring(self, structure: str, columns: Mapping[str, Column]) -> bool:
        """`columns` are plain, and by position. Return whether they overwrote any."""
        overwrote = False
        before = self.uses.get(structure, Use({}, follows=False))
        stored: dict[str, str] = {}
        for column, cells in columns.items():
            name = before.stored.get(column, column)
            if name not in self.columns or not self.holds(name, self._of_present(cells)):
                its_own = name in before.stored.values() and self._bringers(name) <= {structure}
                is_free = its_own or not self._is_used(name)
                if name in self.columns and (not is_free or name in stored.values()):
                    name = _free_name(structure, column, self.columns)
                overwrote |= name in self.columns
                self.columns[name] = StoredColumn(cells)
            stored[column] = name
        self._set_use(structure, Use(stored, follows=False))
        return overwrote

    def release(self, structure: str) -> None:
        self._drop_unused(self.uses.pop(structure).stored.values())

    def split(
        self, given: Mapping[str, Mapping[str, Column]]
    ) -> tuple[dict[str, Column], dict[str, dict[str, str]]]:
        """New objects' cells by stored name, from their cells by structure and column.

        A bringer that disagrees with an earlier one gets a copy of the column that they shared.
        The second result has the copies' names, by structure and column.
        """
        cells: dict[str, Column] = {}
        renamed: dict[str, dict[str, str]] = {}
        for structure, use in self.uses.items():
            for column, name in () if use.follows else list(use.stored.items()):
                own = given[structure][column]
                if name in cells and not equal(plain(cells[name]), plain(own)):
                    copy = StoredColumn(self.cells(name))
                    name = _free_name(structure, column, self.columns)
                    self.columns[name] = copy
                    use.stored[column] = renamed.setdefault(structure, {})[column] = name
                cells.setdefault(name, own)
        for structure, use in self.uses.items():
            for name, own in given.get(structure, {}).items() if use.follows else ():
                cells.setdefault(name, own)
        return cells, renamed

    def _of_present(self, cells: Column) -> Column:
        everyone = self._objects.count == self._objects.size
        return cells if everyone else take(cells, np.flatnonzero(self._objects.present))

    def _bringers(self, name: str) -> set[str]:
        uses = self.uses.items()
        return {each for each, use in uses if not use.follows and name in use.stored.values()}

    def _set_use(self, structure: str, use: Use) -> None:
        before, self.uses[structure] = self.uses.get(structure), use
        if before:
            self._drop_unused(before.stored.values())

    def _is_used(self, name: str) -> bool:
        return any(name in use.stored.values() for use in self.uses.values())

    def _drop_unused(self, names: Iterable[str]) -> None:
        for name in set(names):
            if not (self._is_used(name) or any(name in kept for kept in self._kept.values())):
                del self.columns[name]


def _free_name(structure: str, column: str, taken: Collection[str]) -> str:
    name = f"{structure}/{column}"
    while name in taken:
        name += "'"
    return name
