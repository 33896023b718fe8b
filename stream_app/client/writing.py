"""The client's changes, one command each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypedDict, Unpack

from stream_app.client.reading import Reading
from stream_app.client.sending import accepted, addressed, by_id, creation, given
from stream_app.contract.outcomes import Changed, Duplicate
from stream_app.core.arguments import (
    checked_name,
    checked_relation,
    followed,
    ids_in_index,
    is_table,
    named_columns,
    named_rows,
    own_index,
    upsert_fields,
)
from stream_app.errors import NotFound
from stream_app.service.ports import Event

Accepted = Changed | Duplicate


class Guards(TypedDict, total=False):
    """`id` makes a retry safe. `expected_version` refuses to act on any other version."""

    id: str
    expected_version: int


class ColumnGuards(Guards, total=False):
    """`objects_as_of` is the version whose objects the values are for, if they go by position."""

    objects_as_of: int


class Writing(Reading):
    """Each change waits for its outcome, and raises `Refusal` if that is a rejection.

    A column is a list, or a NumPy, Arrow, pandas or Polars column.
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
        classes: Any = None,
        id_column: str | None = None,
        decision_column: str | None = None,
        **guards: Unpack[Guards],
    ) -> Accepted:
        """Without an `encoding`, a large space gets Roaring bitmaps and a small one id lists.

        `classes` lists the labels allowed. The two column names are remembered for later tables.
        """
        settings = models, min_support, encoding, classes, id_column, decision_column
        fields = creation(decision, beta, objects, *settings)
        return self._change("create_space", space, **fields, **guards)

    def upsert(
        self,
        space: str,
        records: Any,
        id_column: str | None = None,
        decision_column: str | None = None,
        **guards: Unpack[Guards],
    ) -> Accepted:
        """Set values and labels by id, as one version. An unknown object joins.

        `records` holds dicts with "object" and any of "values", "label" and "remove". Or it is a
        table, whose id and decision columns default to those that the space remembers.
        """
        known: dict[str, str] = {}
        if is_table(records):
            summary, index = self.summary(space), own_index(records)
            names = {*named_columns(records, ""), getattr(index, "name", None)}
            known = summary["columns"]
            if id_column is None and summary["id_column"] in names:
                id_column = summary["id_column"]
            if decision_column is None and summary["decision_column"] in names:
                decision_column = summary["decision_column"]
        fields = upsert_fields(records, id_column, decision_column, known)
        return self._change("upsert", space, **fields, **guards)

    def add(
        self,
        space: str,
        name: str,
        columns: Any = None,
        relation: Mapping[str, Any] | None = None,
        objects: Any = None,
        using: Sequence[str] | None = None,
        **guards: Unpack[ColumnGuards],
    ) -> Accepted:
        """Add a structure of one column, or of several given as a mapping or a DataFrame.

        The values are for `objects`, or for the ids in a pandas index, or else go by position.
        In place of `columns`, `using` names columns of the space, which the structure follows.
        """
        fields = self._structure(space, name, columns, relation, objects, using)
        return self._change("add_structure", space, **fields, **guards)

    def replace(
        self,
        space: str,
        name: str,
        columns: Any = None,
        relation: Mapping[str, Any] | None = None,
        objects: Any = None,
        using: Sequence[str] | None = None,
        **guards: Unpack[ColumnGuards],
    ) -> Accepted:
        """Without a `relation`, columns of the same names keep theirs, with its bin edges."""
        fields = self._structure(space, name, columns, relation, objects, using)
        return self._change("replace_structure", space, **fields, keep_relation=True, **guards)

    def remove(self, space: str, name: str, **guards: Unpack[Guards]) -> Accepted:
        return self._change("remove_structure", space, name=name, **guards)

    def add_objects(
        self, space: str, objects: Any, decision: Any, structures: Any, **guards: Unpack[Guards]
    ) -> Accepted:
        """`structures` has the new objects' values for every structure, in the form of `add`.

        It may instead be one table, from which each structure takes its columns by name.
        """
        known = {}
        by_structure = structures.values() if isinstance(structures, Mapping) else [None]
        if not all(isinstance(values, Mapping) for values in by_structure):
            # The command itself is refused if there is no such space.
            with suppress(NotFound):
                known = self.summary(space)["descriptions"]
        rows = named_rows(structures, known)
        fields = {"objects": objects, "decision": decision, "structures": rows}
        return self._change("add_objects", space, **fields, **guards)

    def remove_objects(self, space: str, objects: Any, **guards: Unpack[Guards]) -> Accepted:
        return self._change("remove_objects", space, objects=objects, **guards)

    def label_objects(
        self, space: str, labels: Mapping[Any, Any], **guards: Unpack[Guards]
    ) -> Accepted:
        """Set labels by object id. `None` takes one back."""
        return self._change("label_objects", space, labels=by_id(labels), **guards)

    def delete(self, space: str, **guards: Unpack[Guards]) -> Accepted:
        """Delete a space, which frees its name. Its history leaves the log with `compact`."""
        return self._change("delete_space", space, **guards)

    def _change(self, type: str, space: str, **fields: Any) -> Accepted:
        return accepted(self.send({"type": type, "space": space, **fields}))

    def _structure(
        self,
        space: str,
        name: str,
        columns: Any,
        relation: Mapping[str, Any] | None,
        objects: Any,
        using: Sequence[str] | None,
    ) -> dict[str, Any]:
        checked = checked_relation(relation)
        chosen = None if checked is None else checked.model_dump(exclude_none=True)
        fields = given(name=checked_name("structure", name), relation=chosen, objects=objects)
        if using is not None:
            return fields | {"columns": followed(columns, using)}
        if objects is None and own_index(columns) is not None:
            sets = self.snapshot(space).approximations
            fields |= given(objects=ids_in_index(columns, sets.ids, sets.present))
        return fields | {"columns": named_columns(columns, name)}
