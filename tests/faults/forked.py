"""Trapped workers, forked from a process that has done their imports, which take seconds."""

import multiprocessing
import os
import threading

from scripts.servers import Worker
from scripts.servers.process import STOP_SECONDS

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.faults.trapped"])


class ForkedWorker(Worker):
    """`start` does not wait."""

    def __init__(self, environment):
        super().__init__(environment)
        self._child = None

    @property
    def running(self):
        return self._child is not None and self._child.is_alive()

    @property
    def pid(self):
        return self._child.pid

    def start(self):
        self.log_file.touch()
        arguments = self.environment, self.log_file, self.address
        self._child = FORKS.Process(target=_work, args=arguments, daemon=True)
        self._child.start()

    def stop(self):
        self._child.terminate()
        self._child.join(STOP_SECONDS)
        assert not self.running, "the worker did not stop"

    def kill(self):
        self._child.kill()
        self._child.join()


def _work(environment, log_file, address):
    from tests.faults import trapped

    def end_with_the_parent():
        multiprocessing.parent_process().join()
        os._exit(1)

    threading.Thread(target=end_with_the_parent, daemon=True).start()
    os.environ.clear()
    os.environ.update(environment)
    with log_file.open("ab") as log:
        os.dup2(log.fileno(), 2)
    trapped.work(address)
