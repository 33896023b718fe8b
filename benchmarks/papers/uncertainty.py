"""Paper 2, Table 3: roughness and dependence of one structure and of both models."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.papers.checking import from_scratch, require_same_sets
from benchmarks.papers.inputs import extended, plan_of
from stream_app import Space
from stream_app.core.approximation.models import PAPER_MODELS
from stream_app.naca import Ledger
from stream_app.tables.planning import PlannedStructure

# The class whose roughness is measured. The paper calls both "Very Low" and "A" only "1", and
# does not give its coding, so these two are guesses.
TARGETS = {
    "immunotherapy": "0",
    "user-knowledge": "Very Low",
    "transfusion": "0",
    "wine-red": "3",
    "letter": "A",
    "wine-white": "3",
}
SAMPLED = {"letter": 3400}
# The paper does not state these for its table. The thresholds are those of its Example 1.
RELATIVE_ERROR = 0.05
MISSING_RATE = 0.1
RELATION = {
    "kind": "tolerance",
    "similarity": 0.5,
    "min_agree": 0.6,
    "max_oppose": 0.4,
    "max_unknown": 0.2,
}
ORDER = ("optimistic", "single", "pessimistic")


class Uncertainty(NamedTuple):
    """Each measure in `ORDER`."""

    roughness: list[float]
    dependence: list[float]


def run(folder: Path, name: str) -> Uncertainty:
    decision, halves = _incomplete_intervals(folder, name)
    space = extended(Space(decision, 0), halves)
    require_same_sets(space, from_scratch(Ledger(None, decision, 0, 1, PAPER_MODELS), halves))

    found = Uncertainty([], [])
    for model in ORDER:
        measures = space.structure_measures("B1") if model == "single" else space.measures(model)
        roughness = measures["classes"][TARGETS[name]]["roughness"]
        assert roughness is not None
        assert measures["dependence"] is not None
        found.roughness.append(roughness)
        found.dependence.append(measures["dependence"])
    if found != (sorted(found.roughness), sorted(found.dependence, reverse=True)):
        raise SystemExit(f"The measures of {name} are out of the paper's order: {found}")
    return found


def _incomplete_intervals(folder: Path, name: str) -> tuple[pa.Array, list[PlannedStructure]]:
    """The decision, and one structure for each half of the columns."""
    plan, random = plan_of(folder, name, relative_error=RELATIVE_ERROR), np.random.default_rng(0)
    assert plan.decision is not None
    objects, width = len(plan.decision), len(plan.structures)
    rows = np.sort(random.permutation(objects)[: SAMPLED.get(name)])
    cells = width * len(rows)
    gaps = random.permutation(cells).reshape(width, -1) < int(MISSING_RATE * cells)
    columns = [
        (each.name, each.columns[each.name].take(pa.array(rows, mask=missing)))
        for each, missing in zip(plan.structures, gaps, strict=True)
    ]
    halves = {"B1": columns[: width // 2], "B2": columns[width // 2 :]}
    return plan.decision.take(rows), [
        replace(plan.structures[0], name=half, columns=dict(members), relation=RELATION)
        for half, members in halves.items()
    ]
