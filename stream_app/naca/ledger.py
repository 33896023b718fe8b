"""What a space's accepted commands said. They were checked when accepted, and not again here.

A command is only noted, at the cost of its own size. Nothing is counted until votes are asked for.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from stream_app.errors import DamagedLog, quoted
from stream_app.naca import cells
from stream_app.naca.cells import Column
from stream_app.naca.columns import NOWHERE, Positions, StoredColumn, plain, take
from stream_app.naca.learned import by_lead
from stream_app.naca.objects import Objects, as_ids
from stream_app.naca.partitions import Equivalence
from stream_app.naca.table import Table, Use
from stream_app.naca.tolerance import Tolerance
from stream_app.naca.votes import Approximation, Decision, Relation, Thresholds

_RELATIONS: dict[str, Callable[[Mapping[str, Any]], Relation]] = {
    "equivalence": Equivalence,
    "bins": Equivalence,
    "tolerance": Tolerance,
}


class Ledger:
    def __init__(
        self,
        objects: Column | None,
        decision: Column,
        beta: float,
        min_support: int,
        models: Sequence[str],
    ) -> None:
        self.models: dict[str, Mapping[str, Any]] = {name: {"kind": name} for name in models}
        numbers = np.arange(1, len(decision) + 1)
        self.objects = Objects(pa.array(numbers) if objects is None else objects)
        self.table = Table(self.objects)
        self._beta = beta
        self._min_support = min_support
        self._labels = StoredColumn(plain(decision))
        self._relations: dict[str, Relation] = {}
        self._decision: Decision | None = None
        self._votes: dict[str, dict[Thresholds, Approximation]] = {}
        self._learned: dict[str, Approximation] = {}

    def restore(
        self,
        columns: Mapping[str, Column],
        structures: Mapping[str, tuple[Use, Mapping[str, Any]]],
        models: Mapping[str, Mapping[str, Any]],
    ) -> None:
        """Start from a checkpoint. `columns` have a cell for each present object."""
        placed = self._by_position(columns, None)
        self.table.columns = {name: StoredColumn(cells) for name, cells in placed.items()}
        for name, (use, relation) in structures.items():
            self.table.uses[name] = use
            self._relations[name] = _RELATIONS[relation["kind"]](relation)
        for name, definition in models.items():
            self.put_model(name, definition, first=False)

    def renumber(self) -> None:
        labels = take(self._labels.cells(self.objects.size), np.flatnonzero(self.objects.present))
        self._labels, self.objects = StoredColumn(labels), self.objects.renumbered()
        self.table.renumber(self.objects)
        self._forget_votes()

    def add_structure(
        self,
        name: str,
        columns: Mapping[str, Column] | Sequence[str],
        relation: Mapping[str, Any],
        objects: Column | None = None,
    ) -> None:
        """`relation` is explicit, and for bins gives `edges` by column."""
        if isinstance(columns, Mapping):
            if self.table.bring(name, self._by_position(columns, objects)):
                self._learned.clear()
        else:
            self.table.follow(name, columns)
        self._relations[name] = _RELATIONS[relation["kind"]](relation)

    def replace_structure(
        self,
        name: str,
        columns: Mapping[str, Column] | Sequence[str],
        relation: Mapping[str, Any],
        objects: Column | None = None,
    ) -> None:
        self._require_structure(name)
        self.add_structure(name, columns, relation, objects)
        for other, use in self.table.uses.items():
            if other == name or use.follows:
                self._votes.pop(other, None)

    def remove_structure(self, name: str) -> None:
        self._require_structure(name)
        self.table.release(name)
        del self._relations[name]
        self._votes.pop(name, None)

    def put_model(self, name: str, definition: Mapping[str, Any], first: bool) -> None:
        """`definition` has only the fields that were given."""
        earlier = self.models.get(name)
        if definition or not (first and earlier):
            self.models[name] = {"kind": earlier["kind"] if earlier else name, **definition}
            structures = definition.get("structures", ())
            self.table.keep(name, {n for each in structures for by in each.values() for n in by})
            self._learned.pop(name, None)
        if first:
            self.models = {name: self.models[name]} | self.models

    def remove_model(self, name: str) -> None:
        del self.models[name]
        self.table.keep(name, set())

    def upsert(
        self,
        objects: Column,
        columns: Mapping[str, Column] | None = None,
        decision: Column | None = None,
        remove: Column | None = None,
    ) -> None:
        positions = self._admit(as_ids(objects), [] if remove is None else remove)
        for name, values in (columns or {}).items():
            self.table.columns[name].write(positions, values, self.objects.size)
        if decision is not None:
            self._labels.write(positions, decision, self.objects.size)

    def upsert_records(self, records: Sequence[Mapping[str, Any]]) -> None:
        ids = as_ids([record["object"] for record in records])
        positions = self._admit(ids, [record.get("remove") for record in records])
        size = self.objects.size
        for position, record in zip(positions, records, strict=True):
            for name, cell in (record.get("values") or {}).items():
                self.table.columns[name].write([position], [cell], size)
            if "label" in record:
                self._labels.write([position], [record["label"]], size)

    def label_objects(self, labels: Mapping[str, Any]) -> None:
        self.objects.positions(labels)
        self.upsert(list(labels), decision=list(labels.values()))

    def add_objects(
        self, objects: Column, decision: Column, structures: Mapping[str, Mapping[str, Column]]
    ) -> dict[str, dict[str, str]]:
        """Return the new stored names of the columns that split off, by structure and column."""
        columns, renamed = self.table.split(structures)
        self.upsert(objects, columns, decision)
        return renamed

    def remove_objects(self, objects: Column) -> None:
        self.objects.positions(as_ids(objects))
        self.upsert(objects, remove=[True] * len(objects))

    @property
    def decision(self) -> Decision:
        if self._decision is None:
            present = self.objects.present
            codes, values = cells.encode(self._labels.cells(len(present)))
            names = [cells.spelled(value) for value in cells.python_cells(values)]
            used = np.flatnonzero(np.bincount(codes[present])).tolist()
            classes = sorted({name for code in used if (name := names[code]) is not None})
            index_of: dict[str | None, int] = {name: index for index, name in enumerate(classes)}
            indices = np.array([index_of.get(name, len(classes)) for name in names], np.int64)
            labels = cells.compact(indices, len(classes)).take(codes)
            labels[~present] = len(classes)
            self._decision = Decision(classes, labels, present, self._thresholds({}, classes))
        return self._decision

    def decision_under(self, definition: Mapping[str, Any]) -> Decision:
        thresholds = self._thresholds(definition, self.decision.classes)
        is_usual = thresholds == self.decision.thresholds
        return self.decision if is_usual else replace(self.decision, thresholds=thresholds)

    def votes(self, name: str, decision: Decision, advance: Callable[[int], None]) -> Approximation:
        """A structure's votes, which are kept until the objects, labels or values change."""
        kept = self._votes.setdefault(name, {})
        if decision.thresholds not in kept:
            stored = self.table.uses[name].stored
            columns = {column: self.table.cells(stored[column]) for column in stored}
            kept[decision.thresholds] = self._relations[name].votes(columns, decision, advance)
        return kept[decision.thresholds]

    def learned_sets(self, model: str) -> Approximation:
        """They are kept in the same way."""
        if model not in self._learned:
            decision = self.decision_under(definition := self.models[model])
            self._learned[model] = by_lead(definition, self.table.cells, decision)
        return self._learned[model]

    def pending_comparisons(self, name: str, decision: Decision) -> int:
        is_kept = decision.thresholds in self._votes.get(name, ())
        width = 0 if is_kept else len(self.table.uses[name].stored)
        return width and width * self._relations[name].comparisons(decision)

    def _thresholds(self, definition: Mapping[str, Any], classes: list[str]) -> Thresholds:
        """A side's own beta goes before the model's, and that before the space's."""

        def betas(side: str) -> tuple[float, ...]:
            chosen = dict.fromkeys(classes, self._beta)
            for given in (definition.get("beta", {}), definition.get(side, {})):
                chosen |= given if isinstance(given, Mapping) else dict.fromkeys(classes, given)
            return tuple(map(chosen.__getitem__, classes))

        min_support = definition.get("min_support", self._min_support)
        return Thresholds(betas("lower_beta"), betas("upper_beta"), min_support)

    def _forget_votes(self) -> None:
        self._decision = None
        self._votes.clear()
        self._learned.clear()

    def _admit(self, ids: list[str], remove: Column) -> list[int]:
        """Let objects join and leave. Return each row's position, or NOWHERE if it is undone."""
        objects, position_of = self.objects, self.objects.position_of
        self._forget_votes()
        removed_in = {ids[row]: row for row, flag in enumerate(cells.python_cells(remove)) if flag}
        blanked = [position_of[id] for id in removed_in if id in position_of]
        for column in (self._labels, *self.table.columns.values()) if blanked else ():
            column.write(blanked, [None] * len(blanked), objects.size)
        for id, last_row in {id: row for row, id in enumerate(ids)}.items():
            if removed_in.get(id) == last_row:
                if id in position_of:
                    objects.leave(id)
            elif id not in position_of:
                objects.join(id)
        return [
            position_of[id] if row > removed_in.get(id, -1) else NOWHERE
            for row, id in enumerate(ids)
        ]

    def _by_position(
        self, columns: Mapping[str, Column], objects: Column | None
    ) -> dict[str, Column]:
        """A command has cells for `objects`, or else for the present objects in their order."""
        size = self.objects.size
        if objects is None and all(len(values) == size for values in columns.values()):
            return {name: plain(values) for name, values in columns.items()}
        positions: Positions = np.flatnonzero(self.objects.present)
        if objects is not None:
            positions = self.objects.positions(as_ids(objects))
        placed = {name: StoredColumn() for name in columns}
        for name, column in placed.items():
            column.write(positions, columns[name], size)
        return {name: column.cells(size) for name, column in placed.items()}

    def _require_structure(self, name: str) -> None:
        if name not in self._relations:
            raise DamagedLog(f"The log changes structure {quoted(name)}, which does not exist.")
