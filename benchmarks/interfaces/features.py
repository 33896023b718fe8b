"""Every other feature through the embedded client and HTTP, on awkward inputs of two sizes."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import pyarrow as pa

from benchmarks.racing import Work, seconds_of
from scripts.servers.process import free_ports
from stream_app import Client, connect
from stream_app.client.exporting import regions
from stream_app.tables.writing import write_table

STRUCTURES = 5
TOLERANCE = {
    "kind": "tolerance",
    "similarity": 0.5,
    "min_agree": 0.6,
    "max_oppose": 0.4,
    "max_unknown": 0.2,
}
Shape = Callable[[np.random.Generator, int], Any]
# The number of classes, and how a column is drawn.
SHAPES: dict[str, tuple[int, Shape]] = {
    "skewed": (3, lambda random, n: random.zipf(1.5, n) % 2**31),
    "sorted": (3, lambda random, n: np.sort(random.integers(50, size=n))),
    "all distinct": (3, lambda random, n: random.permutation(n)),
    "mostly missing": (
        3,
        lambda random, n: pa.array(random.integers(9, size=n), mask=random.random(n) < 0.95),
    ),
    "1,000 classes": (1000, lambda random, n: random.integers(5000, size=n)),
}


def compare(folder: Path, objects: int) -> None:
    print(f"ms at {objects:,} objects (a tenth for 1,000 classes), and the growth from a tenth")
    _measure(folder, "warm-up", 1000)
    rows: dict[str, list[str]] = {}
    for shape, (classes, _) in SHAPES.items():
        large = objects // 10 if classes > 100 else objects
        before, after = (_measure(folder, shape, size) for size in (large // 10, large))
        for feature, seconds in after.items():
            cell = f"{1000 * seconds:,.0f} ({seconds / before[feature]:.0f}x)"
            rows.setdefault(feature, []).append(cell)
    for feature, cells in {"": list(SHAPES), **rows}.items():
        print(f"  {feature:20}", *(f"{cell:>15}" for cell in cells))


def _measure(folder: Path, shape: str, objects: int) -> dict[str, float]:
    with connect(data=folder / f"{shape} {objects}", command_memory_mb=8192) as client:
        jobs = _jobs(client, folder, *SHAPES.get(shape, SHAPES["skewed"]), objects)
        return {feature: seconds_of(work) for feature, work in jobs}


def _jobs(
    client: Client, folder: Path, classes: int, shape: Shape, objects: int
) -> Iterator[tuple[str, Work]]:
    random = np.random.default_rng(0)
    column, labels = partial(shape, random, objects), random.integers(classes, size=objects)
    models = ["consensus:0.8", "optimistic", "pessimistic"]
    yield "create", lambda: client.create("s", labels, 0.1, models=models, encoding="roaring")
    for number in range(STRUCTURES):
        yield "add", partial(client.add, "s", str(number), column())
    yield "replace", partial(client.replace, "s", "0", column())
    yield "what-if", partial(lambda new: client.space("s").what_if("new", new), column())
    yield "explain", lambda: client.explain("s", "7")
    yield "evaluate", lambda: client.space("s").evaluate()
    yield "reduce", lambda: client.space("s").reduce()
    yield "rules", lambda: client.space("s").rules(limit=100)
    yield "time travel", lambda: client.snapshot("s", at=STRUCTURES)
    yield "diff", lambda: client.diff("s", STRUCTURES, STRUCTURES + 1)
    yield "export", lambda: write_table(regions(client.snapshot("s"), None), folder / "t.parquet")
    yield "export-log", lambda: client.export_log("s", folder / "log")
    yield "audit", lambda: client.audit("s")
    with _serving(client) as http:
        for path in ("summary", "objects"):
            yield f"HTTP {path}", partial(http.get, f"/api/spaces/s/{path}")
    yield "add tolerance", partial(client.add, "s", "tolerance", column(), TOLERANCE)
    yield "remove structure", lambda: client.remove("s", "tolerance")
    new = [f"new {number}" for number in range(100)]
    values = {str(number): column()[:100] for number in range(STRUCTURES)}
    yield "add 100 objects", lambda: client.add_objects("s", new, labels[:100], values)
    yield "label 100", lambda: client.label_objects("s", dict.fromkeys(range(1, 101), 0))
    yield "remove 100", lambda: client.remove_objects("s", new)
    yield "learn", lambda: client.learn("s")


@contextmanager
def _serving(client: Client) -> Iterator[httpx.Client]:
    (port,) = free_ports(1)
    command = sys.executable, "-m", "stream_app", "serve", "--port", str(port)
    environment = {"ROUGHSTREAM_DATA": str(client.deployment.data)}
    with (
        subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as http,
    ):
        try:
            while server.poll() is None:
                with suppress(httpx.ConnectError):
                    http.get("/api/spaces")
                    break
                time.sleep(0.05)
            http.event_hooks = {"response": [httpx.Response.raise_for_status]}
            yield http
        finally:
            server.terminate()
