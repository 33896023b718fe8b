"""The granules that give lower votes, as rules."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stream_app.core.kernels.arrow import arrow_of, text_of
from stream_app.core.kernels.bits import LOWER, WORD, bit_at, widened
from stream_app.core.kernels.counting import LABEL_BITS, LABEL_MASK
from stream_app.core.state import State
from stream_app.core.structure import Structure
from stream_app.errors import Code, Refusal, quoted

# Rules are the columns of an integer array with these rows.
Found = NDArray[np.int64]
_STRUCTURE, _GRANULE, _CLASS, _SUPPORT, _AGREEING = range(5)


def rules(state: State, min_support: int, label: str | int | None, limit: int | None) -> pa.Table:
    for name, number in (("min_support", min_support), ("limit", 0 if limit is None else limit)):
        if not isinstance(number, int | np.integer) or number < 0:
            message = f"{name} must be a whole number, 0 or more (got {quoted(number)})"
            raise Refusal(Code.INVALID, message)
    only = None if label is None else state.approximations.class_index(label)
    structures = list(state.structures.values())
    parts = [np.empty((5, 0), np.int64)]
    for number, structure in enumerate(structures):
        found = _voting_granules(state, structure, number)
        wanted = (found[_SUPPORT] >= min_support) & (only is None or found[_CLASS] == only)
        parts.append(_strongest_first(found[:, wanted])[:, :limit])
    found = _strongest_first(np.concatenate(parts, axis=1))[:, :limit]

    columns = {
        "structure": text_of(list(state.structures)).take(arrow_of(found[_STRUCTURE])),
        "condition": _conditions(state, found),
        "class": text_of(state.population.classes).take(arrow_of(found[_CLASS])),
        "support": arrow_of(found[_SUPPORT]),
        "confidence": arrow_of(found[_AGREEING] / found[_SUPPORT]),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _voting_granules(state: State, structure: Structure, number: int) -> Found:
    slots, counts = structure.granules.counts
    by_class = slots & LABEL_MASK > 0
    granules, classes = slots[by_class] >> LABEL_BITS, (slots[by_class] & LABEL_MASK) - 1
    support = np.bincount(granules, counts[by_class]).astype(np.int64)[granules]
    found = np.stack([np.full_like(granules, number), granules, classes, support, counts[by_class]])

    # Spreading the verdicts over one stand-in per granule gives the granules' own votes.
    words = structure.granules.size // WORD + 1
    stand_ins = widened(np.arange(structure.granules.size, dtype=np.uint32), words * WORD)
    lower = state.verdicts(structure).spread(stand_ins, ~np.zeros(words, np.uint64))[LOWER]
    found = found[:, bit_at(lower.reshape(-1), classes * len(stand_ins) + granules)]
    if not found.size:
        return found
    return found[:, structure.granules.without_repeats(found[_GRANULE], found[_CLASS])]


def _strongest_first(found: Found) -> Found:
    """The most agreeing members, then the fewest exceptions."""
    return found[:, np.lexsort([found[_SUPPORT], -found[_AGREEING]])]


def _conditions(state: State, found: Found) -> pa.LargeStringArray:
    structures = state.structures.values()
    order = np.argsort(found[_STRUCTURE], kind="stable")
    ends = np.cumsum(np.bincount(found[_STRUCTURE], minlength=len(structures)))
    groups = zip(structures, np.split(found[_GRANULE, order], ends), strict=False)
    texts = [state.conditions(each, granules) for each, granules in groups if len(granules)]
    return pa.concat_arrays([text_of([]), *texts]).take(arrow_of(np.argsort(order)))
