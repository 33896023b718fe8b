"""The records that both contenders get, and how each is timed. It needs only NumPy and psutil."""

import hashlib
import time
from collections.abc import Callable, Iterable
from statistics import median
from typing import Any

import numpy as np
import psutil

COLUMNS = [f"a{number}" for number in range(20)]
CLASSES, BETA = 3, 0.25

Record = dict[str, Any]


class Stream:
    """A column has `values` values, which say something of the class. A record redraws a row."""

    def __init__(self, objects: int, values: int) -> None:
        self._random, self._values = np.random.default_rng(0), values
        self.ids = [f"customer-{number}" for number in range(objects)]
        self.labels, self.table = self._rows(objects)

    def records(self, count: int) -> list[Record]:
        chosen = self._random.choice(len(self.ids), count, replace=False).tolist()
        labels, table = self._rows(count)
        return [
            {"object": self.ids[at], "values": dict(zip(COLUMNS, row, strict=True)), "label": label}
            for at, label, row in zip(chosen, labels.tolist(), table.T.tolist(), strict=True)
        ]

    def measure(self, upsert: Callable[[list[Record]], object]) -> dict[str, Any]:
        def seconds(size: int) -> float:
            records, started = self.records(size), time.perf_counter()
            upsert(records)
            return time.perf_counter() - started

        first = seconds(1000)
        return {
            "first": first,
            "one": median(seconds(1) for _ in range(1000)),
            "rate": 1000 / median(seconds(1000) for _ in range(20)),
            "bytes": psutil.Process().memory_info().rss,
        }

    def _rows(self, count: int) -> tuple[Any, Any]:
        labels = self._random.integers(0, CLASSES, count)
        table = self._random.integers(0, self._values, (len(COLUMNS), count), np.int32)
        for column in table:
            # One row in five gets a value that only its class has.
            telling = self._random.random(count) < 0.2
            column[telling] = self._values + CLASSES * (column[telling] // 4) + labels[telling]
        return labels, table


def fingerprint(sets: Iterable[Iterable[str]]) -> str:
    """Of the sets by model, side and class."""
    return hashlib.sha256(repr([sorted(members) for members in sets]).encode()).hexdigest()
