"""A space with its version, and what an accepted command does to it."""

from dataclasses import dataclass, field

import orjson

from stream_app.contract import commands
from stream_app.contract.commands import Command
from stream_app.core import steps
from stream_app.core.change import Change
from stream_app.core.definition import Definition
from stream_app.core.relations.protocol import Relation
from stream_app.core.settings import Settings
from stream_app.core.state import State
from stream_app.core.table.records import rows_of
from stream_app.errors import Code, Refusal, quoted


@dataclass
class VersionedSpace:
    name: str
    encoding: commands.Encoding
    state: State
    id_column: str | None = None
    decision_column: str | None = None
    version: int = 0
    time: str | None = None
    # The offset of the last accepted command.
    cause: int = -1
    # The last version in which objects joined or left.
    objects_version: int = 0
    # Whether objects have joined since it was created.
    has_gained: bool = False
    # By command id, the version that it made and its digest, as JSON.
    used_ids: dict[str, bytes] = field(default_factory=dict)


def step_for(
    space: VersionedSpace | None, command: Command, relation: Relation | None
) -> steps.Step:
    """`relation` takes the place of the command's own."""
    if command.type == "create_space":
        if space:
            raise Refusal(Code.SPACE_EXISTS, f"there is already a space {quoted(space.name)}")
        settings = Settings(**{name: getattr(command, name) for name in Settings.model_fields})
        return steps.CreateSpace(settings, command.objects, command.decision)
    if space is None:
        unknown = f"there is no space {quoted(command.space)}; send create_space first"
        raise Refusal(Code.UNKNOWN_SPACE, unknown)
    state = space.state
    match command:
        case commands.AddStructure() | commands.ReplaceStructure():
            replacing = command.type == "replace_structure"
            content = command.name, command.columns, relation, command.source
            return steps.PutStructure(state, *content, replacing, command.objects)
        case commands.Upsert():
            by_column = command.objects, command.columns, command.decision, command.remove
            return steps.Upsert(state, rows_of(command.records, *by_column))
        case commands.RemoveStructure():
            return steps.RemoveStructure(state, command.name)
        case commands.AddObjects():
            return steps.AddObjects(state, command.objects, command.decision, command.structures)
        case commands.LabelObjects():
            return steps.label_objects(state, list(command.labels), list(command.labels.values()))
        case commands.RemoveObjects():
            return steps.remove_objects(state, command.objects)
        case commands.PutModel():
            definition = Definition.in_command(command)
            return steps.PutModel(state, command.name, definition, command.first)
        case commands.RemoveModel():
            return steps.RemoveModel(state, command.name)


def columns_needed(space: VersionedSpace, command: Command) -> list[str] | None:
    """None for a step that needs every column, and every structure's granules."""
    # A learned model is counted afresh if one of its columns is overwritten or changes its form.
    if command.type == "add_structure" and not space.state.learned_from(command.columns):
        return list(command.columns)
    return [] if command.type == "create_space" else None


def apply(
    space: VersionedSpace | None,
    command: Command,
    step: steps.Step,
    offset: int,
    digest: str | None,
    time: str | None,
) -> tuple[VersionedSpace, Change]:
    """It never rejects."""
    change = step.apply()
    if command.type == "create_space":
        columns = command.id_column, command.decision_column
        space = VersionedSpace(command.space, command.encoding, step.state, *columns)
    assert space is not None
    space.has_gained |= bool(space.version and change.joined)
    space.version, space.cause, space.time = space.version + 1, offset, time
    if change.joined or change.left:
        space.objects_version = space.version
    if command.id is not None:
        space.used_ids[command.id] = orjson.dumps([space.version, digest])
    return space, change
