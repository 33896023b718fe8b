"""What the service needs from a back end."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from stream_app.contract.merging import Event as Event
from stream_app.errors import BadInput, Code, quoted

Fields = dict[str, bytes]
Span = tuple[int, int]
# What is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


class Message(NamedTuple):
    key: bytes | None
    value: bytes
    headers: Mapping[str, bytes]


class Record(NamedTuple):
    partition: int
    offset: int
    key: bytes | None
    value: bytes
    headers: Mapping[str, bytes]
    sent: float = 0.0

    @property
    def nbytes(self) -> int:
        """About what it takes in memory. A sender can put as much in the key or the headers."""
        size = 500 + len(self.value) + len(self.key or b"")
        for name, value in self.headers.items():
            size += 150 + len(name) + len(value or b"")
        return size


class Rejection(NamedTuple):
    code: Code
    message: str


class Page(NamedTuple):
    """Committed records from some offset, and the offset to go on from. Offsets have gaps."""

    records: list[Record]
    next: int


# The log's streams. Workers add to the checkpoints as history grows, and `compact` replaces the
# bases, which stand in for the history that it deletes.
COMMANDS, EVENTS, CHECKPOINTS, BASES = STREAMS = "commands", "events", "checkpoints", "bases"
# Bytes in one of the last two: their checksum, and the offset of each of their pieces.
Address = list[int]
# Appends pieces to one of them, and gives their offsets.
Append = Callable[[list[bytes]], list[int]]


@dataclass(frozen=True)
class Root:
    """Where a partition's catalog and base lie. The catalog covers the events below `indexed`.

    `starts` has, by stream, the offset below which a compaction may have deleted its records.
    """

    catalog: Address | None = None
    indexed: int = 0
    base: Address | None = None
    starts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(STREAMS, 0))


class Truncated(BadInput):
    """The log no longer holds an offset that was asked for."""


class Log(Protocol):
    """A read may stop at the offset `until`, so as to fetch less."""

    @property
    def partitions(self) -> int: ...

    def home(self, key: bytes) -> int: ...

    def identity(self, partition: int) -> str | None:
        """Tells this log from any other. None until the partition has had an owner."""

    def root(self, partition: int) -> Root: ...

    def commands(self, partition: int, offset: int, until: int | None = None) -> Page: ...

    def events(
        self,
        partition: int,
        offset: int,
        key: bytes | None = None,
        wait: float = 0,
        until: int | None = None,
    ) -> Page:
        """All events or those with this key, waiting up to `wait` seconds if there are none."""

    def piece(self, stream: str, partition: int, offset: int) -> bytes:
        """Empty if there is none."""

    def committed(self, partition: int) -> int:
        """The offset below which every event is either committed or aborted."""

    def written(self, partition: int) -> int:
        """The offset after the last event, whether or not its transaction has ended."""


class Query(NamedTuple):
    """Some fields of a section, or all of them. Sets and pages can only be asked for by name.

    Of those, a `span` asks for only these bytes of each, as far as it has them.
    """

    space: str
    section: str
    fields: Sequence[str] | None = None
    span: Span | None = None


class Update(NamedTuple):
    """`spans` has, for some of the fields that are put, the only bytes that have changed."""

    space: str
    section: str
    put: Mapping[str, bytes | memoryview]
    dropped: Sequence[str] = ()
    spans: Mapping[str, list[Span]] = {}


# The section of an update that drops all of a space's sections.
EVERY_SECTION = "*"


class Stale(Exception):
    """The cache is not as it was left: someone else wrote to it, or part of it is lost."""


class Cache(Protocol):
    """Sections of named fields, by partition and space. A write shows whole, or as unfinished."""

    def read(self, partition: int, queries: Sequence[Query]) -> list[Fields]: ...

    def write(
        self, partition: int, stamp: bytes | None, updates: Sequence[Update], clear: bool = False
    ) -> None:
        """Raise Stale unless the partition has this stamp. `clear` empties the partition first."""

    def annotate(self, partition: int, put: Fields, dropped: Sequence[str] = ()) -> None:
        """Change the notes, which no stamp guards and no `clear` empties."""


class Pruner(Protocol):
    """What a compaction asks of a back end."""

    def require_rights(self) -> None: ...

    def unanswered(self, partition: int) -> int:
        """An offset before which no command, and no chunk of one, waits for its outcome."""

    def origins(self, partition: int, start: int) -> Iterator[tuple[int, int]]:
        """The partitions and offsets that forwarded commands point to, from this offset on."""

    def base_end(self, partition: int) -> int: ...

    def append_base(self, partition: int, pieces: list[bytes]) -> list[int]: ...

    def order(self, partition: int, base: Address | None) -> int:
        """Wait until the owner has answered the commands below the offset that this returns, has
        indexed their events, and has taken or turned down the base.
        """

    def erase(self, starts: Mapping[int, Mapping[str, int]]) -> None:
        """Delete what lies before these offsets, by partition and stream."""


class Backend(Protocol):
    @property
    def log(self) -> Log: ...

    @property
    def cache(self) -> Cache: ...

    def pruner(self) -> Pruner: ...

    def submit(self, commands: Iterable[Message]) -> Iterator[Event]:
        """Append commands to the log, and give their outcomes in the same order."""

    def await_cache(self, partition: int, patience: float) -> None:
        """Bring a cache that is behind up to date, or give its owner this long to do so."""

    def close(self) -> None: ...


def key_of(space: str) -> bytes:
    try:
        return space.encode()
    except (UnicodeEncodeError, AttributeError):
        raise BadInput(f"A space's name must be text, not {quoted(space)}.") from None
