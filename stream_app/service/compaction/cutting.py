"""Where each partition's events are cut, and what that takes from each space."""

import time
from collections import Counter
from dataclasses import dataclass, field

from stream_app.contract import spelled_time
from stream_app.service.history.archive import Archive
from stream_app.service.history.outcomes import Tail
from stream_app.service.ports import Event, Log
from stream_app.service.reports import Compaction, Trimmed


@dataclass
class Cut:
    """The `outcomes` below `offset` go. They answer commands up to the offset `last_cause`.

    The last three are by space, and of those outcomes alone. `last_events` is as in `Base`.
    """

    archive: Archive
    offset: int
    outcomes: int = 0
    last_cause: int = -1
    versions: Counter[str] = field(default_factory=Counter)
    last_versions: dict[str, int | None] = field(default_factory=dict)
    last_events: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, archive: Archive, end: int, before: str | None) -> "Cut":
        """At `end`, or at the first later event. One without a time goes only with a later one."""
        cut, undated = cls(archive, archive.cut), []
        for entry in Tail(archive.log, archive.partition, archive.cut).until(end):
            if before and str(entry.parts[0].get("time", "")) > before:
                break
            undated.append(
                ((entry.key or b"").decode(errors="replace"), entry.offset, _gist(entry.parts[0]))
            )
            if not before or "time" in entry.parts[0]:
                for each in undated:
                    cut._take(*each)
                cut.offset, undated = entry.next, []
        if not before:
            cut.offset = max(cut.offset, end)
        return cut

    def _take(self, space: str, offset: int, head: Event) -> None:
        self.outcomes += 1
        match head:
            case {"cause": {"offset": int(cause)}}:
                self.last_cause = max(self.last_cause, cause)
        if head.get("type") == "changed":
            self.versions[space] += 1
            self.last_versions[space] = None if head.get("deleted") else head.get("version")
        if head.get("type") == "changed" or head["renumbers"]:
            self.last_events[space] = offset


def preview(log: Log, keep: float) -> Compaction:
    """`keep` is in seconds."""
    before, archives = instant_before(keep), [Archive(log, each) for each in range(log.partitions)]
    ends = [log.committed(each.partition) for each in archives]
    cuts = [Cut.of(*each, before if keep else None) for each in zip(archives, ends, strict=True)]
    return report(before, cuts)


def instant_before(keep: float) -> str:
    return spelled_time(max(time.time() - keep, 0))


def report(before: str, cuts: list[Cut]) -> Compaction:
    """The last version before a cut can still be read, and takes the place of an earlier base."""
    spaces = []
    for cut in cuts:
        for name, versions in cut.versions.items():
            base, oldest = cut.archive.base.spaces.get(name), cut.last_versions[name]
            versions += bool(base and not base.is_deleted) - (oldest is not None)
            spaces.append(Trimmed(space=name, versions=versions, oldest=oldest))
    spaces.sort(key=lambda each: each["space"])
    events = sum(cut.outcomes for cut in cuts)
    return Compaction(before=before, spaces=spaces, events=events, held=[], notes=[])


def _gist(head: Event) -> Event:
    """Without its lists, as a whole log of the first release may have to wait for a time."""
    gist = {name: head[name] for name in ("type", "version", "deleted", "cause") if name in head}
    joined = head.get("objects_added", ()) if head.get("type") == "checkpoint" else ()
    return gist | {"renumbers": any("previous" in each for each in joined)}
