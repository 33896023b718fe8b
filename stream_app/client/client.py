"""The client's writes."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from stream_app.client.reading import Reading, key_of, silent
from stream_app.errors import NotFound
from stream_app.service.ports import Event, Progress

if TYPE_CHECKING:
    from stream_app.client.loading import Loaded, Watcher
    from stream_app.client.tabular import Classified, Corrected, Trial
    from stream_app.contract.outcomes import Changed, Duplicate

    Accepted = Changed | Duplicate


class Guards(TypedDict, total=False):
    """`id` makes a retry safe. `expected_version` refuses to act on any other version."""

    id: str
    expected_version: int


class Client(Reading):
    """Each change waits for its outcome, and raises `Refusal` if that is a rejection.

    A column is a list, or a NumPy, Arrow, pandas or Polars column. Threads may share a client.
    """

    def send(self, command: Mapping[str, Any] | bytes) -> Event:
        """Send a command as the contract spells it. A rejection is returned, not raised."""
        (outcome,) = self.send_all([command])
        return outcome

    def send_all(self, commands: Iterable[Mapping[str, Any] | bytes]) -> list[Event]:
        """Like `send`, with many on their way at once."""
        return list(self.send_each(commands))

    def send_each(self, commands: Iterable[Mapping[str, Any] | bytes]) -> Iterator[Event]:
        """Like `send_all` in bounded memory. Nothing is sent until the outcomes are read."""
        from stream_app.client.sending import addressed

        return self._backend.submit(map(addressed, commands))

    def create(
        self,
        space: str,
        decision: Any,
        beta: float,
        objects: Any = None,
        models: Sequence[str] = ("optimistic", "pessimistic"),
        min_support: int = 1,
        encoding: str | None = None,
        **guards: Unpack[Guards],
    ) -> "Accepted":
        """Without an `encoding`, a large space gets Roaring bitmaps and a small one id lists."""
        from stream_app.client.sending import creation

        fields = creation(decision, beta, objects, models, min_support, encoding)
        return self._change("create_space", space, **fields, **guards)

    def add(
        self,
        space: str,
        name: str,
        columns: Any,
        relation: Mapping[str, Any] | None = None,
        **guards: Unpack[Guards],
    ) -> "Accepted":
        """Add a structure of one column, or of several given as a mapping or a DataFrame."""
        fields = _structure(name, columns, relation)
        return self._change("add_structure", space, **fields, **guards)

    def replace(
        self,
        space: str,
        name: str,
        columns: Any,
        relation: Mapping[str, Any] | None = None,
        **guards: Unpack[Guards],
    ) -> "Accepted":
        fields = _structure(name, columns, relation)
        return self._change("replace_structure", space, **fields, **guards)

    def remove(self, space: str, name: str, **guards: Unpack[Guards]) -> "Accepted":
        return self._change("remove_structure", space, name=name, **guards)

    def add_objects(
        self,
        space: str,
        objects: Any,
        decision: Any,
        structures: Any,
        **guards: Unpack[Guards],
    ) -> "Accepted":
        """`structures` has the new objects' values for every structure, in the form of `add`.

        It may instead be one table, from which each structure takes its columns by name.
        """
        from stream_app.core.arguments import named_rows

        known = {}
        by_structure = structures.values() if isinstance(structures, Mapping) else [None]
        if not all(isinstance(values, Mapping) for values in by_structure):
            # The command itself is refused if there is no such space.
            with suppress(NotFound):
                known = self.summary(space)["descriptions"]
        rows = named_rows(structures, known)
        fields = {"objects": objects, "decision": decision, "structures": rows}
        return self._change("add_objects", space, **fields, **guards)

    def remove_objects(self, space: str, objects: Any, **guards: Unpack[Guards]) -> "Accepted":
        return self._change("remove_objects", space, objects=objects, **guards)

    def label_objects(
        self, space: str, labels: Mapping[Any, Any], **guards: Unpack[Guards]
    ) -> "Accepted":
        """Set labels by object id. `None` takes one back."""
        from stream_app.client.sending import by_id

        return self._change("label_objects", space, labels=by_id(labels), **guards)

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

    def _change(self, type: str, space: str, **fields: Any) -> "Accepted":
        from stream_app.client.sending import accepted

        return accepted(self.send({"type": type, "space": space, **fields}))


def _structure(name: str, columns: Any, relation: Mapping[str, Any] | None) -> dict[str, Any]:
    from stream_app.core.arguments import checked_name, checked_relation, named_columns

    named, checked = (
        named_columns(columns, checked_name("structure", name)),
        checked_relation(relation),
    )
    chosen = {} if checked is None else {"relation": checked.model_dump(exclude_none=True)}
    return {"name": name, "columns": named, **chosen}
