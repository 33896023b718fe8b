"""Finds topics that have lost history or could lose it, and says how to mend them."""

from collections.abc import Iterator

from aiokafka.client import CoordinationType
from aiokafka.protocol.admin import DescribeGroupsRequest

from stream_app.backends.kafka import topics
from stream_app.backends.kafka.failover import FailoverClient
from stream_app.backends.kafka.log import KafkaLog
from stream_app.errors import Unavailable
from stream_app.service.ports import STREAMS, Root

_SMALLEST_MESSAGE_LIMIT = 1_000_000
# A worker that is there may be busy with a heavy command, a backlog or a rebuild.
_PATIENCE_WITH_WORKERS = 15
_START_OVER = "Restore the topics, or import backups from export-log under another prefix."
_MOVE = "Run export-log for each space, and import the files under another prefix."


def faults(log: KafkaLog) -> Iterator[str]:
    names = log.topics
    shapes = log.connection.ask(lambda client: topics.learn(client, names))
    if len(shapes) < len(names):
        yield f"{', '.join(sorted(set(names) - shapes.keys()))}: no such topic. Start a worker."
        return
    yield from _setting_faults(log)
    counts = {topic: shapes[topic].partitions for topic in names}
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{topic} has {count}" for topic, count in counts.items())
        yield f"The topics must have as many partitions as each other, but {listed}. {_MOVE}"
        return
    if log.partitions != (count := counts[names.commands]):
        yield f"The topics had {log.partitions} partitions and now have {count}. {_MOVE}"
        return
    for partition in range(log.partitions):
        for loss in _losses(log, partition):
            yield f"Partition {partition}: {loss}. {_START_OVER}"


def single_copies(log: KafkaLog) -> Iterator[str]:
    """Where one lost disk would lose history, though there are more. No reason to stop a worker."""

    async def question(client: FailoverClient) -> tuple[dict[str, topics.Shape], int]:
        return await topics.learn(client, log.topics), len(client.cluster.brokers())

    shapes, running = log.connection.ask(question)
    brokers = max(running, len(set(log.connection.deployment.brokers)))
    found = log.connection.ask(lambda client: topics.settings_of(client, list(shapes)))
    for topic, shape in shapes.items():
        if shape.replicas == 1 < brokers:
            yield (
                f"{topic} has one replica among {brokers} brokers, so one lost disk loses history. "
                "Add replicas with kafka-reassign-partitions.sh."
            )
        elif shape.replicas > 2 and found[topic].get("min.insync.replicas") == "1":
            yield _cure(log, topic, found[topic], {"min.insync.replicas": "2"})


def workers(log: KafkaLog) -> int:
    """How many are in the deployment's consumer group."""
    group = log.connection.deployment.prefix

    async def question(client: FailoverClient) -> int:
        coordinator = await client.coordinator_lookup(CoordinationType.GROUP, group)
        (described,) = (await client.send(coordinator, DescribeGroupsRequest([group]))).groups
        topics.require_no_error(described[0], group)
        return len(described[5])

    return log.connection.ask(question)


def require_worker_in_time(log: KafkaLog, waited: float) -> None:
    """For a client that has waited longer than its timeout."""
    running = workers(log)
    if not running or waited > _PATIENCE_WITH_WORKERS * log.connection.deployment.timeout:
        reason = "the workers are busy or stuck" if running else "no worker is running"
        raise Unavailable(f"no outcome came in {waited:.0f} s, as {reason}")


def unsafe(settings: dict[str, str], required: dict[str, str]) -> dict[str, str]:
    """The settings of a topic that must change, with the values that they need."""
    # Redpanda has no such elections, and does not report the setting.
    required = required | {n: v for n, v in topics.NO_LOSSY_ELECTIONS.items() if n in settings}
    wrong = {name: value for name, value in required.items() if settings.get(name) != value}
    if int(settings["max.message.bytes"]) < _SMALLEST_MESSAGE_LIMIT:
        wrong["max.message.bytes"] = "1048588"
    return wrong


def _setting_faults(log: KafkaLog) -> Iterator[str]:
    found = log.connection.ask(lambda client: topics.settings_of(client, list(log.topics)))
    for topic, settings in found.items():
        if wrong := unsafe(settings, log.topics.required_settings(topic)):
            yield _cure(log, topic, settings, wrong)


def _cure(log: KafkaLog, topic: str, settings: dict[str, str], wanted: dict[str, str]) -> str:
    has = ", ".join(f"{name}={settings.get(name)}" for name in wanted)
    needs = ",".join(f"{name}={value}" for name, value in wanted.items())
    return (
        f"{topic} could lose history, as it has {has}. Mend it with: kafka-configs.sh "
        f"--bootstrap-server {log.connection.deployment.kafka} --alter "
        f"--topic {topic} --add-config {needs}"
    )


def _losses(log: KafkaLog, partition: int) -> Iterator[str]:
    names = log.topics
    # In this order, a worker or a compaction meanwhile cannot make a sound log look unsound.
    starts = {stream: log.start(getattr(names, stream), partition) for stream in STREAMS}
    published, mark = log.committed(partition), log.mark(partition)
    root = mark.root if mark else Root()
    for stream, start in starts.items():
        if start > root.starts[stream]:
            gone = f"the first {start:,} offsets of {getattr(names, stream)} have been deleted"
            yield gone + ", which is more than compact deleted" * bool(root.base)
    for topic, address in ((names.checkpoints, root.catalog), (names.bases, root.base)):
        if address and log.end(topic, partition, settled=False) <= address[-1]:
            yield f"{topic} has lost records that were written"
    if mark is None:
        if published:
            yield f"there are events, but {names.marks} does not say which commands they answer"
    elif mark.partitions != log.partitions:
        yield f"the number of partitions was {mark.partitions} and is now {log.partitions}"
    elif log.end(names.commands, partition, settled=False) < mark.next:
        yield f"{names.commands} has lost commands that were answered"
    elif log.written(partition) < max(mark.events, root.indexed):
        yield f"{names.events} has lost events that were published"
