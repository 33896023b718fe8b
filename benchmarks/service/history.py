"""How the service's cost depends on a space's past, through the client."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import redis

from benchmarks.engine.inputs import BETA, Inputs
from benchmarks.racing import race, seconds_of
from benchmarks.service import rig
from benchmarks.service.throughput import addition
from scripts.servers import Cluster
from stream_app import Client
from stream_app.backends.deployment import Deployment
from stream_app.service.history.replay import accepted
from stream_app.service.history.trail import Trail


def late_structures(cluster: Cluster, objects: int, late: int, samples: int) -> None:
    """Each sample adds a structure and removes none, so the counts drift by `samples`."""
    inputs = Inputs(objects, 2)
    columns = [inputs.integers(8) for _ in range(7)]
    with rig.ours(cluster) as service, _client(service) as client:
        seconds: dict[str, list[float]] = {"early": [], "late": []}
        for space, structures in (("early", 9), ("late", late - 1)):
            client.create(space, inputs.labels, BETA)
            list(
                client.send_all(addition(space, str(n), columns[n % 7]) for n in range(structures))
            )
        for number in range(samples):
            for space, taken in seconds.items():
                add = partial(client.add, space, f"new {number}", columns[number % 7])
                taken.append(seconds_of(add))
    early, later = (1000 * statistics.median(each) for each in seconds.values())
    print(f"Through the service, {objects:,} objects, median of {samples}")
    print(f"  from the 10th structure {early:.1f} ms, from the {late:,}th {later:.1f} ms", end="")
    print(f": {later / early:.2f}x")


def replays(cluster: Cluster, logs: list[tuple[int, int]], turns: int) -> None:
    print("Audit and recovery, against reading and decoding the same log")
    for objects, structures in logs:
        inputs = Inputs(objects, 2)
        with rig.ours(cluster) as service, _client(service) as client:
            client.create("s", inputs.labels, BETA)
            bins = {"relation": {"kind": "bins", "count": 5}}
            commands = (
                addition("s", str(n), inputs.floats()) | bins
                if n % 2
                else addition("s", str(n), inputs.integers(8))
                for n in range(structures)
            )
            if any(outcome["type"] != "changed" for outcome in client.send_all(commands)):
                raise SystemExit("A command was rejected.")
            contenders: dict[str, Callable[[], Callable[[], Any]]] = {
                "read": lambda: (
                    lambda: sum(1 for _ in accepted(Trail(client._backend.log, "s"), None))
                ),
                "audit": lambda: lambda: client.audit("s")["passed"],
                "recovery": partial(_recovery, client, cluster),
            }
            raced = race(contenders, turns)
        if not raced["audit"].answer or raced["recovery"].answer != raced["read"].answer:
            raise SystemExit("The replays disagree.")
        read = raced.pop("read").seconds
        shown = (
            f"{n} {each.seconds:.2f} s ({each.seconds / read:.1f}x)" for n, each in raced.items()
        )
        print(f"  {objects:>9,} objects, {structures:>5,} structures: read {read:.2f} s,", *shown)


def _recovery(client: Client, cluster: Cluster) -> Callable[[], int]:
    """The clock starts when the owner has noticed, which takes it up to half a second."""
    with redis.from_url(cluster.redis.url) as server:
        server.flushall()
        tag = f"{{{client.deployment.prefix}:{client._backend.log.home(b's')}}}"
        while not server.exists(tag):
            time.sleep(0.001)
    return lambda: client.summary("s")["version"]


def _client(service: rig.Service) -> Client:
    return Client(Deployment.from_environment(service.environment, timeout=120))
