"""Kernels on every core.

Numba's own `parallel=True` is no use here: its default threading layer aborts when two
threads call it at once.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
STEPS_WORTH_A_THREAD = 20_000
_MOST_AT_ONCE = 8


def in_parallel(work: Callable[[Task], Result], tasks: Sequence[Task], steps: int) -> list[Result]:
    """Do the tasks, which come to about `steps` cells of work, and keep their order."""
    if min(CORES, len(tasks)) < 2 or steps < STEPS_WORTH_A_THREAD:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, tasks))


def in_turns(work: Callable[[Task], Result], tasks: Sequence[Task], steps: int) -> Iterator[Result]:
    """The same for tasks of `steps` cells each, with only a few results held at a time."""
    if CORES < 2 or steps < STEPS_WORTH_A_THREAD:
        yield from map(work, tasks)
        return
    with ThreadPoolExecutor(min(CORES, _MOST_AT_ONCE)) as pool:
        pending = deque[Future[Result]]()
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) > min(CORES, _MOST_AT_ONCE):
                yield pending.popleft().result()
        yield from (each.result() for each in pending)


def even_slices(total: int, largest: int) -> list[slice]:
    """Cut a range into even slices of at most `largest`, the same number for each core."""
    rounds = -(-total // (largest * CORES))
    size = -(-total // (rounds * CORES))
    return [slice(start, start + size) for start in range(0, total, size)]
