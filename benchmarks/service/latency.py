"""One large column at a time: from a NumPy array in hand to its change event, parsed."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import orjson

from benchmarks.engine.inputs import BETA, Inputs
from benchmarks.service import rig
from benchmarks.service.throughput import addition
from scripts.servers import Cluster
from stream_app.contract import MESSAGE_BYTES, chunks, codec

# Later structures move few objects, so each space gets only a few.
STRUCTURES_PER_SPACE = 5
WARM_UP = 5


def compare(cluster: Cluster, objects: int, samples: int) -> None:
    inputs = Inputs(objects, 2)
    columns = [inputs.integers(8) for _ in range(2 * STRUCTURES_PER_SPACE + 1)]
    seconds: dict[str, list[float]] = {"Roughstream": [], "obvious Faust service": [], "relay": []}
    with (
        rig.peer(cluster, "obvious") as obvious,
        rig.peer(cluster, "relay") as relay,
        rig.ours(cluster) as ours,
    ):
        for number in range(WARM_UP + samples):
            space, step = map(str, divmod(number, STRUCTURES_PER_SPACE))
            if step == "0":
                creation = {"type": "create_space", "space": space, "beta": BETA}
                _ask_ours(ours, creation | {"decision": inputs.labels, "encoding": "roaring"})
                _ask_obvious(obvious, creation | {"decision": inputs.labels})
                answers: list[list[Any]] = [[], []]
            command = addition(space, step, columns[number % len(columns)])
            parts, size = _timed(seconds["Roughstream"], _ask_ours, ours, command)
            event = _timed(seconds["obvious Faust service"], _ask_obvious, obvious, command)
            _timed(seconds["relay"], _ask_relay, relay, space, codec.encode(command), size)
            answers = [answers[0] + parts, answers[1] + [event]]
        rig.require_same_sets(*answers)
    print(f"One column of {objects:,} objects, {samples} times")
    ms = {name: 1000 * np.percentile(each[WARM_UP:], [50, 99]) for name, each in seconds.items()}
    for name, (p50, p99) in ms.items():
        ratio = p50 / ms["Roughstream"][0]
        print(f"  {name:22} p50 {p50:6.1f} ms  p99 {p99:6.1f} ms  {ratio:5.2f}x our time")


def _timed(seconds: list[float], work: Callable[..., Any], *arguments: Any) -> Any:
    started = time.perf_counter()
    result = work(*arguments)
    seconds.append(time.perf_counter() - started)
    return result


def _ask_ours(service: rig.Service, command: dict[str, Any]) -> tuple[list[Any], int]:
    for value, headers in chunks.cut(codec.encode(command)):
        service.send(command["space"], value, headers)
    parts: list[Any] = []
    size = 0
    while not parts or len(parts) < parts[0]["parts"]:
        (value,) = service.receive()
        parts.append(orjson.loads(value))
        size += len(value)
    return parts, size


def _ask_obvious(service: rig.Service, command: dict[str, Any]) -> Any:
    service.send(command["space"], orjson.dumps(command, option=orjson.OPT_SERIALIZE_NUMPY))
    return orjson.loads(service.receive()[0])


def _ask_relay(service: rig.Service, space: str, payload: bytes, answer: int) -> None:
    *first, (last, _) = chunks.cut(payload)
    for value, _ in first:
        service.send(space, value)
    service.send(space, last, {"answer": b"%d" % answer})
    service.receive(-(-answer // MESSAGE_BYTES))
