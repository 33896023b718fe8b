"""A Roughstream worker in a child process."""

import os
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

from .process import START_SECONDS, Server, ServerError, free_ports


class Worker(Server):
    """`start` returns once it is ready. `program` takes the place of `roughstream`."""

    ready_line = "worker started"

    def __init__(
        self,
        environment: Mapping[str, str],
        program: Sequence[str] = (sys.executable, "-m", "stream_app"),
        wait: bool = True,
    ) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="roughstream-worker-")
        super().__init__(self._temporary.name, *free_ports(1))
        inherited = {n: v for n, v in os.environ.items() if not n.startswith("ROUGHSTREAM_")}
        self.environment = {**inherited, **environment}
        self._program, self._wait = program, wait

    def start(self) -> None:
        super().start()
        if self._wait:
            self.wait_until_ready()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.running and time.monotonic() < deadline:
            with suppress(OSError):
                self.get("/ready")
                return
            time.sleep(0.05)
        raise ServerError(f"The worker did not get ready:\n{self.log_file.read_text()[-3000:]}")

    def get(self, path: str) -> str:
        with build_opener(ProxyHandler({})).open(f"http://{self.address}{path}", None, 5) as page:
            return str(page.read().decode())

    def _prepare(self) -> list[str]:
        return [*self._program, "worker", "--health", self.address]
