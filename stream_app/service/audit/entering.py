"""Accepted commands, entered in NACA's ledger."""

from stream_app import naca
from stream_app.contract import commands
from stream_app.core.definition import Definition
from stream_app.errors import DamagedLog
from stream_app.service.history.replay import recorded_relation
from stream_app.service.ports import Event


def opened(command: commands.CreateSpace) -> naca.Ledger:
    settings = command.beta, command.min_support, command.models
    return naca.Ledger(command.objects, command.decision, *settings)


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
