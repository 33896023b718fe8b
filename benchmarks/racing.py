"""What every benchmark needs: turns, peak memory, and a check that the answers are equal."""

import math
import multiprocessing
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import psutil

Work = Callable[[], Any]
# Sets up one turn, which is not timed, and returns the work that is.
Contender = Callable[[], Work]


class Outcome(NamedTuple):
    answer: Any
    seconds: float


def race(contenders: Mapping[str, Contender], turns: int) -> dict[str, Outcome]:
    """Each one's best turn. They alternate, after a turn that warms them up and gives answers."""
    answers = {name: prepare()() for name, prepare in contenders.items()}
    best = dict.fromkeys(contenders, math.inf)
    for _ in range(turns):
        for name, prepare in contenders.items():
            best[name] = min(best[name], seconds_of(prepare()))
    return {name: Outcome(answers[name], best[name]) for name in contenders}


def seconds_of(work: Work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def require_equal(answer: Any, expected: Any, who: str = "a contender") -> None:
    if not np.array_equal(answer, expected):
        raise SystemExit(f"The answer of {who} differs.")


def peak_bytes(contender: Contender) -> int:
    """How far the work raises the resident memory of a new process. The contender is pickled."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_watch_memory, contender).result()


def _watch_memory(prepare: Contender) -> int:
    work, process = prepare(), psutil.Process()
    before = peak = process.memory_info().rss
    worker = threading.Thread(target=work)
    worker.start()
    while worker.is_alive():
        peak = max(peak, process.memory_info().rss)
        worker.join(0.0002)
    return int(peak - before)
