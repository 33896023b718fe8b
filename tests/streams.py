"""Long seeded runs of small commands, each of which drives the engine past one of its bounds."""

from random import Random

from tests.core.driving import TOLERANCE
from tests.oracle import Oracle
from tests.sampling import quick_only

MODELS = ["optimistic", "pessimistic", "consensus:0.6"]
EQUIVALENCE = {"kind": "equivalence"}


def _start(size, chance, beta=0.25, min_support=1):
    objects, decision = [f"x{n}" for n in range(size)], chance.choices(["a", "b", None], k=size)
    settings = {"beta": beta, "min_support": min_support, "models": MODELS}
    return {"type": "create_space", "objects": objects, "decision": decision, **settings}


def _brings(name, cells, relation=EQUIVALENCE):
    return {"type": "add_structure", "name": name, "columns": {name: cells}, "relation": relation}


def _follows(name, columns, relation=EQUIVALENCE):
    return {"type": "add_structure", "name": name, "columns": columns, "relation": relation}


def _bins(column, *edges, **missing):
    return {"kind": "bins", "edges": {column: list(edges)}, **missing}


def _upsert(*records):
    return {"type": "upsert", "records": list(records)}


def _record(number, chance, **values):
    return {"object": f"x{number}", "values": values, "label": chance.choice(["a", "a", "b", None])}


def _removal(number):
    return {"object": f"x{number}", "remove": True}


def hot_granules(chance):
    """At beta 0, one label turns the vote of thousands of members, who also come and go."""
    size = 3000
    yield _start(size, chance, beta=0) | {"decision": ["a", "b", None] * (size // 3)}
    yield _brings("p", [n % 3 for n in range(size)])
    yield _brings("q", [n % 2 for n in range(size)], _bins("q", 0))
    yield _follows("pq", ["p", "q"])
    for _ in range(40):
        n, other = chance.sample(range(size + 100), 2)
        yield _upsert({"object": f"x{n}", "label": "ba"[n % 3 % 2], "values": {"p": n % 3}})
        yield _upsert({"object": f"x{other}", "label": None, "values": {"p": chance.randrange(4)}})
        yield _upsert(chance.choice([_removal(n), {"object": f"x{n}", "label": None}]))


def values_one_by_one(chance):
    """From no objects to more objects and distinct values than a byte counts."""
    yield _start(0, chance)
    for name in "pqr":
        yield _brings(name, [], _bins("r", *range(0, 300, 7)) if name == "r" else EQUIVALENCE)
    yield _follows("all", ["p", "q", "r"], EQUIVALENCE | {"missing": "value"})
    yield _follows("both", ["p", "q"])
    yield _upsert({"object": "only gaps", "label": "a"})
    for n in range(330):
        yield _upsert(_record(n, chance, p=n, q=f"text {n}", r=n + 0.5))
        if n % 5 == 0:
            old = chance.randrange(n + 1)
            yield _upsert(_record(chance.randrange(n + 1), chance, p=old, q=f"text {old}"))


def thousands_of_numbers(chance):
    """Few values become all-distinct ones in batches, and then few again."""
    size = 7000
    yield _start(size, chance)
    yield _brings("p", [n % 4 for n in range(size)])
    yield _brings("q", [n * 0.25 for n in range(size)])
    yield _follows("cut", ["p", "q"], {"kind": "bins", "edges": {"p": [2, 4e6], "q": [900]}})
    for spread in (1000, 0):
        for start in range(0, size, 700):
            numbers = chance.sample(range(start, start + 750), 750)
            columns = {"p": [n * spread for n in numbers], "q": [n * spread / 8 for n in numbers]}
            yield {"type": "upsert", "objects": [f"x{n}" for n in numbers], "columns": columns}
            for n in chance.sample(range(size), 2):
                yield _upsert(_record(n, chance, p=start * spread, q=chance.random()))


def all_distinct(chance):
    """Granules empty and are made anew far more often than there are objects."""
    yield _start(70, chance)
    yield _brings("p", list(range(70)))
    yield _brings("q", [str(n) for n in range(70)])
    yield _follows("pq", ["q", "p"])
    for step in range(300):
        value = chance.choice([step * 10**9, step * 10**9, chance.randrange(70), None])
        n = chance.randrange(75)
        yield _upsert(_removal(n) if step % 7 == 0 else _record(n, chance, p=value, q=str(value)))


def classes_come_and_go(chance):
    """There are more than a byte counts, then none, then a few that keep vanishing."""
    size = 300
    yield _start(size, chance, min_support=2)
    yield _brings("p", [n // 2 for n in range(size)])
    yield _brings("q", [[n % 40, n % 40 + 3] for n in range(size)], TOLERANCE)
    for start in range(0, size, 50):
        yield _upsert(*({"object": f"x{n}", "label": n} for n in range(start, start + 50)))
    yield _upsert(*({"object": f"x{n}", "label": None} for n in range(size)))
    for _ in range(80):
        labels = {f"x{chance.randrange(6)}": chance.choice([*"cdefg", None]) for _ in range(2)}
        leaving = [_removal(chance.randrange(6))] * (chance.random() < 0.3)
        yield _upsert(*leaving, *({"object": x, "label": label} for x, label in labels.items()))


def numbers_get_company(chance):
    """Columns of small integers get fractions, huge integers, booleans, text and intervals."""
    size = 80
    yield _start(size, chance)
    for name, relation in {"p": EQUIVALENCE, "q": TOLERANCE, "r": _bins("r", 1, 2**53)}.items():
        yield _brings(name, [n % 5 for n in range(size)], relation)
    yield _brings("s", [n / 4 % 3 for n in range(size)])
    scalars, spans, numbers = [0, 1, None], [0, 1, None], [0, 1, None]
    for scalar, span, number in [
        (300, 2.0, -300),
        (2**53 + 1, 0.5, 2**53),
        (2**53, [0, 1], 2**53 + 1),
        (0.5, [1, 1], 2**63 - 1),
        (True, [0.5, None], -(2**63)),
        ("1", [0, 2], 2),
        (1.0, [1e-9, 1e12], 3),
    ]:
        for pool, cell in ((scalars, scalar), (spans, span), (numbers, number)):
            pool += [cell, cell]
        for _ in range(14):
            p, q, r, s = map(chance.choice, (scalars, spans, numbers, scalars))
            yield _upsert(_record(chance.randrange(size + 10), chance, p=p, q=q, r=r, s=s))


def turnover(chance):
    """A few objects leave and return until their positions fill many words."""
    yield _start(12, chance)
    yield _brings("p", [n % 3 for n in range(12)])
    yield _follows("near", ["p"], TOLERANCE)
    yield _follows("cut", ["p"], _bins("p", 1, missing="value"))
    for _ in range(150):
        numbers = chance.choices(range(30), k=chance.choice([1, 2, 40]))
        cells = [0, 1, 2, 2.5, None]
        records = [(_removal(n), _record(n, chance, p=chance.choice(cells))) for n in numbers]
        yield _upsert(*map(chance.choice, records))


STREAMS = [
    hot_granules,
    values_one_by_one,
    thousands_of_numbers,
    all_distinct,
    classes_come_and_go,
    numbers_get_company,
    turnover,
]
SAMPLED = quick_only([hot_granules, classes_come_and_go, turnover], STREAMS)


def _own_models(columns):
    """Wide and narrow structures on every column, and thresholds that differ by side."""
    wide = {name: [0, 1, 2, 40, 900, 2**53] for name in columns}
    listed = {name: [None, True, "1", "text 3", "7"] for name in columns}
    structures = [{"edges": wide}, {"values": listed}, {"edges": wide, "values": listed}]
    structures += [{"edges": {name: [edge]}} for name in columns for edge in (0.5, 60)]
    leads = {"a": {"lower": 1, "upper": 0}, "b": {"lower": 2, "upper": -1}}
    yield {"name": "learned", "lower_beta": 0.45, "structures": structures, "leads": leads}
    yield {"name": "own", "kind": "optimistic", "lower_beta": 0.4, "upper_beta": {"a": 0.1}}


def commands_of(stream, space="s", seed=0):
    """More models are put in the midst of it, once both usual classes are there."""
    commands, oracle = list(stream(Random(seed))), Oracle()
    for command in commands:
        if command["type"] == "upsert" and {"a", "b"} <= set(oracle.classes):
            break
        oracle.apply(command)
    models = [{"type": "put_model", **each} for each in _own_models(oracle.table)]
    commands[oracle.version : oracle.version] = models
    return [command | {"space": space} for command in commands]
