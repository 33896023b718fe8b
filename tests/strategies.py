"""Hypothesis strategies for valid JSON commands, rich in ties and in awkward cells."""

import random

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from tests.oracle import Oracle, spelled

LABELS = ["a", "b", "c", "é", 1, "1", 2, True, None]
BETAS = [0, 0.1, 0.2, 0.25, 0.3, 1 / 3, 0.4, 0.49]
CONSENSUS = [f"consensus:{theta}" for theta in ("0.51", "0.6", "0.75", "0.8", "1")]
STRUCTURE_NAMES = ["s1", "s2", "s3", "s4", "s5", "größe"]

WHOLE_CELLS = [0, 1, 1.0, "1", True, None, False, -0.0, 2, -3, "", "x", "x y", "null", "true"]
NUMBERS = [0, 1, 1.0, 2, 3, 7, -1, -0.0, 0.1, 0.2, 0.3, 2.5, -2.5, 1e-9, 1e12]

# Each grid has many pairs whose similarity equals a threshold, which floats would miss.
GRIDS = [
    [0, 1, 2, 3, 4, 5, 6],
    [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7],
    [-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3],
    [1000000.01, 1000000.02, 1000000.03, 1000000.04, 1000000.05],
    [1e-7, 2e-7, 3e-7, 4e-7, 5e-7],
]


def seeded(examples):
    """Shrinking a history takes minutes, so a failure is reported as it was found."""
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=HealthCheck,
    )


def several(values, most):
    return st.lists(st.sampled_from(values), min_size=1, max_size=most, unique=True)


@st.composite
def repeated(draw, cells, size):
    """`size` values from a small palette, so that granules have several members."""
    palette = draw(st.lists(cells, min_size=draw(st.sampled_from([3, 2, 1])), max_size=6))
    if size <= 12:
        return draw(st.lists(st.sampled_from(palette), min_size=size, max_size=size))
    # One seed for a long column keeps a history inside Hypothesis's budget of choices.
    chance = random.Random(draw(st.integers(0, 2**16)))
    return chance.choices(palette, [chance.random() ** 2 + 0.01 for _ in palette], k=size)


@st.composite
def intervals(draw, grid):
    low, high = sorted(draw(st.tuples(st.sampled_from(grid), st.sampled_from(grid))))
    return draw(st.sampled_from([[low, high]] * 8 + [low, None, [low, None], [None, high]]))


@st.composite
def column_cells(draw, relation, column, size):
    """Cells that `relation` allows in the column. None is the relation left unstated."""
    relation = relation or {}
    cut = relation.get("edges", relation.get("count", {}))
    if relation.get("kind") == "tolerance":
        # By name, so that objects added later fall on the same grid.
        cells = intervals(GRIDS[(ord(column[0]) + int(relation["similarity"] * 100)) % len(GRIDS)])
    elif not isinstance(cut, dict) or column in cut:
        cells = st.sampled_from([*NUMBERS, None])
    else:
        mixed = [*WHOLE_CELLS, 0.5, 0.1] if relation else WHOLE_CELLS
        kinds = [mixed, [0, 1, 2, 3], ["x", "y", "z", None], [True, False, None], WHOLE_CELLS[1:6]]
        cells = st.sampled_from(draw(st.sampled_from(kinds)))
    return draw(repeated(cells, size))


def tolerances():
    return st.fixed_dictionaries(
        {
            "kind": st.just("tolerance"),
            "similarity": st.sampled_from([0.5, 0.2, 0.25, 0.4, 0.6, 0.75, 1]),
            "min_agree": st.sampled_from([0.6, 0.51, 0.75, 0.8, 1]),
            "max_oppose": st.sampled_from([0.4, 0, 0.2, 0.25, 0.49]),
            "max_unknown": st.sampled_from([0.2, 0, 0.25, 0.4, 0.49]),
        }
    )


@st.composite
def bins(draw, columns):
    field, setting = draw(
        st.sampled_from([("count", st.integers(2, 6)), ("edges", several(NUMBERS, 4).map(sorted))])
    )
    if draw(st.booleans()):
        return {"kind": "bins", field: draw(setting)}
    cut = draw(several(columns, len(columns)))
    return {"kind": "bins", field: {column: draw(setting) for column in cut}}


@st.composite
def structure_fields(draw, size):
    kind = draw(st.sampled_from(["unstated", "equivalence", "bins", "tolerance"]))
    width = draw(st.sampled_from([1, 1, 2, 3, 4, 5] if kind == "tolerance" else [1, 1, 2, 3]))
    names = list("pqrst"[:width])
    relations = {
        "unstated": st.none(),
        "equivalence": st.builds(dict, kind=st.just("equivalence")),
        "bins": bins(names),
        "tolerance": tolerances(),
    }
    relation = draw(relations[kind])
    columns = {name: draw(column_cells(relation, name, size)) for name in names}
    return {"columns": columns} | ({"relation": relation} if relation else {})


@st.composite
def creations(draw, space="s"):
    """A `create_space` command. The larger sizes cross the bounds of 64-bit words."""
    sizes = [st.integers(1, 12)] * 8 + [st.integers(13, 40), st.sampled_from([63, 64, 65, 129])]
    size = draw(draw(st.sampled_from(sizes)))
    command = {
        "type": "create_space",
        "space": space,
        "decision": draw(repeated(st.sampled_from(LABELS), size)),
        "beta": draw(st.sampled_from(BETAS)),
    }
    naming = draw(st.sampled_from(["text", "text", "integers", "unstated"]))
    if naming != "unstated":
        command["objects"] = [f"x{i}" if naming == "text" else size - i for i in range(size)]
    if draw(st.booleans()):
        command["min_support"] = draw(st.integers(1, 4))
    models = draw(st.sampled_from(["all", "all", "some", "unstated"]))
    if models == "all":
        command["models"] = ["optimistic", "pessimistic", draw(st.sampled_from(CONSENSUS))]
    elif models == "some":
        command["models"] = draw(several(["optimistic", "pessimistic", *CONSENSUS], 3))
    return command


def _add_structure(draw, oracle):
    name = next(name for name in STRUCTURE_NAMES if name not in oracle.structures)
    return {"name": name, **draw(structure_fields(len(oracle.ids)))}


def _replace_structure(draw, oracle):
    return {**_remove_structure(draw, oracle), **draw(structure_fields(len(oracle.ids)))}


def _remove_structure(draw, oracle):
    return {"name": draw(st.sampled_from(list(oracle.structures)))}


def _some_objects(draw, oracle):
    """A few objects, a whole class (which then vanishes), or rarely everyone."""
    scope = draw(st.sampled_from(["few"] * 6 + ["class"] * 3 + ["all"]))
    if scope == "few":
        return draw(several(oracle.ids, 4))
    label = oracle.labels[draw(st.sampled_from(oracle.ids))]
    return [x for x in oracle.ids if scope == "all" or oracle.labels[x] == label]


def _labels(oracle):
    return st.sampled_from([*oracle.classes * 3, *LABELS])


def _label_objects(draw, oracle):
    objects = _some_objects(draw, oracle)
    labels = draw(repeated(_labels(oracle), len(objects)))
    return {"labels": dict(zip(objects, labels, strict=True))}


def _add_objects(draw, oracle):
    count = draw(st.sampled_from([1, 2, 3, 5] * 4 + [60] * (len(oracle.ids) < 100)))
    fresh = range(oracle.next_position + 1000, oracle.next_position + 1000 + count)
    objects = list(fresh) if draw(st.booleans()) else [f"n{i}" for i in fresh]
    if oracle.removed and draw(st.booleans()):
        objects[-1] = draw(st.sampled_from(oracle.removed))
    assert not any(spelled(x) in oracle.labels for x in objects)
    return {
        "objects": objects,
        "decision": draw(repeated(_labels(oracle), count)),
        "structures": {
            name: {
                column: draw(_more_cells(oracle, structure, column, count))
                for column in structure.columns
            }
            for name, structure in oracle.structures.items()
        },
    }


def _more_cells(oracle, structure, column, count):
    """Any cells that the column allows, or ones it has, which join existing granules."""
    anything = column_cells(None if structure.implicit else structure.relation, column, count)
    known = [structure.columns[column][x] for x in oracle.ids[:20]]
    return anything | repeated(st.sampled_from(known), count) if known else anything


def _remove_objects(draw, oracle):
    return {"objects": _some_objects(draw, oracle)}


@st.composite
def next_commands(draw, oracle, space="s"):
    """A command that is valid for the oracle's state at the time of the draw."""
    makers = []
    if any(name not in oracle.structures for name in STRUCTURE_NAMES):
        makers += [_add_structure] * (4 if len(oracle.structures) < 3 else 1)
    makers += [_add_objects]
    if oracle.ids:
        makers += [_label_objects, _remove_objects]
    if oracle.structures:
        makers += [_replace_structure, _remove_structure]
    maker = draw(st.sampled_from(makers))
    return {"type": maker.__name__.removeprefix("_"), "space": space, **maker(draw, oracle)}


@st.composite
def histories(draw, space="s", max_commands=10):
    """A space's whole log: its creation, then valid commands."""
    oracle = Oracle()
    commands = [draw(creations(space))]
    for _ in range(max_commands - 1 - draw(st.integers(0, max_commands - 2))):
        oracle.apply(commands[-1])
        commands.append(draw(next_commands(oracle, space)))
    return commands
