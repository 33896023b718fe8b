"""A partition's progress, written in the same transaction as its outcomes.

It lives in a compacted topic. A consumer group's offsets would expire, and could not hold uploads.
"""

from dataclasses import dataclass, field, replace
from uuid import uuid4

import orjson

from stream_app.contract import STORED_FORMAT
from stream_app.errors import BadInput, Code
from stream_app.service.ports import Message, Record, Rejection, Root
from stream_app.service.write.uploads import Uploads

KEY = b"mark"
# In a header, which the workers and clients of format 1 pass over.
_TROUBLE = "rs-trouble"


@dataclass(frozen=True)
class Mark:
    """Commands below `next` are done with, and `events` messages have been published for them.

    `attempts` counts the owners that have found the command at `next` waiting. `condemned` has, by
    offset, the waiting commands that are to be rejected without being carried out.
    """

    partitions: int
    identity: str = field(default_factory=lambda: uuid4().hex)
    next: int = 0
    events: int = 0
    uploads: Uploads = field(default_factory=Uploads)
    root: Root = field(default_factory=Root)
    format: int = STORED_FORMAT
    attempts: int = 0
    condemned: dict[int, Rejection] = field(default_factory=dict)

    def after(self, next: int, events: int, uploads: Uploads) -> "Mark":
        condemned = {offset: why for offset, why in self.condemned.items() if offset >= next}
        progress = replace(self, next=next, events=self.events + events, uploads=uploads)
        return replace(progress, format=STORED_FORMAT, attempts=0, condemned=condemned)

    def condemning(self, offset: int, rejection: Rejection) -> "Mark":
        return replace(self, condemned=self.condemned | {offset: rejection})

    def message(self) -> Message:
        fields = dict(vars(self))
        condemned = [(offset, *why) for offset, why in fields.pop("condemned").items()]
        trouble = fields.pop("attempts"), condemned
        headers = {_TROUBLE: orjson.dumps(trouble)} if any(trouble) else {}
        return Message(KEY, orjson.dumps(fields), headers)

    @classmethod
    def read(cls, record: Record) -> "Mark":
        try:
            fields = orjson.loads(record.value)
            if fields["format"] > STORED_FORMAT:
                raise BadInput("This log was written by a later release of Roughstream.")
            attempts, condemned = orjson.loads(record.headers.get(_TROUBLE, b"[0,[]]"))
            return cls(
                **fields
                | {"uploads": Uploads(**fields["uploads"]), "root": Root(**fields.get("root", {}))},
                attempts=attempts,
                condemned={at: Rejection(Code(code), message) for at, code, message in condemned},
            )
        except (orjson.JSONDecodeError, LookupError, TypeError):
            raise BadInput("The marks topic holds a message that no worker wrote.") from None
