"""Commands that are still arriving in chunks. Only offsets are kept; the bytes stay in the log."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from xxhash import xxh3_64_hexdigest

from stream_app.contract.chunks import Chunk
from stream_app.core.limits import Limits
from stream_app.errors import Code, Refusal
from stream_app.service.ports import Rejection

_ANSWERS_REMEMBERED, _REMEMBERED_SECONDS = 1024, 3600


class Upload(TypedDict):
    """`offsets` goes by index. `last` is the latest chunk's offset, and `seen` its time.

    Its id and its key stay in the chunks, as no compaction erases what a mark has held.
    """

    offsets: list[int | None]
    bytes: int
    last: int
    seen: float
    origin: dict[str, int] | None


class Answered(TypedDict):
    """When the last chunk before the outcome came, and whether chunk 0 has come at all."""

    at: int
    begun: bool


class Abandoned(NamedTuple):
    upload: Upload
    reason: str


@dataclass
class Uploads:
    """Late and repeated chunks of an `answered` command are dropped, or it would get two outcomes.

    Only a second chunk 0 means that the command is being sent again.
    """

    open: dict[str, Upload] = field(default_factory=dict)
    answered: dict[str, Answered] = field(default_factory=dict)

    def copy(self) -> "Uploads":
        return Uploads(deepcopy(self.open), dict(self.answered))

    def take(
        self,
        space: str,
        arrival: Upload,
        chunk: Chunk,
        limits: Limits,
        verdict: Rejection | None = None,
    ) -> list[int] | None:
        """Note a chunk, described as an upload of its own. If it is the last, give all offsets.

        A `verdict` on the chunk refuses the whole command.
        """
        name = xxh3_64_hexdigest(f"{chunk.upload}\xff{space}".encode())
        if answered := self.answered.get(name):
            if chunk.number or not answered["begun"]:
                self.answered[name] = {**answered, "begun": answered["begun"] or not chunk.number}
                return None
            del self.answered[name]
        upload = self.open.pop(name, None)
        try:
            if verdict:
                raise Refusal(*verdict)
            limits.require("chunks", chunk.total)
            offsets: list[int | None] = upload["offsets"] if upload else [None] * chunk.total
            if len(offsets) != chunk.total:
                counts = f"one chunk counts {len(offsets)} chunks and another {chunk.total}"
                raise Refusal(Code.BAD_CHUNK, counts)
            size = arrival["bytes"] * (offsets[chunk.number] is None)
            size += upload["bytes"] if upload else 0
            limits.require("command_bytes", size)
        except Refusal:
            self._answer(name, arrival, not chunk.number or bool(upload and _has_begun(upload)))
            raise
        offsets[chunk.number] = arrival["last"]
        if None in offsets:
            self.open[name] = {**arrival, "offsets": offsets, "bytes": size}
            return None
        self._answer(name, arrival, begun=True)
        return [offset for offset in offsets if offset is not None]

    def crowded_out(self, limits: Limits) -> Iterator[Abandoned]:
        """An import in more chunks than others may have takes the room of several."""
        while limits.unfinished_uploads < sum(
            math.ceil(len(upload["offsets"]) / limits.chunks) for upload in self.open.values()
        ):
            reason = f"more than {limits.unfinished_uploads} chunked commands were unfinished"
            yield self._abandon(next(iter(self.open)), reason)

    def timed_out(self, now: float, limits: Limits) -> Iterator[Abandoned]:
        recent = now - _REMEMBERED_SECONDS
        self.answered = {name: each for name, each in self.answered.items() if each["at"] > recent}
        for name, upload in list(self.open.items()):
            if now - upload["seen"] > limits.upload_idle_seconds:
                yield self._abandon(name, f"none came for {limits.upload_idle_seconds} s")

    def _abandon(self, name: str, reason: str) -> Abandoned:
        upload = self.open.pop(name)
        self._answer(name, upload, _has_begun(upload))
        missing = f"{upload['offsets'].count(None)} of {len(upload['offsets'])} chunks are missing"
        return Abandoned(upload, f"{missing}, and {reason}; send the command again")

    def _answer(self, name: str, upload: Upload, begun: bool) -> None:
        self.answered[name] = Answered(at=int(upload["seen"]), begun=begun)
        if len(self.answered) > _ANSWERS_REMEMBERED:
            del self.answered[next(iter(self.answered))]


def _has_begun(upload: Upload) -> bool:
    return upload["offsets"][0] is not None
