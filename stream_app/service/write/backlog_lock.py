"""Keeps a process's partitions from working through their backlogs at the same time.

A short command lets go of the GIL dozens of times, for microseconds. If another thread is there to
take it, the switching costs half as much again as the work.
"""

import threading
import time
from collections.abc import Generator, Sequence
from typing import TypeVar

Item = TypeVar("Item")

# A partition without a backlog never waits, and nobody waits for a long command.
_OUT_OF_TURN = 4
_LONG_SECONDS = 0.05

_turn = threading.Lock()
_last_began = 0.0


def one_backlog_at_a_time(commands: Sequence[Item]) -> Generator[Item, None, None]:
    """Holds the turn until it is closed."""
    global _last_began
    holding = False
    try:
        for index, command in enumerate(commands):
            holding = holding or (index >= _OUT_OF_TURN and _await_turn())
            if holding:
                _last_began = time.monotonic()
            yield command
    finally:
        if holding:
            _turn.release()


def _await_turn() -> bool:
    while not _turn.acquire(timeout=max(0, _last_began + _LONG_SECONDS - time.monotonic())):
        if time.monotonic() > _last_began + _LONG_SECONDS:
            return False
    return True
