"""The whole client, with the corrections and questions whose values come from a table."""

import os
from pathlib import Path
from typing import Any

from stream_app.client import tabular
from stream_app.client.loading import Loading, plan_addition
from stream_app.client.reading import silent
from stream_app.client.tabular import Classified, Corrected, Trial
from stream_app.errors import BadInput, Code, Refusal, quoted
from stream_app.service.history.transfer import import_file
from stream_app.service.ports import Progress, key_of
from stream_app.tables.objects import read_decision
from stream_app.tables.rows import read_rows
from stream_app.tables.table import listed


class Client(Loading):
    """Reads, changes, and both of them from files and DataFrames. Threads may share a client."""

    def replace_table(self, /, space: str, table: Any, **options: Any) -> Corrected:
        """Like `add_table`, for structures that exist. Each replacement is one version."""
        snapshot = self.snapshot(space)
        known = snapshot.summary["descriptions"]
        plan = plan_addition(table, options, snapshot.approximations.objects, known)
        if unknown := [each.name for each in plan.structures if each.name not in known]:
            advice = "choose the columns with --only, --ignore or --group"
            message = f"there is no structure {listed(unknown)}; {advice}"
            raise Refusal(Code.UNKNOWN_STRUCTURE, message)
        outcomes = []
        for each in plan.structures:
            fields: dict[str, Any] = {"name": each.name, "columns": each.columns}
            fields |= {"relation": each.relation, "source": each.source}
            # Values go by position, so they are right only for the objects that were read.
            fields["objects_as_of"] = snapshot.version
            outcomes.append(self._change("replace_structure", space, **fields))
        readings = [f"Read {quoted(each.name)} as: {each.note}." for each in plan.structures]
        return Corrected(outcomes, [*plan.notes, *readings])

    def add_objects_table(
        self,
        /,
        space: str,
        table: Any,
        id: str | None = None,
        decision: str | None = None,
        **options: Any,
    ) -> Corrected:
        """Add a table's rows, read as the structures' columns were. `options`: `ReadOptions`."""
        read, snapshot = tabular.read(table, options), self.snapshot(space)
        rows = read_rows(read, snapshot.summary["descriptions"], id, decision)
        objects, labels, notes = rows.objects, rows.decision, list(read.notes)
        if any(tabular.text_columns(rows)):
            notes += tabular.new_categories(self.space(space), rows)
        if objects is None:
            ids = snapshot.approximations.ids
            if not ids.numbered:
                raise BadInput("The space's objects have names. Give --id to name the new ones.")
            objects = [str(len(ids) + row) for row in range(1, read.row_count + 1)]
            notes.append(f"Without --id, the new objects are numbered from {objects[0]}.")
        if labels is None:
            labels = [None] * read.row_count
            notes.append("Without --decision, the new objects are unlabelled.")
        else:
            notes += tabular.new_classes(snapshot.summary["classes"], labels.unique().to_pylist())
        return Corrected([self.add_objects(space, objects, labels, rows.structures)], notes)

    def remove_objects_table(self, /, space: str, table: Any, id: str, **options: Any) -> Corrected:
        read = tabular.read(table, options)
        return Corrected([self.remove_objects(space, tabular.ids_in(read, id))], list(read.notes))

    def label_table(
        self, /, space: str, table: Any, id: str, decision: str, **options: Any
    ) -> Corrected:
        """A missing value in the `decision` column takes that object's label back."""
        read = tabular.read(table, options)
        ids = tabular.ids_in(read, id).to_pylist()
        labels = read_decision(read.column(read.find(decision, "--decision")))
        pairs = dict(zip(ids, labels.to_pylist(), strict=True))
        notes = [*read.notes, *tabular.new_classes(self.summary(space)["classes"], pairs.values())]
        if labels.null_count:
            notes.append(
                f"Rows without a label, whose objects are now unlabelled: {labels.null_count:,}."
            )
        return Corrected([self.label_objects(space, pairs)], notes)

    def classify_table(
        self,
        /,
        space: str,
        table: Any,
        id: str | None = None,
        model: str | None = None,
        at: int | None = None,
        **options: Any,
    ) -> Classified:
        """Decide a table's rows, read as for `add_objects_table`. Nothing is written."""
        copy = self.space(space, at)
        read, model = tabular.read(table, options), copy.approximations.model(model)
        rows = read_rows(read, copy.structures, id)
        decided = copy.classify(rows.structures, rows.objects, model)
        return Classified(decided, model, [*read.notes, *tabular.new_categories(copy, rows)])

    def what_if_table(
        self,
        /,
        space: str,
        table: Any,
        model: str | None = None,
        at: int | None = None,
        **options: Any,
    ) -> Trial:
        """Rank the structures that `add_table` would add. Nothing is written."""
        copy = self.space(space, at)
        sets, known = copy.approximations, copy.structures
        model, plan = sets.model(model), plan_addition(table, options, sets.objects, known)
        candidates = {each.name: each for each in plan.structures if each.name not in known}
        notes = list(plan.notes)
        if present := [each.name for each in plan.structures if each.name in known]:
            notes.append(f"Skipped {listed(present)}: already in the space.")
        if not candidates:
            raise BadInput(" ".join(["The table has no new column to try.", *notes]))
        given = {name: (each.columns, each.relation) for name, each in candidates.items()}
        return Trial(copy.rank(given, model), model, notes, copy, candidates)

    def import_log(
        self, path: str | os.PathLike[str], space: str | None = None, progress: Progress = silent
    ) -> tuple[str, int]:
        """Give a space the versions in a file from `export_log`. Returns its name and version."""
        if space is not None:
            key_of(space)
        return import_file(self._backend, Path(path), space, progress)


connect = Client.connect
