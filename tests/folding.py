"""What a consumer does with changes: start from empty sets, and apply added and removed."""

from fractions import Fraction


class FoldedSets:
    def __init__(self):
        self.members = {}

    def apply(self, model, label, side, added, removed, size=None):
        members = self.members.setdefault((model, label, side), set())
        assert members.isdisjoint(added)
        assert members.issuperset(removed)
        members.difference_update(removed)
        members.update(added)
        assert size in (None, len(members))

    def apply_change(self, change):
        for moved in change.sets:
            added, removed = list(moved.added), list(moved.removed)
            assert added or removed
            self.apply(moved.model, moved.label, moved.side, added, removed, moved.size)

    def apply_event(self, event):
        for change in event["changes"]:
            size = change["size"] if event.get("part") == event.get("parts") else None
            names = change["model"], change["class"], change["set"]
            self.apply(*names, change["added"], change["removed"], size)

    def equals(self, sets):
        """`sets` is by model, class and side."""
        expected = {
            (model, label, side): set(both[side])
            for model, classes in sets.items()
            for label, both in classes.items()
            for side in ("lower", "upper")
            if both[side]
        }
        return {key: members for key, members in self.members.items() if members} == expected


def as_floats(value):
    """The oracle's measures, rounded as JSON carries them."""
    if isinstance(value, dict):
        return {key: as_floats(inner) for key, inner in value.items()}
    return float(value) if isinstance(value, Fraction) else value
