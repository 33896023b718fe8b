"""Finds out whether a command kills its owner, by carrying it out in a process of its own.

That an owner died while a command waited proves nothing, as it may have been killed from outside.
That a child dies of it while its parent lives does. The child reads the cache and writes nothing.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryFile

from stream_app.backends.deployment import Deployment
from stream_app.backends.kafka.connection import Connection
from stream_app.backends.kafka.log import KafkaLog
from stream_app.backends.kafka.marks import Mark
from stream_app.backends.redis import RedisCache
from stream_app.service.cache.store import Store
from stream_app.service.ports import Record
from stream_app.service.write.processor import Processor

# Far longer than an owner's batch, so that the child reaches whatever an owner would.
_BATCH_SECONDS = 2.0
_SURVIVED = -1
_CGROUPS, _OWN_CGROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# Two children would take each other's memory.
_one_at_a_time = threading.Lock()


def fatal_offset(
    deployment: Deployment, mark: Mark, records: list[Record], stopped: Callable[[], bool]
) -> int | None:
    """The offset of the command at which a child dies, if it does. The cache must be current."""
    program = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with _one_at_a_time, TemporaryFile() as offsets:
        streams = {"stdin": subprocess.PIPE, "stdout": offsets, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(program, env=environment, **streams) as child:  # type: ignore[call-overload]
            with suppress(BrokenPipeError):
                child.stdin.write(pickle.dumps((deployment, mark, records)))
                child.stdin.flush()
            while child.poll() is None and not stopped() and not _is_short_of_memory():
                with suppress(subprocess.TimeoutExpired):
                    child.wait(0.01)
            child.kill()
        offsets.seek(0)
        *_, last = _SURVIVED, *map(int, offsets)
    return None if last == _SURVIVED or stopped() else last


def _is_short_of_memory() -> bool:
    """Kubernetes has the kernel kill a whole container at its limit, so the child must go first."""
    try:
        group = _CGROUPS / _OWN_CGROUP.read_text().rpartition("0::/")[2].strip()
        used = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))["anon"]
        return int(used) > 0.9 * int((group / "memory.max").read_text())
    except (OSError, ValueError):
        return False  # There is no such limit.


def _try_out(deployment: Deployment, mark: Mark, records: list[Record]) -> None:
    with closing(Connection(deployment)) as connection, closing(RedisCache(deployment)) as cache:
        store = Store(cache, records[0].partition, 0)
        store.resume(mark.identity)
        processor = Processor(KafkaLog(connection), store, deployment.limits, _tell)
        processor.process(records, mark.uploads, mark.condemned, _BATCH_SECONDS)


def _tell(offset: int) -> None:
    print(offset, flush=True)


def _end_with_the_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    with suppress(OSError):
        # When memory runs out, Linux kills this process first.
        Path("/proc/self/oom_score_adj").write_text("1000")
    arguments = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    try:
        _try_out(*arguments)
    finally:
        _tell(_SURVIVED)
