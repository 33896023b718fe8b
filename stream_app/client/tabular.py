"""Corrections and questions whose values come from a file or a DataFrame."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from stream_app.client.loading import plan_addition, split_options
from stream_app.client.sending import accepted
from stream_app.client.writing import Writing
from stream_app.core.analysis.results import Candidate
from stream_app.errors import BadInput, Code, Refusal, quoted
from stream_app.tables.objects import read_decision, read_ids
from stream_app.tables.options import ReadOptions
from stream_app.tables.planning import PlannedStructure
from stream_app.tables.reading import Table, read_table
from stream_app.tables.rows import Rows, read_rows
from stream_app.tables.table import listed

if TYPE_CHECKING:
    from stream_app.contract.outcomes import Changed, Duplicate
    from stream_app.core.change import Change
    from stream_app.core.space import Space
    from stream_app.service.read.snapshot import Snapshot

Options = Mapping[str, Any]

_COLUMNS_NOTED = 10


@dataclass
class Corrected:
    """One outcome for each new version, and what was chosen or left out in reading the table."""

    outcomes: "list[Changed | Duplicate]"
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
    _space: "Space" = field(repr=False)
    _candidates: dict[str, PlannedStructure] = field(repr=False)

    def change(self, name: str) -> "Change":
        """What adding this candidate would do to the sets of every model."""
        candidate = self._candidates[name]
        return self._space.what_if(name, candidate.columns, candidate.relation)


def replace(client: Writing, space: str, source: Any, options: Options) -> Corrected:
    snapshot = client.snapshot(space)
    known = snapshot.summary["descriptions"]
    plan = plan_addition(source, options, snapshot.approximations.objects, known)
    if unknown := [each.name for each in plan.structures if each.name not in known]:
        advice = "choose the columns with --only, --ignore or --group"
        raise Refusal(Code.UNKNOWN_STRUCTURE, f"there is no structure {listed(unknown)}; {advice}")
    outcomes = []
    for each in plan.structures:
        # Values go by position, so they are right only for the objects that were read.
        command = {"type": "replace_structure", "space": space, "objects_as_of": snapshot.version}
        values = {"columns": each.columns, "relation": each.relation, "source": each.source}
        outcomes.append(accepted(client.send({**command, "name": each.name, **values})))
    readings = [f"Read {quoted(each.name)} as: {each.note}." for each in plan.structures]
    return Corrected(outcomes, [*plan.notes, *readings])


def add_objects(
    client: Writing,
    space: str,
    source: Any,
    id: str | None,
    decision: str | None,
    options: Options,
) -> Corrected:
    table, snapshot = _read(source, options), client.snapshot(space)
    rows = read_rows(table, snapshot.summary["descriptions"], id, decision)
    objects, labels, notes = rows.objects, rows.decision, list(table.notes)
    if any(_text_columns(rows)):
        notes += _new_categories(client.space(space), rows)
    if objects is None:
        ids = snapshot.approximations.ids
        if not ids.numbered:
            raise BadInput("The space's objects have names. Give --id to name the new ones.")
        objects = [str(len(ids) + row) for row in range(1, table.row_count + 1)]
        notes.append(f"Without --id, the new objects are numbered from {objects[0]}.")
    if labels is None:
        labels = [None] * table.row_count
        notes.append("Without --decision, the new objects are unlabelled.")
    else:
        notes += _new_classes(snapshot.summary["classes"], labels)
    return Corrected([client.add_objects(space, objects, labels, rows.structures)], notes)


def remove_objects(
    client: Writing, space: str, source: Any, id: str, options: Options
) -> Corrected:
    table = _read(source, options)
    return Corrected([client.remove_objects(space, _ids(table, id))], list(table.notes))


def label(
    client: Writing, space: str, source: Any, id: str, decision: str, options: Options
) -> Corrected:
    table = _read(source, options)
    ids, labels = _ids(table, id), read_decision(table.column(table.find(decision, "--decision")))
    pairs = dict(zip(ids.to_pylist(), labels.to_pylist(), strict=True))
    notes = [*table.notes, *_new_classes(client.summary(space)["classes"], labels)]
    if labels.null_count:
        notes.append(
            f"Rows without a label, whose objects are now unlabelled: {labels.null_count:,}."
        )
    return Corrected([client.label_objects(space, pairs)], notes)


def classify(
    space: "Space", source: Any, id: str | None, model: str | None, options: Options
) -> Classified:
    table, model = _read(source, options), space.state.approximations.model(model)
    rows = read_rows(table, space.structures, id)
    decided = space.classify(rows.structures, rows.objects, model)
    return Classified(decided, model, [*table.notes, *_new_categories(space, rows)])


def what_if(space: "Space", source: Any, model: str | None, options: Options) -> Trial:
    sets, known = space.state.approximations, space.structures
    model, plan = sets.model(model), plan_addition(source, options, sets.objects, known)
    candidates = {each.name: each for each in plan.structures if each.name not in known}
    notes = list(plan.notes)
    if present := [each.name for each in plan.structures if each.name in known]:
        notes.append(f"Skipped {listed(present)}: already in the space.")
    if not candidates:
        raise BadInput(" ".join(["The table has no new column to try.", *notes]))
    given = {name: (each.columns, each.relation) for name, each in candidates.items()}
    return Trial(space.rank(given, model), model, notes, space, candidates)


def regions(snapshot: "Snapshot", model: str | None) -> pa.Table:
    """One row per object: its id, its label, and its region for each model and class."""
    sets = snapshot.approximations
    labels = pa.array([None, *sets.classes], pa.string()).take(sets.labels[sets.objects.positions])
    return sets.table(None if model is None else [sets.model(model)]).add_column(1, "label", labels)


def _read(source: Any, options: Options) -> Table:
    """New rows are read as the space's structures were, so no option can choose columns."""
    reading, _ = split_options(options)
    for name in options.keys() - vars(ReadOptions()).keys():
        raise BadInput(f"The option {quoted(name)} is only for tables of new columns.")
    return read_table(source, reading)


def _text_columns(rows: Rows) -> Iterator[tuple[str, str, pa.DictionaryArray]]:
    """Each column of categories once, with a structure that holds it."""
    seen = set()
    for name, columns in rows.structures.items():
        for column, values in columns.items():
            if pa.types.is_dictionary(values.type) and column not in seen:
                seen.add(column)
                yield name, column, values


def _new_categories(space: "Space", rows: Rows) -> list[str]:
    """YES for yes, or a typo, would otherwise lose a row its vote in silence."""
    from stream_app.core.relations.equivalence.granules import EquivalenceClasses
    from stream_app.core.relations.equivalence.keys import as_list

    notes = []
    for name, column, values in _text_columns(rows):
        structure = space.state.structures.get(name)
        if structure and isinstance(granules := structure.granules, EquivalenceClasses):
            keys = dict(zip(structure.description["columns"], granules.keys, strict=True))
            known = set(as_list(keys[column]))
            if new := [value for value in values.dictionary.to_pylist() if value not in known]:
                notes.append(f"Column {quoted(column)} has values new to the space: {listed(new)}.")
    if len(notes) > _COLUMNS_NOTED:
        return [*notes[:_COLUMNS_NOTED], f"So have {len(notes) - _COLUMNS_NOTED:,} more columns."]
    return notes


def _new_classes(known: list[str], labels: pa.Array) -> list[str]:
    """YES for yes, or a typo, would otherwise become a class in silence."""
    given = labels.cast(pa.string()).drop_null().unique().to_pylist()
    new = sorted(set(given).difference(known))
    return [f"Classes new to the space: {listed(new)}."] if new else []


def _ids(table: Table, id: str) -> pa.Array:
    return read_ids(table.column(table.find(id, "--id")))
