"""Parts of the cache that a checksum showed to be lost or altered.

The rebuild mends them, and would hide that something else writes to the cache. So each is kept in
the partition's notes until an audit of its space has reported it.
"""

import logging
from datetime import UTC, datetime

import orjson

from stream_app.errors import quoted
from stream_app.service.cache.layout import NO_SPACE, NOTES
from stream_app.service.ports import Cache, Query
from stream_app.service.reports import Incident

logger = logging.getLogger(__name__)

_NEW, _LOGGED = "incident:", "logged incident:"


def record(cache: Cache, partition: int, space: str, section: str) -> None:
    time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    incident = Incident(space=space, section=section, time=time)
    cache.annotate(partition, {f"{_NEW}{section} {space}": orjson.dumps(incident)})


def log_new(cache: Cache, partition: int) -> None:
    """For the owner as it starts a rebuild, since the reader that found one may be anywhere."""
    new = {name: each for name, each in _noted(cache, partition).items() if name.startswith(_NEW)}
    for name, incident in new.items():
        logger.warning("partition %d is being rebuilt: %s", partition, describe(incident))
        cache.annotate(
            partition, {_LOGGED + name.removeprefix(_NEW): orjson.dumps(incident)}, [name]
        )


def report(cache: Cache, partition: int, space: str) -> list[Incident]:
    """All of the partition's, as a rebuild mends every space in it. This space's are then over."""
    noted = _noted(cache, partition)
    if own := [name for name, incident in noted.items() if incident["space"] == space]:
        cache.annotate(partition, {}, own)
    return sorted(noted.values(), key=lambda incident: incident["time"])


def describe(incident: Incident) -> str:
    part = f"the section {quoted(incident['section'])} of {quoted(incident['space'])}"
    return f"at {incident['time']}, {part} was found lost or altered in the cache"


def _noted(cache: Cache, partition: int) -> dict[str, Incident]:
    (notes,) = cache.read(partition, [Query(NO_SPACE, NOTES)])
    return {
        name: orjson.loads(text) for name, text in notes.items() if name.startswith((_NEW, _LOGGED))
    }
