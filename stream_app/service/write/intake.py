"""From messages to whole commands: strays are passed on to their homes, and chunks put together."""

import time

from stream_app.contract import BATCH_BYTES, UNREAD
from stream_app.contract.chunks import chunk_of
from stream_app.contract.codec import glance
from stream_app.core.limits import Limits
from stream_app.errors import Code, Refusal, Unavailable
from stream_app.service.history.commands import CommandFinder, pointer_to
from stream_app.service.ports import Log, Record, Rejection
from stream_app.service.write.announcing import Subject
from stream_app.service.write.batch import Batch
from stream_app.service.write.uploads import Upload


class Intake:
    def __init__(self, log: Log, partition: int) -> None:
        self._log, self._partition = log, partition
        self.finder = CommandFinder(log)

    def forward(self, subject: Subject, batch: Batch) -> bool:
        """Pass the command on if its space's home is another partition."""
        space, here = subject.space, {"partition": subject.partition, "offset": subject.offset}
        if space is None or (home := self._log.home(space.encode())) == self._partition:
            return False
        batch.forwards.append((home, pointer_to(subject.origin or here, space, not subject.origin)))
        return True

    def assemble(
        self,
        record: Record,
        subject: Subject,
        batch: Batch,
        limits: Limits,
        verdict: Rejection | None,
    ) -> bytes | None:
        """The whole command, or None while chunks of it are missing. A `verdict` refuses it."""
        if UNREAD in record.headers:
            held = f"its Kafka batch holds over {BATCH_BYTES:,} bytes when decompressed"
            raise Refusal(Code.LIMIT_EXCEEDED, f"{held}; send smaller batches, or chunks")
        chunk = chunk_of(record.headers)
        if chunk is None:
            if verdict:
                subject.identify(vars(subject) | glance(record.value))
                raise Refusal(*verdict)
            return record.value
        subject.upload = chunk.upload
        arrival = Upload(
            offsets=[],
            bytes=len(record.value),
            last=record.offset,
            seen=time.time(),
            origin=subject.origin,
        )
        offsets = batch.uploads.take(subject.space or "", arrival, chunk, limits, verdict)
        self.finder.keep(record)
        if offsets is None:
            return None
        subject.chunks = offsets
        values, size = [], 0
        for offset in offsets:
            found = self.finder.at(record.partition, offset)
            if found is None:
                raise Unavailable("the log did not return an earlier chunk of a command")
            values.append(found.value)
            # A repeated chunk takes the place of the one that was counted, and may be longer.
            limits.require("command_bytes", size := size + len(found.value))
        return b"".join(values)
