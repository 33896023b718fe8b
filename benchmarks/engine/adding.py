"""`Space.add` against the peers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.engine.inputs import Inputs, flags_of
from benchmarks.engine.peers import CONSENSUS, PEERS, NumPyFlags, Peer
from benchmarks.racing import Contender, Work, peak_bytes, race, require_equal
from stream_app import Space
from stream_app.core.approximation.models import PAPER_MODELS

# A turn adds this many structures to a space that has one.
ADDS = 4
US = "Space.add"


@dataclass
class Case:
    title: str
    inputs: Inputs
    tables: list[pa.Table]
    bins: int | None = None
    consensus: bool = False
    weighed: bool = False

    def ours(self) -> Work:
        space = self.inputs.space(models=PAPER_MODELS + [CONSENSUS] * self.consensus)
        relation = {"kind": "bins", "count": self.bins} if self.bins else None
        first, *rest = (dict(zip(t.column_names, t.columns, strict=True)) for t in self.tables)
        space.add("first", first, relation)

        def work() -> Space:
            for number, columns in enumerate(rest):
                space.add(str(number), columns, relation)
            return space

        return work

    def theirs(self, kind: type[Peer]) -> Work:
        peer = kind(self.inputs.labels, self.inputs.classes, self.consensus)
        first, *rest = map(kind.own_format, self.tables)
        peer.add(first, self.bins)

        def work() -> Peer:
            for columns in rest:
                peer.add(columns, self.bins)
            return peer

        return work

    def contenders(self) -> dict[str, Contender]:
        peers = {
            name: partial(self.theirs, kind)
            for name, kind in PEERS.items()
            if not (self.consensus and kind is NumPyFlags)
        }
        return {US: self.ours, **peers}

    def whole_job(self, name: str) -> Work:
        """For memory: from an empty space, once some rows have loaded the contender's code."""
        few = Case("", Inputs(40_000, self.inputs.classes), [t[:40_000] for t in self.tables])
        few.bins, few.consensus = self.bins, self.consensus
        few.contenders()[name]()()
        return lambda: self.contenders()[name]()()


def cases(objects: int) -> Iterator[Case]:
    two, many = Inputs(objects, 2), Inputs(objects, 26)

    def tables(*makers: Callable[[], Any]) -> list[pa.Table]:
        return [
            pa.table({f"c{index}": make() for index, make in enumerate(makers)})
            for _ in range(ADDS + 1)
        ]

    def integers(inputs: Inputs, values: int, kind: str) -> Callable[[], Any]:
        return lambda: inputs.integers(values).astype(kind)

    for inputs, values, narrow in (two, 8, "int8"), (two, 1000, "int16"), (many, 16, "int8"):
        for kind in narrow, "int64":
            title = f"{values:,} values as {kind}, {inputs.classes} classes"
            yield Case(
                title, inputs, tables(integers(inputs, values, kind)), weighed=kind == narrow
            )
    for values in 8, 1000:
        words = pa.array([f"value {number}" for number in range(values)], pa.large_string())
        text = tables(lambda: words.take(two.integers(len(words))))  # noqa: B023
        yield Case(f"{values:,} values as text, 2 classes", two, text)
    yield Case("floats in 5 bins, 2 classes", two, tables(two.floats), bins=5)
    yield Case("3 int64 columns, 2 classes", two, tables(*[integers(two, 8, "int64")] * 3))
    for inputs in two, many:
        title = f"16 values as int64, {inputs.classes} classes, with {CONSENSUS}"
        yield Case(title, inputs, tables(integers(inputs, 16, "int64")), consensus=True)


def compare_all(objects: int, turns: int, weigh: bool) -> None:
    for case in cases(objects):
        compare(case, turns, weigh)


def compare(case: Case, turns: int, weigh: bool) -> None:
    outcomes = race(case.contenders(), turns)
    ours = outcomes[US]
    expected = flags_of(ours.answer)
    print(f"{case.inputs.objects:,} objects, {case.title}")
    for name, (answer, seconds) in outcomes.items():
        line = f"  {name:<14}{seconds / ADDS * 1e3:9.2f} ms {seconds / ours.seconds:7.1f}x"
        if name != US:
            require_equal(np.asarray(answer.flags()), expected, name)
        if weigh and case.weighed:
            line += f" {peak_bytes(partial(case.whole_job, name)) / 1e6:7.0f} MB at the peak"
        print(line)
