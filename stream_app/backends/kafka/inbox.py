"""A partition's commands in order and without a gap, whatever was delivered."""

import threading
from collections import deque

from stream_app.backends.kafka.log import KafkaLog
from stream_app.service.ports import Record

_MOST_BYTES = 64 << 20


class Inbox:
    """Takes runs of consecutive committed records. When it is full, they are left in the log."""

    def __init__(self, log: KafkaLog, partition: int) -> None:
        self._log, self._partition = log, partition
        self._runs: deque[tuple[list[Record], int]] = deque()
        self._bytes = 0
        self._arrived = threading.Condition()
        self._woken = False
        # Records that are known to follow each other from `_start`, and the offset after them.
        self._ready: list[Record] = []
        self._start = self._end = 0
        self._behind = True

    def deliver(self, run: list[Record]) -> None:
        size = sum(record.nbytes for record in run)
        with self._arrived:
            if self._bytes < _MOST_BYTES:
                self._runs.append((run, size))
                self._bytes += size
            else:
                self._behind = True
            self._arrived.notify()

    def wake(self) -> None:
        with self._arrived:
            self._woken = True
            self._arrived.notify()

    def peek(self, offset: int, wait: float, verify: bool) -> list[Record]:
        """Records from this offset on. With `verify`, none means that the log has none."""
        if not self._start <= offset <= self._end:
            self._ready, self._end, self._behind = [], offset, True
        self._ready = [record for record in self._ready if record.offset >= offset]
        self._start = offset
        if not self._ready:
            with self._arrived:
                self._arrived.wait_for(lambda: self._runs or self._behind or self._woken, wait)
            gap = not self._take_runs()
            if not self._ready and (gap or verify or self._behind):
                self._read_log()
        return self._ready

    def next_after(self, offset: int) -> int:
        """Transaction markers at the end of the log are not work that is waiting."""
        return offset if self._ready else max(offset, self._end)

    def _take_runs(self) -> bool:
        """False if the next run does not join on."""
        with self._arrived:
            while self._runs and self._runs[0][0][0].offset <= self._end:
                run, size = self._runs.popleft()
                self._bytes -= size
                self._ready += [record for record in run if record.offset >= self._end]
                self._end = max(self._end, run[-1].offset + 1)
            return not self._runs

    def _read_log(self) -> None:
        self._behind = False
        while not self._ready:
            self._ready, end = self._log.arrivals(self._partition, self._end)
            if end == self._end:
                return
            self._end = end
        self._behind = True
