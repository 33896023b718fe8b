"""The service on real Kafka and Redis, against its peers. Run `python -m benchmarks.service`."""

from collections.abc import Callable, Collection

from benchmarks.service import decisions, history, latency, throughput
from scripts.servers import Cluster

PARTS = ("throughput", "latency", "structures", "replays", "publish", "lookups")


def run(quick: bool = False, parts: Collection[str] = PARTS) -> None:
    """`quick` checks the answers on small inputs, and its figures mean little."""
    million = 20_000 if quick else 1_000_000
    logs = [(500, 10)] if quick else [(2310, 1000), (2310, 4000), (million, 15), (million, 60)]
    jobs: dict[str, Callable[[Cluster], None]] = {
        "throughput": lambda on: throughput.compare(on, 2 if quick else 100, 1 if quick else 4),
        "latency": lambda on: latency.compare(on, million, 5 if quick else 100),
        "structures": lambda on: history.late_structures(on, million, 20 if quick else 1000, 30),
        "replays": lambda on: history.replays(on, logs, 1 if quick else 3),
        "publish": lambda on: decisions.publishing(on, million, 1 if quick else 4),
        "lookups": lambda on: decisions.lookups(on, (1000, million)),
    }
    with Cluster() as cluster:
        for part in parts:
            jobs[part](cluster)
            print(flush=True)
