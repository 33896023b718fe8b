"""Every error that Roughstream raises on purpose. Each message names its cause."""

from collections.abc import Iterable
from enum import StrEnum
from itertools import islice


class Code(StrEnum):
    """Why a command was rejected. The values are stable."""

    MALFORMED = "malformed"
    INVALID = "invalid"
    WRONG_KEY = "wrong_key"
    WRONG_LENGTH = "wrong_length"
    BAD_VALUE = "bad_value"
    RELATION_NEEDED = "relation_needed"
    UNKNOWN_SPACE = "unknown_space"
    UNKNOWN_STRUCTURE = "unknown_structure"
    UNKNOWN_COLUMN = "unknown_column"
    UNKNOWN_MODEL = "unknown_model"
    UNKNOWN_OBJECT = "unknown_object"
    SPACE_DELETED = "space_deleted"
    SPACE_EXISTS = "space_exists"
    STRUCTURE_EXISTS = "structure_exists"
    OBJECT_EXISTS = "object_exists"
    ID_CONFLICT = "id_conflict"
    VERSION_CONFLICT = "version_conflict"
    LIMIT_EXCEEDED = "limit_exceeded"
    BAD_CHUNK = "bad_chunk"
    ABANDONED = "abandoned"
    DAMAGED_LOG = "damaged_log"
    CRASHED_WORKER = "crashed_worker"
    CANCELLED = "cancelled"
    INTERNAL_ERROR = "internal_error"


class RoughstreamError(Exception):
    """The base of all our errors."""


class Refusal(RoughstreamError, ValueError):
    """A change was refused, and nothing changed."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.code, str(self)), vars(self)


class BadInput(RoughstreamError, ValueError):
    """A file, an option or a setting cannot be used as given."""


class NotFound(RoughstreamError, LookupError):
    """A read named a space, version, model, class or object that does not exist."""


class Gone(NotFound):
    """A version was compacted away, or deleted with its space. `oldest` is the first one left."""

    def __init__(self, message: str, oldest: int | None = None) -> None:
        super().__init__(message)
        self.oldest = oldest


class Unavailable(RoughstreamError):
    """A server or the database file cannot be used now; trying again may work."""


class Rebuilding(Unavailable):
    """The cache is behind the log, so there is no right answer to give yet."""


class DamagedLog(RoughstreamError):
    """The log contradicts itself, so a space cannot be replayed past some version."""


def quoted(value: object, limit: int = 80) -> str:
    """Show a user's value in a message: escaped, and short however long it is."""
    text = repr(value[:limit] if isinstance(value, str | bytes | list) else value)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def listed(names: Iterable[object], most: int = 10) -> str:
    shown = list(islice(names, most + 1))
    return ", ".join(map(quoted, shown[:most])) + ", …" * (len(shown) > most)
