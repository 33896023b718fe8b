"""What some consecutive commands have touched in a space."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from stream_app.contract.commands import Command
from stream_app.core.change import Change
from stream_app.core.description import stored_names
from stream_app.core.kernels.bits import Positions
from stream_app.core.objects.ids import Members
from stream_app.core.state import State


@dataclass
class Unsaved:
    """`sets` has who moved, by model, side and class. It is None once all were folded again."""

    described: set[str] = field(default_factory=set)
    judged: set[str] = field(default_factory=set)
    models: set[str] = field(default_factory=set)
    columns: defaultdict[str, list[Positions]] = field(default_factory=lambda: defaultdict(list))
    edited: list[Positions] = field(default_factory=list)
    revoted: list[Positions] = field(default_factory=list)
    joined: list[Positions] = field(default_factory=list)
    left: list[Positions] = field(default_factory=list)
    sets: dict[tuple[str, str, str], list[Members]] | None = field(default_factory=dict)
    has_objects: bool = False
    may_have_dropped: bool = False

    @classmethod
    def everything(cls, state: State) -> "Unsaved":
        names = state.structures
        unsaved = cls(set(names), set(names), set(state.models), sets=None, has_objects=True)
        unsaved.columns |= {name: [] for name in state.columns}
        return unsaved

    def note(self, command: Command, change: Change) -> None:
        self.judged.update(change.judged)
        self.described.update(change.renamed)
        if change.described or command.type == "remove_structure":
            self.described.add(vars(command)["name"])
        if command.type in ("put_model", "remove_model"):
            self.models.add(command.name)
        self.may_have_dropped |= change.edited is None and not command.type.startswith("add_")
        self.has_objects |= change.edited is not None
        brought = stored_names(change.described) if change.described else ()
        for name in brought:
            self.columns.setdefault(name, [])
        if change.edited is not None:
            self.edited.append(change.edited)
            for name in change.written:
                self.columns[name].append(change.edited)
        for members, positions in ((change.joined, self.joined), (change.left, self.left)):
            if members is not None and change.edited is not None:
                positions.append(members.positions)
        if change.revoted is None or self.sets is None:
            self.sets = None
            return
        self.revoted.append(change.revoted)
        for moved in change.sets:
            key = moved.model, moved.side, moved.label
            self.sets.setdefault(key, []).extend([moved.added, moved.removed])


def together(positions: list[Positions]) -> Positions:
    return positions[0] if len(positions) == 1 else np.concatenate([np.empty(0, int), *positions])
