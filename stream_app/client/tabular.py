"""What the client makes of a table of rows: its results, and notes on what looks mistaken."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from stream_app.client.loading import split_options
from stream_app.contract.outcomes import Changed, Duplicate
from stream_app.core.analysis.results import Candidate
from stream_app.core.change import Change
from stream_app.core.description import Description
from stream_app.core.space import Space
from stream_app.errors import BadInput, quoted
from stream_app.tables.objects import some_of
from stream_app.tables.options import ReadOptions
from stream_app.tables.planning import PlannedStructure
from stream_app.tables.reading import Table, read_table
from stream_app.tables.rows import stored_by_column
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


def read(source: Any, options: Options) -> Table:
    """New rows are read as the space's structures were, so no option can choose columns."""
    reading, _ = split_options(options)
    for name in options.keys() - vars(ReadOptions()).keys():
        raise BadInput(f"The option {quoted(name)} is only for tables of new columns.")
    return read_table(source, reading)


def column_for(table: Table, given: str | None, flag: str, remembered: str | None) -> str:
    """A column that the command cannot do without."""
    if (name := remembered if given is None else given) is None:
        raise BadInput(f"Give {flag}, since the space remembers no such column.")
    return table.find(str(name), flag)


def by_stored_name(
    rows: Mapping[str, Mapping[str, pa.Array]], structures: Mapping[str, Description]
) -> dict[str, pa.Array]:
    return {
        stored: rows[name][column]
        for name, described in structures.items()
        for column, stored in stored_by_column(described).items()
    }


def categories(values: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """The distinct values of each column of text."""
    return {n: each.dictionary for n, each in values.items() if pa.types.is_dictionary(each.type)}


def new_categories(space: Space, values: Mapping[str, pa.Array]) -> list[str]:
    """YES for yes, or a typo, would otherwise lose a row its vote in silence."""
    notes, stored, kinds = [], space.values(), space.columns
    # The first column holds the ids, and another may share its name.
    known = dict(zip(stored.column_names[1:], stored.columns[1:], strict=True))
    for name, words in categories(values).items():
        if kinds.get(name) == "text":
            seen = pc.is_in(words, pc.unique(known[name].cast(pa.string())))
            if len(new := words.filter(pc.invert(seen))):
                notes.append(f"Column {quoted(name)} has values new to the space: {some_of(new)}.")
    if len(notes) > _COLUMNS_NOTED:
        return [*notes[:_COLUMNS_NOTED], f"So have {len(notes) - _COLUMNS_NOTED:,} more columns."]
    return notes


def new_classes(known: list[str], labels: Iterable[object]) -> list[str]:
    """YES for yes, or a typo, would otherwise become a class in silence."""
    new = sorted({str(label) for label in labels if label is not None}.difference(known))
    return [f"Classes new to the space: {listed(new)}."] if new else []
