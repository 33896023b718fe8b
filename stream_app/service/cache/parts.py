"""The large parts of a space, which only some commands need: columns, and overlapping counts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import ref

import numpy as np
import orjson

from stream_app.core.kernels.bits import Positions
from stream_app.core.kernels.indexes import ABSENT
from stream_app.core.relations.counts import Counts
from stream_app.core.state import State
from stream_app.core.table.columns import CodedColumn
from stream_app.service.cache import arrays, layout
from stream_app.service.cache.checksums import Section
from stream_app.service.cache.layout import COLUMN, COUNTS, Fetched, Part
from stream_app.service.cache.pages import Pages, from_pages
from stream_app.service.ports import Fields, Update


class _Held(NamedTuple):
    """A part that is both in memory and in the cache."""

    number: int
    pages: Pages
    values: Section


class Parts:
    """`entries` go by key: `COLUMN` or `COUNTS`, and then the column's or the structure's name."""

    def __init__(self, space: str, index: Section, entries: dict[str, Part]) -> None:
        self._space, self._index, self.entries = space, index, entries
        self._held: dict[str, _Held] = {}
        # A column that is still the same object has only been edited.
        self._columns: dict[str, ref[object]] = {}
        self._next_number = max((each["number"] for each in entries.values()), default=-1) + 1
        self.stored_bytes = sum(each["bytes"] for each in entries.values())
        self.held_bytes = 0

    def missing(self, columns: Iterable[str] | None) -> dict[str, Part]:
        """Those of these columns that are only in the cache. None asks for every part."""
        keys = self.entries if columns is None else (COLUMN + name for name in columns)
        return {k: self.entries[k] for k in keys if k in self.entries and k not in self._held}

    def take(self, state: State, wanted: dict[str, Part], found: Fetched) -> dict[str, Counts]:
        """Put the columns in the state. Return the counts by structure."""
        counts = {}
        for key, part in wanted.items():
            pages, values = layout.part_sections(part["number"])
            self._held[key] = _Held(
                part["number"], Pages(found.sections[pages], part["shapes"]), found.sections[values]
            )
            self.held_bytes += part["bytes"]
            if key.startswith(COUNTS):
                stored = from_pages(part["shapes"], found.fields[pages])
                counts[key.removeprefix(COUNTS)] = Counts(**stored)
                continue
            name = key.removeprefix(COLUMN)
            state.columns[name] = arrays.column_of(part, found.fields[pages], found.fields[values])
            self._columns[key] = ref(state.columns[name])
            state.put_away.remove(name)
        return counts

    def release(self, state: State) -> None:
        state.put_away |= state.columns.keys()
        state.columns.clear()
        self._held, self._columns, self.held_bytes = {}, {}, 0

    def column_updates(self, state: State, name: str, edited: Positions) -> Iterator[Update]:
        key, column = COLUMN + name, state.columns[name]
        held, stored = self._hold(key), arrays.column_arrays(column)
        is_edit = key in self._columns and self._columns[key]() is column
        self._columns[key] = ref(column)
        changed, gap = {"values": edited * stored["values"].ndim}, ABSENT
        if isinstance(column, CodedColumn):
            dictionary = column.dictionary
            touched, dictionary.touched, gap = dictionary.touched, set(), dictionary.gap
            numbers = [code for code in touched if code < len(dictionary.numbers)]
            changed["numbers"] = np.array(numbers, np.int64)
            values = arrays.value_fields(dictionary, touched if is_edit else None)
        else:
            values = Fields()
        yield held.values.change(values) if is_edit else held.values.replace(values)
        yield held.pages.update(stored, changed if is_edit else None)
        yield self._enter(key, held, column.nbytes, column.kind, gap)

    def counts_updates(self, structure: str, counts: Counts) -> Iterator[Update]:
        held, stored = self._hold(COUNTS + structure), counts._asdict()
        yield held.pages.update(stored)
        yield self._enter(COUNTS + structure, held, 2 * counts.slots.nbytes, "", ABSENT)

    def dropping_unused(self, state: State) -> Iterator[Update]:
        """A part that was in the cache has been fetched, or it could not have gone."""
        overlapping = (name for name, each in state.structures.items() if each.relation.overlaps)
        used = {COUNTS + name for name in overlapping} | {COLUMN + name for name in state.readings}
        for key in self.entries.keys() - used:
            held = self._held.pop(key)
            self._columns.pop(key, None)
            self._count(-self.entries.pop(key)["bytes"])
            yield from (held.pages.section.replace({}), held.values.replace({}))
            yield self._index.change({}, [key])

    def _hold(self, key: str) -> _Held:
        if key not in self._held:
            number, self._next_number = self._next_number, self._next_number + 1
            pages, values = (Section(self._space, each) for each in layout.part_sections(number))
            self._held[key] = _Held(number, Pages(pages), values)
        return self._held[key]

    def _enter(self, key: str, held: _Held, size: int, kind: str, gap: int) -> Update:
        self._count(size - (self.entries[key]["bytes"] if key in self.entries else 0))
        self.entries[key] = Part(
            number=held.number,
            shapes=held.pages.shapes,
            kind=kind,
            gap=gap,
            bytes=size,
            checksums=[held.pages.section.checksum, held.values.checksum],
        )
        return self._index.change({key: orjson.dumps(self.entries[key])})

    def _count(self, size: int) -> None:
        self.stored_bytes += size
        self.held_bytes += size
