"""The figures of the operations page: `python -m tests.operations.sizing`. It takes minutes."""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import redis

from scripts.servers import Cluster, Worker
from tests.operations.operating import connected, creation, peak_memory, space_away_from

RANDOM = np.random.default_rng(0)


def fill(client, objects, structures, named):
    decision = RANDOM.integers(0, 2, objects, np.int8)
    ids = pa.array(np.arange(objects) + 10**11).cast(pa.string()) if named else None
    client.create("big", decision, beta=0.3, objects=ids, encoding="roaring")

    def structure(name):
        noise = RANDOM.integers(0, 7, objects, np.int8)
        columns = {name: noise + 3 * decision}
        return {"type": "add_structure", "space": "big", "name": name, "columns": columns}

    for outcome in client.send_each(map(structure, map(str, range(structures)))):
        assert outcome["type"] == "changed", outcome
    client.label_objects("big", {ids[0].as_py() if named else "1": None})


def longest_wait_of_a_neighbour(client, heavy):
    light, longest = space_away_from(client, "big"), 0
    while not heavy.done():
        started = time.monotonic()
        client.send(creation(light))
        longest = max(longest, time.monotonic() - started)
        time.sleep(0.1)
    heavy.result()
    return longest


def measure(objects, structures, named):
    with Cluster() as servers:
        environment = servers.environment | {"ROUGHSTREAM_TIMEOUT": "600"}
        with (
            Worker(environment) as worker,
            connected(environment) as client,
            connected(environment) as neighbour,
            ThreadPoolExecutor() as threads,
            tempfile.TemporaryDirectory() as folder,
        ):
            process = psutil.Process(worker.pid)
            figures = {"worker at rest, MB": process.memory_info().rss / 1e6}
            heavy = threads.submit(fill, client, objects, structures, named)
            figures["neighbour's longest wait, s"] = longest_wait_of_a_neighbour(neighbour, heavy)
            before = sum(process.cpu_times()[:2])
            client._reader.rebuild("big")
            client.summary("big")
            figures["rebuild, CPU s"] = sum(process.cpu_times()[:2]) - before
            figures["worker's peak, MB"] = peak_memory(worker) / 1e6
            with redis.from_url(servers.redis.url) as server:
                figures["Redis, MB"] = server.info()["used_memory"] / 1e6
            logs = servers.kafka.folder.glob("data/roughstream.*/*.log")
            figures["Kafka, MB"] = sum(each.stat().st_size for each in logs) / 1e6
            assert client.audit("big")["passed"]
            client.export_log("big", Path(folder, "log"))
            figures["export, MB"] = Path(folder, "log").stat().st_size / 1e6
            with connected({"ROUGHSTREAM_DATA": folder}) as laptop:
                laptop.import_log(Path(folder, "log"))
                assert laptop.summary("big") == client.summary("big")
    return figures


SHAPES = {
    "numbered": (10_000_000, 10, False),
    "named": (10_000_000, 10, True),
    "wide": (1000, 10_000, False),
}

if __name__ == "__main__":
    for shape in sys.argv[1:] or SHAPES:
        for name, figure in measure(*SHAPES[shape]).items():
            print(f"{shape}: {name}: {figure:,.1f}", flush=True)
