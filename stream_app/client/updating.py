"""Changes to a space's objects and columns whose values come from a table."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from stream_app.client import tabular
from stream_app.client.loading import Loading, split_options
from stream_app.client.sending import given
from stream_app.client.tabular import Corrected, column_for
from stream_app.client.writing import Accepted
from stream_app.errors import BadInput, Code, Refusal, quoted
from stream_app.service.read.summary import Summary
from stream_app.tables import relations
from stream_app.tables.matching import Match
from stream_app.tables.objects import read_ids, some_of
from stream_app.tables.options import ColumnOptions
from stream_app.tables.planning import Plan, plan_columns
from stream_app.tables.records import filled_records, read_values
from stream_app.tables.rows import read_labels, read_rows, recipes, stored_by_column
from stream_app.tables.selection import columns_named, select
from stream_app.tables.table import Table, listed

# The other column options, and folding, ask for structures that are made in another way.
_CHOOSING = {"id", "only", "ignore", "keep"}


class Updating(Loading):
    """`id` and `decision` name columns, and default to those that the space remembers.

    Cells are read as the space's columns were, and `options` are the fields of `ReadOptions`.
    """

    def upsert_table(
        self,
        /,
        space: str,
        table: Any,
        id: str | None = None,
        decision: str | None = None,
        only: Sequence[str] = (),
        ignore: Sequence[str] = (),
        skip_empty: bool = False,
        **options: Any,
    ) -> Corrected:
        """Upsert the rows as one version. An empty cell takes a value back, unless `skip_empty`."""
        read, summary = tabular.read(table, options), self.summary(space)
        _, choice = split_options({"only": only, "ignore": ignore})
        structures = summary["descriptions"]
        id = column_for(read, id, "--id", summary["id_column"])
        remembered = read.chosen(None, "--decision", summary["decision_column"])
        is_wanted = remembered in select(read, choice, ()).used
        decision = read.chosen(decision, "--decision", remembered if is_wanted else None)
        if decision == id:
            raise BadInput(f"Column {quoted(id)} cannot be both --id and --decision.")
        ids, notes = read_ids(read.column(id), may_repeat=True), list(read.notes)
        reserved = {id, decision or id, remembered or id}
        values = read_values(read, recipes(structures, summary["columns"]), choice, reserved)
        labels = None if decision is None else read_labels(read, decision, structures)
        notes += self._novelties(summary, values, labels)
        if repeats := len(ids) - pc.count_distinct(ids).as_py():
            notes.append(f"Rows that repeat an id: {repeats:,}. The later row counts.")
        cells = [*values.values(), *([] if labels is None else [labels])]
        empty = sum(each.null_count for each in cells)
        if empty and skip_empty:
            return Corrected([self.upsert(space, filled_records(ids, labels, values))], notes)
        if empty:
            notes.append(
                f"Empty cells, whose values or labels are now missing: {empty:,}. "
                "--skip-empty leaves such values as they are."
            )
        fields = given(objects=ids, columns=values, decision=labels)
        return Corrected([self._change("upsert", space, **fields)], notes)

    def combine(
        self, /, space: str, columns: Sequence[str], name: str | None = None, **options: Any
    ) -> Accepted:
        """Add a structure that follows columns of the space, each compared as it already is.

        `options` can say otherwise: `bins`, `exact`, `edges` and `missing_is_value`.
        """
        summary, columns = (
            self.summary(space),
            [columns] if isinstance(columns, str) else [*dict.fromkeys(columns)],
        )
        for unknown in options.keys() - {"bins", "exact", "edges", "missing_is_value"}:
            raise BadInput(f"The option {quoted(unknown)} is only for tables.")
        kinds, settings = summary["columns"], ColumnOptions(**given(**options))
        if absent := [column for column in columns if column not in kinds]:
            choices = f"its columns are {listed(list(kinds), 12)}"
            raise Refusal(
                Code.UNKNOWN_COLUMN, f"the space has no column {listed(absent)}; {choices}"
            )
        relation = relations.combined(
            columns, summary["descriptions"], kinds, settings, _told(options)
        )
        return self.add(space, name or "+".join(columns), relation=relation, using=columns)

    def replace_table(self, /, space: str, table: Any, **options: Any) -> Corrected:
        """Give columns new values for every object. Relations and their bin edges stay.

        The options of `add_table` that make structures replace those, one version each.
        """
        snapshot = self.snapshot(space)
        summary, sets = snapshot.summary, snapshot.approximations
        read, columns, match = self._matched(summary, sets, table, options)
        if len(match.objects) < summary["objects"]:
            objects = sets.objects.to_arrow()
            absent = objects.filter(pc.invert(pc.is_in(objects, match.objects)))
            raise BadInput(
                f"The table has no row for {some_of(absent)}. "
                "To change only some objects, use upsert."
            )
        told = _told(options).intersection([*vars(columns), "letter_case"]) - _CHOOSING
        if told:
            # What the space has taken once is not skipped now, for looking like an id or empty.
            left_out = match.reserved | columns_named(read, columns.ignore)
            known = [n for n in summary["columns"] if n in read.cells and n not in left_out]
            columns = replace(columns, keep=(*columns.keep, *known))
            return self._replace_structures(
                summary, plan_columns(read, columns, match), columns, told
            )
        return self._replace_values(summary, read, columns, match)

    def add_objects_table(
        self,
        /,
        space: str,
        table: Any,
        id: str | None = None,
        decision: str | None = None,
        **options: Any,
    ) -> Corrected:
        """Add a table's rows as new objects. Their values in the columns it lacks are missing."""
        read, summary = tabular.read(table, options), self.summary(space)
        structures, notes = summary["descriptions"], list(read.notes)
        if (id := read.chosen(id, "--id", summary["id_column"])) is not None:
            objects = read_ids(read.column(id))
        else:
            ids = self.snapshot(space).approximations.ids
            if not ids.defaults:
                raise BadInput("The space's objects have names. Give --id to name the new ones.")
            objects = [str(ids.ever + row) for row in range(1, read.row_count + 1)]
            notes.append(f"Without --id, the new objects are numbered from {objects[0]}.")
        if (
            decision := read.chosen(decision, "--decision", summary["decision_column"])
        ) is not None:
            labels = read_labels(read, decision, structures)
        else:
            labels = pa.nulls(read.row_count)
            notes.append("Without --decision, the new objects are unlabelled.")
        rows = read_rows(read, structures, summary["columns"], whole=False)
        notes += _lacking(read, summary, {id, decision})
        notes += self._novelties(summary, tabular.by_stored_name(rows, structures), labels)
        return Corrected([self.add_objects(space, objects, labels, rows)], notes)

    def remove_objects_table(
        self, /, space: str, table: Any, id: str | None = None, **options: Any
    ) -> Corrected:
        read = tabular.read(table, options)
        ids = read_ids(read.column(column_for(read, id, "--id", self.summary(space)["id_column"])))
        return Corrected([self.remove_objects(space, ids)], list(read.notes))

    def label_table(
        self,
        /,
        space: str,
        table: Any,
        id: str | None = None,
        decision: str | None = None,
        **options: Any,
    ) -> Corrected:
        """A missing value in the `decision` column takes that object's label back."""
        read, summary = tabular.read(table, options), self.summary(space)
        ids = read_ids(read.column(column_for(read, id, "--id", summary["id_column"])))
        decision = column_for(read, decision, "--decision", summary["decision_column"])
        labels = read_labels(read, decision, summary["descriptions"])
        notes = [*read.notes, *self._novelties(summary, {}, labels)]
        if labels.null_count:
            notes.append(
                f"Rows without a label, whose objects are now unlabelled: {labels.null_count:,}."
            )
        pairs = dict(zip(ids.to_pylist(), labels.to_pylist(), strict=True))
        return Corrected([self.label_objects(space, pairs)], notes)

    def _novelties(
        self, summary: Summary, values: Mapping[str, pa.Array], labels: pa.Array | None
    ) -> list[str]:
        notes = []
        if tabular.categories(values):
            notes += tabular.new_categories(self.space(summary["space"]), values)
        if labels is not None and summary["allowed_classes"] is None:
            notes += tabular.new_classes(summary["classes"], labels.unique().to_pylist())
        return notes

    def _replace_values(
        self, summary: Summary, table: Table, options: ColumnOptions, match: Match
    ) -> Corrected:
        """An upsert reaches every structure on a column, and leaves their relations alone."""
        known = recipes(summary["descriptions"], summary["columns"])
        # A header may name a structure of one column, whatever the space calls that column.
        own = {
            name: stored_by_column(each)[each["columns"][0]]
            for name, each in summary["descriptions"].items()
            if name in table.cells and len(each["columns"]) == 1 and not each.get("follows")
        }
        known |= {name: replace(known[stored], stored=name) for name, stored in own.items()}
        values = read_values(table, known, options, match.reserved)
        if not values:
            raise BadInput(" ".join(["The table has no column to replace.", *match.notes]))
        values = {own.get(name, name): match.ordered(cells) for name, cells in values.items()}
        notes = [*table.notes, *match.notes, *self._novelties(summary, values, None)]
        return Corrected([self._set_values(summary, match.objects, values)], notes)

    def _replace_structures(
        self, summary: Summary, plan: Plan, options: ColumnOptions, told: Collection[str]
    ) -> Corrected:
        known = summary["descriptions"]
        if unknown := [each.name for each in plan.structures if each.name not in known]:
            advice = "choose the columns with --only, --ignore, --group or --pairs"
            message = f"there is no structure {listed(unknown)}; {advice}"
            raise Refusal(Code.UNKNOWN_STRUCTURE, message)
        chosen = [relations.kept(each, known[each.name], options, told) for each in plan.structures]
        outcomes = []
        if shared := _shared_values(summary, plan):
            outcomes.append(self._set_values(summary, plan.objects, shared))
        for each, relation in zip(plan.structures, chosen, strict=True):
            fields: dict[str, Any] = {
                "name": each.name,
                "columns": each.columns,
                "relation": relation,
            }
            # Values go by position, so they are right only for the objects that were read.
            fields |= {"source": each.source, "objects_as_of": summary["version"]}
            outcomes.append(self._change("replace_structure", summary["space"], **fields))
        return Corrected(outcomes, plan.notes)

    def _set_values(
        self, summary: Summary, objects: Any, values: Mapping[str, pa.Array]
    ) -> Accepted:
        """The guard keeps an object that was removed meanwhile from joining again."""
        fields = {"objects": objects, "columns": values, "expected_version": summary["version"]}
        return self._change("upsert", summary["space"], **fields)


def _told(options: Mapping[str, Any]) -> set[str]:
    """The options that were given. Only `missing_is_value` says something by being false."""
    return {
        name
        for name, value in given(**options).items()
        if name == "missing_is_value" or not (value is False or value in ([], ()))
    }


def _shared_values(summary: Summary, plan: Plan) -> dict[str, pa.Array]:
    """Columns that several structures bring. Replacing them one by one would leave copies."""
    known = summary["descriptions"]
    bringers = Counter(
        stored
        for described in known.values()
        if not described.get("follows")
        for stored in stored_by_column(described).values()
    )
    return {
        stored: each.columns[column]
        for each in plan.structures
        for column, stored in stored_by_column(known[each.name]).items()
        if bringers[stored] > 1 and each.source["kinds"].get(column) == summary["columns"][stored]
    }


def _lacking(table: Table, summary: Summary, reserved: Collection[str | None]) -> list[str]:
    """A mistyped header shows as a column that is lacking beside one that is not used."""
    known = recipes(summary["descriptions"], summary["columns"]).values()
    if not (absent := [each.stored for each in known if not each.is_in(table)]):
        return []
    used = {own for each in known for name in each.headers(table) for own in table.matches(name)}
    spare = [name for name in table.names if name not in used and name not in reserved]
    return [
        f"The table has no column {listed(absent)}. "
        f"Values left missing: {len(absent) * table.row_count:,}."
        + (f" Not used: {listed(spare)}." if spare else "")
    ]
