"""How the cost of `Space.add` grows with the structures before it and with the objects."""

from collections.abc import Callable
from functools import partial
from itertools import count
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.engine.inputs import Inputs
from benchmarks.engine.peers import PEERS
from benchmarks.racing import Work, peak_bytes, race, seconds_of


def with_structures(objects: int, turns: int) -> None:
    inputs = Inputs(objects, 2)
    columns = [inputs.integers(8) for _ in range(9)]
    names = map(str, count())
    spaces = {before: inputs.space() for before in (9, 999)}
    for before, space in spaces.items():
        for number in range(before):
            space.add(next(names), columns[number % len(columns)])

    def adding(before: int) -> Work:
        return partial(spaces[before].add, next(names), columns[0])

    early, late = race({str(n): partial(adding, n) for n in spaces}, turns).values()
    print(f"{objects:,} objects, 8 values as int64, 2 classes")
    print(f"  10th structure    {early.seconds * 1e3:8.2f} ms")
    ratio = late.seconds / early.seconds
    print(f"  1,000th structure {late.seconds * 1e3:8.2f} ms {ratio:6.2f}x as long")


def with_objects(objects: int, turns: int, weigh: bool) -> None:
    for values, classes in (8, 2), (16, 26):
        print(f"{values} values as int64, {classes} classes")
        sizes = objects, 10 * objects
        jobs = {f"{size:,}": _Stream(size, values, classes) for size in sizes}
        times = race({name: job.second_structure for name, job in jobs.items()}, turns)
        peaks = [peak_bytes(job.whole_job) for job in jobs.values() if weigh]
        for index, (name, (_, seconds)) in enumerate(times.items()):
            longer = seconds / times[f"{objects:,}"].seconds
            line = f"  {name:>10} objects {seconds * 1e3:8.2f} ms {longer:5.1f}x"
            if weigh:
                line += f" {peaks[index] / 1e6:6.0f} MB at the peak {peaks[index] / peaks[0]:5.1f}x"
            print(line)


class _Stream:
    def __init__(self, objects: int, values: int, classes: int) -> None:
        self.inputs = Inputs(objects, classes)
        self.columns = [self.inputs.integers(values) for _ in range(2)]

    def second_structure(self) -> Work:
        space = self.inputs.space()
        space.add("first", self.columns[0])
        return partial(space.add, "second", self.columns[1])

    def whole_job(self) -> Work:
        _Stream(100_000, 8, self.inputs.classes).second_structure()()
        return lambda: self.second_structure()()


def small_adds(adds: int) -> None:
    """The median of many, as a service that handles thousands a second would see."""
    inputs = Inputs(2310, 7)
    columns = [inputs.integers(14) for _ in range(19)]
    forms: dict[str, Callable[[Any], Any]] = {"a list": np.ndarray.tolist, "Arrow": pa.array}
    print("2,310 objects, 14 values, 7 classes, 19 structures to a space")
    for name, form in forms.items():
        given = list(map(form, columns))
        ours, theirs = [], []
        for _ in range(adds // len(given)):
            space, peer = inputs.space(), PEERS["NumPy"](inputs.labels, inputs.classes, False)
            for number, column in enumerate(given):
                ours.append(seconds_of(partial(space.add, str(number), column)))
            for column in given:
                theirs.append(seconds_of(lambda: peer.add([np.asarray(column)], None)))  # noqa: B023
        print(f"  from {name:<7}{median(ours) * 1e6:6.0f} µs; NumPy {median(theirs) * 1e6:4.0f} µs")


def untuned(objects: int, turns: int) -> None:
    """Each at two sizes, so that work which grows faster than the input shows."""
    print(f"{'':<24}{objects // 2:>12,} objects, and against a tenth of them")
    print(f"{'':<24}{'Space.add':>17}{'first upsert':>18}{'next upsert':>18}")
    for title, (classes, make) in _SHAPES.items():
        contenders = {}
        # A million objects in 1,000 classes are past the limit on their product.
        for size in objects // 2, objects // 20:
            inputs = Inputs(size, classes)
            for step, prepare in _steps(inputs, make(inputs)).items():
                contenders[f"{step} {size}"] = prepare
        times = [outcome.seconds for outcome in race(contenders, turns).values()]
        pairs = zip(times[:3], times[3:], strict=True)
        print(f"  {title:<22}", *(f"{a * 1e3:8.1f} ms {a / b:4.0f}x" for a, b in pairs))


def _steps(inputs: Inputs, column: Any) -> dict[str, Callable[[], Work]]:
    def add() -> Work:
        space = inputs.space()
        return lambda: space.add("a", column, {"kind": "equivalence"}) and space

    def upsert(earlier: int) -> Work:
        space = add()()
        for _ in range(earlier):
            space.upsert([{"object": 1, "values": {"a": None}}])
        return partial(space.upsert, [{"object": 2, "values": {"a": None}}])

    return {"add": add, "first": partial(upsert, 0), "next": partial(upsert, 1)}


def _shuffled(inputs: Inputs) -> Any:
    return inputs.random.permutation(inputs.objects)


_SHAPES: dict[str, tuple[int, Callable[[Inputs], Any]]] = {
    "even, 100 values": (2, lambda inputs: inputs.integers(100)),
    "skewed, 100 values": (2, lambda inputs: inputs.random.zipf(4, inputs.objects) % 100),
    "skewed, long tail": (2, lambda inputs: inputs.random.zipf(1.3, inputs.objects)),
    "sorted, 100 values": (2, lambda inputs: np.sort(inputs.integers(100))),
    "distinct integers": (2, _shuffled),
    "distinct, far apart": (2, lambda inputs: _shuffled(inputs) * 1_000_003),
    "distinct floats": (2, Inputs.floats),
    "distinct text": (2, lambda inputs: pc.cast(_shuffled(inputs), pa.string())),
    "95% missing": (2, lambda inputs: pa.array(inputs.integers(8), mask=inputs.floats() < 2.3)),
    "1,000 classes": (1000, lambda inputs: inputs.integers(16)),
    "1,000 classes, distinct": (1000, _shuffled),
}
