"""`roughstream`, except that `publish` is killed when its second transaction is about to commit."""

import signal

from stream_app.backends.kafka.keyed import KeyedWriter
from stream_app.cli import main

commit, calls = KeyedWriter.commit, []


async def commit_or_die(writer):
    calls.append(writer)
    if len(calls) == 2:
        signal.raise_signal(signal.SIGKILL)
    await commit(writer)


KeyedWriter.commit = commit_or_die
main()
