"""What the processes do that share, or lose, an embedded file."""

import resource
import signal
import sqlite3
from itertools import count

from stream_app import Client
from stream_app.backends.deployment import Deployment
from stream_app.errors import Unavailable


def send_and_die(folder, payloads, last_write):
    _die_at(last_write)
    send(folder, payloads)


def compact_and_die(folder, last_write):
    _die_at(last_write)
    with Client(Deployment(data=folder)) as client:
        client.compact(0)


def _die_at(last_write):
    """Just before this one of the SQL statements that write or commit."""
    connect, writes = sqlite3.connect, count(1)

    def trace(statement):
        writing = statement.startswith(
            ("CREATE", "INSERT", "REPLACE", "DELETE", "COMMIT", "VACUUM")
        )
        if writing and next(writes) == last_write:
            signal.raise_signal(signal.SIGKILL)

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(trace)
        # So small that a transaction's pages reach the disk before its commit does.
        connection.execute("PRAGMA cache_size = 1")
        return connection

    sqlite3.connect = traced


def send(folder, payloads):
    with Client(Deployment(data=folder)) as client:
        list(client.send_all(payloads))


def send_in_step(folder, payloads, barrier):
    with Client(Deployment(data=folder)) as client:
        for payload in payloads:
            barrier.wait(100)
            client.send(payload)


def send_through_a_full_disk(folder, payloads, room, pipe):
    """For each command: the error with no room, the version then, and the outcome with room."""
    report, unlimited = [], resource.getrlimit(resource.RLIMIT_FSIZE)
    with Client(Deployment(data=folder)) as client:
        space = client.send(payloads[0])["space"]
        for payload in payloads[1:]:
            size = (folder / "roughstream.sqlite-wal").stat().st_size
            resource.setrlimit(resource.RLIMIT_FSIZE, (min(size, room), unlimited[1]))
            try:
                error = client.send(payload)["type"]
            except Unavailable as unavailable:
                error = str(unavailable)
            version = client.summary(space)["version"]
            resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
            report.append((error, version, client.send(payload)["type"]))
    pipe.send(report)
