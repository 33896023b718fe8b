"""A space with its version, and what else the service must remember of it."""

from dataclasses import dataclass, field, fields

from stream_app.contract.commands import Encoding
from stream_app.core.state import State
from stream_app.service.used_ids import UsedIds


@dataclass
class VersionedSpace:
    """A deleted one keeps its version and its used ids, for the next space of its name."""

    name: str
    encoding: Encoding
    state: State
    id_column: str | None = None
    decision_column: str | None = None
    version: int = 0
    time: str | None = None
    # The offset of the last accepted command.
    cause: int = -1
    # The last versions in which objects joined or left, that upserted, and that deleted a space.
    objects_version: int = 0
    upserted: int = 0
    last_deleted: int = 0
    # Whether objects have joined since it was created.
    has_gained: bool = False
    # About how much there has been to log and to replay, in bytes.
    work: int = 0
    # By structure, the version and the id of the command that gave it its values.
    makers: dict[str, tuple[int, str | None]] = field(default_factory=dict)
    used_ids: UsedIds = field(default_factory=UsedIds)

    @classmethod
    def deleted(
        cls, name: str, version: int, time: str | None, cause: int, used_ids: UsedIds
    ) -> "VersionedSpace":
        space = cls(name, "ids", State.of_nothing(), version=version, time=time, cause=cause)
        space.last_deleted, space.used_ids = version, used_ids
        return space

    @property
    def is_deleted(self) -> bool:
        return self.version == self.last_deleted


# The fields that are plain values.
FACTS = [
    each.name
    for each in fields(VersionedSpace)
    if each.name not in ("name", "state", "makers", "used_ids")
]


def living(last: VersionedSpace | None) -> VersionedSpace | None:
    return None if last is None or last.is_deleted else last
