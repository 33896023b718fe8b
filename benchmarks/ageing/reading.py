"""Reads of the past and recovery, in a log of some length and in one ten times as long."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from benchmarks.ageing.deployments import Opener, lose_cache, send
from benchmarks.racing import Contender, Work, race, seconds_of
from stream_app import Client
from stream_app.web.briefs import brief

_OBJECTS, _COLUMNS, _NEIGHBOURS, _TURNS = 1000, 5, 10, 7
# Long enough for a worker to see that its partition is at rest.
_REST_SECONDS = 1.5


def among_neighbours(opened: Opener, commands: int) -> None:
    print(f"a space of 12 versions among {commands:,} and {10 * commands:,} other commands")
    reads: dict[str, Callable[[Client], Any]] = {
        "explain": lambda client: client.explain("s", "o1")["decisions"],
        "show --at": lambda client: client.snapshot("s", 11).lower(0),
        "diff": lambda client: client.diff("s", 2, 12),
        "audit": lambda client: client.audit("s")["passed"],
        "watch --after": lambda client: len(list(client.events("s", 3).drain())),
        "feed": lambda client: [brief(e, None)["moved"] for e in client.events("s", 0).drain()],
    }
    with opened() as young, opened() as old:
        for client, count in ((young, commands), (old, 10 * commands)):
            own = list(_life("s", 12))
            others = [_life(str(n), count // _NEIGHBOURS) for n in range(_NEIGHBOURS)]
            mixed = [command for turn in zip(*others, strict=True) for command in turn]
            for number in reversed(range(12)):
                mixed.insert(number * count // 12, own[number])
            send(client, mixed)
        time.sleep(_REST_SECONDS)
        for name, read in reads.items():
            _compare(name, [partial(_ready, read, each) for each in (young, old)])
        _compare("recovery", [partial(_recovery, each) for each in (young, old)])
        seconds = seconds_of(partial(old.compact, 0))
        print(f"  compact --keep 0 of the longer log: {seconds:.1f} s")


def recent_versions(opened: Opener, versions: int) -> None:
    print(f"one space of {versions:,} and of {10 * versions:,} versions")
    with opened() as young, opened() as old:
        for client, count in ((young, versions), (old, 10 * versions)):
            send(client, _life("s", count))
        time.sleep(_REST_SECONDS)

        def recent(client: Client) -> int:
            """The cost depends on the way from the last checkpoint, so ten are spread out."""
            kept = client.versions("s")[::-1][:1000]
            return len([client.snapshot("s", at) for at in kept[1 :: len(kept) // 10]])

        _compare("show --at, 10 times", [partial(_ready, recent, each) for each in (young, old)], 2)
        reads: Mapping[str, Callable[[Client], Any]] = {
            "explain": lambda client: client.explain("s", "o1")["object"],
            "a date": lambda client: bool(client.version_at("s", "2999-01-01")),
            "history": lambda client: client.history("s", "o1")["object"],
        }
        for name, read in reads.items():
            _compare(name, [partial(_ready, read, each) for each in (young, old)], 1)
        _compare("recovery", [partial(_recovery, each) for each in (young, old)])


def _life(space: str, versions: int) -> Iterator[dict[str, Any]]:
    """A few columns, and then single records. Every command has an id."""
    random, ids = np.random.default_rng(0), [f"o{n}" for n in range(_OBJECTS)]
    labels = random.integers(0, 2, _OBJECTS)
    for version in range(1, versions + 1):
        fields: dict[str, Any]
        if version == 1:
            fields = {"type": "create_space", "objects": ids, "decision": labels, "beta": 0.3}
        elif version <= 1 + _COLUMNS:
            values = 4 * labels + random.integers(0, 8, _OBJECTS)
            fields = {"type": "add_structure", "name": f"c{version}"}
            fields["columns"] = {f"c{version}": values}
        else:
            record = {"object": ids[random.integers(_OBJECTS)], "values": {"c2": version % 12}}
            fields = {"type": "upsert", "records": [record]}
        yield fields | {"space": space, "id": str(version)}


def _ready(read: Callable[[Client], Any], client: Client) -> Work:
    return partial(read, client)


def _recovery(client: Client) -> Work:
    lose_cache(client)
    return lambda: len(client.spaces())


def _compare(name: str, contenders: list[Contender], turns: int = _TURNS) -> None:
    young, old = race(dict(zip("ab", contenders, strict=True)), turns).values()
    if young.answer != old.answer:
        raise SystemExit(f"The answers of {name} differ.")
    times = f"{1000 * young.seconds:8,.0f} ms {1000 * old.seconds:8,.0f} ms"
    print(f"  {name:20}{times} {old.seconds / young.seconds:6.2f}x")
