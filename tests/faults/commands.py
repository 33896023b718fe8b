"""Seeded commands for one space, each valid only after all those before it."""

import json
from random import Random

from tests.oracle import Oracle, records_of

MODELS = ["optimistic", "pessimistic", "consensus:0.7"]
RELATIONS = [
    {"kind": "equivalence"},
    {"kind": "equivalence", "missing": "value"},
    {"kind": "bins", "edges": [2, 5]},
    {"kind": "tolerance", "similarity": 0.5, "min_agree": 1, "max_oppose": 0, "max_unknown": 0},
]


def encoded(command):
    return json.dumps(command).encode()


class Script:
    """`valid` lists the commands that must become versions 1, 2, and so on."""

    def __init__(self, space, seed, ids=True, deletes=False):
        self.space, self.valid, self.deletes = space, [], deletes
        self._random, self._ids = Random(f"{seed}:{space}"), ids
        self._oracle, self._names = Oracle(), 0

    def next(self):
        """One in eight is bad, whenever it arrives."""
        if self.valid and self._random.random() < 1 / 8:
            return self._bad()
        if not self.valid or self.valid[-1]["type"] == "delete_space":
            fields, self._oracle = self._creation(), Oracle()
        elif self.deletes and self._random.random() < 1 / 12:
            fields = {"type": "delete_space"}
        else:
            fields = self._change()
        command = {"space": self.space, **fields}
        if self._ids:
            command["id"] = f"command-{len(self.valid) + 1}"
        self.valid.append(command)
        if command["type"] != "delete_space":
            self._oracle.apply(command)
        return encoded(command)

    def never_sent(self):
        """It would be accepted, so it is for transactions that are aborted."""
        fields = {"name": self._name("aborted"), "objects": [], "columns": {"v": []}}
        return encoded({"type": "add_structure", "space": self.space, **fields})

    def _bad(self):
        about = {"space": self.space, "type": "remove_structure", "name": "nowhere"}
        choices = [about, about | {"typo": 1}, about | {"expected_version": 10**9}]
        records = [{"object": "intruder"}, {"object": "x1", "values": {"nowhere": 1}}]
        choices.append({"space": self.space, "type": "upsert", "records": records})
        return self._random.choice([*map(encoded, choices), b"{not json"])

    def _creation(self):
        return {
            "type": "create_space",
            "objects": [self._name("x") for _ in range(24)],
            "decision": self._labels(24),
            "beta": self._random.choice([0, 0.1, 0.3]),
            "models": MODELS,
            "encoding": self._random.choice(["ids", "roaring"]),
        }

    def _change(self):
        random, objects, structures = self._random, self._oracle.ids, self._oracle.structures
        weights = {
            "add_structure": 2 * (len(structures) < 4),
            "replace_structure": bool(structures),
            "remove_structure": bool(structures),
            "label_objects": 1,
            "add_objects": len(objects) < 40,
            "remove_objects": len(objects) > 12,
            "upsert": 4,
            "put_model": 1,
            "remove_model": "own" in self._oracle.models and 0.5,
        }
        (kind,) = random.choices(list(weights), list(weights.values()))
        if kind == "add_structure":
            fields = self._structure(self._name("a"))
        elif kind == "replace_structure":
            fields = self._structure(random.choice(list(structures)))
        elif kind == "remove_structure":
            fields = {"name": random.choice(list(structures))}
        elif kind.endswith("_model"):
            fields = {"name": "own"} | (self._model() if kind == "put_model" else {})
        elif kind == "label_objects":
            fields = {"labels": dict(zip(random.sample(objects, 3), self._labels(3), strict=True))}
        elif kind == "add_objects":
            values = {
                name: {column: self._cells(column, 2) for column in structure.stored}
                for name, structure in structures.items()
            }
            fields = {"objects": [self._name("x"), self._name("x")], "structures": values}
            fields["decision"] = self._labels(2)
        else:
            fields = self._upsert() if kind == "upsert" else {"objects": random.sample(objects, 2)}
        return {"type": kind, **fields}

    def _structure(self, name):
        """It follows a column, shares one, or brings values by id or by position."""
        random, oracle = self._random, self._oracle
        relation, way = random.choice(RELATIONS), random.choice(["follow", "share", "id", "place"])
        column = "span" if relation["kind"] == "tolerance" else "v"
        fields = {"objects_as_of": len(self.valid)}
        if way == "follow" and column in oracle.table:
            fields = {"columns": [column]}
        elif way == "share" and column in oracle.table:
            fields["columns"] = {column: oracle.cells(column)}
        elif way == "id":
            fields = {"objects": random.sample(oracle.ids, 10)}
            fields["columns"] = {column: self._cells(column, 10)}
        else:
            fields["columns"] = {column: self._cells(column, len(oracle.ids))}
        if "edges" in relation:
            relation = relation | {"edges": {column: relation["edges"]}}
        return {"name": name, "relation": relation, **fields}

    def _model(self):
        random, oracle = self._random, self._oracle
        if not oracle.table or random.random() < 0.3:
            return {"kind": "consensus:0.6", "beta": 0.4, "first": True}
        columns = random.choices(list(oracle.table), k=4)
        structures = [{"edges": {name: [random.randrange(8)]}} for name in columns]
        leads = {label: {"lower": 1, "upper": 0} for label in oracle.classes}
        return {"kind": "learned", "lower_beta": 0.45, "structures": structures, "leads": leads}

    def _upsert(self):
        random, oracle = self._random, self._oracle
        objects = random.choices(oracle.ids, k=3)
        if len(oracle.ids) < 40:
            objects.append(random.choice([*oracle.removed[-1:], self._name("x")]))
        names = [name for name in oracle.table if oracle.users(name) and random.random() < 0.7]
        fields = {
            "objects": objects,
            "columns": {name: self._cells(name, len(objects)) for name in names},
            "decision": self._labels(len(objects)),
            "remove": [len(oracle.ids) > 14 and random.random() < 0.25 for _ in objects],
        }
        return random.choice([fields, {"records": records_of(fields)}])

    def _cells(self, column, count):
        values = self._random.choices([*range(9), None], k=count)
        return [v and [v, v + 2] for v in values] if "span" in column else values

    def _labels(self, count):
        return self._random.choices(["a", "b", "c", None], [4, 4, 2, 1], k=count)

    def _name(self, stem):
        self._names += 1
        return f"{stem}{self._names}"


class WideScript(Script):
    """Each command takes two chunks, and its long ids make an event of several parts."""

    def next(self):
        return super().next().ljust(1_000_000)

    def _creation(self):
        objects = [str(number).ljust(450, "x") for number in range(700)]
        return {"type": "create_space", "objects": objects, "decision": [0, 1] * 350, "beta": 0}

    def _change(self):
        kind = "replace_structure" if len(self.valid) > 1 else "add_structure"
        # By turns the column decides every object and none, so every set changes wholly.
        return {"type": kind, "name": "a", "columns": {"v": [0, len(self.valid) % 2] * 350}}
