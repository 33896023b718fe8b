"""The three topics of a deployment, and their creation."""

from typing import Any, NamedTuple

from aiokafka import AIOKafkaClient
from aiokafka.errors import (
    NoError,
    StaleMetadata,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)
from aiokafka.protocol.admin import CreateTopicsRequest, DescribeConfigsRequest
from aiokafka.protocol.metadata import MetadataRequest

from stream_app.backends.deployment import Deployment, variable
from stream_app.errors import BadInput

KEEP_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
KEEP_THE_LAST = {"cleanup.policy": "compact"}
NO_LOSSY_ELECTIONS = {"unclean.leader.election.enable": "false"}
_TOPIC_RESOURCE = 2


class Topics(NamedTuple):
    commands: str
    events: str
    marks: str

    @classmethod
    def of(cls, deployment: Deployment) -> "Topics":
        return cls(*(f"{deployment.prefix}.{name}" for name in cls._fields))

    def required_settings(self, topic: str) -> dict[str, str]:
        return (KEEP_THE_LAST if topic == self.marks else KEEP_FOR_EVER) | NO_LOSSY_ELECTIONS


class Shape(NamedTuple):
    partitions: int
    replicas: int


class NotYet(StaleMetadata):  # type: ignore[misc]
    retriable = True


def require_no_error(code: int, detail: object) -> None:
    if for_code(code) is not NoError:
        raise for_code(code)(detail)


async def learn(client: AIOKafkaClient, topics: Topics) -> dict[str, Shape]:
    """The topics that exist. The client's own requests would let a broker create them wrongly."""
    request = MetadataRequest(list(topics), allow_auto_topic_creation=False)
    metadata = await client.send(client.get_random_node(), request)
    shapes = {}
    for code, topic, _, partitions in metadata.topics:
        if for_code(code) is not UnknownTopicOrPartitionError:
            require_no_error(code, topic)
            shapes[topic] = Shape(len(partitions), min(len(each[3]) for each in partitions))
    client.cluster.update_metadata(metadata)
    return shapes


def replication(brokers: int, asked: int | None) -> tuple[int, int]:
    """The replicas, and how many must take each write: half or more, but never all of several."""
    replicas = asked or min(3, brokers)
    if replicas > brokers:
        raise BadInput(
            f"{variable('replication')} is {replicas}, but Kafka has {brokers} broker(s)."
        )
    return replicas, (replicas + 1) // 2


async def ensure(client: AIOKafkaClient, deployment: Deployment) -> int:
    """Create what is missing, and return the number of partitions of the commands."""
    topics = Topics.of(deployment)
    shapes = await learn(client, topics)
    if len(shapes) == len(topics):
        return shapes[topics.commands].partitions
    partitions = next(iter(shapes.values())).partitions if shapes else deployment.partitions
    replicas, in_sync = replication(len(client.cluster.brokers()), deployment.replication)
    wanted: list[tuple[Any, ...]] = []
    for topic in set(topics) - shapes.keys():
        settings = topics.required_settings(topic) | {"min.insync.replicas": str(in_sync)}
        if topic == topics.marks:
            settings["segment.bytes"] = str(16 << 20)
        wanted.append((topic, partitions, replicas, [], list(settings.items())))
    request = CreateTopicsRequest(wanted, int(1000 * deployment.timeout), validate_only=False)
    response = await client.send(client.cluster.controller.nodeId, request)
    for topic, code, message in response.topic_errors:
        if for_code(code) is not TopicAlreadyExistsError:
            require_no_error(code, f"creating {topic}: {message}")
    raise NotYet("the new topics are not yet known to every broker")


async def settings_of(client: AIOKafkaClient, topics: list[str]) -> dict[str, dict[str, Any]]:
    request = DescribeConfigsRequest([(_TOPIC_RESOURCE, topic, None) for topic in topics], False)
    response = await client.send(client.get_random_node(), request)
    found = {}
    for code, message, _, topic, entries in response.resources:
        require_no_error(code, f"reading the settings of {topic}: {message}")
        found[topic] = {entry[0]: entry[1] for entry in entries}
    return found
