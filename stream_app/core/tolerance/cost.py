"""What a count will cost, from sizes alone."""

from collections.abc import Sequence

from stream_app.core.tolerance.arrays import Floats
from stream_app.core.tolerance.thresholds import Thresholds


def estimate_seconds(
    columns: Sequence[Floats], thresholds: Thresholds, queries: int, members: int, classes: int
) -> float:
    """Estimate `count_tolerated` on two cores, once compiled."""
    pairs = queries * members if len(columns) > 1 else 0
    return len(columns) * (1e-7 * (queries + members) + 4e-12 * pairs) + 3e-9 * queries * classes
