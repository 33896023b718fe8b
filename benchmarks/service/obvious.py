"""The peer: the obvious Faust service. At least once, JSON, NumPy, and Redis for each message.

It keeps only the labels and the sets, names objects by number, and reports no measures.
"""

import os
import sys
import tempfile
from collections.abc import AsyncIterable
from typing import Any

import faust
import numpy as np
import redis.asyncio

from benchmarks.engine.peers import vote

SETS = [(model, side) for model in ("optimistic", "pessimistic") for side in ("lower", "upper")]
LONGEST_MESSAGE = 100 << 20
PREFIX = os.environ["ROUGHSTREAM_PREFIX"]

app = faust.App(
    PREFIX,
    broker=f"kafka://{os.environ['ROUGHSTREAM_KAFKA']}",
    datadir=tempfile.gettempdir() + f"/{PREFIX}",
    consumer_max_fetch_size=LONGEST_MESSAGE,
    producer_max_request_size=LONGEST_MESSAGE,
    topic_disable_leader=True,
)
commands = app.topic(f"{PREFIX}.commands", key_type=str)
events = app.topic(f"{PREFIX}.events", key_type=str)
store: Any = redis.asyncio.from_url(os.environ["ROUGHSTREAM_REDIS"])


@app.agent(commands)
async def update(stream: AsyncIterable[dict[str, Any]]) -> None:
    async for command in stream:
        space = command["space"]
        changes: list[dict[str, Any]] = []
        key = f"{PREFIX}:{space}"
        if command["type"] == "create_space":
            await store.hset(key, "labels", np.array(command["decision"], np.uint8).tobytes())
        else:
            stored = await store.hgetall(key)
            (column,) = command["columns"].values()
            packed, changes = add(stored, np.array(column))
            await store.hset(key, "sets", packed)
        await events.send(key=space, value={"space": space, "changes": changes})


def add(stored: dict[bytes, bytes], codes: Any) -> tuple[bytes, list[dict[str, Any]]]:
    labels = np.frombuffer(stored[b"labels"], np.uint8)
    classes, granules = int(labels.max()) + 1, int(codes.max()) + 1
    counts = np.bincount(labels * np.intp(granules) + codes, minlength=classes * granules)
    counts = counts.reshape(classes, granules)
    lower, upper = (side.take(codes, axis=1) for side in vote(counts, counts.sum(axis=0)))
    if b"sets" in stored:
        bits = np.unpackbits(np.frombuffer(stored[b"sets"], np.uint8), count=4 * lower.size)
        old = bits.view(bool).reshape(4, classes, -1)
        new = np.stack([old[0] | lower, old[1] & upper, old[2] & lower, old[3] | upper])
    else:
        new = np.stack([lower, upper, lower, upper])
        old = np.zeros_like(new)
    changes = [
        {
            "model": SETS[row][0],
            "class": str(label),
            "set": SETS[row][1],
            "added": (np.flatnonzero(new[row, label] > old[row, label]) + 1).tolist(),
            "removed": (np.flatnonzero(new[row, label] < old[row, label]) + 1).tolist(),
        }
        for row, label in np.argwhere((old != new).any(axis=2))
    ]
    return np.packbits(new).tobytes(), changes


@app.task
async def announce() -> None:
    print("peer started", file=sys.__stderr__, flush=True)


if __name__ == "__main__":
    sys.argv[1:] = ["worker", "--without-web"]
    app.main()
