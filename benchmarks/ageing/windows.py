"""A window of 1,000 objects, through which many more pass."""

from functools import partial

import numpy as np

from benchmarks.ageing.deployments import Opener, cached_bytes, send
from benchmarks.racing import seconds_of
from stream_app import Client

_LIVE, _COLUMNS = 1000, 5


def cache_size(opened: Opener, objects: int) -> None:
    print(f"the cache of {_LIVE:,} objects, after {objects:,} have passed")
    with opened() as client:
        for space, passed in (("fresh", _LIVE), ("old", objects)):
            _create(client, space)
            _pass(client, space, range(0, passed, _LIVE), 2)
        fresh, before = cached_bytes(client, "fresh"), cached_bytes(client, "old")
        seconds = seconds_of(partial(client.compact, 0))
        after = cached_bytes(client, "old")
    print(f"  fresh {fresh:,} bytes, old {before:,} ({before / fresh:.0f}x)", end="; ")
    print(f"after {seconds:.1f} s of compact {after:,} ({after / fresh:.2f}x)")


def many_classes(opened: Opener, objects: int) -> None:
    print(f"{objects:,} objects in 1,000 classes, with no compaction")
    starts = range(0, objects, _LIVE)
    with opened() as client:
        _create(client, "s")
        halves = starts[: len(starts) // 2], starts[len(starts) // 2 :]
        first, second = (seconds_of(partial(_pass, client, "s", each, 1000)) for each in halves)
        if client.snapshot("s").objects[-1] != f"o{objects - 1}":
            raise SystemExit("The window is not where it should be.")
        size = cached_bytes(client, "s")
    print(f"  first half {first:.1f} s, second half {second:.1f} s; cache {size:,} bytes")


def _create(client: Client, space: str) -> None:
    client.create(space, [], 0.1, [], encoding="roaring")
    for column in range(_COLUMNS):
        client.add(space, f"c{column}", [])


def _pass(client: Client, space: str, starts: range, classes: int) -> None:
    def command(start: int) -> dict[str, object]:
        numbers = np.arange(max(0, start - _LIVE), start + _LIVE)
        return {
            "type": "upsert",
            "space": space,
            "objects": [f"o{number}" for number in numbers],
            "columns": {f"c{n}": numbers % (classes + n) for n in range(_COLUMNS)},
            "decision": numbers % classes,
            "remove": numbers < start,
        }

    send(client, map(command, starts))
