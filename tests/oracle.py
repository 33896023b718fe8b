"""The model by brute force, in fractions: slow, literal, and sharing no code with the product.

It takes valid JSON commands only.
"""

import json
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from pathlib import Path

CASES = Path(__file__).parent / "cases"
CASE_NAMES = sorted(path.name.split(".")[0] for path in CASES.glob("*.expected.jsonl"))
CLASS_MEASURES = ("accept", "defer", "conflict", "reject", "roughness")


def read_case(name):
    """A case's commands, and its expected sets by version."""

    def lines(suffix):
        return [json.loads(line) for line in (CASES / f"{name}{suffix}").read_text().splitlines()]

    return lines(".jsonl"), {line["version"]: line["sets"] for line in lines(".expected.jsonl")}


def exact(number):
    return Fraction(repr(number))


def spelled(value):
    return value if value is None or isinstance(value, str) else json.dumps(value)


def identity(cell):
    """Equal for 1 and 1.0, different for 1, "1" and true."""
    if cell is None or isinstance(cell, bool | str):
        return type(cell).__name__, cell
    return "number", str(exact(cell))


def equal_frequency_edges(cells, count):
    values = sorted((cell for cell in cells if cell is not None), key=exact)
    below_maximum = [value for value in values if exact(value) < exact(values[-1])]
    if not below_maximum:
        return []
    edges = [values[i * (len(values) - 1) // count] for i in range(1, count)]
    edges = [below_maximum[-1] if exact(edge) == exact(values[-1]) else edge for edge in edges]
    return list({exact(edge): edge for edge in edges}.values())


def resolved(relation, columns):
    """The relation made explicit, with bins as edges by column."""
    relation = relation or {"kind": "equivalence"}
    if relation["kind"] != "bins":
        return relation

    def by_column(setting):
        return setting if isinstance(setting, dict) else dict.fromkeys(columns, setting)

    edges = dict(by_column(relation.get("edges", {})))
    for column, count in by_column(relation.get("count", {})).items():
        edges[column] = equal_frequency_edges(columns[column], count)
    return {"kind": "bins", "edges": edges}


def interval(cell):
    ends = tuple(cell) if isinstance(cell, list) else (cell, cell)
    return None if None in ends else tuple(map(repr, ends))


def similarity(first, second):
    """Paper 2, Definition 1 and Remark 1."""
    (a, b), (c, d) = map(Fraction, first), map(Fraction, second)
    if a == b or c == d:
        return Fraction((a, b) == (c, d))
    shared = max(min(b, d) - max(a, c), 0)
    return shared / ((b - a) + (d - c) - shared)


@cache
def verdict(first, second, level):
    """Paper 2, Definition 3."""
    if first is None or second is None:
        return "unknown"
    return "agree" if similarity(first, second) >= exact(level) else "oppose"


@cache
def tolerable(verdicts, min_agree, max_oppose, max_unknown):
    """Paper 2, Definition 4."""
    return (
        Fraction(verdicts.count("agree"), len(verdicts)) >= exact(min_agree)
        and Fraction(verdicts.count("oppose"), len(verdicts)) <= exact(max_oppose)
        and Fraction(verdicts.count("unknown"), len(verdicts)) <= exact(max_unknown)
    )


@dataclass
class Structure:
    relation: dict  # resolved
    implicit: bool  # the command named no relation
    columns: dict  # column -> object -> cell
    _granules: dict = field(default_factory=dict)

    def granules(self, ids):
        if list(self._granules) != ids:
            rows = {x: [self._seen_as(column, x) for column in self.columns] for x in ids}
            self._granules = {
                x: [y for y in ids if x == y or self._related(rows[x], rows[y])] for x in ids
            }
        return self._granules

    def extend(self, ids, columns):
        self._granules = {}
        for column, cells in columns.items():
            self.columns.setdefault(column, {}).update(zip(ids, cells, strict=True))

    def _seen_as(self, column, x):
        cell = self.columns[column][x]
        if self.relation["kind"] == "tolerance":
            return interval(cell)
        if cell is not None and column in self.relation.get("edges", {}):
            return sum(exact(edge) < exact(cell) for edge in self.relation["edges"][column])
        return identity(cell)

    def _related(self, first, second):
        rule = self.relation
        if rule["kind"] != "tolerance":
            return first == second
        pairs = zip(first, second, strict=True)
        verdicts = tuple(verdict(a, b, rule["similarity"]) for a, b in pairs)
        return tolerable(verdicts, rule["min_agree"], rule["max_oppose"], rule["max_unknown"])


class Oracle:
    """One space. `labels` and `positions` hold the present objects, in order."""

    def __init__(self):
        self.version = 0
        self.labels = {}
        self.positions = {}
        self.next_position = 0
        self.removed = []
        self.structures = {}

    @property
    def ids(self):
        return list(self.labels)

    @property
    def classes(self):
        return sorted(set(self.labels.values()) - {None})

    def apply(self, command):
        getattr(self, f"_{command['type']}")(command)
        self.version += 1
        self._votes = {}

    def granule(self, structure, x):
        return self.structures[structure].granules(self.ids)[spelled(x)]

    def votes(self, structure, x):
        """The classes for which the structure gives x a lower vote, and an upper vote."""
        if (structure, x) not in self._votes:
            counts = Counter(self.labels[y] for y in self.granule(structure, x))
            del counts[None]
            if counts.total() < self.min_support:
                lower, upper = set(), set(self.classes)
            else:
                share = {c: Fraction(counts[c], counts.total()) for c in self.classes}
                lower = {c for c, p in share.items() if p >= 1 - self.beta}
                upper = {c for c, p in share.items() if p > self.beta}
            self._votes[structure, x] = lower, upper
        return self._votes[structure, x]

    def sets(self):
        return {model: self._sets(model, list(self.structures)) for model in self.models}

    def measures(self):
        return {model: self._measures(sets) for model, sets in self.sets().items()}

    def structure_measures(self):
        # Over one structure, either of the papers' models gives just its votes.
        return {name: self._measures(self._sets("optimistic", [name])) for name in self.structures}

    def _sets(self, model, structures):
        sets = {c: {"lower": [], "upper": []} for c in self.classes}
        for x in self.ids if structures else []:
            lower, upper = self._classes_of(model, [self.votes(s, x) for s in structures])
            for c in lower:
                sets[c]["lower"].append(x)
            for c in upper:
                sets[c]["upper"].append(x)
        return sets

    def _classes_of(self, model, votes):
        lowers, uppers = zip(*votes, strict=True)
        if model == "optimistic":
            return set.union(*lowers), set.intersection(*uppers)
        if model == "pessimistic":
            return set.intersection(*lowers), set.union(*uppers)
        theta = Fraction(model.removeprefix("consensus:"))
        cast = [c for classes in lowers for c in classes]
        lower = {c for c in cast if Fraction(cast.count(c), len(cast)) >= theta}
        return lower, {c for c in self.classes if not lower - {c}}

    def _measures(self, sets):
        if not self.structures:
            return {"dependence": None, "classes": {c: dict.fromkeys(CLASS_MEASURES) for c in sets}}
        classes = {}
        for c, pair in sets.items():
            lower, upper = set(pair["lower"]), set(pair["upper"])
            classes[c] = {
                "accept": len(lower & upper),
                "defer": len(upper - lower),
                "conflict": len(lower - upper),
                "reject": len(set(self.ids) - lower - upper),
                "roughness": 1 - Fraction(len(lower & upper), len(upper)) if upper else Fraction(1),
            }
        accepted = sum(measures["accept"] for measures in classes.values())
        dependence = Fraction(accepted, len(self.ids)) if self.ids else None
        return {"dependence": dependence, "classes": classes}

    def _create_space(self, command):
        self.beta = exact(command["beta"])
        self.min_support = command.get("min_support", 1)
        self.models = command.get("models", ["optimistic", "pessimistic"])
        objects = command.get("objects") or range(1, len(command["decision"]) + 1)
        self._add_objects({"objects": objects, "decision": command["decision"]})

    def _add_structure(self, command):
        relation, columns = command.get("relation"), command["columns"]
        structure = Structure(resolved(relation, columns), relation is None, {})
        structure.extend(self.ids, columns)
        self.structures[command["name"]] = structure

    _replace_structure = _add_structure

    def _remove_structure(self, command):
        del self.structures[command["name"]]

    def _label_objects(self, command):
        for x, label in command["labels"].items():
            self.labels[x] = spelled(label)

    def _add_objects(self, command):
        ids = [spelled(x) for x in command["objects"]]
        for x, label in zip(ids, command["decision"], strict=True):
            self.labels[x] = spelled(label)
            self.positions[x] = self.next_position
            self.next_position += 1
        self.removed = [x for x in self.removed if x not in self.labels]
        for name, structure in self.structures.items():
            structure.extend(ids, command["structures"][name])

    def _remove_objects(self, command):
        for x in map(spelled, command["objects"]):
            del self.labels[x], self.positions[x]
            self.removed.append(x)
