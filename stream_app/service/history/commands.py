"""Finds commands in the log by their places.

A command that landed away from its space's home is forwarded as a pointer: an empty message whose
header names where it lies. A pointer always fits the broker's limit, as a longer copy might not.
"""

import re
from collections.abc import Mapping
from contextlib import suppress

from stream_app.errors import Unavailable
from stream_app.service.ports import Log, Message, Record, Truncated

ORIGIN = "rs-origin"
# On a pointer whose worker has read the command, so that it is sure to be there.
_SEEN = "rs-seen"
_PLACE = re.compile(rb"([0-9]{1,9}):([0-9]{1,18})")
_KEPT_BYTES = 64 << 20
_SHORTEST_PAGE, _LONGEST_PAGE, _NEAR = 16, 1 << 14, 64


class Hidden(Unavailable):
    """A broker that has just gained or lost a partition can deny a record that it has had."""


def pointer_to(place: Mapping[str, int], space: str, is_seen: bool) -> Message:
    headers = {ORIGIN: b"%d:%d" % (place["partition"], place["offset"])}
    return Message(space.encode(), b"", headers | ({_SEEN: b""} if is_seen else {}))


def origin_of(record: Record) -> dict[str, int] | None:
    place = None if record.value else _PLACE.fullmatch(record.headers.get(ORIGIN) or b"")
    return place and {"partition": int(place[1]), "offset": int(place[2])}


class CommandFinder:
    """Commands are mostly wanted in order, so the rest of each page is kept for a while.

    Pages grow for as long as each is wanted near the end of the last.
    """

    def __init__(self, log: Log) -> None:
        self._log = log
        self._kept: dict[tuple[int, int], Record] = {}
        self._bytes = 0
        # By partition, the end and the length of the last page.
        self._pages: dict[int, tuple[int, int]] = {}

    def at(self, partition: int, offset: int) -> Record | None:
        record = self._take(partition, offset)
        return record and self.followed(record)

    def followed(self, record: Record) -> Record:
        """A pointer with the content that it points to. A stranger's may point nowhere."""
        origin, original = origin_of(record), None
        if origin and _SEEN in record.headers:
            if (original := self._take(**origin)) is None:
                place = "{partition}:{offset}".format(**origin)
                raise Hidden(f"the log did not return the forwarded command at {place}")
        elif origin:
            with suppress(Truncated):
                original = self._take(**origin)
        if original is None:
            return record
        return record._replace(key=original.key, value=original.value, headers=original.headers)

    def keep(self, record: Record) -> None:
        if self._bytes > _KEPT_BYTES:
            self.clear()
        self._kept[record.partition, record.offset] = record
        self._bytes += record.nbytes

    def clear(self) -> None:
        self._kept, self._bytes = {}, 0

    def _take(self, partition: int, offset: int) -> Record | None:
        record = self._kept.pop((partition, offset), None)
        if record is not None:
            self._bytes -= record.nbytes
        elif 0 <= partition < self._log.partitions and offset >= 0:
            end, length = self._pages.get(partition, (0, 0))
            length = min(4 * length, _LONGEST_PAGE) if 0 <= offset - end <= _NEAR else 0
            length = max(length, _SHORTEST_PAGE)
            page = self._log.commands(partition, offset, offset + length)
            self._pages[partition] = page.next, length
            for fetched in page.records:
                if fetched.offset == offset:
                    record = fetched
                else:
                    self.keep(fetched)
        return record
