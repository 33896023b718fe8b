"""Finds topics that have lost history or could lose it, and says how to mend them."""

from collections.abc import Iterator

from aiokafka.client import CoordinationType
from aiokafka.protocol.admin import DescribeGroupsRequest

from stream_app.backends.kafka import topics
from stream_app.backends.kafka.failover import FailoverClient
from stream_app.backends.kafka.log import KafkaLog

_SMALLEST_MESSAGE_LIMIT = 1_000_000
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
    for topic in (names.commands, names.events):
        if start := log.start(topic, partition):
            yield f"the first {start:,} offsets of {topic} have been deleted"
    # In this order, a worker that is running meanwhile cannot make a sound log look unsound.
    published, mark = log.committed(partition), log.mark(partition)
    if mark is None:
        if published:
            yield f"there are events, but {names.marks} does not say which commands they answer"
    elif mark.partitions != log.partitions:
        yield f"the number of partitions was {mark.partitions} and is now {log.partitions}"
    elif log.end(names.commands, partition, settled=False) < mark.next:
        yield f"{names.commands} has lost commands that were answered"
    elif log.written(partition) < mark.events:
        yield f"{names.events} has lost events that were published"
