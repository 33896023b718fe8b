"""The model by brute force, in fractions: slow, literal, and sharing no code with the product.

It takes valid JSON commands only.
"""

import json
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from pathlib import Path

CASES = Path(__file__).parent / "cases"
CASE_NAMES = sorted(path.name.split(".")[0] for path in CASES.glob("*.expected.jsonl"))
CLASS_MEASURES = ("accept", "defer", "conflict", "reject", "roughness")
DEFINITION = (
    "kind",
    "beta",
    "lower_beta",
    "upper_beta",
    "min_support",
    "structures",
    "leads",
    "learning",
)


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
    if isinstance(cell, list):
        low, high = map(identity, cell)
        return identity(None) if None in cell else low if low == high else (low, high)
    if cell is None or isinstance(cell, bool | str):
        return type(cell).__name__, cell
    return "number", str(exact(cell))


def same(first, second):
    return list(map(identity, first)) == list(map(identity, second))


def scalar(cell):
    """Of a cell that is no proper interval: [x, x] is x, and a missing end makes a gap."""
    return (None if None in cell else cell[0]) if isinstance(cell, list) else cell


def equal_frequency_edges(cells, count):
    values = sorted((cell for cell in map(scalar, cells) if cell is not None), key=exact)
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
    return {key: relation[key] for key in relation.keys() - {"count"}} | {"edges": edges}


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


def bin_in(cuts, column, cell):
    """None is no evidence."""
    edges, listed = cuts.get("edges", {}).get(column), cuts.get("values", {}).get(column, [])
    cell = None if isinstance(cell, list) and cell[0] != cell[1] else scalar(cell)
    if identity(cell) in map(identity, listed):
        return identity(cell)
    if type(cell) in (int, float):
        return sum(exact(edge) < exact(cell) for edge in edges or ())
    return None if cell is None or edges else 0


def records_of(upsert):
    if "records" in upsert:
        return upsert["records"]
    records = []
    for row, x in enumerate(upsert["objects"]):
        record = {"values": {name: cells[row] for name, cells in upsert.get("columns", {}).items()}}
        if "decision" in upsert:
            record["label"] = upsert["decision"][row]
        removed = "remove" in upsert and upsert["remove"][row]
        records.append({"object": x} | ({"remove": True} if removed else record))
    return records


@dataclass
class Structure:
    relation: dict  # resolved
    stored: dict  # the stored name by column
    follows: bool

    def granules(self, ids, table):
        rows = {
            x: [self._seen_as(column, table[name].get(x)) for column, name in self.stored.items()]
            for x in ids
        }
        if self.relation["kind"] == "tolerance":
            return {x: [y for y in ids if x == y or self._related(rows[x], rows[y])] for x in ids}
        counted = [x for x in ids if "missing" in self.relation or identity(None) not in rows[x]]
        return {x: [y for y in counted if rows[x] == rows[y]] for x in ids}

    def _seen_as(self, column, cell):
        if self.relation["kind"] == "tolerance":
            return interval(cell)
        if scalar(cell) is not None and column in self.relation.get("edges", {}):
            return sum(exact(edge) < exact(scalar(cell)) for edge in self.relation["edges"][column])
        return identity(cell)

    def _related(self, first, second):
        rule = self.relation
        pairs = zip(first, second, strict=True)
        verdicts = tuple(verdict(a, b, rule["similarity"]) for a, b in pairs)
        return tolerable(verdicts, rule["min_agree"], rule["max_oppose"], rule["max_unknown"])


class Oracle:
    """One space. `labels` and `positions` hold the present objects, in order.

    `table` has the cells by stored name and object, and lacks those that were never given.
    """

    def __init__(self):
        self.version = 0
        self.labels = {}
        self.positions = {}
        self.next_position = 0
        self.removed = []
        self.structures = {}
        self.table = {}
        self.gained = False

    @property
    def ids(self):
        return list(self.labels)

    @property
    def classes(self):
        return sorted(set(self.labels.values()) - {None})

    @property
    def models(self):
        return list(self.definitions)

    def apply(self, command):
        self.renamed, self._granules, self._votes = {}, {}, {}
        getattr(self, f"_{command['type']}")(command)
        self.version += 1
        own = [cuts for each in self.definitions.values() for cuts in each.get("structures", ())]
        kept = {name for cuts in own for named in cuts.values() for name in named}
        self.table = {n: cells for n, cells in self.table.items() if self.users(n) or n in kept}

    def cells(self, name):
        return [self.table[name].get(x) for x in self.labels]

    def users(self, name):
        return {key: each for key, each in self.structures.items() if name in each.stored.values()}

    def bringers(self, name):
        return [key for key, each in self.users(name).items() if not each.follows]

    def granule(self, structure, x):
        if structure not in self._granules:
            self._granules[structure] = self.structures[structure].granules(self.ids, self.table)
        return self._granules[structure][spelled(x)]

    def own_granule(self, cuts, x):
        """In a structure of a learned model."""
        if (key := json.dumps(cuts)) not in self._granules:
            names = {name for named in cuts.values() for name in named}
            rows = {y: [bin_in(cuts, n, self.table[n].get(y)) for n in names] for y in self.ids}
            counted = [y for y in self.ids if None not in rows[y]]
            self._granules[key] = {y: [z for z in counted if rows[y] == rows[z]] for y in rows}
        return self._granules[key][x]

    def votes(self, structure, x, model=None):
        """The classes for which the structure gives x a lower vote, and an upper vote."""
        if (structure, x, model) not in self._votes:
            self._votes[structure, x, model] = self.votes_of(self.granule(structure, x), model)
        return self._votes[structure, x, model]

    def votes_of(self, granule, model):
        definition, counts = self.definitions.get(model, {}), Counter(map(self.labels.get, granule))
        del counts[None]
        if counts.total() < definition.get("min_support", self.min_support):
            return set(), set(self.classes)

        def beta(side, c):
            given = (definition.get(name) for name in (side, "beta"))
            betas = (each.get(c) if isinstance(each, dict) else each for each in given)
            return next((exact(each) for each in betas if each is not None), self.beta)

        share = {c: Fraction(counts[c], counts.total()) for c in self.classes}
        lower = {c for c, p in share.items() if p >= 1 - beta("lower_beta", c)}
        return lower, {c for c, p in share.items() if p > beta("upper_beta", c)}

    def votes_under(self, model, x):
        if own := self.definitions[model].get("structures"):
            return [self.votes_of(self.own_granule(cuts, x), model) for cuts in own]
        return [self.votes(structure, x, model) for structure in self.structures]

    def sets(self):
        return {
            model: self._sets(definition, partial(self.votes_under, model))
            for model, definition in self.definitions.items()
        }

    def measures(self):
        return {
            model: self._measures(sets, self.structures or "structures" in self.definitions[model])
            for model, sets in self.sets().items()
        }

    def structure_measures(self):
        # Over one structure, either of the papers' models gives just its votes.
        def alone(name):
            return self._sets({"kind": "optimistic"}, lambda x: [self.votes(name, x)])

        return {name: self._measures(alone(name), True) for name in self.structures}

    def _sets(self, definition, votes_for):
        sets = {c: {"lower": [], "upper": []} for c in self.classes}
        for x in self.ids:
            lower, upper = (
                self.classes_of(definition, votes) if (votes := votes_for(x)) else ((), ())
            )
            for c in lower:
                sets[c]["lower"].append(x)
            for c in upper:
                sets[c]["upper"].append(x)
        return sets

    def classes_of(self, definition, votes):
        model, (lowers, uppers) = definition["kind"], zip(*votes, strict=True)
        cast = [c for classes in lowers for c in classes]
        if model == "learned":
            lower, upper = set(), set()
            for c in self.classes:
                lead = cast.count(c) - max((cast.count(d) for d in cast if d != c), default=0)
                least = definition["leads"].get(c, {"lower": None, "upper": None})
                lower |= {c} if least["lower"] is not None and lead >= least["lower"] else set()
                upper |= {c} if least["upper"] is None or lead >= least["upper"] else set()
            return lower, upper
        if model == "optimistic":
            return set.union(*lowers), set.intersection(*uppers)
        if model == "pessimistic":
            return set.intersection(*lowers), set.union(*uppers)
        theta = Fraction(model.removeprefix("consensus:"))
        lower = {c for c in cast if Fraction(cast.count(c), len(cast)) >= theta}
        return lower, {c for c in self.classes if not lower - {c}}

    def _measures(self, sets, has_structures):
        if not has_structures:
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
        models = command.get("models", ["optimistic", "pessimistic"])
        self.definitions = {name: {"kind": name} for name in models}
        self.allowed = command.get("classes")
        objects = command.get("objects") or range(1, len(command["decision"]) + 1)
        self._upsert({"objects": objects, "decision": command["decision"]})
        self.gained = False

    def _add_structure(self, command):
        name, columns, relation = command["name"], command["columns"], command.get("relation")
        before, follows = self.structures.get(name), isinstance(columns, list)
        if command.get("keep_relation") and not relation and set(columns) == set(before.stored):
            relation = before.relation
        ids = [spelled(x) for x in command.get("objects", self.ids)]
        stored = {
            column: column if follows else self._bring(name, column, ids, columns[column])
            for column in columns
        }
        values = {column: self.cells(stored[column]) for column in columns}
        self.structures[name] = Structure(resolved(relation, values), stored, follows)

    _replace_structure = _add_structure

    def _bring(self, structure, column, ids, cells):
        brought, before = dict(zip(ids, cells, strict=True)), self.structures.get(structure)
        name = before.stored.get(column, column) if before else column
        if name in self.table:
            if same(self.cells(name), map(brought.get, self.ids)):
                return name
            its_own = structure in self.users(name) and set(self.bringers(name)) <= {structure}
            if self.users(name) and not its_own:
                name = self._free_name(structure, column)
        self.table[name] = brought
        return name

    def _free_name(self, structure, column):
        names = (f"{structure}/{column}" + "'" * primes for primes in range(len(self.table) + 1))
        return next(name for name in names if name not in self.table)

    def _remove_structure(self, command):
        del self.structures[command["name"]]

    def _put_model(self, command):
        name, earlier = command["name"], self.definitions.get(command["name"])
        given = {field: command[field] for field in DEFINITION if command.get(field) is not None}
        if given or not (earlier and command.get("first")):
            self.definitions[name] = {"kind": earlier["kind"] if earlier else name} | given
        if command.get("first"):
            self.definitions = {name: None} | self.definitions

    def _remove_model(self, command):
        del self.definitions[command["name"]]

    def _upsert(self, command):
        records, there = records_of(command), set(self.labels)
        for record in records:
            x = spelled(record["object"])
            if record.get("remove"):
                for cells in (self.labels, *self.table.values()):
                    cells.pop(x, None)
            else:
                self.labels[x] = spelled(record.get("label", self.labels.get(x)))
                for name, cell in record.get("values", {}).items():
                    self.table[name][x] = cell
        for x in dict.fromkeys(spelled(record["object"]) for record in records):
            if x in self.labels and x not in there:
                self.positions[x], self.gained = self.next_position, True
                self.next_position += 1
            elif x in there and x not in self.labels:
                del self.positions[x]
                self.removed.append(x)
        self.labels = {x: self.labels[x] for x in self.positions}
        self.removed = [x for x in self.removed if x not in self.labels]

    def _label_objects(self, command):
        labels = command["labels"]
        self._upsert({"objects": list(labels), "decision": list(labels.values())})

    def _add_objects(self, command):
        given, columns = command.get("structures", {}), {}
        for key, structure in sorted(self.structures.items(), key=lambda item: item[1].follows):
            for column, name in list(structure.stored.items()) if key in given else ():
                cells = given[key][column]
                if not same(columns.setdefault(name, cells), cells) and not structure.follows:
                    copy = structure.stored[column] = self._free_name(key, column)
                    self.table[copy], columns[copy] = dict(self.table[name]), cells
                    self.renamed.setdefault(key, {})[column] = copy
        self._upsert(command | {"columns": columns})

    def _remove_objects(self, command):
        self._upsert({"objects": command["objects"], "remove": [True] * len(command["objects"])})
