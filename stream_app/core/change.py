"""What one accepted command did."""

from dataclasses import dataclass, field

from stream_app.core.approximation.measures import Measures
from stream_app.core.description import Description
from stream_app.core.kernels.bits import Positions
from stream_app.core.objects.ids import Members


@dataclass
class SetChange:
    """What entered and left the lower or the upper set (`side`) of one class in one model."""

    model: str
    label: str
    side: str
    added: Members
    removed: Members
    size: int

    def entry(self, added: object, removed: object) -> dict[str, object]:
        """As an event lists it, with the members in some form."""
        names = {"model": self.model, "class": self.label, "set": self.side}
        return {**names, "added": added, "removed": removed, "size": self.size}


@dataclass
class Change:
    """`sets` lists only sets that changed. `described` is a structure that was added or replaced.

    `renamed` has, by structure, the columns that `add_objects` has put under names of their own.
    """

    sets: list[SetChange]
    models: dict[str, Measures]
    structures: dict[str, Measures] = field(default_factory=dict)
    joined: Members | None = None
    left: Members | None = None
    described: Description | None = None
    renamed: dict[str, dict[str, str]] = field(default_factory=dict)
    # What it touched, for whoever keeps a copy: the structures that were `judged` again, the
    # positions that were `edited` and the columns `written` there, and those that were `revoted`,
    # which None says of all.
    judged: list[str] = field(default_factory=list, repr=False)
    edited: Positions | None = field(default=None, repr=False, compare=False)
    written: set[str] = field(default_factory=set, repr=False)
    revoted: Positions | None = field(default=None, repr=False, compare=False)
