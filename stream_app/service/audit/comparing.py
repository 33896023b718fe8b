"""Replays a space through NACA, and holds the published events and the cache against it."""

import time
from typing import NamedTuple

from stream_app.errors import DamagedLog, NotFound
from stream_app.service.audit import differences
from stream_app.service.audit.replaying import Replay
from stream_app.service.cache import incidents
from stream_app.service.cache.layout import Stored
from stream_app.service.history.catalog import Saved
from stream_app.service.history.trail import Trail, along
from stream_app.service.ports import Backend, Progress, key_of
from stream_app.service.read.reader import Reader
from stream_app.service.read.snapshot import Snapshot
from stream_app.service.reports import Audit, Difference


class Comparison(NamedTuple):
    replay: Replay
    version: int
    difference: Difference | None


def audit(
    backend: Backend,
    reader: Reader,
    space: str,
    every_version: bool,
    repair: bool,
    progress: Progress,
) -> Audit:
    """It also reports, once, the harm to the cache that a rebuild has mended since."""
    started = time.monotonic()
    if repair:
        reader.rebuild(space)
    replay, version, difference = compared(backend, reader, space, every_version, progress)
    rebuilds = incidents.report(backend.cache, backend.log.home(key_of(space)), space)
    own = [incidents.describe(each) for each in rebuilds if each["space"] == space]
    if own and not (difference or repair):
        mended = f"{'; '.join(own)}. It was rebuilt from the log, and is right again"
        difference = differences.difference("cache", replay.version, mended)
    return Audit(
        space=space,
        oldest=replay.oldest,
        checkpoints=replay.checkpoints,
        version=version,
        passed=difference is None,
        every_version=every_version,
        seconds=round(time.monotonic() - started, 3),
        difference=difference,
        rebuilds=rebuilds,
    )


def compared(
    backend: Backend,
    reader: Reader,
    space: str,
    every_version: bool,
    progress: Progress,
    proposed: Saved | None = None,
) -> Comparison:
    """The cached version is fixed first, and the replay stops there, so writers may go on."""
    log = backend.log

    def compare(trail: Trail) -> Comparison:
        cache, damage = None, None
        try:
            cache = _cached(backend, reader, trail)
            # The archive is the older of the two, so it lies wholly before the cache.
            trail = Trail(log, space, cache[0].offset, trail.archive)
        except DamagedLog as error:
            damage = error
        replay = Replay(trail, cache, proposed, progress)
        difference = replay.run(every_version)
        if difference and cache and Trail(log, space).start > trail.start:
            # It was deleted and made again between the two reads.
            return along(log, space, compare)
        if difference and difference["source"] != "cache" and not every_version:
            # The events may have gone wrong long before it showed.
            replay = Replay(trail, cache, proposed, progress)
            difference = replay.run(every_version=True)
        if damage and not difference:
            difference = differences.difference("cache", replay.version, str(damage))
        return Comparison(replay, cache[0].version if cache else replay.version, difference)

    return along(log, space, compare)


def _cached(backend: Backend, reader: Reader, trail: Trail) -> tuple[Snapshot, Stored]:
    try:
        return reader.unchecked(trail.space)
    except NotFound:
        if not trail.oldest or trail.oldest != Trail(backend.log, trail.space).oldest:
            raise
    incidents.record(backend.cache, trail.partition, trail.space, "head")
    reader.rebuild(trail.space)
    return reader.unchecked(trail.space)
