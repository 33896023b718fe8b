"""Kafka and Redis together, in a temporary folder."""

import secrets
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from .kafka import Kafka
from .process import start_together
from .redis import Redis


class Cluster:
    """The servers run inside the `with` block, and their data ends with it.

    `kafka` is the first of the `brokers`.
    """

    def __init__(self, secure: bool = False, brokers: int = 1) -> None:
        self._secure, self._count = secure, brokers

    @property
    def environment(self) -> dict[str, str]:
        addresses = ",".join(broker.address for broker in self.brokers)
        return {"ROUGHSTREAM_KAFKA": addresses, "ROUGHSTREAM_REDIS": self.redis.url}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="roughstream-")))
            # Killed at the end: a clean shutdown takes seconds to save data that is then deleted.
            self.redis = Redis(folder / "redis", self._secure)
            stack.callback(self.redis.kill)
            self.redis.start()
            self.brokers = [Kafka(folder / f"kafka-{n}", self._secure) for n in range(self._count)]
            self.kafka, cluster_id = self.brokers[0], secrets.token_urlsafe(16)
            for broker in self.brokers:
                broker.join(self.brokers, cluster_id)
                stack.callback(broker.kill)
            start_together(self.brokers)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()
