"""Whether a command is accepted. Every choice is made here, and its event records them."""

from typing import Any

import orjson

from stream_app.contract.codec import require_finite
from stream_app.contract.commands import Command, PutStructure
from stream_app.core import steps
from stream_app.core.limits import Limits
from stream_app.core.relations.protocol import Relation
from stream_app.core.steps.structures import kept_relation
from stream_app.errors import Code, Refusal, quoted
from stream_app.service.versioned import VersionedSpace, step_for


def original_version(
    space: VersionedSpace | None, command: Command, digest: str | None
) -> int | None:
    """The version that this command made before, if it is a retry."""
    if space is None or command.id not in space.used_ids:
        return None
    version, original = orjson.loads(space.used_ids[command.id])
    if original != digest:
        taken = f"the id {quoted(command.id)} made version {version} with other content"
        raise Refusal(Code.ID_CONFLICT, f"{taken}; give a new command a new id")
    return int(version)


def decide(
    space: VersionedSpace | None, command: Command, limits: Limits, is_imported: bool = False
) -> steps.Step:
    if command.time is not None and not is_imported:
        raise Refusal(Code.INVALID, "time: only import-log sets it; the outcome has the time")
    # That a space is missing, or is there already, comes before its version.
    if bool(space) != (command.type == "create_space"):
        _require_version(space, command)
    relation: Relation | None = None
    if space and isinstance(command, PutStructure):
        _require_known_order(space, command)
        relation = command.relation_asked_for()
        if relation is None and vars(command).get("keep_relation"):
            relation = kept_relation(space.state, command.name, command.columns)
    step = step_for(space, command, relation)
    step.require(limits)
    _require_events_fit(step, space, command, limits)
    return step


def _require_version(space: VersionedSpace | None, command: Command) -> None:
    version, name = space.version if space else 0, quoted(command.space)
    if command.expected_version not in (None, version):
        expected = f"the command expects version {command.expected_version}"
        raise Refusal(Code.VERSION_CONFLICT, f"{expected}, and {name} is at version {version}")
    if space and (vars(command).get("objects_as_of") or version) < space.objects_version:
        moved = f"version {space.objects_version} of {name} changed its objects"
        raise Refusal(Code.VERSION_CONFLICT, f"{moved}, so the values may be in another order")


def _require_known_order(space: VersionedSpace, command: PutStructure) -> None:
    """Once objects have both left and joined, the right number of values proves nothing."""
    population, guards = space.state.population, (command.objects_as_of, command.expected_version)
    by_position = command.objects is None and not isinstance(command.columns, list)
    has_lost = population.count < len(population.ids)
    if by_position and has_lost and space.has_gained and guards == (None, None):
        moved = f"objects have left and joined {quoted(space.name)}, so their order has changed"
        advice = f'give "objects", or "objects_as_of":{space.objects_version} if you know the order'
        raise Refusal(Code.VERSION_CONFLICT, f"{moved}; {advice}")


def _require_events_fit(
    step: steps.Step, space: VersionedSpace | None, command: Command, limits: Limits
) -> None:
    if isinstance(step, steps.PutStructure):
        limits.require("structure_description_bytes", len(_as_json(step.description)))
        require_finite("source", step.description["source"])
    elif command.type not in ("remove_structure", "remove_objects", "remove_model"):
        encoding = space.encoding if space else getattr(command, "encoding", None)
        most = limits.id_lists if space else limits.id_lists_at_creation
        positions, classes = step.shape
        removed = len(space.state.population.ids) - space.state.population.count if space else 0
        if encoding == "ids" and (cells := (positions - removed) * classes) > most:
            size = f"objects times classes would be {cells:,}, and id lists stop at {most:,}"
            advice = 'create the space with "encoding":"roaring"'
            raise Refusal(Code.LIMIT_EXCEEDED, f"{size}; {advice}")


def _as_json(description: Any) -> bytes:
    try:
        return orjson.dumps(description)
    except TypeError as error:
        raise Refusal(Code.INVALID, f"source: {error}") from None
