"""Accepted commands and checkpoints, entered in NACA's ledger."""

import numpy as np
import pyarrow as pa

from stream_app import naca
from stream_app.contract import commands
from stream_app.core.content import Content
from stream_app.core.definition import Definition
from stream_app.core.inputs.cells import Cells, Intervals, Numbers
from stream_app.core.inputs.validation import parse
from stream_app.core.relations.kinds import RELATION
from stream_app.errors import DamagedLog
from stream_app.naca.cells import Column
from stream_app.naca.columns import plain, take
from stream_app.naca.table import Use
from stream_app.service.audit.event_checks import use_in
from stream_app.service.history.replay import recorded_relation
from stream_app.service.ports import Event


def opened(command: commands.CreateSpace) -> naca.Ledger:
    settings = command.beta, command.min_support, command.models
    return naca.Ledger(command.objects, command.decision, *settings)


def reopened(content: Content) -> naca.Ledger:
    ids, everyone, settings = content.ids(), np.arange(content.size), content.settings
    codes = np.zeros(content.size, np.int64)
    codes[content.positions] = content.labels
    labels = pa.array([None, *content.classes], pa.string()).take(codes)
    ledger = naca.Ledger(ids.take(everyone), labels, settings.beta, settings.min_support, [])
    ledger.objects.keep_only(content.positions)
    ledger.objects.skipped, ledger.objects.serials = ids.skipped, ids.serials
    ledger.restore(
        {name: as_column(column.cells(slice(None))) for name, column in content.columns.items()},
        {
            name: (Use(*use_in(each)), parse(RELATION, each["relation"]).model_dump())
            for name, each in content.structures.items()
        },
        {name: definition.as_json() for name, definition in content.models.items()},
    )
    return ledger


def enter(
    ledger: naca.Ledger, command: commands.Command, event: Event
) -> dict[str, dict[str, str]]:
    """Return what the event should say was `renamed`."""
    match command:
        case commands.AddStructure() if command.name not in ledger.table.uses:
            relation = recorded_relation(event).model_dump()
            ledger.add_structure(command.name, command.columns, relation, command.objects)
        case commands.ReplaceStructure():
            relation = recorded_relation(event).model_dump()
            ledger.replace_structure(command.name, command.columns, relation, command.objects)
        case commands.RemoveStructure():
            ledger.remove_structure(command.name)
        case commands.Upsert() if command.records is not None:
            ledger.upsert_records(command.records)
        case commands.Upsert():
            ledger.upsert(command.objects, command.columns, command.decision, command.remove)
        case commands.LabelObjects():
            ledger.label_objects(command.labels)
        case commands.AddObjects():
            return ledger.add_objects(command.objects, command.decision, command.structures)
        case commands.RemoveObjects():
            ledger.remove_objects(command.objects)
        case commands.PutModel():
            definition = Definition.in_command(command).as_json()
            ledger.put_model(command.name, definition, command.first)
        case commands.RemoveModel():
            ledger.remove_model(command.name)
        case _:
            raise DamagedLog(f"version {event['version']} adds what was already there")
    return {}


def as_column(cells: Cells) -> Column:
    if isinstance(cells, Numbers):
        return pa.array(cells.values, mask=cells.missing)
    if isinstance(cells, Intervals):
        return list(cells.ends.tolist())
    return take(plain(cells.values), cells.codes)
