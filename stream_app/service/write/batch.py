"""What some consecutive commands led to, to be published in one transaction."""

from collections import Counter
from dataclasses import dataclass, field

from stream_app.service.ports import Message
from stream_app.service.write.uploads import Uploads


@dataclass
class Batch:
    """It answers the first `consumed` records. `forwards` go to the partitions named.

    A deletion ends its batch, so that it is in the catalog before the name is used again.
    """

    uploads: Uploads
    consumed: int = 0
    nbytes: int = 0
    ends_in_deletion: bool = False
    events: list[Message] = field(default_factory=list)
    forwards: list[tuple[int, Message]] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)

    def publish(self, outcome: str, messages: list[Message]) -> None:
        self.outcomes[outcome] += 1
        self.events += messages
        self.nbytes += sum(len(message.value) for message in messages)
