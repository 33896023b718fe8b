"""Feeds JSON commands to a ledger, and reads its result in the oracle's shape."""

import numpy as np

from stream_app.naca import Ledger, approximate
from tests.oracle import Oracle

_NOT_FOR_NACA = {"type", "space", "id", "expected_version", "objects_as_of", "keep_relation"}


def entered(ledger, command):
    """The ledger with the command in it. Bins must give their edges by column."""
    fields = {name: command[name] for name in command.keys() - _NOT_FOR_NACA}
    if command["type"] == "create_space":
        models = fields.get("models", ["optimistic", "pessimistic"])
        settings = fields["beta"], fields.get("min_support", 1), models
        return Ledger(fields.get("objects"), fields["decision"], *settings)
    if command["type"] == "put_model":
        fields = {
            "name": fields.pop("name"),
            "first": fields.pop("first", False),
            "definition": fields,
        }
    if command["type"] in ("add_structure", "replace_structure"):
        fields.setdefault("relation", {"kind": "equivalence"})
    getattr(ledger, "upsert_records" if "records" in fields else command["type"])(**fields)
    return ledger


def sets_by_naca(ledger):
    ids = np.array(ledger.objects.ids(np.arange(ledger.objects.size)).to_pylist(), object)
    sets = {model: {} for model in ledger.models}
    for (model, name, side), bits in approximate(ledger).sets.items():
        assert len(bits) == (len(ids) + 7) // 8
        sets[model].setdefault(name, {})[side] = ids[np.flatnonzero(np.unpackbits(bits))].tolist()
    return sets


class Replay:
    """A ledger beside the oracle, which supplies the relation that a log would have recorded."""

    def __init__(self, commands=(), convert=lambda cells: cells):
        self.oracle, self.ledger = Oracle(), None
        self.convert = convert
        for command in commands:
            self.apply(command)

    def apply(self, command):
        self.oracle.apply(command)
        columnar = [n for n in ("objects", "decision", "remove") if n in command]
        columnar += ["structures"] * isinstance(command.get("structures"), dict)
        columnar += ["columns"] * isinstance(command.get("columns"), dict)
        command = command | {name: self._converted(command[name]) for name in columnar}
        if command["type"] in ("add_structure", "replace_structure"):
            command["relation"] = self.oracle.structures[command["name"]].relation
        self.ledger = entered(self.ledger, command)

    def sets(self):
        return sets_by_naca(self.ledger)

    def assert_equals_oracle(self):
        oracle, table, result = self.oracle, self.ledger.table, approximate(self.ledger)
        assert self.sets() == oracle.sets()
        assert result.models == oracle.measures()
        assert list(result.structures.items()) == list(oracle.structure_measures().items())
        assert self.ledger.objects.position_of == oracle.positions
        assert table.uses == {name: (s.stored, s.follows) for name, s in oracle.structures.items()}
        assert table.columns.keys() == oracle.table.keys()
        assert all(table.holds(name, oracle.cells(name)) for name in oracle.table)

    def _converted(self, value):
        if isinstance(value, dict):
            return {name: self._converted(inner) for name, inner in value.items()}
        return self.convert(value)
