"""What travels on the two topics: commands, outcomes, and their encodings."""

from datetime import UTC, datetime

# The version of the events, and of what readers of Redis see.
FORMAT = 1
# The version of a log as it is stored. Each later release reads all earlier ones.
STORED_FORMAT = 2

# Leaves room for the key and the headers under a broker's default limit of a mebibyte.
MESSAGE_BYTES = 950_000

# The most that a compressed Kafka batch may hold. A replay must read whatever was once accepted,
# so this may grow but never shrink. Each record of a larger batch is read as this header alone.
BATCH_BYTES = 16 << 20
UNREAD = "rs-unread"

# The header of a command that was accepted once before, to which today's limits do not apply.
IMPORTED = "rs-imported"

# The commands whose events start from empty sets.
BEGINNINGS = ("create_space", "restore_space")


def spelled_time(seconds: float) -> str:
    """RFC 3339 in UTC, always of one length, so that times are ordered as their texts are."""
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
