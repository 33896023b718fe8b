"""How large a space and its commands may grow. Only `decide` looks here, never a replay."""

import sys
from dataclasses import dataclass, fields, replace

from stream_app.errors import Code, Refusal


@dataclass(frozen=True)
class Limits:
    objects: int = 20_000_000
    classes: int = 10_000
    structures: int = 20_000
    columns_per_structure: int = 2_000
    objects_times_classes: int = 500_000_000
    objects_times_structures: int = 5_000_000_000
    classes_times_structures: int = 1_000_000
    tolerance_objects_times_classes: int = 100_000_000
    estimated_tolerance_seconds: int = 60
    # Events that list ids grow with objects times classes; past these, use Roaring bitmaps.
    id_lists_at_creation: int = 1_000_000
    id_lists: int = 20_000_000
    event_bytes: int = 256 << 20
    memory_bytes: int = 3 << 30
    command_bytes: int = 512 << 20
    json_command_bytes: int = 128 << 20
    json_lists_and_objects: int = 10_000_000
    structure_description_bytes: int = 400_000
    chunks: int = 1024
    unfinished_uploads: int = 32
    upload_idle_seconds: int = 600

    def lifted(self) -> "Limits":
        """For a command that was accepted once. Spelled out again, it may take more chunks."""
        unlimited = dict.fromkeys((limit.name for limit in fields(self)), sys.maxsize)
        return replace(self, **unlimited | {"chunks": 4096})

    def require(self, limit: str, amount: float, advice: str = "") -> None:
        allowed = getattr(self, limit)
        if amount > allowed:
            excess = f"{limit.replace('_', ' ')}: {amount:,.0f} is over {allowed:,}"
            raise Refusal(Code.LIMIT_EXCEEDED, f"{excess}; {advice}" if advice else excess)


LIMITS = Limits()
LONGEST_NAME = 500
# The votes under all their rules must fit one word.
MOST_MODELS = 12
# The most structures that `--pairs` makes of a table.
MAX_PAIRS = 10_000


def name_or_none(value: object) -> str | None:
    return value if isinstance(value, str) and 0 < len(value) <= LONGEST_NAME else None
