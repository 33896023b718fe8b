"""What the client makes of a table of rows: its results, and notes on what looks mistaken."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from stream_app.client.loading import split_options
from stream_app.contract.outcomes import Changed, Duplicate
from stream_app.core.analysis.results import Candidate
from stream_app.core.change import Change
from stream_app.core.space import Space
from stream_app.core.table.exporting import to_arrow
from stream_app.errors import BadInput, quoted
from stream_app.service.read.snapshot import Snapshot
from stream_app.tables.objects import read_ids
from stream_app.tables.options import ReadOptions
from stream_app.tables.planning import PlannedStructure
from stream_app.tables.reading import Table, read_table
from stream_app.tables.rows import Rows
from stream_app.tables.table import listed

Options = Mapping[str, Any]

_COLUMNS_NOTED = 10


@dataclass
class Corrected:
    """One outcome for each new version, and what was chosen or left out in reading the table."""

    outcomes: list[Changed | Duplicate]
    notes: list[str]


@dataclass
class Classified:
    """`rows` is the result of `Space.classify`."""

    rows: pa.Table
    model: str
    notes: list[str]


@dataclass
class Trial:
    """A table's columns, each tried alone. The most helpful comes first."""

    ranking: list[Candidate]
    model: str
    notes: list[str]
    _space: Space = field(repr=False)
    _candidates: dict[str, PlannedStructure] = field(repr=False)

    def change(self, name: str) -> Change:
        """What adding this candidate would do to the sets of every model."""
        candidate = self._candidates[name]
        return self._space.what_if(name, candidate.columns, candidate.relation)


def regions(snapshot: Snapshot, model: str | None) -> pa.Table:
    """One row per object: its id, its label, and its region for each model and class."""
    sets = snapshot.approximations
    labels = pa.array([None, *sets.classes], pa.string()).take(sets.labels[sets.objects.positions])
    return sets.table(None if model is None else [sets.model(model)]).add_column(1, "label", labels)


def read(source: Any, options: Options) -> Table:
    """New rows are read as the space's structures were, so no option can choose columns."""
    reading, _ = split_options(options)
    for name in options.keys() - vars(ReadOptions()).keys():
        raise BadInput(f"The option {quoted(name)} is only for tables of new columns.")
    return read_table(source, reading)


def text_columns(rows: Rows) -> Iterator[tuple[str, str, pa.DictionaryArray]]:
    """Each column of categories once, with a structure that holds it."""
    seen = set()
    for name, columns in rows.structures.items():
        for column, values in columns.items():
            if pa.types.is_dictionary(values.type) and column not in seen:
                seen.add(column)
                yield name, column, values


def new_categories(space: Space, rows: Rows) -> list[str]:
    """YES for yes, or a typo, would otherwise lose a row its vote in silence."""
    notes = []
    for name, column, values in text_columns(rows):
        structure = space.state.structures.get(name)
        if structure and column in structure.description["columns"]:
            stored = structure.columns[structure.description["columns"].index(column)]
            known = set(
                to_arrow(space.state.columns[stored], space.state.population.selection())
                .unique()
                .to_pylist()
            )
            if new := [value for value in values.dictionary.to_pylist() if value not in known]:
                notes.append(f"Column {quoted(column)} has values new to the space: {listed(new)}.")
    if len(notes) > _COLUMNS_NOTED:
        return [*notes[:_COLUMNS_NOTED], f"So have {len(notes) - _COLUMNS_NOTED:,} more columns."]
    return notes


def new_classes(known: list[str], labels: Iterable[object]) -> list[str]:
    """YES for yes, or a typo, would otherwise become a class in silence."""
    new = sorted({str(label) for label in labels if label is not None}.difference(known))
    return [f"Classes new to the space: {listed(new)}."] if new else []


def ids_in(table: Table, id: str) -> pa.Array:
    return read_ids(table.column(table.find(id, "--id")))
