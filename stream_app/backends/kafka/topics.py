"""The topics of a deployment, and their creation."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka.client import CoordinationType
from aiokafka.errors import (
    InvalidConfigurationError,
    InvalidReplicationFactorError,
    NoError,
    PolicyViolationError,
    StaleMetadata,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)
from aiokafka.protocol.admin import CreateTopicsRequest, DescribeConfigsRequest

from stream_app.backends.deployment import Deployment, variable
from stream_app.backends.kafka.failover import FailoverClient
from stream_app.errors import BadInput

KEEP_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
KEEP_THE_LAST = {"cleanup.policy": "compact"}
NO_LOSSY_ELECTIONS = {"unclean.leader.election.enable": "false"}
_REPLICAS = 3
_TOPIC_RESOURCE = 2


class Topics(NamedTuple):
    commands: str
    events: str
    marks: str
    checkpoints: str
    bases: str

    @classmethod
    def of(cls, deployment: Deployment) -> "Topics":
        return cls(*(f"{deployment.prefix}.{name}" for name in cls._fields))

    def required_settings(self, topic: str) -> dict[str, str]:
        return KEEP_THE_LAST if topic == self.marks else KEEP_FOR_EVER


class Shape(NamedTuple):
    partitions: int
    replicas: int


class NotYet(StaleMetadata):  # type: ignore[misc]
    retriable = True

    def __str__(self) -> str:
        return str(self.args[0])


def require_no_error(code: int, detail: object) -> None:
    if for_code(code) is not NoError:
        raise for_code(code)(detail)


async def learn(client: FailoverClient, topics: Collection[str]) -> dict[str, Shape]:
    """The topics that exist."""
    metadata = await client.metadata(topics)
    shapes = {}
    for code, topic, _, partitions in metadata.topics:
        if for_code(code) is not UnknownTopicOrPartitionError:
            require_no_error(code, topic)
            shapes[topic] = Shape(len(partitions), min(len(each[3]) for each in partitions))
    client.cluster.update_metadata(metadata)
    return shapes


async def ensure(client: FailoverClient, deployment: Deployment) -> int:
    """Create what is missing, and return the number of partitions of the commands."""
    topics = Topics.of(deployment)
    shapes = await learn(client, topics)
    if len(shapes) == len(topics):
        return shapes[topics.commands].partitions
    partitions = next(iter(shapes.values())).partitions if shapes else deployment.partitions
    missing = {name: topics.required_settings(name) for name in topics if name not in shapes}
    await create(client, deployment, missing, partitions)
    raise NotYet("the new topics are not yet known to every broker")


async def create(
    client: FailoverClient,
    deployment: Deployment,
    settings: dict[str, dict[str, str]],
    partitions: int,
) -> None:
    """With the most replicas that Kafka will give, since it also counts brokers that are down."""
    # A new cluster has no coordinator until as many brokers have joined as its own topics need.
    await client.coordinator_lookup(CoordinationType.GROUP, deployment.prefix)

    async def request(replicas: int, extra: dict[str, str]) -> None:
        wanted: list[tuple[Any, ...]] = [
            (name, partitions, replicas, [], [*(own | extra).items()])
            for name, own in sorted(settings.items())
        ]
        controller = client.cluster.controller
        node = controller.nodeId if controller else client.get_random_node()
        creation = CreateTopicsRequest(wanted, int(1000 * deployment.timeout), validate_only=False)
        for name, code, message in (await client.send(node, creation)).topic_errors:
            if for_code(code) is not TopicAlreadyExistsError:
                require_no_error(code, f"creating {name}: {message}")

    asked, running = deployment.replication, len(client.cluster.brokers())
    fewest = min(_REPLICAS, max(len(set(deployment.brokers)), running))
    for replicas in [asked] if asked else range(_REPLICAS, fewest - 1, -1):
        # Half or more must take each write, but never all of several.
        safeguards = NO_LOSSY_ELECTIONS | {"min.insync.replicas": str((replicas + 1) // 2)}
        with suppress(InvalidReplicationFactorError):
            try:
                return await request(replicas, safeguards)
            except (PolicyViolationError, InvalidConfigurationError):
                # A managed service may keep these to itself. The guards check what it chose.
                return await request(replicas, {})
    setting, has = variable("replication"), f"Kafka has {running} broker(s)"
    if asked:
        raise BadInput(f"{setting} is {asked}, but {has}.")
    raise NotYet(
        f"the topics need {fewest} replicas, but {has}. Start the others, or set {setting}"
    )


async def settings_of(client: FailoverClient, topics: list[str]) -> dict[str, dict[str, Any]]:
    request = DescribeConfigsRequest([(_TOPIC_RESOURCE, topic, None) for topic in topics], False)
    response = await client.send(client.get_random_node(), request)
    found = {}
    for code, message, _, topic, entries in response.resources:
        require_no_error(code, f"reading the settings of {topic}: {message}")
        found[topic] = {entry[0]: entry[1] for entry in entries}
    return found
