"""Commands that join a space to its users' own topics."""

from typing import Annotated

from typer import Option

from stream_app.backends.deployment import Deployment
from stream_app.cli.parameters import Health, Model, SpaceName


def publish(
    space: SpaceName,
    topic: Annotated[str, Option(metavar="NAME", help="The topic, which is created if need be.")],
    model: Model = None,
    health: Health = None,
) -> None:
    """Keep a compacted Kafka topic with each object's decision."""
    from stream_app.connectors import publishing

    publishing.publish(Deployment.from_environment(), space, topic, model, health)
