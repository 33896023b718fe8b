"""Commands that change a space, and print the sets that they changed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import stream_app
from stream_app.cli.parameters import AsJson, IdColumn, SpaceName, TableFile
from stream_app.cli.progress import working
from stream_app.cli.table_flags import NotAnAttribute, TableOptions, table_flags, without_decision
from stream_app.cli.terminal import command_line, notes, print_json
from stream_app.cli.views.changes import print_outcome
from stream_app.core.description import stored_names
from stream_app.errors import BadInput, Code, Refusal, listed, quoted
from stream_app.tables.options import ColumnOptions, ReadOptions

if TYPE_CHECKING:
    from stream_app.client.client import Client
    from stream_app.client.tabular import Corrected
    from stream_app.contract.outcomes import Changed, Duplicate
    from stream_app.service.read.summary import Summary

FromTable = Annotated[str | None, Option(metavar="FILE", help="Read them from this table.")]
LabelColumn = Annotated[
    str | None,
    Option(metavar="COL", help="The column of labels, if not the one that the space remembers."),
]


@dataclass
class _Correction:
    client: "Client"
    before: "Summary"
    outcomes: "list[Changed | Duplicate]"
    notes: list[str]

    def record(self, corrected: "Corrected") -> None:
        self.outcomes += corrected.outcomes
        self.notes += corrected.notes


@contextmanager
def _correcting(space: str, as_json: bool) -> Iterator[_Correction]:
    with stream_app.connect() as client:
        correction = _Correction(client, client.summary(space), [], [])
        try:
            with working("Changing the space"):
                yield correction
        finally:
            # What took effect is shown even if a later step was refused.
            notes(correction.notes, stderr=as_json)
            for outcome in correction.outcomes:
                event = outcome.model_dump(exclude_unset=True)
                if as_json:
                    print_json(event)
                else:
                    print_outcome(event)


@table_flags(ReadOptions, also=("only", "ignore"))
def upsert(
    space: SpaceName,
    table: TableFile,
    options: TableOptions,
    id: IdColumn = None,
    decision: LabelColumn = None,
    skip_empty: Annotated[
        bool,
        Option("--skip-empty", help="An empty cell leaves its value as it is, and not missing."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Set values and labels by id. New ids join the space.

    A column that the table lacks stays as it is. An empty cell takes its value back.
    """
    with _correcting(space, as_json) as correction:
        options |= {"id": id, "decision": decision, "skip_empty": skip_empty}
        correction.record(correction.client.upsert_table(space, table, **options))


@table_flags(also=("bins", "exact", "edges", "missing_is_value"))
def combine(
    space: SpaceName,
    columns: Annotated[list[str], Argument(metavar="COLUMN...", help="Columns of the space.")],
    options: TableOptions,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The structure's name, if not a+b.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a structure over columns that the space has.

    Each column is compared as it already is, with its bin edges, unless a flag is given.
    """
    with _correcting(space, as_json) as correction:
        correction.outcomes.append(correction.client.combine(space, columns, name, **options))


def remove(
    space: SpaceName,
    names: Annotated[list[str], Argument(metavar="STRUCTURE...", help="Their names.")],
    as_json: AsJson = False,
) -> None:
    """Remove structures."""
    with _correcting(space, as_json) as correction:
        for name in names:
            if name not in correction.before["descriptions"]:
                raise Refusal(Code.UNKNOWN_STRUCTURE, f"there is no structure {quoted(name)}")
        for name in dict.fromkeys(names):
            correction.outcomes.append(correction.client.remove(space, name))
        after = correction.client.summary(space)
        used = {name for each in after["descriptions"].values() for name in stored_names(each)}
        for model, definition in after["definitions"].items():
            if kept := [name for name in definition.get("columns", ()) if name not in used]:
                again = command_line("learn", space, *["--model", model] * (model != "learned"))
                note = f"{model} still uses {listed(kept)}, until it learns again: {again}"
                correction.notes.append(note)


@table_flags(ColumnOptions, ReadOptions)
def replace(
    space: SpaceName,
    table: TableFile,
    options: TableOptions,
    decision: NotAnAttribute = None,
    as_json: AsJson = False,
) -> None:
    """Give columns new values. Relations and bin edges stay, unless a flag sets them."""
    with _correcting(space, as_json) as correction:
        options = without_decision(options, decision)
        correction.record(correction.client.replace_table(space, table, **options))


@table_flags(ReadOptions)
def add_objects(
    space: SpaceName,
    table: TableFile,
    options: TableOptions,
    id: IdColumn = None,
    decision: LabelColumn = None,
    as_json: AsJson = False,
) -> None:
    """Add a table's rows as new objects."""
    with _correcting(space, as_json) as correction:
        client = correction.client
        correction.record(client.add_objects_table(space, table, id, decision, **options))


@table_flags(ReadOptions)
def remove_objects(
    space: SpaceName,
    options: TableOptions,
    objects: Annotated[list[str] | None, Argument(metavar="[OBJECT]...", help="Their ids.")] = None,
    table: FromTable = None,
    id: IdColumn = None,
    as_json: AsJson = False,
) -> None:
    """Remove objects."""
    if bool(objects) == (table is not None) or (objects and id is not None):
        raise BadInput("Give either the objects' ids, or --table.")
    with _correcting(space, as_json) as correction:
        client = correction.client
        if table is None:
            correction.outcomes.append(client.remove_objects(space, objects))
        else:
            correction.record(client.remove_objects_table(space, table, id, **options))


@table_flags(ReadOptions)
def label(
    space: SpaceName,
    options: TableOptions,
    pairs: Annotated[
        list[str] | None,
        Argument(metavar="[OBJECT=LABEL]...", help="OBJECT= alone takes a label back."),
    ] = None,
    table: FromTable = None,
    id: IdColumn = None,
    decision: LabelColumn = None,
    as_json: AsJson = False,
) -> None:
    """Set objects' labels, or take them back."""
    from stream_app.client.tabular import new_classes

    if (table, id, decision) != (None, None, None) if pairs else table is None:
        raise BadInput("Give either OBJECT=LABEL pairs, or --table.")
    with _correcting(space, as_json) as correction:
        client = correction.client
        if table is None:
            labels = _labels(pairs or ())
            correction.outcomes.append(client.label_objects(space, labels))
            correction.notes += new_classes(correction.before["classes"], labels.values())
        else:
            correction.record(client.label_table(space, table, id, decision, **options))


def _labels(pairs: Iterable[str]) -> dict[str, str | None]:
    labels: dict[str, str | None] = {}
    for pair in pairs:
        object, equals, name = pair.partition("=")
        if not equals:
            raise BadInput(f"{quoted(pair)} is not OBJECT=LABEL.")
        if object in labels:
            raise BadInput(f"Object {quoted(object)} is given twice.")
        labels[object] = name or None
    return labels
