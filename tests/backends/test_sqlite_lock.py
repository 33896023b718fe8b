"""Waiting for another process's write."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

from stream_app import connect
from stream_app.backends.sqlite.database import FILE_NAME, Database

WRITER = """
import sys
from stream_app.backends.sqlite.database import Database, Path, sqlite3

class Announcing(sqlite3.Connection):
    def execute(self, statement):
        if statement == "BEGIN IMMEDIATE":
            print("waiting", flush=True)
        return super().execute(statement)

connect = sqlite3.connect
sqlite3.connect = lambda *a, **k: connect(*a, **k, factory=Announcing)
with Database(Path(sys.argv[1])).transaction(writing=True):
    pass
"""


def test_ctrl_c_ends_the_wait(tmp_path):
    with connect(data=tmp_path) as client:
        client.create("s", [1], beta=0)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        command = [sys.executable, "-c", WRITER, tmp_path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as writer:
            # The second line shows that it has waited, and is waiting again.
            assert [writer.stdout.readline() for _ in range(2)] == [b"waiting\n"] * 2
            writer.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in writer.communicate(timeout=60)[1]


def test_commits_reach_the_drive_on_macos_too(tmp_path):
    with closing(Database(tmp_path)) as database, database.transaction() as sql:
        assert sql.execute("PRAGMA fullfsync").fetchone() == (1,)
