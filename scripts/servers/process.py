"""A server in a child process that can be stopped, killed and started again."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

HOST = "127.0.0.1"
START_SECONDS = 120
STOP_SECONDS = 30

# Kills the server once its input closes, which the kernel does however the parent ends.
# Unlike a signal handler, this leaves the signals of the importing program alone.
WATCHDOG = "import os, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), 9)"


class ServerError(RuntimeError):
    """A server, or a tool that it needs, is missing or did not start."""


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [bound.getsockname()[1] for bound in sockets]


def program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise ServerError(f"{name} is not on the PATH. Install it, or let scripts/test do so.")
    return path


def run(*command: str | Path) -> None:
    finished = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if finished.returncode:
        output = finished.stdout + finished.stderr
        raise ServerError(f"{command[0]} failed:\n{output[-3000:]}")


class Server(ABC):
    """Keeps its ports, and its data in `folder`, from one start to the next."""

    ready_line: str
    environment: dict[str, str] | None = None

    def __init__(self, folder: str | Path, port: int) -> None:
        self.folder = Path(folder).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log_file = self.folder / "server.log"
        self.port = port
        self.address = f"{HOST}:{port}"
        self._process: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def _prepare(self) -> list[str]:
        """Write the server's files and return its command line."""

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def pid(self) -> int:
        if self._process is None:
            raise ServerError(f"{type(self).__name__} is not started.")
        return self._process.pid

    def start(self) -> None:
        """Return once the server takes requests."""
        if self.running:
            return
        self.kill()
        command = self._prepare()
        try:
            # Their own process groups, so that Ctrl-C reaches only the parent, which stops them.
            with self.log_file.open("ab") as log:
                log_start = log.tell()
                self._process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=self.environment,
                    process_group=0,
                )
            self._watchdog = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", WATCHDOG, str(self.pid)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
            self._wait_until_ready(log_start)
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        """Shut down cleanly."""
        try:
            if self._process is not None and self.running:
                self._process.terminate()
                os.kill(self.pid, signal.SIGCONT)  # a fault test may have paused it
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(STOP_SECONDS)
        finally:
            self.kill()

    def kill(self) -> None:
        """End at once, as in a crash."""
        for child in (self._process, self._watchdog):
            if child is not None:
                with child:
                    child.kill()
        self._process = self._watchdog = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _wait_until_ready(self, log_start: int) -> None:
        # An open port is not enough: Kafka listens before it can serve.
        deadline = time.monotonic() + START_SECONDS
        output = ""
        with self.log_file.open(errors="replace") as log:
            log.seek(log_start)
            while self.running and time.monotonic() < deadline:
                output += log.read()
                if self.ready_line in output:
                    return
                time.sleep(0.02)
            output += log.read()
        raise ServerError(f"{type(self).__name__} did not start:\n{output[-3000:]}")


def start_together(servers: Sequence[Server]) -> None:
    """No node of a Kafka cluster gets ready before most of them have voted."""
    with ThreadPoolExecutor(len(servers)) as pool:
        list(pool.map(lambda server: server.start(), servers))
