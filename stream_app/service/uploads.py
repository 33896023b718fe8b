"""Commands that are still arriving in chunks. Only offsets are kept; the bytes stay in the log."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from xxhash import xxh3_64_hexdigest

from stream_app.contract.chunks import Chunk
from stream_app.core.limits import Limits
from stream_app.errors import Code, Refusal

_REFUSALS_REMEMBERED = 256


class Upload(TypedDict):
    """`offsets` goes by index. `last` is the latest chunk's offset, and `seen` its time."""

    space: str
    offsets: list[int | None]
    bytes: int
    last: int
    seen: float
    origin: dict[str, int] | None


class Abandoned(NamedTuple):
    upload: Upload
    reason: str


@dataclass
class Uploads:
    """`refused` counts the chunks still to come of commands that already have their outcome."""

    open: dict[str, Upload] = field(default_factory=dict)
    refused: dict[str, int] = field(default_factory=dict)

    def copy(self) -> "Uploads":
        return Uploads(deepcopy(self.open), dict(self.refused))

    def take(self, arrival: Upload, chunk: Chunk, limits: Limits) -> list[int] | None:
        """Note a chunk, described as an upload of its own. If it is the last, give all offsets."""
        name = xxh3_64_hexdigest(f"{chunk.upload}\xff{arrival['space']}".encode())
        if name in self.refused:
            expected = self.refused.pop(name)
            # A first chunk starts the command afresh.
            if chunk.number:
                self._refuse(name, expected - 1)
                return None
        upload = self.open.pop(name, None)
        try:
            limits.require("chunks", chunk.total)
            offsets: list[int | None] = upload["offsets"] if upload else [None] * chunk.total
            if len(offsets) != chunk.total:
                counts = f"one chunk counts {len(offsets)} chunks and another {chunk.total}"
                raise Refusal(Code.BAD_CHUNK, counts)
            size = arrival["bytes"] * (offsets[chunk.number] is None)
            size += upload["bytes"] if upload else 0
            limits.require("command_bytes", size)
        except Refusal:
            self._refuse(name, (_missing(upload) if upload else chunk.total) - 1)
            raise
        offsets[chunk.number] = arrival["last"]
        if None in offsets:
            self.open[name] = {**arrival, "offsets": offsets, "bytes": size}
            return None
        return [offset for offset in offsets if offset is not None]

    def crowded_out(self, limits: Limits) -> Iterator[Abandoned]:
        while len(self.open) > limits.unfinished_uploads:
            reason = f"more than {limits.unfinished_uploads} chunked commands were unfinished"
            yield self._abandon(next(iter(self.open)), reason)

    def timed_out(self, now: float, limits: Limits) -> Iterator[Abandoned]:
        for name, upload in list(self.open.items()):
            if now - upload["seen"] > limits.upload_idle_seconds:
                yield self._abandon(name, f"none came for {limits.upload_idle_seconds} s")

    def _abandon(self, name: str, reason: str) -> Abandoned:
        upload = self.open.pop(name)
        self._refuse(name, _missing(upload))
        missing = f"{_missing(upload)} of {len(upload['offsets'])} chunks are missing"
        return Abandoned(upload, f"{missing}, and {reason}; send the command again")

    def _refuse(self, name: str, expected: int) -> None:
        if expected > 0:
            self.refused[name] = expected
        if len(self.refused) > _REFUSALS_REMEMBERED:
            del self.refused[next(iter(self.refused))]


def _missing(upload: Upload) -> int:
    return upload["offsets"].count(None)
