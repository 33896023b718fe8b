"""A partition's progress, written in the same transaction as its outcomes.

It lives in a compacted topic. A consumer group's offsets would expire, and could not hold uploads.
"""

from dataclasses import dataclass, field, replace
from uuid import uuid4

import orjson

from stream_app.contract import FORMAT
from stream_app.errors import BadInput
from stream_app.service.uploads import Uploads

KEY = b"mark"


@dataclass(frozen=True)
class Mark:
    """Commands below `next` are done with, and `events` messages have been published for them."""

    partitions: int
    identity: str = field(default_factory=lambda: uuid4().hex)
    next: int = 0
    events: int = 0
    uploads: Uploads = field(default_factory=Uploads)
    format: int = FORMAT

    def after(self, next: int, events: int, uploads: Uploads) -> "Mark":
        return replace(self, next=next, events=self.events + events, uploads=uploads)

    def encode(self) -> bytes:
        return orjson.dumps(self)

    @classmethod
    def decode(cls, value: bytes) -> "Mark":
        try:
            fields = orjson.loads(value)
            if fields["format"] > FORMAT:
                raise BadInput("This log was written by a later release of Roughstream.")
            return cls(**fields | {"uploads": Uploads(**fields["uploads"])})
        except (orjson.JSONDecodeError, LookupError, TypeError):
            raise BadInput("The marks topic holds a message that no worker wrote.") from None
