"""The commands in the fixtures. A space is named after the function that gives its commands."""

import pyarrow as pa

from tests.contract.samples import TOLERANCE

OBJECTS = 12
LEARNED = {
    "lower_beta": 0.2,
    "structures": [
        {"edges": {"size": [0.4]}},
        {"edges": {"cut": [3]}, "values": {"word": ["a", None]}},
    ],
    "leads": {"low": {"lower": 1, "upper": 0}, "high": {"lower": None, "upper": -1}},
    "learning": {"beta": 0.1, "seed": 0, "positions": 15, "share": 0.5, "worth": {"size": 1.0}},
}


def by_name():
    return _every_command([f"x{n}" for n in range(OBJECTS)], list, "ids")


def by_number():
    """Its columns travel as Arrow."""
    first, *rest = _every_command([str(n + 1) for n in range(OBJECTS)], pa.array, "roaring")
    return [first | {"objects": None}, *rest]


def _every_command(ids, column, encoding):
    def structure(name, cell, **fields):
        columns = {name: column([cell(n) if n != 7 else None for n in range(OBJECTS)])}
        return {"type": "add_structure", "name": name, "columns": columns, **fields}

    decision = column([["low", "high", "high"][n // 4] if n != 5 else None for n in range(OBJECTS)])
    models = ["optimistic", "pessimistic", "consensus:0.6"]
    settings = {"beta": 0.25, "min_support": 2, "models": models, "encoding": encoding}
    values = {"word": "b", "size": 0.25, "cut": 3, "span": [1.0, 2.0]}
    joining = {name: {name: column([value])} for name, value in values.items()}
    records = [{"object": ids[1], "values": {"cut": None}}, {"object": ids[4], "remove": True}]
    by_columns = {"columns": {"word": column(["c", "d"])}, "remove": column([False, False])}
    missing_is_value = {"kind": "equivalence", "missing": "value"}
    return [
        {"type": "create_space", "objects": ids, "decision": decision} | settings,
        structure("flag", lambda n: n % 2 == 0, source={"made": "for the fixture"}),
        structure("word", lambda n: "abc"[n % 3], relation=missing_is_value),
        structure("size", lambda n: n / 8, relation={"kind": "bins", "count": 3}),
        structure("cut", lambda n: n, relation={"kind": "bins", "edges": [2.5, 6]}),
        structure("span", lambda n: [n / 4, n / 4 + 1], relation=TOLERANCE),
        structure("word", lambda n: "abc"[n // 5])
        | {"type": "replace_structure", "keep_relation": True},
        {"type": "remove_structure", "name": "flag", "expected_version": 7},
        {"type": "add_objects", "objects": ["new"], "decision": ["mid"], "structures": joining},
        {"type": "label_objects", "labels": {ids[5]: "high", ids[0]: None}},
        {"type": "remove_objects", "objects": column(ids[2:4])},
        {"type": "add_structure", "name": "both", "columns": ["word", "cut"]},
        {"type": "add_structure", "name": "few", "objects": column([ids[9], ids[1]])}
        | {"columns": {"word": column([1, 2])}},
        {"type": "upsert", "records": [*records, {"object": ids[2], "label": "low"}]},
        {"type": "upsert", "objects": column([ids[6], "newer"]), **by_columns},
        {"type": "put_model", "name": "learned", "first": True, **LEARNED},
        {"type": "put_model", "name": "own", "kind": "optimistic", "upper_beta": {"low": 0.1}},
        {"type": "remove_model", "name": "pessimistic"},
        {"type": "label_objects", "labels": {ids[0]: "low"}},
    ]


def clashing():
    """What format 1 accepted, and later formats refuse or would read in another way."""

    def put(name, relation=None, kind="add_structure", **columns):
        fields = {"type": kind, "name": name, "columns": columns}
        return fields | ({"relation": relation} if relation else {})

    def joining(id, label, **other):
        cells = dict.fromkeys(["first", "cut", "pair", "near", "other"], 2) | other
        structures = {name: {"v": [cell]} for name, cell in cells.items()}
        structures["pair"]["w"] = [None]
        structures |= {"empty": {"e": [len(id)]}, "lookalike": {"cut/v": ["b"]}}
        fields = {"objects": [id], "decision": [label], "structures": structures}
        return {"type": "add_objects", **fields}

    v, halves = [1, 1, 2, 2, None, None, 3, None], {"kind": "bins", "count": 2}
    decision = ["low", "low", "high", None, "high", "high", "low", None]
    return [
        {"type": "create_space", "objects": list("abcdefgh"), "decision": decision, "beta": 0}
        | {"models": ["optimistic", "pessimistic", "consensus:0.6"]},
        put("first", v=v),
        put("cut", halves, v=pa.array(v, pa.float64())),
        put("pair", v=v, w=["x", None, None, None, "y", "y", None, "y"]),
        put("near", TOLERANCE, v=[[cell, cell] for cell in v]),
        put("other", v=[True, *v[1:]]),
        put("empty", halves, e=[None] * 8),
        put("lookalike", **{"cut/v": list("aabbccdd")}),
        joining("i", "high"),
        joining("new", None, cut=0.5, near=[1, 2]),
        put("first", kind="replace_structure", v=[None, None, *v]),
        joining("k", "low", first="text", pair=None),
        {"type": "remove_objects", "objects": ["a", "e"]},
        joining("a", "high", first=None, other=1),
        put("late", v=[*v, None, 1]),
        put("cut", kind="replace_structure", v=[3, 1, *v]),
        put("empty", halves, "replace_structure", e=[None] * 10),
        {"type": "remove_structure", "name": "pair"},
        put("pair", halves, v=[*v, None, 1]),
    ]


def aged():
    """It is compacted, which renumbers it, and then lives long enough for a worker's checkpoint."""
    relabel = (
        {"type": "label_objects", "labels": {"x0": ["low", "high"][n % 2]}} for n in range(40)
    )
    return [*by_name(), {"type": "remove_objects", "objects": ["x7", "x8"]}], list(relabel)


FOLDERS = {"format-1-clashing": [clashing], "format-2": [by_name, by_number]}
