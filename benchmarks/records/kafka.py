"""Commands of one record each, sent all at once, and the bytes that one alone leads to."""

import time
from statistics import median

import orjson
import redis

from benchmarks.records.stream import BETA, COLUMNS, Record, Stream
from benchmarks.service import rig
from scripts.servers import Cluster
from stream_app import connect


def measure(sizes: list[int], commands: int) -> None:
    with Cluster() as cluster:
        for objects in sizes:
            with rig.ours(cluster) as service:
                _measure(service, Stream(objects, 50), commands)


def _measure(service: rig.Service, stream: Stream, commands: int) -> None:
    place = {
        name: service.environment[f"ROUGHSTREAM_{name.upper()}"]
        for name in ("kafka", "redis", "prefix")
    }
    with connect(**place) as client, redis.from_url(place["redis"]) as server:
        client.create("s", stream.labels, beta=BETA, objects=stream.ids, encoding="roaring")
        for name, column in zip(COLUMNS, stream.table, strict=True):
            client.add("s", name, column)
        client.upsert("s", [{"object": "makes room for more"}])
        service.skip_to_end()

        def received() -> int:
            client.summary("s")
            return int(server.info("stats")["total_net_input_bytes"])

        rates = []
        for _ in range(3):
            payloads = list(map(_command, stream.records(commands)))
            started = time.perf_counter()
            for payload in payloads:
                service.send("s", payload)
            service.receive(commands)
            rates.append(commands / (time.perf_counter() - started))
        events, writes = [], []
        for record in stream.records(20):
            before = received()
            service.send("s", _command(record))
            events.append(len(service.receive()[0]))
            writes.append(received() - before)
        if not client.audit("s")["passed"]:
            raise SystemExit("The audit failed.")
    print(
        f"{len(stream.ids):>9,} objects through Kafka: {max(rates):5,.0f} commands a second; "
        f"one alone makes {median(events):,.0f} bytes of events, {median(writes):,.0f} to Redis",
        flush=True,
    )


def _command(record: Record) -> bytes:
    return orjson.dumps({"type": "upsert", "space": "s", "records": [record]})
