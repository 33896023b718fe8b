"""Real Kafka and Redis on loopback, without Docker, for tests, benchmarks and trying things."""

from .cluster import Cluster
from .jars import kafka_classpath
from .kafka import Kafka
from .process import ServerError, start_together
from .redis import Redis
from .worker import Worker

__all__ = [
    "Cluster",
    "Kafka",
    "Redis",
    "ServerError",
    "Worker",
    "kafka_classpath",
    "start_together",
]
