"""The cache as one table."""

import sqlite3
from collections.abc import Sequence

from stream_app.backends.sqlite.database import Database
from stream_app.service.cache.layout import DIRECTORY, NO_SPACE, NOTES, STAMP
from stream_app.service.ports import EVERY_SECTION, Fields, Query, Stale, Update

_WHOLE = "CAST(value AS BLOB)"
_SPAN = f"coalesce(substr({_WHOLE}, ?, ?), x'')"


class SqliteCache:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, partition: int, queries: Sequence[Query]) -> list[Fields]:
        found: list[Fields] = []
        with self._database.transaction() as sql:
            for space, section, names, span in queries:
                value, cut = (_SPAN, (span[0] + 1, span[1] - span[0])) if span else (_WHOLE, ())
                select = f"SELECT field, {value} FROM cache WHERE space = ? AND section = ?"
                if names is None:
                    found.append(dict(sql.execute(select, (space, section))))
                else:
                    keys = ((*cut, space, section, name) for name in names)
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
    if section == EVERY_SECTION:
        sql.execute("DELETE FROM cache WHERE space = ?", (space,))
    sql.executemany(
        "DELETE FROM cache WHERE space = ? AND section = ? AND field = ?",
        ((space, section, field) for field in dropped),
    )
    sql.executemany(
        "INSERT INTO cache VALUES (?, ?, ?, ?) "
        "ON CONFLICT (space, section, field) DO UPDATE SET value = excluded.value",
        ((space, section, *field) for field in put.items()),
    )
