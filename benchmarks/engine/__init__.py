"""The engine against other libraries, and how its cost grows. Run `python -m benchmarks.engine`.

Each figure is the best of several turns, which the contenders take alternately.
"""

from collections.abc import Callable, Collection

from benchmarks.engine import adding, auditing, corrections, growth

PARTS = ("peers", "structures", "objects", "corrections", "small", "untuned", "audit")


def run(quick: bool = False, parts: Collection[str] = PARTS) -> None:
    """`quick` checks the answers on fewer objects, and its figures mean little."""
    objects, turns = (50_000, 1) if quick else (1_000_000, 5)
    jobs: dict[str, Callable[[], None]] = {
        "peers": lambda: adding.compare_all(objects, turns, weigh=not quick),
        "structures": lambda: growth.with_structures(objects, 2 * turns),
        "objects": lambda: growth.with_objects(objects, turns, weigh=not quick),
        "corrections": lambda: corrections.compare(objects, turns),
        "small": lambda: growth.small_adds(400 * turns),
        "untuned": lambda: growth.untuned(objects, -(-turns // 2)),
        "audit": lambda: auditing.compare(objects, -(-turns // 2)),
    }
    for part in parts:
        jobs[part]()
        print(flush=True)
