"""Seeded commands for one space, each valid only after all those before it."""

import json
from random import Random

MODELS = ["optimistic", "pessimistic", "consensus:0.7"]
RELATIONS = [
    {"kind": "equivalence"},
    {"kind": "bins", "edges": {"v": [2, 5]}},
    {"kind": "tolerance", "similarity": 0.5, "min_agree": 1, "max_oppose": 0, "max_unknown": 0},
]


def encoded(command):
    return json.dumps(command).encode()


class Script:
    """`valid` lists the commands that must become versions 1, 2, and so on."""

    def __init__(self, space, seed, ids=True):
        self.space, self.valid = space, []
        self._random, self._ids = Random(f"{seed}:{space}"), ids
        self._objects, self._relations, self._names = [], {}, 0

    def next(self):
        """One in eight is bad, whenever it arrives."""
        if self.valid and self._random.random() < 1 / 8:
            return self._bad()
        command = {"space": self.space, **(self._change() if self.valid else self._creation())}
        if self._ids:
            command["id"] = f"command-{len(self.valid) + 1}"
        self.valid.append(command)
        return encoded(command)

    def never_sent(self):
        """It would be accepted, so it is for transactions that are aborted."""
        fields = {"name": self._name("aborted"), "columns": {"v": [0] * len(self._objects)}}
        return encoded({"type": "add_structure", "space": self.space, **fields})

    def _bad(self):
        about = {"space": self.space, "type": "remove_structure", "name": "nowhere"}
        choices = [about, about | {"typo": 1}, about | {"expected_version": 10**9}]
        return self._random.choice([*map(encoded, choices), b"{not json"])

    def _creation(self):
        self._objects = [self._name("x") for _ in range(24)]
        return {
            "type": "create_space",
            "objects": list(self._objects),
            "decision": self._labels(24),
            "beta": self._random.choice([0, 0.1, 0.3]),
            "models": MODELS,
            "encoding": self._random.choice(["ids", "roaring"]),
        }

    def _change(self):
        random, objects, relations = self._random, self._objects, self._relations
        possible = {
            "add_structure": len(relations) < 4,
            "replace_structure": relations,
            "remove_structure": relations,
            "label_objects": True,
            "add_objects": len(objects) < 40,
            "remove_objects": len(objects) > 12,
        }
        kind = random.choice([kind for kind, allowed in possible.items() if allowed])
        if kind == "remove_structure":
            fields = {"name": random.choice(list(relations))}
            del relations[fields["name"]]
        elif kind.endswith("structure"):
            name = self._name("a") if kind == "add_structure" else random.choice(list(relations))
            relations[name] = relation = random.choice(RELATIONS)
            columns = self._columns(relation, len(objects))
            fields = {"name": name, "relation": relation, "columns": columns}
        elif kind == "label_objects":
            fields = {"labels": dict(zip(random.sample(objects, 3), self._labels(3), strict=True))}
        elif kind == "add_objects":
            values = {name: self._columns(relation, 2) for name, relation in relations.items()}
            fields = {"objects": [self._name("x"), self._name("x")], "structures": values}
            fields["decision"] = self._labels(2)
            objects += fields["objects"]
        else:
            fields = {"objects": [objects.pop(random.randrange(len(objects))) for _ in range(2)]}
        return {"type": kind, **fields}

    def _columns(self, relation, count):
        values = [self._random.randrange(9) for _ in range(count)]
        return {"v": [[v, v + 2] for v in values] if relation["kind"] == "tolerance" else values}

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
