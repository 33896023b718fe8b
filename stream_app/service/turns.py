"""Keeps a process's partitions from working on short commands at the same time.

A short command lets go of the GIL dozens of times, for microseconds. If another thread is there to
take it, the switching costs more than half as much as the work. A long command is not waited for.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONG_SECONDS = 0.05

_lock = threading.Lock()
_taken = 0.0


@contextmanager
def turn() -> Iterator[None]:
    global _taken
    if not _lock.acquire(timeout=max(0, _taken + _LONG_SECONDS - time.monotonic())):
        yield
        return
    _taken = time.monotonic()
    try:
        yield
    finally:
        _lock.release()
