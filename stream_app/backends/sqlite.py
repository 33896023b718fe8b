"""The log and the cache as tables of one SQLite file, which has a single partition."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from stream_app.contract import STORED_FORMAT
from stream_app.errors import Unavailable, quoted
from stream_app.service.cache.layout import DIRECTORY, NO_SPACE, NOTES, STAMP
from stream_app.service.ports import Fields, Message, Page, Query, Record, Stale, Update

FILE_NAME = "roughstream.sqlite"
_SCHEMA = (
    "CREATE TABLE log (identity TEXT NOT NULL)",
    "INSERT INTO log VALUES (lower(hex(randomblob(16))))",
    "CREATE TABLE commands (position INTEGER PRIMARY KEY, key BLOB, value BLOB NOT NULL)",
    "CREATE TABLE events (position INTEGER PRIMARY KEY, key BLOB, value BLOB NOT NULL)",
    "CREATE INDEX events_by_key ON events (key, position)",
    """CREATE TABLE cache (
        space TEXT, section TEXT, field TEXT, value BLOB NOT NULL, UNIQUE (space, section, field)
    )""",
    f"PRAGMA user_version = {STORED_FORMAT}",
)
_PAGE_BYTES, _PAGE_RECORDS = 4 << 20, 1000
_POLL_SECONDS = 0.02
# SQLite reports these as a bare "disk I/O error". Even a first read has to make a small file.
_CANNOT_GROW = ("SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_WRITE")
# A writer waits out another process's longest command, or its rebuild.
_LOCK_SECONDS = 600
# SQLite's own wait, during which Python cannot act on Ctrl-C.
_DEAF_SECONDS = 0.1
# Only with `fullfsync` does macOS have the drive write a commit out.
_PRAGMAS = "synchronous = FULL", "fullfsync = ON", "secure_delete = OFF"


class Database:
    """Each transaction has a connection to itself. The file is made by the first write."""

    def __init__(self, folder: Path) -> None:
        self.path = folder.absolute() / FILE_NAME
        self._local = threading.local()
        self._idle: list[sqlite3.Connection] = []
        self._closed = False

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        """Inside another one, this joins it."""
        try:
            if joined := getattr(self._local, "connection", None):
                yield joined
                return
            with self._borrowed() as connection, connection:
                _patiently(connection, "BEGIN IMMEDIATE" if writing else "BEGIN")
                if not writing:
                    _format(connection)  # The first read takes the lock.
                yield connection
        except (sqlite3.Error, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            if getattr(error, "sqlite_errorname", None) in _CANNOT_GROW:
                reason = f"{reason}; the disk may be full"
            raise Unavailable(f"cannot use {quoted(str(self.path), 300)}: {reason}") from None

    def close(self) -> None:
        """A connection in use is closed by its own thread. Closing it here could crash Python."""
        self._closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    @contextmanager
    def _borrowed(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._connect()
        self._local.connection = connection
        try:
            yield connection
        finally:
            self._local.connection = None
            self._idle.append(connection)
            if self._closed:
                self.close()

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        connection = sqlite3.connect(
            self.path, _DEAF_SECONDS, isolation_level=None, check_same_thread=False
        )
        with ExitStack() as on_failure:
            on_failure.callback(connection.close)
            self._prepare(connection)
            on_failure.pop_all()
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        for pragma in _PRAGMAS:
            _patiently(connection, f"PRAGMA {pragma}")
        if not _format(connection):
            connection.execute("PRAGMA page_size = 16384")
            _patiently(connection, "PRAGMA journal_mode = WAL")
            with connection:
                _patiently(connection, "BEGIN IMMEDIATE")
                for statement in () if _format(connection) else _SCHEMA:
                    connection.execute(statement)
        if _format(connection) > STORED_FORMAT:
            raise sqlite3.DatabaseError("it was written by a later release")


def _format(connection: sqlite3.Connection) -> int:
    return int(_patiently(connection, "PRAGMA user_version").fetchone()[0])


def _patiently(connection: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """For a statement that may have to wait for a lock."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            return connection.execute(statement)
        except sqlite3.OperationalError as error:
            if "BUSY" not in error.sqlite_errorname or time.monotonic() > deadline:
                raise
            time.sleep(_POLL_SECONDS)


class SqliteLog:
    partitions = 1

    def __init__(self, database: Database) -> None:
        self._database = database

    def home(self, key: bytes) -> int:
        return 0

    def identity(self, partition: int) -> str:
        with self._database.transaction() as sql:
            return str(sql.execute("SELECT identity FROM log").fetchone()[0])

    def commands(self, partition: int, offset: int) -> Page:
        with self._database.transaction() as sql:
            rows = sql.execute("SELECT * FROM commands WHERE position = ?", (min(offset, 2**62),))
            return Page([Record(0, offset, key, value, {}) for _, key, value in rows], offset + 1)

    def events(
        self, partition: int, offset: int, key: bytes | None = None, wait: float = 0
    ) -> Page:
        deadline = time.monotonic() + wait
        while self.committed(partition) <= offset:
            if time.monotonic() >= deadline:
                return Page([], offset)
            time.sleep(_POLL_SECONDS)
        query = "SELECT * FROM events WHERE position >= :offset"
        query += f"{'' if key is None else ' AND key = :key'} ORDER BY position"
        records, size = [], 0
        with self._database.transaction() as sql, closing(sql.cursor()) as cursor:
            for position, found, value in cursor.execute(query, {"offset": offset, "key": key}):
                records.append(Record(0, position, found, value, {}))
                size += len(value)
                if size > _PAGE_BYTES or len(records) == _PAGE_RECORDS:
                    return Page(records, position + 1)
            return Page(records, self.end("events"))

    def committed(self, partition: int) -> int:
        return self.end("events") if self._database.path.exists() else 0

    written = committed

    def end(self, table: str) -> int:
        with self._database.transaction() as sql:
            query = f"SELECT coalesce(max(position) + 1, 0) FROM {table}"
            return int(sql.execute(query).fetchone()[0])

    def append(self, table: str, messages: Iterable[Message | Record]) -> None:
        with self._database.transaction(writing=True) as sql:
            if _format(sql) < STORED_FORMAT:
                # An earlier release would misread what follows.
                sql.execute(f"PRAGMA user_version = {STORED_FORMAT}")
            numbered = enumerate(messages, self.end(table))
            rows = ((position, each.key, each.value) for position, each in numbered)
            sql.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)


class SqliteCache:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, partition: int, queries: Sequence[Query]) -> list[Fields]:
        select = "SELECT field, CAST(value AS BLOB) FROM cache WHERE space = ? AND section = ?"
        found: list[Fields] = []
        with self._database.transaction() as sql:
            for space, section, names in queries:
                if names is None:
                    found.append(dict(sql.execute(select, (space, section))))
                else:
                    keys = ((space, section, name) for name in names)
                    rows = (sql.execute(f"{select} AND field = ?", key).fetchone() for key in keys)
                    found.append(dict(filter(None, rows)))
        return found

    def write(
        self, partition: int, stamp: bytes | None, updates: Sequence[Update], clear: bool = False
    ) -> None:
        with self._database.transaction(writing=True) as sql:
            if self.read(partition, [Query(NO_SPACE, DIRECTORY, [STAMP])])[0].get(STAMP) != stamp:
                raise Stale
            if clear:
                sql.execute("DELETE FROM cache WHERE (space, section) != (?, ?)", (NO_SPACE, NOTES))
            for update in updates:
                _update(sql, update)

    def annotate(self, partition: int, put: Fields, dropped: Sequence[str] = ()) -> None:
        with self._database.transaction(writing=True) as sql:
            _update(sql, Update(NO_SPACE, NOTES, put, dropped))


def _update(sql: sqlite3.Connection, update: Update) -> None:
    """SQLite itself writes only those of a value's pages that differ."""
    space, section, put, dropped, _ = update
    sql.executemany(
        "DELETE FROM cache WHERE space = ? AND section = ? AND field = ?",
        ((space, section, field) for field in dropped),
    )
    sql.executemany(
        "INSERT INTO cache VALUES (?, ?, ?, ?) "
        "ON CONFLICT (space, section, field) DO UPDATE SET value = excluded.value",
        ((space, section, *field) for field in put.items()),
    )
