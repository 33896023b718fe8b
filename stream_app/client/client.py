"""The whole client. Its work on tables is imported on first use, so that `show` starts quickly."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from stream_app.client.reading import key_of, silent
from stream_app.client.writing import Writing
from stream_app.service.ports import Progress

if TYPE_CHECKING:
    from stream_app.client.loading import Loaded, Watcher
    from stream_app.client.tabular import Classified, Corrected, Trial


class Client(Writing):
    """Reads, changes, and both of them from files and DataFrames. Threads may share a client."""

    def load(
        self,
        /,
        space: str,
        table: Any,
        decision: str,
        beta: float | None = None,
        models: Sequence[str] | None = None,
        min_support: int | None = None,
        event_encoding: str | None = None,
        watcher: "Watcher | None" = None,
        **options: Any,
    ) -> "Loaded":
        """Create a space from a file or a DataFrame, with a structure for each other column.

        `options` are the fields of `ReadOptions` and `ColumnOptions`. The whole table is checked
        before anything is sent, and a load that was cut short can be run again.
        """
        from stream_app.client import loading

        plan = loading.plan_load(table, decision, beta, min_support, options)
        return loading.load(self, space, plan, beta, models, event_encoding, watcher)

    def add_table(
        self, /, space: str, table: Any, watcher: "Watcher | None" = None, **options: Any
    ) -> "Loaded":
        """Add a table's columns as structures. With `id`, its rows may come in any order."""
        from stream_app.client import loading

        return loading.add_table(self, space, table, options, watcher)

    def replace_table(self, /, space: str, table: Any, **options: Any) -> "Corrected":
        """Like `add_table`, for structures that exist. Each replacement is one version."""
        from stream_app.client import tabular

        return tabular.replace(self, space, table, options)

    def add_objects_table(
        self,
        /,
        space: str,
        table: Any,
        id: str | None = None,
        decision: str | None = None,
        **options: Any,
    ) -> "Corrected":
        """Add a table's rows, read as the structures' columns were. `options`: `ReadOptions`."""
        from stream_app.client import tabular

        return tabular.add_objects(self, space, table, id, decision, options)

    def remove_objects_table(
        self, /, space: str, table: Any, id: str, **options: Any
    ) -> "Corrected":
        from stream_app.client import tabular

        return tabular.remove_objects(self, space, table, id, options)

    def label_table(
        self, /, space: str, table: Any, id: str, decision: str, **options: Any
    ) -> "Corrected":
        """A missing value in the `decision` column takes that object's label back."""
        from stream_app.client import tabular

        return tabular.label(self, space, table, id, decision, options)

    def classify_table(
        self,
        /,
        space: str,
        table: Any,
        id: str | None = None,
        model: str | None = None,
        at: int | None = None,
        **options: Any,
    ) -> "Classified":
        """Decide a table's rows, read as for `add_objects_table`. Nothing is written."""
        from stream_app.client import tabular

        return tabular.classify(self.space(space, at), table, id, model, options)

    def what_if_table(
        self,
        /,
        space: str,
        table: Any,
        model: str | None = None,
        at: int | None = None,
        **options: Any,
    ) -> "Trial":
        """Rank the structures that `add_table` would add. Nothing is written."""
        from stream_app.client import tabular

        return tabular.what_if(self.space(space, at), table, model, options)

    def import_log(
        self, path: str | os.PathLike[str], space: str | None = None, progress: Progress = silent
    ) -> tuple[str, int]:
        """Give a space the versions in a file from `export_log`. Returns its name and version."""
        from stream_app.service.history.transfer import import_file

        if space is not None:
            key_of(space)
        return import_file(self._backend, Path(path), space, progress)

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
