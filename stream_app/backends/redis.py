"""The cache in Redis. A partition's keys share a hash tag.

    {prefix:partition}                                     a hash: the stamp and the heads
    {prefix:partition}/notes                               a hash of what went wrong
    {prefix:partition}/graves                              a hash of what deleted spaces left
    {prefix:partition}:space:section                       a hash of that section's fields
    {prefix:partition}:space:section:field                 a bitmap, or a page of an array

The space's name is percent-encoded, so it holds no colon and cannot reach another's keys.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import uuid4

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from stream_app.backends.deployment import Deployment, variable
from stream_app.errors import BadInput, Unavailable, quoted
from stream_app.service.cache.layout import (
    DIRECTORY,
    GRAVES,
    NO_SPACE,
    NOTES,
    SAVING,
    STAMP,
    has_spans,
    stamping,
)
from stream_app.service.ports import EVERY_SECTION, Fields, Query, Stale, Update

# Redis drops a client whose MULTI is past its query buffer's limit, and serves nobody during one.
_PIECE_BYTES = 32 << 20
_FIELD_BYTES = 100
_WHY_DROPPED = " If it is up, its client-query-buffer-limit may be below 64mb."


class RedisCache:
    def __init__(self, deployment: Deployment) -> None:
        self._prefix = deployment.prefix
        try:
            self._redis: Any = redis.Redis.from_url(
                deployment.redis or "",
                socket_connect_timeout=min(deployment.timeout, 5),
                socket_timeout=deployment.timeout,
                max_connections=10_000,
                # A MULTI that is sent again may run twice.
                retry=Retry(NoBackoff(), 0),
            )
            self._redis.connection_pool.make_connection()
        except (ValueError, TypeError, redis.RedisError):
            # The library's message may repeat part of the password.
            advice = "check its port and its options, and percent-encode the password"
            raise BadInput(f"{variable('redis')} is not a usable URL; {advice}.") from None
        for option in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile"):
            # The library would report a missing file as a failure to connect, without its name.
            file = self._redis.get_connection_kwargs().get(option)
            if file and not Path(file).is_file():
                raise BadInput(f"{variable('redis')}: {option} names no file: {quoted(file, 300)}")

    def read(self, partition: int, queries: Sequence[Query]) -> list[Fields]:
        with self._translating(), self._redis.pipeline() as multi:
            for space, section, names, span in queries:
                key = self._key(partition, space, section)
                if names is None:
                    multi.hgetall(key)
                elif not has_spans(section):
                    multi.hmget(key, names)
                elif names and span:
                    keys = [f"{key}:{name}" for name in names]
                    multi.exists(*keys)
                    for each in keys:
                        multi.getrange(each, span[0], span[1] - 1)
                elif names:
                    multi.mget([f"{key}:{name}" for name in names])
                else:
                    multi.echo("")
            replies = iter(multi.execute(raise_on_error=False))
        return [
            _spans(each, replies) if each.span else _fields(each, next(replies)) for each in queries
        ]

    def write(
        self, partition: int, stamp: bytes | None, updates: Sequence[Update], clear: bool = False
    ) -> None:
        """One MULTI if it is short. Else the stamp says `SAVING` until the last of several."""
        *early, last = _in_pieces(updates)
        saving = SAVING + uuid4().hex.encode() if early else b""
        for piece in early:
            flagged = [*piece, stamping(saving)]
            self._write_whole(partition, stamp, flagged, clear)
            stamp, clear = saving, False
        self._write_whole(partition, stamp, last, clear)

    def annotate(self, partition: int, put: Fields, dropped: Sequence[str] = ()) -> None:
        with self._translating(), self._redis.pipeline() as multi:
            update = Update(NO_SPACE, NOTES, put, dropped)
            self._queue(multi, self._key(partition, NO_SPACE, NOTES), update)
            multi.execute(raise_on_error=False)

    def settings(self) -> dict[str, Any]:
        with self._translating():
            return dict(self._redis.info())

    def close(self) -> None:
        self._redis.close()

    def _write_whole(
        self, partition: int, stamp: bytes | None, updates: Sequence[Update], clear: bool
    ) -> None:
        directory = self._key(partition, NO_SPACE, DIRECTORY)
        with self._translating(), self._redis.pipeline() as multi:
            multi.watch(directory)
            if self._stamp(multi, directory) != stamp:
                raise Stale
            leftovers = self._leftovers(multi, partition, updates, clear)
            multi.multi()
            if leftovers:
                multi.unlink(*leftovers)
            for update in updates:
                self._queue(multi, self._key(partition, update.space, update.section), update)
            # MULTI does not roll back. What it failed to write shows as a wrong checksum.
            multi.execute(raise_on_error=False)

    def _leftovers(
        self, watching: Any, partition: int, updates: Sequence[Update], clear: bool
    ) -> list[str | bytes]:
        """The keys that go before anything is written."""
        directory = self._key(partition, NO_SPACE, DIRECTORY)
        emptied = (each.space for each in updates if each.section == EVERY_SECTION)
        stems = tuple(self._key(partition, space, "").encode() for space in emptied)
        found = watching.scan_iter(f"{directory}:*", 10_000) if clear or stems else ()
        if clear:
            return [directory, self._key(partition, NO_SPACE, GRAVES), *found]
        return [key for key in found if key.startswith(stems)]

    def _key(self, partition: int, space: str, section: str) -> str:
        tag = f"{{{self._prefix}:{partition}}}"
        if space == NO_SPACE:
            return tag if section == DIRECTORY else f"{tag}/{section}"
        return f"{tag}:{quote(space, safe='')}:{section}"

    @staticmethod
    def _stamp(watching: Any, directory: str) -> bytes | None:
        try:
            stamp: bytes | None = watching.hget(directory, STAMP)
        except redis.ResponseError as error:
            if not _is_wrong_type(error):
                raise
            return None
        return stamp

    @staticmethod
    def _queue(multi: Any, key: str, update: Update) -> None:
        if has_spans(update.section):
            if update.dropped:
                multi.unlink(*(f"{key}:{name}" for name in update.dropped))
            whole = {}
            for name, value in update.put.items():
                if name not in update.spans:
                    whole[f"{key}:{name}"] = value
                for start, stop in update.spans.get(name, ()):
                    multi.setrange(f"{key}:{name}", start, bytes(value[start:stop]))
            if whole:
                multi.mset(whole)
            return
        if update.dropped:
            multi.hdel(key, *update.dropped)
        if update.put:
            multi.hset(key, mapping=update.put)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except redis.WatchError as error:
            # The library raises this for a lost connection too, while it handles that error.
            if not isinstance(error.__context__, redis.RedisError):
                raise Stale from None
            raise Unavailable(f"cannot use Redis: {error.__context__}{_WHY_DROPPED}") from None
        except redis.RedisError as error:
            # A failed command is quoted with its arguments, which are users' data.
            reason = str(error).rpartition("caused error: ")[2][:300]
            raise Unavailable(f"cannot use Redis: {reason}") from None


def _in_pieces(updates: Sequence[Update]) -> Iterator[list[Update]]:
    """In their order, so that the last piece has the new stamp."""
    piece: list[Update] = []
    size = 0
    for space, section, put, dropped, spans in updates:
        fields: dict[str, bytes | memoryview] = {}
        for name, value in put.items():
            if size > _PIECE_BYTES:
                yield [*piece, Update(space, section, fields, (), spans)]
                piece, fields, size = [], {}, 0
            fields[name] = value
            for start, stop in spans.get(name) or [(0, len(value))]:
                size += len(space) + len(name) + stop - start + _FIELD_BYTES
        piece.append(Update(space, section, fields, dropped, spans))
    yield piece


def _fields(query: Query, reply: Any) -> Fields:
    """A key of another type counts as missing."""
    if isinstance(reply, redis.RedisError):
        if not _is_wrong_type(reply):
            raise Unavailable(f"cannot use Redis: {reply}")
        return {}
    if query.fields is None:
        return {name.decode(errors="replace"): value for name, value in reply.items()}
    pairs = zip(query.fields, reply, strict=True)
    return {name: value for name, value in pairs if value is not None}


def _spans(query: Query, replies: Iterator[Any]) -> Fields:
    """GETRANGE reads a missing key as empty, so all count as missing if one is."""
    names = query.fields or ()
    existing, *found = islice(replies, 1 + len(names))
    failure = next((each for each in (existing, *found) if isinstance(each, Exception)), None)
    return _fields(query, failure or found) if failure or existing == len(names) else {}


def _is_wrong_type(error: redis.RedisError) -> bool:
    return "WRONGTYPE" in str(error)
