"""Questions about the past that the events answer without a replay."""

from pyroaring import BitMap

from stream_app.contract.mirror import Mirror
from stream_app.service.history.outcomes import changes
from stream_app.service.history.replay import blaming_the_log, no_such_version
from stream_app.service.ports import Log
from stream_app.service.reports import Diff, Movement, NetChange


def diff(log: Log, space: str, start: int, end: int) -> Diff:
    mirror, kept = Mirror(), {}
    for event in changes(log, space):
        with blaming_the_log(event):
            mirror.apply(event)
        if mirror.version in (start, end):
            sets = {name: members.copy() for name, members in mirror.sets.items()}
            kept[mirror.version] = sets, mirror.present.copy()
        if kept.keys() == {start, end}:
            break
    for version in {start, end} - kept.keys():
        raise no_such_version(space, version, mirror.version)

    def net(before: BitMap, after: BitMap) -> tuple[list[str], list[str]]:
        added, removed = mirror.ids(after - before), mirror.ids(before - after)
        # An id that was removed and added again has two positions.
        both = set(added).intersection(removed)
        return [id for id in added if id not in both], [id for id in removed if id not in both]

    (before, were_present), (after, are_present) = kept[start], kept[end]
    joined, left = net(were_present, are_present)
    moved: list[NetChange] = []
    for name in mirror.sets:
        members = after.get(name, BitMap())
        added, removed = net(before.get(name, BitMap()), members)
        if added or removed:
            names = {"model": name[0], "class": name[1], "set": name[2]}
            moved.append({**names, "added": added, "removed": removed, "size": len(members)})  # type: ignore[typeddict-item]
    return Diff(
        space=space, start=start, end=end, objects_added=joined, objects_removed=left, changes=moved
    )


def last_moved(log: Log, space: str, position: int, version: int) -> dict[str, Movement]:
    """By model, for the models that have moved this object at all up to the version."""
    mirror, latest = Mirror(), {}
    for event in changes(log, space):
        with blaming_the_log(event):
            if event["encoding"] == "roaring":
                # Its sets go by position, and learning the ids would take most of the time.
                event["objects_added"] = []
            moves, cause = mirror.apply(event), event["cause"]
        for (model, _, _), added, removed in moves:
            if position in added or position in removed:
                latest[model] = Movement(
                    version=mirror.version, type=cause["type"], name=cause["name"]
                )
        if mirror.version == version:
            break
    return latest
