"""Objects that join, change or leave. The other commands on objects are built on this one."""

from typing import Any, cast

import numpy as np

from stream_app.core.change import Change
from stream_app.core.inputs.cells import BadCell
from stream_app.core.inputs.columns import blaming
from stream_app.core.kernels.bits import Flags, Positions
from stream_app.core.kernels.indexes import ABSENT
from stream_app.core.limits import Limits
from stream_app.core.objects.ids import Members
from stream_app.core.objects.population import Move
from stream_app.core.relations.protocol import Overlapping
from stream_app.core.state import State
from stream_app.core.steps import checks
from stream_app.core.table.columns import CodedColumn, Column
from stream_app.core.table.records import Given, Rows, check_superseded
from stream_app.core.table.storing import admit
from stream_app.errors import quoted


class Upsert:
    """`found` has the rows' positions, if they are known. `measured` reports on every structure."""

    def __init__(
        self, state: State, rows: Rows, found: Positions | None = None, measured: bool = False
    ) -> None:
        population = state.population
        self.state, self._rows, self._measured = state, rows, measured
        for record in rows.superseded:
            checks.require_columns(state, record.get("values") or ())
            check_superseded(record)
        self._found = population.find(rows.ids) if found is None else found
        self._joins = self._found == ABSENT
        if rows.removed is not None:
            self._joins &= ~rows.removed
        self._joining = int(np.count_nonzero(self._joins))
        self._new_classes: list[str] = []
        self._labels = None if rows.labels is None else self._read_labels(rows.labels)
        if rows.every_label is not None:
            checks.read_decision(rows.every_label, state.settings, None, None)
        self._incoming = {name: self._read(name, given) for name, given in rows.columns.items()}
        classes = len(population.classes) + len(self._new_classes)
        self.shape = len(population.ids) + self._joining, classes

    def require(self, limits: Limits) -> None:
        """A removal alone makes nothing grow, and takes no more work than the addition took."""
        if self._labels is None and not (self._joining or self._incoming):
            return
        structures, seconds = self.state.structures.values(), 0.0
        objects = self.state.population.count + self._joining
        checks.require_shape(limits, objects, self.shape[1], len(structures))
        for each in structures:
            if each.relation.overlaps:
                checks.require_counts_fit(limits, each.relation, objects, self.shape[1])
                seconds += 2 * self._seconds(
                    cast(Overlapping, each.granules), each.columns, objects
                )
        limits.require("estimated_tolerance_seconds", seconds)

    def apply(self) -> Change:
        state, rows, population = self.state, self._rows, self.state.population
        classes_before, room = population.classes, population.room
        positions, held = self._found, self._found != ABSENT
        state.expect_moves(len(positions), bool(self._new_classes))
        # Objects that come or go, or start afresh, change every column.
        fresh = self._joins if rows.reset is None else self._joins | (rows.reset & held)
        leaves = None if rows.removed is None else rows.removed & held
        touches_all = bool(self._joining) or leaves is not None
        for name in state.columns.keys() - self._incoming.keys() if touches_all else ():
            if isinstance(column := state.columns[name], CodedColumn):
                column.indexed(population.selection)
        if self._joining:
            positions[self._joins] = population.reserve(rows.ids, self._joins)
        population.add_classes(self._new_classes)
        move = self._move(positions, held, fresh, leaves)
        is_wider = population.room > room
        written = set(state.columns if touches_all else self._incoming)
        for name in written:
            column, incoming = self._incoming.get(name) or (state.columns[name], None)
            state.columns[name] = column
            if is_wider:
                column.widen(population.room)
            self._write(column, rows.columns.get(name), incoming, positions, held, fresh)
            if leaves is not None:
                column.erase(positions[leaves])
        population.follow(move)
        change = state.follow(move, written, classes_before)
        change.edited, change.written = move.positions, written
        if self._joining:
            change.joined = Members.at(population.ids, positions[self._joins])
        if leaves is not None and leaves.any():
            change.left = Members.at(population.ids, np.sort(positions[leaves]))
        if self._measured:
            change.structures = state.structure_measures(list(state.structures))
        return change

    def _read_labels(self, given: Given) -> Positions:
        """In the codes that the population will have."""
        population, cells = self.state.population, given.cells
        count = len(self._rows.ids if given.rows is None else given.rows)
        if (
            isinstance(cells, list)
            and len(cells) == count
            and set(map(type, cells)) <= {str, int, type(None)}
        ):
            names = (str(label) if type(label) is int else label for label in cells)
            if None not in (codes := list(map(population.code_of.get, names))):
                return np.array(codes, np.int64)
        labels = checks.read_decision(cells, self.state.settings, count, self._rows.id_at(given))
        self._new_classes = [name for name in labels.classes if name not in population.code_of]
        new = enumerate(self._new_classes, len(population.classes) + 1)
        code_of = population.code_of | {name: code for code, name in new}
        return np.array([0, *map(code_of.__getitem__, labels.classes)], np.int64)[labels.codes]

    def _read(self, name: str, given: Given) -> tuple[Column, Any]:
        state = self.state
        if name not in state.columns:
            checks.require_columns(state, [name])
        try:
            return admit(state.columns[name], given.cells, state.readings[name], state.population)
        except BadCell:
            with blaming(f"column {quoted(name)}", self._rows.id_at(given)):
                raise

    def _seconds(self, granules: Overlapping, columns: list[str], objects: int) -> float:
        """In a space that has few objects yet, the new ones decide what the work is like."""
        moved, given = len(self._rows.ids), [self._rows.columns.get(name) for name in columns]
        if 2 * moved < objects or not all(each and each.rows is None for each in given):
            return granules.seconds(objects, moved)
        return granules.seconds(objects, moved, self._rows.as_intervals(columns))

    def _move(self, positions: Positions, held: Flags, fresh: Flags, leaves: Flags | None) -> Move:
        before = np.where(held, self.state.population.labels[positions], np.int32(ABSENT))
        after = np.where(fresh, np.int32(0), before)
        if self._rows.labels is not None:
            rows = self._rows.labels.rows
            after[slice(None) if rows is None else rows] = self._labels
        if leaves is None:
            return Move(positions, before, after)
        after[leaves] = ABSENT
        # Removing an unknown object does nothing.
        known = held | self._joins
        return Move(positions[known], before[known], after[known])

    @staticmethod
    def _write(
        column: Column,
        given: Given | None,
        incoming: Any,
        positions: Positions,
        held: Flags,
        fresh: Flags,
    ) -> None:
        if given and given.rows is None:
            column.write(positions, incoming, held)
            return
        if given:
            column.write(positions[given.rows], incoming, held[given.rows])
            fresh = fresh.copy()
            fresh[given.rows] = False
        if fresh.any():
            column.write(positions[fresh], None, held[fresh])
