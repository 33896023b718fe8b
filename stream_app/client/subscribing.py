"""Where in the log a subscription starts."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from stream_app.client.subscription import Item, Subscription
from stream_app.errors import Gone, quoted
from stream_app.service.history.trail import Trail, along
from stream_app.service.ports import Event, Log

if TYPE_CHECKING:
    from stream_app.contract.outcomes import Changed, Checkpoint
    from stream_app.service.read.snapshot import Snapshot


def opened(
    log: Log, space: str, start: Callable[[Trail], Subscription[Item]]
) -> Subscription[Item]:
    subscription = along(log, space, start)
    subscription.again = partial(along, log, space, start)
    return subscription


def events(trail: Trail, after: int, snapshot: "Snapshot | None") -> Subscription[Event]:
    if snapshot:
        return Subscription(trail.log, trail.space, trail.resumed(snapshot.offset), dict)
    first = _whole_sets(trail, after)
    is_there = not after or bool(trail.floor and trail.floor.version == after)
    tail = trail.tail(trail.start if is_there else trail.start_of(after))
    select = _published_after(0 if is_there else after)
    subscription = Subscription(trail.log, trail.space, tail, select, first)
    subscription.is_abridged = bool(after and is_there)
    return subscription


def versions(
    trail: Trail, after: int, snapshot: "Snapshot | None"
) -> "Subscription[Changed | Checkpoint]":
    from stream_app.client.following import Follower
    from stream_app.service.history.past import read_checkpoint

    log, space = trail.log, trail.space
    if snapshot:
        follower = Follower(space, after, after, snapshot.approximations.ids)
        return Subscription(log, space, trail.resumed(snapshot.offset), follower)
    first = _whole_sets(trail, after)
    start = trail.checkpoint_for(after) if after else trail.floor
    if first or not start:
        follower = Follower(space, after, 0, None)
    else:
        follower = Follower(
            space, after, start.version, read_checkpoint(trail, start).content.ids()
        )
    tail = trail.tail(start.end if start else trail.start)
    return Subscription(log, space, tail, follower, first)


def _whole_sets(trail: Trail, after: int) -> list[Event]:
    """What stands for the versions that are gone, if all are asked for."""
    floor = trail.floor
    if after and floor and after < floor.version and not trail.oldest:
        raise Gone(f"{quoted(trail.space)} was deleted at version {trail.last_deleted}")
    # An imported space may begin at any version.
    is_at_floor = floor and floor.version == after
    if after and not is_at_floor and trail.oldest and after < trail.oldest[0]:
        raise trail.lack_of(after)
    if after or not floor or floor.is_deleted:
        return []
    from stream_app.service.history.past import as_event, read_checkpoint

    return [as_event(trail, read_checkpoint(trail, floor).restored(trail.space))]


def _published_after(version: int) -> Callable[[Event], Event | None]:
    reached = not version

    def select(event: Event) -> Event | None:
        nonlocal reached
        if reached:
            return event
        reached = event["type"] == "changed" and event["version"] >= version
        return event if reached and event["version"] > version else None

    return select
