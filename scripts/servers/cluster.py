"""Kafka and Redis together, in a temporary folder."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from .kafka import Kafka
from .redis import Redis


class Cluster:
    """Both servers run inside the `with` block, and their data ends with it."""

    def __init__(self, secure: bool = False) -> None:
        self._secure = secure

    @property
    def environment(self) -> dict[str, str]:
        return {"ROUGHSTREAM_KAFKA": self.kafka.address, "ROUGHSTREAM_REDIS": self.redis.url}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="roughstream-")))
            # Killed at the end: a clean shutdown takes seconds to save data that is then deleted.
            self.redis = Redis(folder / "redis", self._secure)
            stack.callback(self.redis.kill)
            self.redis.start()
            self.kafka = Kafka(folder / "kafka", self._secure)
            stack.callback(self.kafka.kill)
            self.kafka.start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()
