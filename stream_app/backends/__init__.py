"""Where the log and the cache live: one SQLite file, or Kafka and Redis."""

from stream_app.backends.deployment import Deployment
from stream_app.service.ports import Backend


def open_backend(deployment: Deployment) -> Backend:
    if deployment.kafka is None:
        from stream_app.backends.embedded import Embedded

        return Embedded(deployment)
    from stream_app.backends.kafka.cluster import Cluster

    return Cluster(deployment)
