"""The file, its tables and its transactions."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from stream_app.contract import STORED_FORMAT
from stream_app.errors import Unavailable, quoted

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
# Format 1 lacks these, and its release passes over them.
_ARCHIVE = (
    "CREATE TABLE checkpoints (position INTEGER PRIMARY KEY, key BLOB, value BLOB NOT NULL)",
    "CREATE TABLE bases (position INTEGER PRIMARY KEY, key BLOB, value BLOB NOT NULL)",
    "CREATE TABLE marks (name TEXT PRIMARY KEY, value NOT NULL)",
)
POLL_SECONDS = 0.02
# SQLite reports these as a bare "disk I/O error". Even a first read has to make a small file.
_CANNOT_GROW = ("SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_WRITE")
# A writer waits out another process's longest command, or its rebuild.
_LOCK_SECONDS = 600
# Our own reads take a fraction of a second each.
_READER_SECONDS = 10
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
        with self._translating():
            if joined := getattr(self._local, "connection", None):
                yield joined
                return
            with self._borrowed() as connection, connection:
                _patiently(connection, "BEGIN IMMEDIATE" if writing else "BEGIN")
                if not writing:
                    _format(connection)  # The first read takes the lock.
                yield connection

    def format(self) -> int:
        with self.transaction() as sql:
            return _format(sql)

    def scrub(self) -> None:
        """Leave no trace of deleted rows in free pages or in the write-ahead log."""
        with self._translating(), self._borrowed() as connection:
            _patiently(connection, "VACUUM")
            deadline = time.monotonic() + _READER_SECONDS
            while _patiently(connection, "PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    held = "another program's open read keeps deleted data in the file"
                    raise sqlite3.OperationalError(f"{held}; end that, and compact again")
                time.sleep(POLL_SECONDS)

    def close(self) -> None:
        """A connection in use is closed by its own thread. Closing it here could crash Python."""
        self._closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            if getattr(error, "sqlite_errorname", None) in _CANNOT_GROW:
                reason = f"{reason}; the disk may be full"
            raise Unavailable(f"cannot use {quoted(str(self.path), 300)}: {reason}") from None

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
        if _format(connection) > STORED_FORMAT:
            raise sqlite3.DatabaseError("it was written by a later release")
        if not _has_archive(connection):
            with connection:
                _patiently(connection, "BEGIN IMMEDIATE")
                missing = () if _has_archive(connection) else _ARCHIVE
                for statement in (*(() if _format(connection) else _SCHEMA), *missing):
                    connection.execute(statement)


def _has_archive(connection: sqlite3.Connection) -> bool:
    return bool(_patiently(connection, "PRAGMA table_info(marks)").fetchall())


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
            time.sleep(POLL_SECONDS)
