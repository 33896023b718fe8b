"""`publish` against kcat writing the same records, and a lookup in a small and a large space."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import redis
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.racing import Work, race
from benchmarks.service.rig import PARTITIONS, ours
from scripts.servers import Cluster, Worker
from stream_app import Client
from stream_app.backends.deployment import Deployment
from stream_app.backends.kafka.connection import Connection
from stream_app.backends.kafka.log import KafkaLog

_SCRIPT = Path(__file__).parents[2] / "examples" / "decision.lua"
_LOOKUPS = 200


class _Publishing(Worker):
    ready_line = "publishing"

    def _prepare(self) -> list[str]:
        command = "publish", "s", "--topic", self.environment["ROUGHSTREAM_PREFIX"]  # type: ignore[index]
        return [sys.executable, "-m", "stream_app", *command, "--health", self.address]


def _create(client: Client, space: str, objects: int) -> None:
    """Adding the column `_telling` then decides half of the objects."""
    ids = [f"customer-{number}" for number in range(objects)]
    client.create(space, np.arange(objects) % 2, 0, ids, ["optimistic"], encoding="roaring")
    client.add(space, "nothing", np.zeros(objects, np.int8))


def _telling(objects: int) -> np.ndarray:
    return np.where(np.arange(objects) < objects // 2, np.arange(objects) % 2, 2)


def publishing(cluster: Cluster, objects: int, turns: int) -> None:
    print(f"From the outcome of a column that moves {objects // 2:,} objects to their records")
    with ours(cluster) as service, tempfile.TemporaryDirectory() as folder:
        deployment = Deployment.from_environment(service.environment)
        with Client(deployment) as client, closing(Connection(deployment)) as connection:
            _create(client, "s", objects)
            with _Publishing(service.environment):
                own, peer = _race(client, KafkaLog(connection), objects, turns, Path(folder))
    print(f"  publish {own:.2f} s, kcat {peer:.2f} s ({own / peer:.1f}x the time)")


def _race(client: Client, log: KafkaLog, objects: int, turns: int, folder: Path) -> list[float]:
    address, topic, file = client.deployment.kafka or "", client.deployment.prefix, folder / "lines"
    admin = AdminClient({"bootstrap.servers": address})
    copy = NewTopic(f"{topic}-kcat", PARTITIONS, config={"cleanup.policy": "compact"})
    admin.create_topics([copy])[copy.topic].result()

    def written(name: str) -> int:
        return sum(log.end(name, each, settled=True) for each in range(PARTITIONS))

    def awaiting(name: str) -> Callable[[], bool]:
        wanted = written(name) + objects // 2

        def wait() -> bool:
            while written(name) < wanted:
                time.sleep(0.02)
            return True

        return wait

    def publish() -> Work:
        wait = awaiting(topic)
        if "telling" in client.summary("s")["structures"]:
            client.remove("s", "telling")
        else:
            client.add("s", "telling", _telling(objects))
        return wait

    def kcat() -> Work:
        if not file.exists():
            (decisions,) = client.decisions_by_version("s", 2).drain()
            values = (value or b"" for some in decisions.as_json() for value in some)
            pairs = zip(map(str.encode, decisions.objects), values, strict=True)
            file.write_bytes(b"".join(b"%b\t%b\n" % pair for pair in pairs))
        settings = "-X", "partitioner=murmur2", "-X", "enable.idempotence=true"
        command = "kcat", "-P", "-b", address, "-t", copy.topic, "-K", "\t", *settings, "-l", file
        return partial(subprocess.run, command, check=True)

    outcomes = race({"publish": publish, "kcat": kcat}, turns)
    if written(copy.topic) != (turns + 1) * (objects // 2):
        raise SystemExit("kcat wrote another number of records.")
    return [each.seconds for each in outcomes.values()]


def lookups(cluster: Cluster, sizes: tuple[int, int]) -> None:
    print(f"One decision by id among {sizes[0]:,} and {sizes[1]:,} objects")
    with (
        ours(cluster) as service,
        tempfile.TemporaryDirectory() as folder,
        Client(Deployment.from_environment(service.environment)) as remote,
        Client(Deployment(Path(folder))) as embedded,
        redis.Redis.from_url(cluster.redis.url) as server,
    ):
        for client, size in ((each, size) for each in (embedded, remote) for size in sizes):
            _create(client, str(size), size)
            client.add(str(size), "telling", _telling(size))
        keys = [f"{{{remote.deployment.prefix}:{each}}}" for each in range(PARTITIONS)]
        script = server.register_script(_SCRIPT.read_text())
        ways: dict[str, Callable[[str, str], object]] = {
            "embedded client": embedded.decision,
            "cluster client": remote.decision,
            "decision.lua": lambda *names: script(keys, names),
        }
        for way, ask in ways.items():

            def some(size: int, ask: Callable[[str, str], object] = ask) -> Work:
                numbers = np.random.default_rng().integers(size, size=_LOOKUPS)
                return lambda: [ask(str(size), f"customer-{number}") for number in numbers]

            outcomes = race({str(size): partial(some, size) for size in sizes}, 3)
            small, large = (1000 * each.seconds / _LOOKUPS for each in outcomes.values())
            print(f"  {way:16} {small:.2f} ms, {large:.2f} ms ({large / small:.2f}x)")
