"""One object's history, by watching it while the space is replayed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import orjson

from stream_app.core.analysis.explanation import wanted_id
from stream_app.core.approximation.sets import decisions
from stream_app.core.change import Change
from stream_app.core.inputs.cells import identity
from stream_app.core.kernels.arrow import text_of
from stream_app.core.kernels.indexes import ABSENT
from stream_app.core.state import State
from stream_app.core.table.exporting import value_at
from stream_app.errors import NotFound, quoted
from stream_app.service.history import past
from stream_app.service.history.outcomes import parsed
from stream_app.service.history.trail import Trail
from stream_app.service.ports import Event, Progress
from stream_app.service.reports import Episode, History, Transition
from stream_app.service.versioned import VersionedSpace, living


class _Look(NamedTuple):
    position: int
    values: dict[str, Any]
    label: str | None
    decisions: dict[str, str | None]


_NOT_THERE = _Look(ABSENT, {}, None, {})


def history(trail: Trail, object: str | int, since: int | None, progress: Progress) -> History:
    """It begins with the object as it was at the version `since`, or at the oldest."""
    id, versions = wanted_id(object), trail.versions
    if not versions or (since is not None and since not in versions):
        raise trail.lack_of(since or 0)
    since = since or versions[0]
    watcher, joins = _Watcher(id), _joins(trail, id, range(since, versions.stop))
    resume = since
    while resume:
        for space, event, change in _versions_from(trail, resume, watcher):
            progress("Replaying", space.version - since + 1, versions[-1] - since + 1)
            watcher.see(space, event, change)
            if not watcher.sees_it:
                # Nothing can happen to it until it joins.
                resume = next((each - 1 for each in joins if each > space.version), 0)
                nearest = resume and trail.checkpoint_for(resume)
                if not resume or (nearest and nearest.version > space.version):
                    break
        else:
            break
    if not watcher.episodes:
        within = "" if since == 1 else f" since version {since}"
        within += ", the oldest that is left" * (1 < since == versions[0])
        raise NotFound(f"{quoted(trail.space)} has had no object {quoted(id)}{within}")
    return History(
        space=trail.space, object=id, since=since, version=versions[-1], changes=watcher.episodes
    )


def _joins(trail: Trail, id: str, versions: range) -> list[int]:
    """The versions that name it among the objects that join. Only a creation may name none."""
    as_listed, records = orjson.dumps(id), trail.records_backwards(versions[-1], versions[0])
    parts = (parsed(each.value) for each in records if as_listed in each.value)
    changes = (part for part in parts if part.get("type") == "changed")
    return sorted(
        part["version"]
        for part in changes
        if any(id in (each["ids"] or ()) for each in part.get("objects_added", ()))
    )


def _versions_from(
    trail: Trail, version: int, watcher: "_Watcher"
) -> Iterator[tuple[VersionedSpace, Event | None, Change | None]]:
    """The first has no change, and an event only if that created the space."""
    start, held = past.restored(trail, trail.checkpoint_for(version))
    if (space := living(held)) and space.version == version:
        yield space, None, None
    for event, change, space in past.replayed(trail, start, held):
        if change is None:
            watcher.find_again(space.state)
        elif space.version > version:
            yield space, event, change
        elif space.version == version:
            yield space, event if event["cause"]["type"] == "create_space" else None, None


class _Watcher:
    def __init__(self, id: str) -> None:
        self._wanted, self._look = text_of([id]), _NOT_THERE
        self.episodes: list[Episode] = []

    @property
    def sees_it(self) -> bool:
        return self._look.position != ABSENT

    def find_again(self, state: State) -> None:
        if self.sees_it:
            self._look = self._look._replace(position=int(state.population.find(self._wanted)[0]))

    def see(self, space: VersionedSpace, event: Event | None, change: Change | None) -> None:
        """Without an `event` the cause is unknown, and without a `change` anything may differ."""
        before, after = self._look, self._looked_at(space.state, change)
        was_there, is_there = before.position != ABSENT, after.position != ABSENT
        self._look, is_relabelled = after, before.label != after.label
        values = _transitions(before.values, after.values)
        decided = _transitions(before.decisions, after.decisions)
        if was_there == is_there and not (values or is_relabelled or decided):
            return
        arrival = "joined" if event else "present"
        cause = event and {name: event["cause"][name] for name in ("type", "name", "id")}
        episode = Episode(
            version=space.version,
            time=space.time,
            cause=cause,
            event=("changed" if was_there else arrival) if is_there else "left",  # type: ignore[typeddict-item]
            values=values,
            label=Transition(before=before.label, after=after.label) if is_relabelled else None,
            decisions=decided,
        )
        self.episodes.append(episode)

    def _looked_at(self, state: State, change: Change | None) -> _Look:
        look, population = self._look, state.population
        position = look.position
        if change is None or (change.left if position != ABSENT else change.joined) is not None:
            position = int(population.find(self._wanted)[0])
        if position == ABSENT:
            return _NOT_THERE
        is_edited = change is None or change.edited is None or position in change.edited
        if is_edited:
            values = {name: value_at(state.columns[name], position) for name in state.readings}
            label = [None, *population.classes][population.labels[position]]
            look = _Look(position, values, label, look.decisions)
        if is_edited or (change and _may_have_moved(change, position)):
            at, classes = np.array([position]), population.classes
            decided = {n: decisions(m.fold.sets, classes, at)[0] for n, m in state.models.items()}
            look = look._replace(decisions=decided)
        return look


def _may_have_moved(change: Change, position: int) -> bool:
    among = (moved.added.among for moved in change.sets)
    return any(each is None or position in each for each in among)


def _transitions(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Transition]:
    pairs = (
        {n: (before.get(n), after.get(n)) for n in after | before} if before is not after else {}
    )
    return {
        name: Transition(before=old, after=new)
        for name, (old, new) in pairs.items()
        if identity(old) != identity(new)
    }
