"""Where in the log a subscription starts."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from stream_app.client.subscription import Item, Subscription
from stream_app.errors import Gone, NotFound, quoted
from stream_app.service.history.trail import Trail, along
from stream_app.service.ports import Event, Log
from stream_app.service.read.summary import Summary

if TYPE_CHECKING:
    from stream_app.contract.decisions import Decisions
    from stream_app.contract.outcomes import Changed, Checkpoint
    from stream_app.service.read.snapshot import Snapshot


def opened(
    log: Log, space: str, start: Callable[[Trail], Subscription[Item]]
) -> Subscription[Item]:
    subscription = along(log, space, start)
    subscription.again = partial(along, log, space, start)
    return subscription


def require_model(summary: Callable[[str], Summary], space: str, model: str | None) -> None:
    """A space that does not exist yet may come with any."""
    if model is not None:
        from stream_app.core.approximation.sets import one_of

        try:
            known = summary(space)["models"]
        except NotFound:
            return
        one_of("model", model, known)


def itself(item: Item) -> list[Item]:
    return [item]


def events(trail: Trail, after: int, snapshot: "Snapshot | None") -> Subscription[Event]:
    return _after(trail, after, snapshot, itself)


def decisions(
    trail: Trail,
    after: int,
    snapshot: "Snapshot | None",
    model: str | None,
    whole: bool,
    form: "Callable[[Decisions], Iterable[Item]]",
    vet: Callable[[], None],
) -> Subscription[Item]:
    """`whole` begins with every object. `vet` is called unless the model was there at the start."""
    from stream_app.contract.mirror import Mirror
    from stream_app.service.history.movements import mirror_at
    from stream_app.service.history.standing import Standing, mirror_of

    if snapshot:
        summary = snapshot.summary
        mirror = mirror_of(snapshot.approximations, after, summary["numbering"], summary["time"])
    else:
        mirror = Mirror() if after in (0, trail.last_deleted) else mirror_at(trail, after)
    if model not in mirror.models:
        vet()
    standing = Standing(trail.space, model, after, mirror)
    first = form(standing.everything()) if whole else ()

    def select(event: Event) -> Iterable[Item]:
        return (item for each in standing.take(event) for item in form(each))

    return _after(trail, after, snapshot, select, first)


def _after(
    trail: Trail,
    after: int,
    snapshot: "Snapshot | None",
    select: Callable[[Event], Iterable[Item]],
    first: Iterable[Item] = (),
) -> Subscription[Item]:
    if snapshot:
        return Subscription(trail.log, trail.space, trail.resumed(snapshot.offset), select, first)
    first = chain(first, *map(select, _whole_sets(trail, after)))
    is_there = not after or bool(trail.floor and trail.floor.version == after)
    tail = trail.tail(trail.start if is_there else trail.start_of(after))
    select = select if is_there else _published_after(after, select)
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
    return Subscription(log, space, tail, follower, chain(*map(follower, first)))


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


def _published_after(
    version: int, select: Callable[[Event], Iterable[Item]]
) -> Callable[[Event], Iterable[Item]]:
    reached = False

    def select_later(event: Event) -> Iterable[Item]:
        nonlocal reached
        if reached:
            return select(event)
        reached = event["type"] == "changed" and event["version"] >= version
        return select(event) if reached and event["version"] > version else ()

    return select_later
