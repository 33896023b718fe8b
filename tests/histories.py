"""Hypothesis strategies for JSON commands that fit a space as the oracle has it."""

from copy import deepcopy
from random import Random

from hypothesis import strategies as st

from tests.oracle import Oracle, records_of, spelled
from tests.strategies import (
    KINDS,
    LABELS,
    NUMBERS,
    column_cells,
    creations,
    relations,
    repeated,
    several,
    structure_fields,
    with_edges_if_empty,
)

STRUCTURE_NAMES = ["s1", "s2", "s3", "s4", "s5", "größe"]


def after(oracle, command):
    changed = deepcopy(oracle)
    changed.apply(command)
    return changed


def _one_in(draw, cases):
    return draw(st.sampled_from([False] * (cases - 1) + [True]))


def _is_number(cell):
    return cell is None or (type(cell) in (int, float) and abs(cell) <= 2**53)


def _reads(relation, column, cell):
    if relation is None:
        return not isinstance(cell, list) and (type(cell) is not float or cell.is_integer())
    if relation["kind"] == "tolerance":
        return isinstance(cell, list) or _is_number(cell)
    cut = relation.get("edges", relation.get("count", {}))
    if not isinstance(cut, dict) or column in cut:
        return _is_number(cell)
    return not isinstance(cell, list)


def _reads_all(relation, columns):
    return all(_reads(relation, name, cell) for name in columns for cell in columns[name])


def readers(oracle, name):
    """The relation of each structure on a stored column, and its name for the column."""
    return [
        (structure.relation, column)
        for structure in oracle.structures.values()
        for column, stored in structure.stored.items()
        if stored == name
    ]


@st.composite
def more_cells(draw, oracle, name, count):
    """Any cells that the column's structures can read, or ones it has, which join granules."""
    if not readers(oracle, name):
        return draw(repeated(st.sampled_from([None, 0, 1, 2.5]), count))
    relation, column = draw(st.sampled_from(readers(oracle, name)))
    anything, known = column_cells(relation, column, count), oracle.cells(name)[:20]
    cells = draw(anything | repeated(st.sampled_from(known), count) if known else anything)
    if relation["kind"] != "tolerance":
        cells = [None if isinstance(cell, list) else cell for cell in cells]
    return [
        cell
        if all(_reads(*reader, cell) for reader in readers(oracle, name))
        else NUMBERS[len(str(cell)) % len(NUMBERS)]
        for cell in cells
    ]


def _relation_on(draw, columns):
    relation = draw(relations(draw(st.sampled_from(KINDS)), list(columns)))
    for each in (relation, draw(relations("tolerance", [])), {"kind": "equivalence"}):
        if _reads_all(each, columns):
            return {"relation": with_edges_if_empty(each, columns)} if each else {}
    return None


def _on_stored_columns(draw, oracle):
    """A follower, or a structure that brings what is there, or all but one cell of it."""
    names = draw(several(list(oracle.table), 3))
    columns = {name: oracle.cells(name) for name in names}
    if draw(st.booleans()):
        relation = _relation_on(draw, columns)
        return None if relation is None else {"columns": names, **relation}
    if any("/" in name for name in names):
        return None
    if oracle.ids and _one_in(draw, 3):
        columns[names[0]][-1:] = draw(more_cells(oracle, names[0], 1))
    relation = _relation_on(draw, columns)
    return None if relation is None else {"columns": columns, **relation}


def _structure(draw, oracle):
    fields = _on_stored_columns(draw, oracle) if oracle.table and not _one_in(draw, 2) else None
    if fields is None and _one_in(draw, 3):
        objects = draw(st.permutations(oracle.ids[-12:]))[draw(st.integers(0, 3)) :]
        return {"objects": objects, **draw(structure_fields(len(objects)))}
    return fields or draw(structure_fields(len(oracle.ids)))


def _pinned(oracle, fields):
    """Values by position must say which objects they mean, once some have come and some gone."""
    by_position = isinstance(fields["columns"], dict) and "objects" not in fields
    if by_position and oracle.gained and len(oracle.ids) < oracle.next_position:
        return fields | {"objects_as_of": oracle.version}
    return fields


def _add_structure(draw, oracle):
    name = next(name for name in STRUCTURE_NAMES if name not in oracle.structures)
    return _pinned(oracle, {"name": name, **_structure(draw, oracle)})


def _replace_structure(draw, oracle):
    name = draw(st.sampled_from(list(oracle.structures)))
    if draw(st.booleans()):
        fields = {"name": name, **_structure(draw, oracle)}
        table = after(oracle, {"type": "replace_structure", **fields})
        if all(_reads_all(s.relation, _values(table, s)) for s in table.structures.values()):
            return _pinned(oracle, fields)
    stored, count = oracle.structures[name].stored, len(oracle.ids)
    columns = {column: draw(more_cells(oracle, stored[column], count)) for column in stored}
    return _pinned(oracle, {"name": name, "columns": columns, "keep_relation": True})


def _values(oracle, structure):
    return {column: oracle.cells(name) for column, name in structure.stored.items()}


def _remove_structure(draw, oracle):
    return {"name": draw(st.sampled_from(list(oracle.structures)))}


def _some_objects(draw, oracle):
    """A few objects, a whole class (which then vanishes), or rarely everyone."""
    scope = draw(st.sampled_from(["few"] * 6 + ["class"] * 3 + ["all"]))
    if scope == "few":
        return draw(several(oracle.ids, 4))
    label = oracle.labels[draw(st.sampled_from(oracle.ids))]
    return [x for x in oracle.ids if scope == "all" or oracle.labels[x] == label]


def _labels(oracle, count):
    return repeated(st.sampled_from([*oracle.classes * 3, *LABELS]), count)


def _label_objects(draw, oracle):
    objects = _some_objects(draw, oracle)
    return {"labels": dict(zip(objects, draw(_labels(oracle, len(objects))), strict=True))}


def _newcomers(draw, oracle):
    count = draw(st.sampled_from([1, 2, 3, 5] * 4 + [60] * (len(oracle.ids) < 100)))
    fresh = range(1000 * oracle.version, 1000 * oracle.version + count)
    objects = list(fresh) if draw(st.booleans()) else [f"n{i}" for i in fresh]
    if oracle.removed and draw(st.booleans()):
        objects[-1] = draw(st.sampled_from(oracle.removed))
    assert not any(spelled(x) in oracle.labels for x in objects)
    return objects


def _add_objects(draw, oracle):
    """Structures that share a column may or may not agree on its new values."""
    objects = _newcomers(draw, oracle)
    values = {name: more_cells(oracle, name, len(objects)) for name in oracle.table}
    agreed = {name: draw(cells) for name, cells in values.items()}
    structures = {
        key: {
            column: draw(values[name]) if draw(st.booleans()) else agreed[name]
            for column, name in structure.stored.items()
        }
        for key, structure in oracle.structures.items()
        if not (structure.follows and draw(st.booleans()))
    }
    decision = draw(_labels(oracle, len(objects)))
    return {"objects": objects, "decision": decision, "structures": structures}


def _remove_objects(draw, oracle):
    return {"objects": _some_objects(draw, oracle)}


def _upsert(draw, oracle):
    """Objects repeat, so some leave and return, or join and leave, within the command."""
    objects = _some_objects(draw, oracle) if oracle.ids else []
    if not objects or draw(st.booleans()):
        objects += _newcomers(draw, oracle)
    objects += draw(st.lists(st.sampled_from(objects), max_size=4))
    objects = objects[draw(st.sampled_from([0, 0, -1])) :]
    count, fields = len(objects), {"objects": objects}
    if oracle.table and not _one_in(draw, 6):
        names = draw(several(list(oracle.table), 6) | st.just(list(oracle.table)))
        fields["columns"] = {name: draw(more_cells(oracle, name, count)) for name in names}
    if draw(st.booleans()):
        fields["decision"] = draw(_labels(oracle, count))
    if draw(st.booleans()):
        fields["remove"] = draw(repeated(st.sampled_from([False, False, True]), count))
    if _one_in(draw, 3):
        return fields
    chance, records = Random(draw(st.integers(0, 2**16))), records_of(fields)
    for record in records:
        values = {n: cell for n, cell in record.pop("values", {}).items() if chance.random() < 0.7}
        record |= {"values": values} if values else {}
        if chance.random() < 0.2:
            record.pop("label", None)
    return {"records": records}


def _cuts(chance, oracle):
    cuts = {"edges": {}, "values": {}}
    for name in chance.sample(list(oracle.table), min(len(oracle.table), chance.randint(1, 3))):
        cells = [*oracle.cells(name)[:20], None, "unseen"]
        numbers = {cell for cell in cells if cell is not None and _is_number(cell)}
        others = list(dict.fromkeys(cell for cell in cells if isinstance(cell, str | bool | None)))
        if numbers and chance.random() < 0.8:
            cuts["edges"][name] = sorted({*chance.choices(sorted(numbers), k=2)})
        if name not in cuts["edges"] or chance.random() < 0.3:
            cuts["values"][name] = chance.sample(others, chance.randint(1, 2))
    return {part: named for part, named in cuts.items() if named}


def _put_model(draw, oracle):
    chance, classes = Random(draw(st.integers(0, 2**16))), oracle.classes
    fields = {"first": True} if chance.random() < 0.3 else {}
    if fields and chance.random() < 0.5:
        return fields | {"name": chance.choice(oracle.models)}
    kinds = ["optimistic", "pessimistic", "consensus:0.6", *["learned"] * 5 * bool(oracle.table)]
    kind = chance.choice(kinds)
    fields |= chance.choice([{"name": kind}, {"name": "own", "kind": kind}])
    for setting in ("beta", "lower_beta", *["upper_beta"] * kind.endswith("istic")):
        betas = {c: chance.choice([0, 0.1, 0.25, 0.4]) for c in classes if chance.random() < 0.6}
        fields |= chance.choice([{}, {setting: betas}, {setting: chance.choice([0, 0.2, 0.45])}])
    fields |= chance.choice([{}, {}, {"min_support": chance.randint(1, 3)}])
    if kind == "learned":
        fields["structures"] = [_cuts(chance, oracle) for _ in range(chance.randint(1, 5))]
        fields["leads"] = {
            c: {"lower": chance.choice([1, 1, 2, None]), "upper": chance.choice([0, 0, -1, None])}
            for c in classes[chance.random() < 0.2 :]
        }
    return fields


def _remove_model(draw, oracle):
    return {"name": draw(st.sampled_from(oracle.models))}


@st.composite
def next_commands(draw, oracle, space="s"):
    """A command that is valid for the oracle's state at the time of the draw."""
    makers = []
    if any(name not in oracle.structures for name in STRUCTURE_NAMES):
        makers += [_add_structure] * (6 if len(oracle.structures) < 3 else 1)
    makers += [_upsert] * 4 + [_add_objects] * 2
    if any(len(oracle.bringers(name)) > 1 for name in oracle.table):
        makers += [_add_objects] * 6
    if oracle.ids:
        makers += [_label_objects, _remove_objects]
    if oracle.structures:
        makers += [_replace_structure] * 2 + [_remove_structure]
    is_unlearnt = oracle.table and all("leads" not in d for d in oracle.definitions.values())
    makers += [_put_model] * (5 if is_unlearnt else 1) + [_remove_model] * (len(oracle.models) > 1)
    # Hypothesis would favour the first, and repeat itself.
    maker = Random(f"{draw(st.integers(0, 2**16))} {oracle.version}").choice(makers)
    return {"type": maker.__name__.removeprefix("_"), "space": space, **maker(draw, oracle)}


@st.composite
def spoilt_upserts(draw, oracle, space="s"):
    """An upsert whose last record alone is at fault, and the code of its refusal."""
    faults = [({"values": {"no such column": 1}}, "unknown_column")]
    if oracle.allowed:
        faults.append(({"label": "typo"}, "bad_value"))
    for name in oracle.table:
        for cell in ("text", [1, 2]):
            if not all(_reads(*reader, cell) for reader in readers(oracle, name)):
                faults.append(({"values": {name: cell}}, "bad_value"))
    fault, code = draw(st.sampled_from(faults[::-1]))
    records = [*records_of(_upsert(draw, oracle)), {"object": "at fault", **fault}]
    return {"type": "upsert", "space": space, "records": records}, code


@st.composite
def histories(draw, space="s", max_commands=10):
    """A space's whole log: its creation, then valid commands."""
    oracle = Oracle()
    commands = [draw(creations(space))]
    for _ in range(max_commands - 1 - draw(st.integers(0, max_commands - 2))):
        oracle.apply(commands[-1])
        commands.append(draw(next_commands(oracle, space)))
    return commands
