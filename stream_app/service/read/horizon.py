"""How far the cache must have come for a read to see all that was published before it began."""

from stream_app.service.cache.layout import stamped_offset
from stream_app.service.ports import EVENTS, Log, Page, Record, Truncated


class Horizon:
    """It may be asked often during a rebuild, and asks the log only what it does not yet know."""

    def __init__(self, log: Log, partition: int) -> None:
        self._log, self._partition = log, partition
        self.end = self._written = log.committed(partition)
        self._identity: str | None = None
        # Transaction markers and aborted events take up offsets too. No event lies from `_clear`
        # to the end, and the last one is found by going backwards, as it is nearly always close.
        self._clear, self._has_found_last = self.end, False

    def offset_if_reached(self, stamp: bytes | None) -> int | None:
        if stamp is not None and stamped_offset(stamp, self._identity) is None:
            self._identity = self._log.identity(self._partition)
        offset = stamped_offset(stamp, self._identity)
        if offset is None:
            return None
        if offset > self._written:
            self._written = self._log.written(self._partition)
        while offset < self._clear and not self._has_found_last:
            if not self._look_back(max(offset, self._clear - 4 * (1 + self.end - self._clear))):
                return None
        return offset if self._clear <= offset <= self._written else None

    def _look_back(self, start: int) -> bool:
        """False if the log does not show these offsets yet."""
        offset, last = start, None
        while offset < self._clear:
            try:
                page = self._log.events(self._partition, offset, wait=0.1)
            except Truncated:
                # What was compacted counts as one event, which the cache must have passed.
                cut = self._log.root(self._partition).starts[EVENTS]
                if cut <= offset:
                    raise
                page = Page(
                    [Record(self._partition, min(cut, self._clear) - 1, None, b"", {})], cut
                )
            if page.next == offset:
                return False
            last = next((r.offset for r in reversed(page.records) if r.offset < self._clear), last)
            offset = page.next
        self._clear, self._has_found_last = (start, False) if last is None else (last + 1, True)
        return True
