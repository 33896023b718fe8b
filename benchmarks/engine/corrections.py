"""Corrections against building the corrected space again from its columns."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from benchmarks.engine.inputs import BETA, Inputs, flags_of
from benchmarks.racing import Work, race, require_equal
from stream_app import Space

STRUCTURES = 20
MOVED = 100
Columns = dict[str, NDArray[Any]]


def build(labels: NDArray[Any], columns: Columns, ids: Any) -> Space:
    space = Space(labels, BETA, None if ids is None else ids[: len(labels)])
    for name, column in columns.items():
        space.add(name, column)
    return space


def compare(objects: int, turns: int) -> None:
    for values in 8, 1000:
        _compare(objects, values, turns, None)
    _compare(objects, 8, turns, pa.array(np.arange(objects + MOVED) + 1).cast(pa.string()))


def _compare(objects: int, values: int, turns: int, ids: Any) -> None:
    inputs = Inputs(objects + MOVED, 2)
    longer = {str(number): inputs.integers(values) for number in range(STRUCTURES)}
    other = inputs.integers(values)[:objects]

    def rows(chosen: Any) -> tuple[NDArray[Any], Columns]:
        return inputs.labels[chosen], {name: column[chosen] for name, column in longer.items()}

    labels, columns = rows(slice(objects))
    some = np.arange(MOVED) * (objects // MOVED)
    relabelled = labels.copy()
    relabelled[some] ^= 1
    new_labels = dict(zip((some + 1).tolist(), relabelled[some].tolist(), strict=True))
    newcomers = [f"new {number}" for number in range(MOVED)], *rows(slice(objects, None))
    corrections: dict[str, tuple[Callable[[Space], Any], tuple[NDArray[Any], Columns]]] = {
        "add_objects": (lambda space: space.add_objects(*newcomers), rows(slice(None))),
        "label_objects": (lambda space: space.label_objects(new_labels), (relabelled, columns)),
        "remove_objects": (
            lambda space: space.remove_objects(some + 1),
            rows(np.delete(np.arange(objects), some)),
        ),
        "replace": (lambda space: space.replace("0", other), (labels, columns | {"0": other})),
        "remove": (lambda space: space.remove("0"), (labels, dict(list(columns.items())[1:]))),
    }

    def correcting(correct: Callable[[Space], Any]) -> Work:
        space = build(labels, columns, ids)
        return lambda: correct(space) and space

    kind = "numbered" if ids is None else "named"
    print(f"{objects:,} {kind} objects, {STRUCTURES} structures of {values:,} values, {MOVED} move")
    for name, (correct, result) in corrections.items():
        rebuilding = partial(partial, build, *result, ids)
        ours, again = race({name: partial(correcting, correct), "": rebuilding}, turns).values()
        require_equal(flags_of(ours.answer), flags_of(again.answer), name)
        print(
            f"  {name:<15}{ours.seconds * 1e3:8.2f} ms; a rebuild takes"
            f" {again.seconds * 1e3:6.1f} ms, {again.seconds / ours.seconds:5.1f}x as long"
        )
