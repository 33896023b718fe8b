"""A space as it was: its nearest checkpoint, and the commands after that applied again."""

import logging
from collections.abc import Iterator

import orjson

from stream_app.contract import FORMAT, parts
from stream_app.contract.commands import Command, PutStructure
from stream_app.contract.merging import merge
from stream_app.contract.outcomes import SetsHead
from stream_app.core.change import Change
from stream_app.core.content import Content
from stream_app.errors import DamagedLog, quoted
from stream_app.service.applying import Acceptance, apply, step_for
from stream_app.service.checkpoints import Checkpoint
from stream_app.service.history import replay
from stream_app.service.history.catalog import Saved
from stream_app.service.history.trail import Trail
from stream_app.service.ports import Event
from stream_app.service.used_ids import UsedIds
from stream_app.service.versioned import VersionedSpace, living

logger = logging.getLogger(__name__)


def space_at(trail: Trail, version: int) -> VersionedSpace:
    """It lacks the used ids."""
    trail.require_undeleted()
    if version >= (trail.floor.version if trail.floor else 1):
        start, held = restored(trail, trail.checkpoint_for(version))
        if held and held.version == version and not held.is_deleted:
            return held
        for _, _, held in replayed(trail, start, held, trail.end_of(version)):  # noqa: B020
            if held.version == version:
                return held
            if held.version > version:
                break
    raise trail.lack_of(version)


def space_before(trail: Trail, offset: int) -> VersionedSpace | None:
    """With its used ids. It may be deleted."""
    start, held = restored(trail, trail.checkpoint_before(offset), with_ids=True)
    for _, _, held in replayed(trail, start, held, offset):  # noqa: B007, B020
        pass
    return held


def read_checkpoint(trail: Trail, saved: Saved) -> Checkpoint:
    return Checkpoint.decoded(trail.archive.read(saved.stream, saved.address))


def restored(
    trail: Trail, saved: Saved | None, with_ids: bool = False
) -> tuple[Saved | None, VersionedSpace | None]:
    """The checkpoint that was used, and its space. The events make up for one that is damaged."""
    if saved is None:
        return None, None
    try:
        used = UsedIds.from_bytes(trail.archive.used_ids(trail.space, saved)) if with_ids else None
        return saved, read_checkpoint(trail, saved).restored(trail.space, used)
    except DamagedLog as damage:
        if saved == trail.floor:
            raise
        logger.warning("passing over a checkpoint of %s: %s", quoted(trail.space), damage)
        return restored(trail, trail.floor, with_ids)


def replayed(
    trail: Trail, start: Saved | None, held: VersionedSpace | None, stop: int | None = None
) -> Iterator[tuple[Event, Change | None, VersionedSpace]]:
    """`held` is the space at `start`, and is changed in place. A checkpoint event has no change."""
    for _, event, command in replay.accepted(trail, start, stop):
        if command is None:
            yield event, None, renumber_as(event, held)
        else:
            held, change = redo(held, event, command)
            yield event, change, held


def redo(
    last: VersionedSpace | None, event: Event, command: Command
) -> tuple[VersionedSpace, Change]:
    """The step that was decided when the event was published, whatever today's limits are."""
    with replay.blaming_the_log(event):
        relation = replay.recorded_relation(event) if isinstance(command, PutStructure) else None
        step, cause = step_for(last, command, relation), event["cause"]
        accepted = Acceptance(
            event["version"], cause["offset"], cause.get("digest"), event.get("time")
        )
        return apply(last, command, step, accepted)


def renumbers(event: Event, last: VersionedSpace | None) -> bool:
    """For a `checkpoint` event."""
    numbering, space = event.get("numbering", 0), living(last)
    if space is not None:
        population = space.state.population
        if numbering in (population.ids.skipped, population.ids.skipped + population.vacant):
            return bool(numbering != population.ids.skipped)
    raise DamagedLog(f"the checkpoint event at version {event['version']} does not fit the space")


def renumber_as(event: Event, space: VersionedSpace | None) -> VersionedSpace:
    is_renumbered = renumbers(event, space)
    assert space is not None
    if is_renumbered:
        space.state = Content.of(space.state).renumbered().restored()
    return space


def as_event(trail: Trail, space: VersionedSpace) -> Event:
    """The `checkpoint` event that would have been published for it."""
    cause = {"partition": trail.partition, "offset": space.cause}
    fields = {
        "type": "checkpoint",
        "format": FORMAT,
        "space": space.name,
        **{name: getattr(space, name) for name in ("version", "time", "encoding")},
        "cause": cause | {"type": "make_checkpoint", "name": None, "id": None},
        "numbering": space.state.population.ids.skipped,
    }
    return merge(list(map(orjson.loads, parts.whole(SetsHead.model_validate(fields), space.state))))
