"""Whether a command is accepted. Every choice is made here, and its event records them."""

from typing import Any

import orjson

from stream_app.contract import BEGINNINGS
from stream_app.contract.codec import require_finite
from stream_app.contract.commands import Command, PutStructure
from stream_app.core import steps
from stream_app.core.limits import Limits
from stream_app.core.relations.protocol import Relation
from stream_app.core.steps.structures import kept_relation
from stream_app.errors import Code, Refusal, quoted
from stream_app.service.applying import step_for
from stream_app.service.versioned import VersionedSpace, living


def original_version(
    last: VersionedSpace | None, command: Command, digest: str | None, is_imported: bool
) -> int | None:
    """The version that this command made before, if it is a retry. `last` may be deleted."""
    if last is None or command.id is None:
        return None
    for version, is_the_same in last.used_ids.find(command.id, digest):
        made = f"the id {quoted(command.id)} made version {version}"
        if version > last.last_deleted and not is_the_same:
            taken = f"{made} with other content"
            raise Refusal(Code.ID_CONFLICT, f"{taken}; give a new command a new id")
        if version > last.last_deleted or (is_the_same and command.type == "delete_space"):
            return version
        if is_the_same and not is_imported:
            gone = f"{made} of a space that has been deleted"
            raise Refusal(Code.SPACE_DELETED, f"{gone}; if it is for a new one, give it a new id")
    return None


def next_version(last: VersionedSpace | None, command: Command, is_imported: bool) -> int:
    """An imported space begins where its export does."""
    exported = command.expected_version if is_imported and command.type in BEGINNINGS else None
    return max(last.version if last else 0, exported or 0) + 1


def decide(
    last: VersionedSpace | None, command: Command, limits: Limits, is_imported: bool = False
) -> steps.Step:
    if command.time is not None and not is_imported:
        raise Refusal(Code.INVALID, "time: only import-log sets it; the outcome has the time")
    if command.type == "restore_space" and not is_imported:
        raise Refusal(Code.INVALID, "only import-log sends restore_space")
    space, begins = living(last), command.type in BEGINNINGS
    # That a space is missing, or is there already, comes before its version.
    if (space and not begins) or (begins and not space and not is_imported):
        require_version(space, command)
    relation: Relation | None = None
    if space and isinstance(command, PutStructure):
        _require_known_order(space, command)
        relation = command.relation_asked_for()
        if relation is None and vars(command).get("keep_relation"):
            relation = kept_relation(space.state, command.name, command.columns)
    step = step_for(last, command, relation)
    step.require(limits)
    _require_events_fit(step, space, command, limits)
    return step


def require_version(space: VersionedSpace | None, command: Command) -> None:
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
    has_lost = population.count < population.ids.ever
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
    elif not command.type.startswith(("remove_", "delete_")):
        encoding = space.encoding if space else getattr(command, "encoding", None)
        most = limits.id_lists if space else limits.id_lists_at_creation
        positions, classes = step.shape
        removed = space.state.population.vacant if space else 0
        if encoding == "ids" and (cells := (positions - removed) * classes) > most:
            size = f"objects times classes would be {cells:,}, and id lists stop at {most:,}"
            advice = 'create the space with "encoding":"roaring"'
            raise Refusal(Code.LIMIT_EXCEEDED, f"{size}; {advice}")


def _as_json(description: Any) -> bytes:
    try:
        return orjson.dumps(description)
    except TypeError as error:
        raise Refusal(Code.INVALID, f"source: {error}") from None
