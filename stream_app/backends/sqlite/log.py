"""The log as a table for each stream."""

import sqlite3
import time
from collections.abc import Iterable, Mapping
from contextlib import closing

import orjson

from stream_app.backends.sqlite.database import POLL_SECONDS, Database
from stream_app.contract import STORED_FORMAT
from stream_app.service.ports import COMMANDS, EVENTS, Message, Page, Record, Root, Truncated

_PAGE_BYTES, _PAGE_RECORDS = 4 << 20, 1000


class SqliteLog:
    """The table `marks` has the root, and by stream the position below which it is deleted."""

    partitions = 1

    def __init__(self, database: Database) -> None:
        self._database = database

    def home(self, key: bytes) -> int:
        return 0

    def identity(self, partition: int) -> str:
        with self._database.transaction() as sql:
            return str(sql.execute("SELECT identity FROM log").fetchone()[0])

    def root(self, partition: int) -> Root:
        if not self._database.path.exists():
            return Root()
        with self._database.transaction() as sql:
            found = sql.execute("SELECT value FROM marks WHERE name = 'root'").fetchone()
        return Root(**orjson.loads(found[0])) if found else Root()

    def commands(self, partition: int, offset: int, until: int | None = None) -> Page:
        rows = self._row(COMMANDS, offset)
        return Page([Record(0, offset, key, value, {}) for key, value in rows], offset + 1)

    def events(
        self,
        partition: int,
        offset: int,
        key: bytes | None = None,
        wait: float = 0,
        until: int | None = None,
    ) -> Page:
        deadline = time.monotonic() + wait
        while (end := self.committed(partition)) <= offset:
            if time.monotonic() >= deadline:
                return Page([], offset)
            time.sleep(POLL_SECONDS)
        query = "SELECT * FROM events WHERE position >= :offset AND position < :end"
        query += f"{'' if key is None else ' AND key = :key'} ORDER BY position"
        records, size, end = [], 0, min(end, until or end)
        with self._database.transaction() as sql, closing(sql.cursor()) as cursor:
            _require_kept(sql, EVENTS, offset)
            wanted = {"offset": offset, "end": end, "key": key}
            for position, found, value in cursor.execute(query, wanted):
                records.append(Record(0, position, found, value, {}))
                size += len(value)
                if size > _PAGE_BYTES or len(records) == _PAGE_RECORDS:
                    return Page(records, position + 1)
        return Page(records, end)

    def piece(self, stream: str, partition: int, offset: int) -> bytes:
        return b"".join(value for _, value in self._row(stream, offset))

    def committed(self, partition: int) -> int:
        return self.end(EVENTS) if self._database.path.exists() else 0

    written = committed

    def end(self, stream: str) -> int:
        with self._database.transaction() as sql:
            (last,) = sql.execute(f"SELECT max(position) FROM {stream}").fetchone()
            return _start(sql, stream) if last is None else int(last) + 1

    def append(self, stream: str, messages: Iterable[Message | Record]) -> list[int]:
        with self._database.transaction(writing=True) as sql:
            if self._database.format() < STORED_FORMAT:
                # An earlier release would misread what follows.
                sql.execute(f"PRAGMA user_version = {STORED_FORMAT}")
            rows = [
                (at, each.key, each.value) for at, each in enumerate(messages, self.end(stream))
            ]
            sql.executemany(f"INSERT INTO {stream} VALUES (?, ?, ?)", rows)
        return [position for position, _, _ in rows]

    def append_pieces(self, stream: str, pieces: list[bytes]) -> list[int]:
        return self.append(stream, (Message(None, each, {}) for each in pieces))

    def set_root(self, root: Root) -> None:
        with self._database.transaction(writing=True) as sql:
            sql.execute("REPLACE INTO marks VALUES ('root', ?)", (orjson.dumps(root),))

    def delete_before(self, starts: Mapping[str, int]) -> None:
        with self._database.transaction(writing=True) as sql:
            for stream, start in starts.items():
                if start > _start(sql, stream):
                    sql.execute(f"DELETE FROM {stream} WHERE position < ?", (start,))
                    sql.execute("REPLACE INTO marks VALUES (?, ?)", (stream, start))

    def _row(self, stream: str, position: int) -> list[tuple[bytes | None, bytes]]:
        with self._database.transaction() as sql:
            query = f"SELECT key, value FROM {stream} WHERE position = ?"
            if not (rows := sql.execute(query, (min(position, 2**62),)).fetchall()):
                _require_kept(sql, stream, position)
            return rows


def _start(sql: sqlite3.Connection, stream: str) -> int:
    found = sql.execute("SELECT value FROM marks WHERE name = ?", (stream,)).fetchone()
    return int(found[0]) if found else 0


def _require_kept(sql: sqlite3.Connection, stream: str, position: int) -> None:
    if position < _start(sql, stream):
        raise Truncated(f"The start of the {stream} has been deleted.")
