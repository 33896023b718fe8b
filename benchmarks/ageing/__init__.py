"""Old logs against young ones, in both modes. Run `python -m benchmarks.ageing`."""

from collections.abc import Callable, Collection

from benchmarks.ageing import reading, windows
from benchmarks.ageing.deployments import Opener, opener
from scripts.servers import Cluster

PARTS = ("neighbours", "versions", "cache", "window")


def run(quick: bool = False, parts: Collection[str] = PARTS) -> None:
    """`quick` checks the answers on small inputs, and its figures mean little."""
    scale = 100 if quick else 1
    jobs: dict[str, Callable[[Opener], None]] = {
        "neighbours": lambda on: reading.among_neighbours(on, 5000 // scale),
        "versions": lambda on: reading.recent_versions(on, 2000 // scale),
        "cache": lambda on: windows.cache_size(on, 1_000_000 // scale),
        "window": lambda on: windows.many_classes(on, 600_000 // scale),
    }
    with Cluster() as cluster:
        for part in parts:
            for mode, servers in (("Embedded", None), ("Cluster", cluster)):
                print(mode, end=": ")
                jobs[part](opener(servers))
                print(flush=True)
