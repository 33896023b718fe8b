"""Many small commands, sent all at once: from the first send to the last event received."""

import time
from itertools import count
from typing import Any, NamedTuple

import orjson

from benchmarks.engine.inputs import BETA, Inputs
from benchmarks.service import rig
from scripts.servers import Cluster

OBJECTS, CLASSES, VALUES, SPACES = 2310, 7, 16, 50


class Turn(NamedTuple):
    rate: float
    processor_ms: list[float]
    events: list[Any]


def compare(cluster: Cluster, structures: int, turns: int) -> None:
    inputs = Inputs(OBJECTS, CLASSES)
    columns = [inputs.integers(VALUES).tolist() for _ in range(structures + SPACES)]
    print(f"{SPACES * structures:,} commands on {SPACES} spaces of {OBJECTS:,} objects")
    with (
        rig.peer(cluster, "obvious") as obvious,
        rig.ours(cluster) as one,
        rig.ours(cluster, workers=2) as two,
    ):
        services = {"obvious Faust service": obvious, "one worker": one, "two workers": two}
        results: dict[str, list[Turn]] = {name: [] for name in services}
        # The first turn warms the broker and the services up.
        for number in range(turns + 1):
            for name, service in services.items():
                results[name].append(_turn(service, number, inputs, columns, structures))
        best = {name: max(each[1:], key=lambda turn: turn.rate) for name, each in results.items()}
        base = best["obvious Faust service"].rate
        expected = results["obvious Faust service"][-1].events
        for name, turn in best.items():
            rig.require_same_sets(results[name][-1].events, expected)
            each = " + ".join(f"{ms:.3f}" for ms in turn.processor_ms)
            memory = services[name].resident_bytes() / 1e6
            print(
                f"  {name:22} {turn.rate:7,.0f} a second  {turn.rate / base:5.2f}x  "
                f"processor ms per command: {each}  memory: {memory:.0f} MB"
            )
        print(
            f"  two workers against one: {best['two workers'].rate / best['one worker'].rate:.2f}x"
        )


def _turn(
    service: rig.Service, number: int, inputs: Inputs, columns: list[list[int]], structures: int
) -> Turn:
    spaces = [f"space-{number}-{index}" for index in range(SPACES)]
    for space in spaces:
        creation = {"type": "create_space", "decision": inputs.labels.tolist(), "beta": BETA}
        service.send(space, orjson.dumps(creation | {"space": space}))
    service.receive(SPACES)
    commands = [
        (space, orjson.dumps(addition(space, str(step), columns[step + shift])))
        for step in range(structures)
        for space, shift in zip(spaces, count())
    ]
    before, started = service.processor_seconds(), time.perf_counter()
    for command in commands:
        service.send(*command)
    events = service.receive(len(commands))
    rate = len(commands) / (time.perf_counter() - started)
    spent = zip(before, service.processor_seconds(), strict=True)
    processor_ms = [1000 * (end - start) / len(commands) for start, end in spent]
    return Turn(rate, processor_ms, list(map(orjson.loads, events)))


def addition(space: str, name: str, column: Any) -> dict[str, Any]:
    return {"type": "add_structure", "space": space, "name": name, "columns": {name: column}}
