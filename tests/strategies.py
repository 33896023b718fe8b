"""Hypothesis strategies for cells, relations and new spaces, rich in ties and in awkward cells."""

import os
import random

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

LABELS = ["a", "b", "c", "é", 1, "1", 2, True, None]
BETAS = [0, 0.1, 0.2, 0.25, 0.3, 1 / 3, 0.4, 0.49]
KINDS = ["bins", "tolerance", "unstated", "equivalence"]
CONSENSUS = [f"consensus:{theta}" for theta in ("0.51", "0.6", "0.75", "0.8", "1")]

WHOLE_CELLS = [0, 1, 1.0, "1", True, None, False, -0.0, 2, -3, "", "x", "x y", "null", "true"]
HUGE = [2**53 + 1, 2**53 + 2, 2**63 - 1, -(2**63)]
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
        max_examples=examples * int(os.environ.get("TEST_DEPTH", "1")),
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
        kinds += [[0, 1, 2, None], [1, *HUGE], mixed + HUGE]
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
def relations(draw, kind, columns):
    if kind in ("unstated", "tolerance"):
        return draw(tolerances()) if kind == "tolerance" else None
    relation = draw(bins(columns)) if kind == "bins" else {"kind": kind}
    return relation | draw(st.sampled_from([{}, {}, {"missing": "value"}]))


def with_edges_if_empty(relation, columns):
    """`count` cannot choose edges for a column without values."""
    if "count" in (relation or {}) and any(set(cells) <= {None} for cells in columns.values()):
        cut = relation.pop("count")
        relation["edges"] = {column: [1] for column in cut} if isinstance(cut, dict) else [1]
    return relation


@st.composite
def structure_fields(draw, size):
    kind = draw(st.sampled_from(KINDS))
    width = draw(st.sampled_from([1, 1, 2, 3, 4, 5] if kind == "tolerance" else [1, 1, 2, 3]))
    names = list("pqrst"[:width])
    relation = draw(relations(kind, names))
    columns = {name: draw(column_cells(relation, name, size)) for name in names}
    relation = with_edges_if_empty(relation, columns)
    return {"columns": columns} | ({"relation": relation} if relation else {})


@st.composite
def creations(draw, space="s"):
    """A `create_space` command. The larger sizes cross the bounds of 64-bit words."""
    sizes = [st.integers(1, 12)] * 7 + [st.just(0), st.integers(13, 40)]
    sizes += [st.sampled_from([63, 64, 65]), st.just(129)]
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
    if draw(st.sampled_from([False, False, True])):
        command["classes"] = ["unused", "a", "b", "c", "é", 1, 2, True]
    models = draw(st.sampled_from(["all", "all", "some", "unstated"]))
    if models == "all":
        command["models"] = ["optimistic", "pessimistic", draw(st.sampled_from(CONSENSUS))]
    elif models == "some":
        command["models"] = draw(several(["optimistic", "pessimistic", *CONSENSUS], 3))
    return command
