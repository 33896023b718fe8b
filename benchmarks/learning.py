"""`learn` against scikit-learn's boosting and forest, and records against learning again."""

import time
from collections.abc import Callable, Collection
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from benchmarks.options import main
from benchmarks.racing import peak_bytes, race, seconds_of
from stream_app import Space
from stream_app.client.loading import DEFAULT_BETA, DEFAULT_MODELS

PARTS = ("learn", "records", "memory", "forest")
COLUMNS = [f"c{number}" for number in range(30)]


def table_of(rows: int, seed: int = 0) -> tuple[Any, Any]:
    """Ten of the columns decide the class, some of them only together, and with noise."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(len(COLUMNS), rows))
    signal = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + (x[4] > 1) - abs(x[5]) + x[6:10].sum(0) / 3
    return x, (signal + rng.normal(0, 0.5, rows) > -0.6).astype(np.int8)


def loaded(x: Any, labels: Any, learns: bool = False) -> Space:
    space = Space(labels, DEFAULT_BETA, models=DEFAULT_MODELS)
    for name, column in zip(COLUMNS, x, strict=True):
        space.add(name, column, {"kind": "bins", "count": 5})
    if learns:
        space.learn()
    return space


def _loading(rows: int, learns: bool) -> Callable[[], Space]:
    loaded(*table_of(1000), learns)
    return partial(loaded, *table_of(rows), learns)


def _records(space: Space, rows: int) -> None:
    def seconds(count: int, seed: int) -> float:
        x, labels = table_of(count, seed)
        ids = np.random.default_rng(seed).choice(rows, count, replace=False) + 1
        table = {"object": ids, "label": labels, **dict(zip(COLUMNS, x, strict=True))}
        return seconds_of(partial(space.upsert, table))

    again, first = seconds_of(space.learn), seconds(1000, 1)
    batch = median(seconds(1000, seed) for seed in range(2, 22))
    one = median(seconds(1, seed) for seed in range(22, 222))
    print(
        f"1,000 upserts {1e3 * batch:.1f} ms, {again / batch:.0f}x learning again ({again:.2f} s); "
        f"one {1e3 * one:.2f} ms; the first {first:.1f} s"
    )


def run(quick: bool = False, parts: Collection[str] = PARTS) -> None:
    rows = 20_000 if quick else 1_000_000
    x, labels = table_of(rows)
    space, by_row = loaded(x, labels), np.ascontiguousarray(x.T)
    if "learn" in parts:
        boosting = HistGradientBoostingClassifier(random_state=0)
        fitting = {
            "learn": space.learn,
            "boosting": lambda: boosting.fit(by_row, labels).predict(by_row),
        }
        results = race({name: partial(lambda work: work, w) for name, w in fitting.items()}, 2)
        ours, theirs = (each.seconds for each in results.values())
        print(f"learn {ours:.2f} s, boosting {theirs:.2f} s: {theirs / ours:.1f}x")
        new, truth = table_of(20_000, seed=1)
        decided = space.classify(dict(zip(COLUMNS, new, strict=True)))["class"].to_numpy(False)
        right, count = np.sum(decided == truth.astype(str)), np.count_nonzero(decided)
        print(f"Of new rows it decides {count / len(truth):.1%}, {right / count:.1%} rightly.")
    if "records" in parts:
        _records(space, rows)
    if "memory" in parts:
        without, learnt = (peak_bytes(partial(_loading, rows, each)) for each in (False, True))
        print(f"A load takes {without >> 20} MB, and with learning {learnt >> 20} MB.")
    if "forest" in parts:
        started = time.perf_counter()
        RandomForestClassifier(2, n_jobs=-1).fit(by_row, labels).predict(by_row)
        print(f"Two of the forest's hundred trees take {time.perf_counter() - started:.1f} s.")


if __name__ == "__main__":
    from benchmarks import learning

    main(learning)
