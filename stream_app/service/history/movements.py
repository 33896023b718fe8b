"""Questions about the past that the events answer, from the nearest checkpoint on."""

import orjson
from pyroaring import BitMap

from stream_app.contract import roaring
from stream_app.contract.mirror import Mirror
from stream_app.service.history import past
from stream_app.service.history.outcomes import parsed
from stream_app.service.history.replay import blaming_the_log, changes
from stream_app.service.history.trail import Trail
from stream_app.service.ports import Event
from stream_app.service.reports import Diff, Movement, NetChange
from stream_app.service.versioned import VersionedSpace


def diff(trail: Trail, start: int, end: int) -> Diff:
    first, second = mirror_at(trail, start), mirror_at(trail, end)

    def net(before: BitMap, after: BitMap) -> tuple[list[str], list[str]]:
        if first.numbering == second.numbering:
            before, after = before - after, after - before
        added, removed = second.ids(after), first.ids(before)
        # An id that was removed and added again has two positions.
        both = set(added).intersection(removed)
        return [id for id in added if id not in both], [id for id in removed if id not in both]

    joined, left = net(first.present, second.present)
    moved: list[NetChange] = []
    for name in second.sets | first.sets:
        members = second.sets.get(name, BitMap())
        added, removed = net(first.sets.get(name, BitMap()), members)
        if added or removed:
            names = {"model": name[0], "class": name[1], "set": name[2]}
            moved.append({**names, "added": added, "removed": removed, "size": len(members)})  # type: ignore[typeddict-item]
    return Diff(
        space=trail.space,
        start=start,
        end=end,
        objects_added=joined,
        objects_removed=left,
        changes=moved,
    )


def mirror_at(trail: Trail, version: int) -> Mirror:
    trail.require_undeleted()
    mirror, (start, held) = Mirror(), past.restored(trail, trail.checkpoint_for(version))
    if held and not held.is_deleted:
        mirror.apply(past.as_event(trail, held))
    if mirror.version < version:
        for _, event in changes(trail, start, trail.end_of(version)):
            with blaming_the_log(event):
                mirror.apply(event)
            if mirror.version >= version:
                break
    if not 0 < mirror.version == version:
        raise trail.lack_of(version)
    return mirror


def last_moved(trail: Trail, space: VersionedSpace, position: int) -> dict[str, Movement]:
    """By model, for those that have moved this object in the history that is left."""
    ids, latest = space.state.population.ids, dict[str, Movement]()
    id, numbering = ids.at(position), ids.skipped
    as_listed = orjson.dumps(id) if space.encoding == "ids" else b""

    def holds(listed: list[str] | str) -> bool:
        return position in roaring.decode(listed) if isinstance(listed, str) else id in listed

    for record in trail.records_backwards(space.version):
        part = parsed(record.value) if as_listed in record.value else {}
        if part.get("type") not in ("changed", "checkpoint"):
            continue
        with blaming_the_log(part):
            if part["version"] > space.version or part.get("numbering", 0) > numbering:
                continue
            entry = _entry_of(part, position)
            if part["type"] == "checkpoint":
                if entry and "previous" in entry and part["numbering"] == numbering:
                    row = roaring.positions(entry["positions"]).rank(position) - 1
                    position, numbering = roaring.positions(entry["previous"])[row], numbering - 1
                continue
            numbering, cause = part.get("numbering", 0), part["cause"]
            for change in part["changes"]:
                if change["model"] not in latest and any(map(holds, _both(change))):
                    latest[change["model"]] = Movement(
                        version=part["version"], type=cause["type"], name=cause["name"]
                    )
        if entry or latest.keys() >= space.state.models.keys():
            break
    return {model: latest[model] for model in space.state.models if model in latest}


def _both(change: Event) -> tuple[list[str] | str, list[str] | str]:
    return change["added"], change["removed"]


def _entry_of(part: Event, position: int) -> Event | None:
    added = part.get("objects_added", ())
    return next((each for each in added if position in roaring.positions(each["positions"])), None)
