"""What an accepted command does to a space."""

from base64 import b64decode
from typing import NamedTuple

from stream_app.contract import BEGINNINGS, commands
from stream_app.contract.commands import Command
from stream_app.core import steps
from stream_app.core.change import Change
from stream_app.core.definition import Definition
from stream_app.core.relations.protocol import Relation
from stream_app.core.settings import Settings
from stream_app.core.table.records import rows_of
from stream_app.errors import Code, Refusal, quoted
from stream_app.service.checkpoints import Checkpoint
from stream_app.service.used_ids import VERSION, UsedIds
from stream_app.service.versioned import VersionedSpace, living

# What the least command and its event weigh, and each class's measures in it.
_COMMAND_BYTES, _CLASS_BYTES = 2000, 100


class Acceptance(NamedTuple):
    """What the event of a command records beside its effect."""

    version: int
    offset: int
    digest: str | None
    time: str | None


class Restoring(steps.RestoreSpace):
    def __init__(self, command: commands.RestoreSpace) -> None:
        try:
            self.checkpoint = Checkpoint.decoded(b64decode(command.content, validate=True))
            self.used_ids = UsedIds.from_bytes(b64decode(command.used_ids, validate=True))
        except (ValueError, LookupError, TypeError):
            raise Refusal(Code.MALFORMED, "content: it is not a checkpoint") from None
        super().__init__(self.checkpoint.content)

    def space_at(self, name: str, version: int) -> VersionedSpace:
        """Under a name that was deleted, it may have to take a later version than it had."""
        facts = self.checkpoint.facts
        space = VersionedSpace(name, state=self.state, used_ids=self.used_ids, **facts)
        later, space.last_deleted = version - space.version, 0
        space.upserted += later * bool(space.upserted)
        space.objects_version += later * bool(space.objects_version)
        space.makers = {each: (made + later, id) for each, (made, id) in space.makers.items()}
        space.used_ids.rows[:, VERSION] += later
        return space


def existing(last: VersionedSpace | None, command: Command) -> VersionedSpace:
    if last is None or last.is_deleted:
        gone = f", since version {last.version} deleted it" if last else ""
        advice = "" if command.type == "delete_space" else "; send create_space first"
        raise Refusal(
            Code.UNKNOWN_SPACE, f"there is no space {quoted(command.space)}{gone}{advice}"
        )
    return last


def step_for(
    last: VersionedSpace | None, command: Command, relation: Relation | None
) -> steps.Step:
    """`last` may be deleted. `relation` takes the place of the command's own."""
    if isinstance(command, commands.CreateSpace | commands.RestoreSpace):
        if living(last):
            raise Refusal(Code.SPACE_EXISTS, f"there is already a space {quoted(command.space)}")
        if command.type == "restore_space":
            return Restoring(command)
        settings = Settings(**{name: getattr(command, name) for name in Settings.model_fields})
        return steps.CreateSpace(settings, command.objects, command.decision)
    state = existing(last, command).state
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
        case commands.DeleteSpace():
            return steps.DeleteSpace(state)
    raise Refusal(Code.INVALID, f"{command.type} makes no version")


def columns_needed(space: VersionedSpace, command: Command) -> list[str] | None:
    """None for a step that needs every column, and every structure's granules."""
    # A learned model is counted afresh if one of its columns is overwritten or changes its form.
    if command.type == "add_structure" and not space.state.learned_from(command.columns):
        return list(command.columns)
    return [] if command.type in (*BEGINNINGS, "delete_space") else None


def apply(
    last: VersionedSpace | None, command: Command, step: steps.Step, accepted: Acceptance
) -> tuple[VersionedSpace, Change]:
    """It never rejects."""
    change, version = step.apply(), accepted.version
    if command.type in BEGINNINGS:
        space = _begun(last, command, step, version)
    else:
        assert last is not None
        space = last
        space.has_gained |= bool(change.joined)
    space.version, space.cause, space.time = version, accepted.offset, accepted.time
    if command.id is not None:
        space.used_ids.add(command.id, accepted.digest, version)
    if command.type == "delete_space":
        remains = space.name, version, space.time, space.cause, space.used_ids
        return VersionedSpace.deleted(*remains), change
    if (change.joined or change.left) and command.type != "restore_space":
        space.objects_version = version
    if command.type == "upsert":
        space.upserted = version
    elif isinstance(command, commands.PutStructure):
        space.makers[command.name] = version, command.id
    elif command.type == "remove_structure":
        del space.makers[command.name]
    space.work += _work_of(space, command, change)
    return space, change


def _begun(
    last: VersionedSpace | None, command: Command, step: steps.Step, version: int
) -> VersionedSpace:
    if isinstance(step, Restoring):
        space = step.space_at(command.space, version)
    else:
        assert command.type == "create_space"
        columns = command.id_column, command.decision_column
        space = VersionedSpace(command.space, command.encoding, step.state, *columns)
    if last:
        last.used_ids.extend(space.used_ids.rows)
        space.last_deleted, space.used_ids = last.version, last.used_ids
    return space


def _work_of(space: VersionedSpace, command: Command, change: Change) -> int:
    population = space.state.population
    work = _COMMAND_BYTES + _CLASS_BYTES * len(population.classes)
    if change.edited is not None:
        work += 8 * len(change.edited) * (1 + len(change.written))
    if change.revoted is None:
        folded_again = 0 if command.type == "add_structure" else len(space.state.structures)
        work += len(population.ids) * (1 + folded_again // 16)
    return work
