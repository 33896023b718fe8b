"""A space with its version, and what an accepted command does to it."""

from dataclasses import dataclass, field

import orjson

from stream_app.contract import commands
from stream_app.contract.commands import Command
from stream_app.core import steps
from stream_app.core.change import Change
from stream_app.core.relations.protocol import Relation
from stream_app.core.settings import Settings
from stream_app.core.state import State
from stream_app.errors import Code, Refusal, quoted


@dataclass
class VersionedSpace:
    name: str
    encoding: commands.Encoding
    state: State
    version: int = 0
    # The offset of the last accepted command.
    cause: int = -1
    # The last version in which objects joined or left.
    objects_version: int = 0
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
            columns, source = command.columns, command.source
            return steps.PutStructure(state, command.name, columns, relation, source, replacing)
        case commands.RemoveStructure():
            return steps.RemoveStructure(state, command.name)
        case commands.AddObjects():
            return steps.AddObjects(state, command.objects, command.decision, command.structures)
        case commands.LabelObjects():
            return steps.LabelObjects(state, list(command.labels), list(command.labels.values()))
        case commands.RemoveObjects():
            return steps.RemoveObjects(state, command.objects)


def needs_granules(command: Command) -> bool:
    """Whether the step looks at the structures that the space already has."""
    return command.type not in ("create_space", "add_structure")


def apply(
    space: VersionedSpace | None,
    command: Command,
    step: steps.Step,
    offset: int,
    digest: str | None,
) -> tuple[VersionedSpace, Change]:
    """It never rejects."""
    change = step.apply()
    if command.type == "create_space":
        space = VersionedSpace(command.space, command.encoding, step.state)
    assert space is not None
    space.version, space.cause = space.version + 1, offset
    if change.joined or change.left:
        space.objects_version = space.version
    if command.id is not None:
        space.used_ids[command.id] = orjson.dumps([space.version, digest])
    return space, change
