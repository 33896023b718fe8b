"""The whole client, with the questions whose values come from a table."""

import os
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from stream_app.client import exporting, tabular
from stream_app.client.loading import partial_objects
from stream_app.client.reading import silent
from stream_app.client.tabular import Classified, Trial
from stream_app.client.times import When, seconds_in
from stream_app.client.updating import Updating
from stream_app.core.arguments import own_index
from stream_app.core.space import Space
from stream_app.errors import BadInput
from stream_app.service.history.transfer import import_file
from stream_app.service.ports import Progress, key_of
from stream_app.service.reports import Compaction
from stream_app.tables.objects import read_ids
from stream_app.tables.rows import read_rows
from stream_app.tables.table import listed
from stream_app.tables.writing import write_table


class Client(Updating):
    """Reads, changes, and both of them from files and DataFrames. Threads may share a client."""

    def classify_table(
        self,
        /,
        space: str,
        table: Any,
        id: str | None = None,
        model: str | None = None,
        at: When | None = None,
        **options: Any,
    ) -> Classified:
        """Decide a table's rows, read as for `add_objects_table`. Nothing is written.

        They are named by the id column, or else by a DataFrame's own index, or else numbered.
        """
        copy = self.space(space, at)
        read, model = tabular.read(table, options), copy.approximations.model(model)
        if (id := read.chosen(id, "--id", self.summary(space)["id_column"])) is not None:
            objects = read_ids(read.column(id))
        else:
            objects = None if (index := own_index(table)) is None else index.astype(str)
        rows = read_rows(read, copy.structures, copy.columns, whole=True)
        notes = tabular.new_categories(copy, tabular.by_stored_name(rows, copy.structures))
        return Classified(copy.classify(rows, objects, model), model, [*read.notes, *notes])

    def what_if_table(
        self,
        /,
        space: str,
        table: Any,
        model: str | None = None,
        at: When | None = None,
        **options: Any,
    ) -> Trial:
        """Rank the structures that `add_table` would add. Nothing is written."""
        copy = self.space(space, at)
        sets, known = copy.approximations, copy.structures
        model, plan = (
            copy.state.sharing_model(model).name,
            self.plan_addition(self.summary(space), sets, table, options),
        )
        candidates = {each.name: each for each in plan.structures if each.name not in known}
        notes = list(plan.notes)
        if present := [each.name for each in plan.structures if each.name in known]:
            notes.append(f"Skipped {listed(present)}: already in the space.")
        if not candidates:
            raise BadInput(" ".join(["The table has no new column to try.", *notes]))
        if (objects := partial_objects(plan, sets)) is not None:
            rows = pc.index_in(sets.objects.to_arrow(), objects)
            candidates = {
                name: replace(each, columns={n: v.take(rows) for n, v in each.columns.items()})
                for name, each in candidates.items()
            }
        given = {name: (each.columns, each.relation) for name, each in candidates.items()}
        return Trial(copy.rank(given, model), model, notes, copy, candidates)

    def export_table(
        self,
        space: str,
        path: str | os.PathLike[str],
        model: str | None = None,
        at: When | None = None,
        values: bool = False,
    ) -> tuple[int, int]:
        """Write each object's label, regions and decision. Returns the rows and their version."""
        if values:
            whole = self._reader.whole(space, self._version(space, at))
            copy, version = Space.of(whole.state), whole.version
            rows = exporting.with_values(exporting.regions(copy, model), copy.values())
        else:
            snapshot = self.snapshot(space, at)
            rows, version = exporting.regions(snapshot, model), snapshot.version
        write_table(rows, path)
        return len(rows), version

    def import_log(
        self, path: str | os.PathLike[str], space: str | None = None, progress: Progress = silent
    ) -> tuple[str, int]:
        """Give a space the versions in a file from `export_log`. Returns its name and version."""
        if space is not None:
            key_of(space)
        return import_file(self._backend, Path(path), space, progress)

    def compact(
        self, keep: timedelta | str | int, dry_run: bool = False, progress: Progress = silent
    ) -> Compaction:
        """Delete every space's history that is older than `keep`, such as "30d". 0 keeps none.

        It cannot be undone, and asks nobody. `dry_run` only says what would go.
        """
        from stream_app.service.compaction import cutting, running

        if dry_run:
            return cutting.preview(self._backend.log, seconds_in(keep))
        return running.compact(self._backend, self._reader, seconds_in(keep), progress)


connect = Client.connect
