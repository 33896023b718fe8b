"""`decide` checks a command and makes its choices. `apply` carries them out, and never rejects."""

from typing import Any

import orjson

from stream_app.contract import commands
from stream_app.contract.codec import require_finite
from stream_app.contract.commands import Command
from stream_app.core import steps
from stream_app.core.change import Change
from stream_app.core.inputs.validation import parse
from stream_app.core.limits import Limits
from stream_app.core.settings import RELATION, Bins, Equivalence, Relation, Settings
from stream_app.core.state import State
from stream_app.errors import Code, Refusal, quoted
from stream_app.service.cache.held import HeldSpace
from stream_app.service.cache.reading import CacheReader
from stream_app.service.ports import Event
from stream_app.service.write import footprint
from stream_app.service.write.bounds import require_memory

Put = commands.AddStructure | commands.ReplaceStructure


def original_version(held: HeldSpace | None, command: Command, digest: str | None) -> int | None:
    """The version that this command made before, if it is a retry."""
    used = held.used_id(command.id) if held and command.id is not None else None
    if used is not None and used[1] != digest:
        taken = f"the id {quoted(command.id)} made version {used[0]} with other content"
        raise Refusal(Code.ID_CONFLICT, f"{taken}; give a new command a new id")
    return used and used[0]


def decide(held: HeldSpace | None, command: Command, limits: Limits) -> steps.Step:
    creating, name = isinstance(command, commands.CreateSpace), quoted(command.space)
    if creating and held:
        raise Refusal(Code.SPACE_EXISTS, f"there is already a space {name}")
    version = held.version if held else 0
    if (held or creating) and command.expected_version not in (None, version):
        expected = f"the command expects version {command.expected_version}"
        raise Refusal(Code.VERSION_CONFLICT, f"{expected}, and {name} is at version {version}")
    if held and (getattr(command, "objects_as_of", None) or version) < held.objects_version:
        moved = f"version {held.objects_version} of {name} changed its objects"
        raise Refusal(Code.VERSION_CONFLICT, f"{moved}, so the values may be in another order")
    relation = _relation_asked_for(command) if isinstance(command, Put) else None
    step = _step(held.state if held else None, command, relation)
    step.require(limits)
    _require_events_fit(step, held, command, limits)
    memory = footprint.to_read(command, held) + footprint.to_apply(step, command, held)
    require_memory(memory, limits)
    return step


def recall(held: HeldSpace | None, command: Command, event: Event) -> steps.Step:
    """The step that was decided when the event was published, whatever today's limits are."""
    relation = recorded_relation(command, event) if isinstance(command, Put) else None
    return _step(held.state if held else None, command, relation)


def recorded_relation(command: Put, event: Event) -> Relation:
    if isinstance(command.relation, Bins):
        return parse(RELATION, (event.get("structure") or {}).get("relation"))
    return command.relation or Equivalence()


def apply(
    held: HeldSpace | None,
    command: Command,
    step: steps.Step,
    cause: Event,
    cache_reader: CacheReader | None,
) -> tuple[HeldSpace, Change]:
    change = step.apply()
    if isinstance(command, commands.CreateSpace):
        held = HeldSpace(command.space, command.encoding, step.state, cache_reader)
    assert held is not None
    held.advance(command, change, cause["offset"], cause.get("digest"))
    return held, change


def _relation_asked_for(command: Put) -> Relation | None:
    if command.chosen_edges is None:
        return command.relation
    if not isinstance(command.relation, Bins):
        raise Refusal(Code.INVALID, "chosen_edges needs a relation of the kind bins")
    return Bins(edges=command.chosen_edges)


def _step(state: State | None, command: Command, relation: Relation | None) -> steps.Step:
    if isinstance(command, commands.CreateSpace):
        settings = Settings(**{name: getattr(command, name) for name in Settings.model_fields})
        return steps.CreateSpace(settings, command.objects, command.decision)
    if state is None:
        unknown = f"there is no space {quoted(command.space)}; send create_space first"
        raise Refusal(Code.UNKNOWN_SPACE, unknown)
    match command:
        case commands.AddStructure() | commands.ReplaceStructure():
            replacing = isinstance(command, commands.ReplaceStructure)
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


def _require_events_fit(
    step: steps.Step, held: HeldSpace | None, command: Command, limits: Limits
) -> None:
    if isinstance(step, steps.PutStructure):
        limits.require("structure_description_bytes", len(_as_json(step.description)))
        require_finite("source", step.description["source"])
    elif isinstance(step, steps.CreateSpace | steps.AddObjects | steps.LabelObjects):
        encoding = held.encoding if held else getattr(command, "encoding", None)
        most = limits.id_lists if held else limits.id_lists_at_creation
        if encoding == "ids" and step.cells > most:
            size = f"objects times classes would be {step.cells:,}, and id lists stop at {most:,}"
            advice = 'create the space with "encoding":"roaring"'
            raise Refusal(Code.LIMIT_EXCEEDED, f"{size}; {advice}")


def _as_json(description: Any) -> bytes:
    try:
        return orjson.dumps(description)
    except TypeError as error:
        raise Refusal(Code.INVALID, f"source: {error}") from None
