"""Checks a deployment without changing its log, and says how to mend what is wrong."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NamedTuple

from stream_app.backends import open_backend
from stream_app.backends.deployment import Deployment
from stream_app.backends.sqlite.database import Database
from stream_app.errors import RoughstreamError
from stream_app.service.read.reader import Reader


class Finding(NamedTuple):
    subject: str
    ok: bool
    detail: str


Check = Callable[[Deployment], Iterator[tuple[bool, str]]]


def examine(deployment: Deployment) -> Iterator[Finding]:
    """The spaces are read only if the servers are sound."""
    cluster: dict[str, Check] = {"Redis": _redis, "Kafka": _kafka}
    sound = True
    for subject, check in (cluster if deployment.kafka else {"SQLite": _sqlite}).items():
        for finding in _run(subject, check, deployment):
            sound &= finding.ok
            yield finding
    if sound:
        yield from _run("Spaces", _spaces, deployment)


def _run(subject: str, check: Check, deployment: Deployment) -> Iterator[Finding]:
    try:
        for ok, detail in check(deployment):
            yield Finding(subject, ok, detail)
    except RoughstreamError as error:
        yield Finding(subject, False, str(error))


def _sqlite(deployment: Deployment) -> Iterator[tuple[bool, str]]:
    with closing(Database(deployment.data)) as database:
        if not database.path.exists():
            yield True, f"embedded mode; the first command will create {database.path}"
            return
        with database.transaction() as sql:
            (verdict,) = sql.execute("PRAGMA quick_check(1)").fetchone()
        size = database.path.stat().st_size / 1e6
        yield verdict == "ok", f"embedded mode in {database.path}, {size:,.1f} MB: {verdict}"


def _redis(deployment: Deployment) -> Iterator[tuple[bool, str]]:
    from stream_app.backends.redis import RedisCache

    with closing(RedisCache(deployment)) as cache:
        info = cache.settings()
    yield True, f"version {info['redis_version']}, {info['used_memory_human']} in use"
    if info["maxmemory"] and info["maxmemory_policy"].startswith("allkeys"):
        yield False, "each evicted key forces a rebuild; set maxmemory-policy to noeviction"
    if info["used_memory"] > 0.9 * info["maxmemory"] > 0:
        yield False, "nearly out of memory, which would stop the workers; raise maxmemory"


def _kafka(deployment: Deployment) -> Iterator[tuple[bool, str]]:
    from stream_app.backends.kafka import guards, topics
    from stream_app.backends.kafka.connection import Connection
    from stream_app.backends.kafka.log import KafkaLog
    from stream_app.backends.kafka.stalls import stalls
    from stream_app.backends.redis import RedisCache

    with closing(Connection(deployment)) as connection:
        log = KafkaLog(connection)
        if faults := list(guards.faults(log)):
            yield from ((False, fault) for fault in faults)
            return
        shape = connection.ask(lambda client: topics.learn(client, log.topics))[log.topics.commands]
        layout = f"partitions: {shape.partitions}, replicas: {shape.replicas}"
        yield True, f"the topics keep their history ({layout})"
        yield from ((False, risk) for risk in guards.single_copies(log))
        workers = guards.workers(log)
        yield workers > 0, f"workers: {workers or 'none; start one with `roughstream worker`'}"
        with closing(RedisCache(deployment)) as cache:
            yield from ((False, stall) for stall in stalls(log, cache, workers))


def _spaces(deployment: Deployment) -> Iterator[tuple[bool, str]]:
    with closing(open_backend(deployment)) as backend:
        spaces = Reader(backend, deployment.timeout).spaces()
    yield True, f"{len(spaces):,}, and the cache is up to date"
    yield from ((False, space["damaged"]) for space in spaces if "damaged" in space)
