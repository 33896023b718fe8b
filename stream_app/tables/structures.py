"""Chooses the relation for one or more attributes, and records how they were read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from stream_app.errors import BadInput, quoted
from stream_app.tables.attributes import Attribute, numbers_as_intervals
from stream_app.tables.options import ColumnOptions
from stream_app.tables.table import Table, listed


@dataclass(frozen=True)
class PlannedStructure:
    """A structure to add. `source` lets `read_rows` read later rows in the same way."""

    name: str
    columns: dict[str, pa.Array]
    relation: dict[str, Any]
    source: dict[str, Any]
    note: str


@dataclass(frozen=True)
class StructureMaker:
    """`binned` names the attributes to cut into even bins, and `edges` cuts others."""

    table: Table
    options: ColumnOptions
    binned: set[str]
    edges: dict[str, list[float]]

    def make(self, name: str, members: Sequence[Attribute]) -> PlannedStructure:
        if self.needs_tolerance(members):
            return self._tolerance(name, members)
        bins = self.options.bins
        cut = [member.name for member in members if member.name in self.binned]
        relation: dict[str, Any]
        if len(cut) == len(members):
            relation, note = {"kind": "bins", "count": bins}, f"{bins} equal-frequency bins"
            note += " in each column" if len(members) > 1 else ""
        elif cut:
            relation = {"kind": "bins", "count": dict.fromkeys(cut, bins)}
            note = f"{bins} equal-frequency bins in {len(cut)} of {len(members)} columns"
        else:
            relation, note = {"kind": "equivalence"}, _describe_values(members)
        if edges := {
            each.name: self.edges[each.name] for each in members if each.name in self.edges
        }:
            relation = {"kind": "bins", "edges": edges}
            relation |= {"count": dict.fromkeys(cut, bins)} if cut else {}
            note = "bins at the given edges"
        if self.options.missing_is_value:
            relation["missing"] = "value"
        columns = {member.name: member.values for member in members}
        source = self._source({member.name: member.kind for member in members})
        return PlannedStructure(name, columns, relation, source, note)

    def needs_tolerance(self, members: Sequence[Attribute]) -> bool:
        return any(member.kind == "interval" for member in members)

    def incomparable(self, members: Sequence[Attribute]) -> list[str]:
        """The categories among members that tolerance would have to compare."""
        categories = [member.name for member in members if member.kind in ("text", "boolean")]
        return categories if self.needs_tolerance(members) else []

    def _tolerance(self, name: str, members: Sequence[Attribute]) -> PlannedStructure:
        if categories := self.incomparable(members):
            raise BadInput(
                f"--group {quoted(name)} mixes intervals with categories ({listed(categories)}). "
                "A tolerance relation compares only numbers and intervals."
            )
        if cut := [member.name for member in members if member.name in self.edges]:
            raise BadInput(f"--edges cannot cut {listed(cut)} in a --group with intervals.")
        options = self.options
        columns = {
            member.name: member.values
            if member.kind == "interval"
            else numbers_as_intervals(member.values, self.table.column(member.name), None)
            for member in members
        }
        source = self._source(dict.fromkeys(columns, "interval"))
        note = f"intervals, tolerance at similarity {options.similarity}"
        if ends := {member.name: list(member.ends) for member in members if member.ends}:
            source["ends"] = ends
        if options.relative_error and len(ends) < len(members):
            source["relative_error"] = options.relative_error
            note += f", plain numbers ±{100 * options.relative_error:g}%"
        return PlannedStructure(name, columns, options.tolerance(), source, note)

    def _source(self, kinds: dict[str, str]) -> dict[str, Any]:
        source: dict[str, Any] = {"kinds": kinds}
        read_options = self.table.options
        if read_options.letter_case and "text" in kinds.values():
            source["letter_case"] = read_options.letter_case
        if read_options.missing:
            source["missing"] = list(read_options.missing)
        return source


def _describe_values(members: Sequence[Attribute]) -> str:
    if len(members) > 1:
        return f"equal values in {len(members)} columns"
    values = members[0].values
    is_text = pa.types.is_dictionary(values.type)
    count = len(values.dictionary) if is_text else pc.count_distinct(values).as_py()
    if count == 1 and not values.null_count:
        return "constant, so it tells no objects apart"
    note = f"{count:,} distinct value{'' if count == 1 else 's'}"
    return f"{note}, {values.null_count:,} missing" if values.null_count else note
