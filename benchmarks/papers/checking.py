"""NACA on the same structures, and the check that it agrees with the engine."""

from collections.abc import Iterable

import numpy as np

from benchmarks.racing import require_equal
from stream_app import Space
from stream_app.naca import Ledger, Result, approximate
from stream_app.tables.planning import PlannedStructure


def from_scratch(ledger: Ledger, structures: Iterable[PlannedStructure]) -> Result:
    for structure in structures:
        ledger.add_structure(structure.name, structure.columns, structure.relation)
    return approximate(ledger)


def require_same_sets(space: Space, result: Result) -> None:
    ids = np.array(space.objects)
    for (model, label, side), bits in result.sets.items():
        members = ids[np.flatnonzero(np.unpackbits(bits))]
        require_equal(space.region(label, side, model), members, "the engine")
