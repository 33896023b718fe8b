"""Feeds JSON commands to a ledger, and reads its result in the oracle's shape."""

import numpy as np

from stream_app.naca import Ledger, approximate
from tests.oracle import Oracle


class Replay:
    """A ledger beside the oracle, which supplies the bin edges that a log would have recorded."""

    def __init__(self, commands=(), convert=lambda cells: cells):
        self.oracle = Oracle()
        self.convert = convert
        for command in commands:
            self.apply(command)

    def apply(self, command):
        self.oracle.apply(command)
        convert = self.convert
        match command["type"]:
            case "create_space":
                objects = convert(command["objects"]) if "objects" in command else None
                settings = command["beta"], self.oracle.min_support, self.oracle.models
                self.ledger = Ledger(objects, convert(command["decision"]), *settings)
            case "add_structure" | "replace_structure" as kind:
                relation = self.oracle.structures[command["name"]].relation
                columns = self._columns(command["columns"])
                getattr(self.ledger, kind)(command["name"], columns, relation)
            case "remove_structure":
                self.ledger.remove_structure(command["name"])
            case "label_objects":
                self.ledger.label_objects(command["labels"])
            case "add_objects":
                structures = {name: self._columns(c) for name, c in command["structures"].items()}
                objects, decision = convert(command["objects"]), convert(command["decision"])
                self.ledger.add_objects(objects, decision, structures)
            case "remove_objects":
                self.ledger.remove_objects(convert(command["objects"]))

    def sets(self):
        ids = self.ledger.ids.to_pylist()
        sets = {model: {} for model in self.ledger.models}
        for (model, name, side), bits in approximate(self.ledger).sets.items():
            assert len(bits) == (len(ids) + 7) // 8
            members = [ids[position] for position in np.flatnonzero(np.unpackbits(bits))]
            sets[model].setdefault(name, {})[side] = members
        return sets

    def assert_equals_oracle(self):
        result = approximate(self.ledger)
        assert self.sets() == self.oracle.sets()
        assert result.models == self.oracle.measures()
        assert list(result.structures.items()) == list(self.oracle.structure_measures().items())
        assert np.flatnonzero(self.ledger.present).tolist() == list(self.oracle.positions.values())

    def _columns(self, columns):
        return {name: self.convert(cells) for name, cells in columns.items()}
