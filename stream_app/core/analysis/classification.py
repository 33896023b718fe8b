"""Deciding new rows: they get the votes that unlabelled objects would, and are not kept."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from stream_app.core.analysis.decisions import abstentions, accepted, empty_fold
from stream_app.core.approximation.votes import judge
from stream_app.core.inputs.coding import Coded
from stream_app.core.inputs.columns import blaming
from stream_app.core.kernels.arrow import arrow_of, text_of
from stream_app.core.kernels.bits import WORD, Bits, Integers, pack, positions_of, widened
from stream_app.core.limits import LIMITS
from stream_app.core.objects.ids import Ids
from stream_app.core.objects.naming import read_ids
from stream_app.core.objects.population import Population
from stream_app.core.relations.counts import Counts, from_table
from stream_app.core.relations.equivalence.granules import EquivalenceClasses
from stream_app.core.relations.tolerance import count_tolerated, estimate_seconds
from stream_app.core.relations.tolerance.granules import Ends, Neighbourhoods
from stream_app.core.state import State
from stream_app.core.steps import read_rows
from stream_app.errors import Code, Refusal


def classify(
    state: State, structures: Mapping[str, Mapping[str, Any]], objects: Any, model: str | None
) -> pa.Table:
    model, classes = state.approximations.model(model), state.population.classes
    if not state.structures:
        raise Refusal(Code.INVALID, "the space has no structures to classify with")
    ids = _name_rows(structures, objects)
    rows = len(ids)
    LIMITS.require("objects_times_classes", rows * len(classes))
    room = (rows // WORD + 1) * WORD
    everyone = pack(widened(np.ones(rows, np.bool_), room))

    fold = empty_fold([model], len(classes), len(everyone))
    fold.tally = tally = np.zeros((len(classes), room), np.uint16)
    for name, values in read_rows(state, structures, ids):
        granules = state.structures[name].granules
        if isinstance(granules, Neighbourhoods):
            assert not isinstance(values, Coded)
            codes: Integers = np.arange(room, dtype=np.uint32)
            counts, known = _count_neighbours(granules, values, state.population), room
        else:
            assert isinstance(values, Coded)
            # Unseen values open granules in a copy. These have no counts, so they know nothing.
            copy = EquivalenceClasses(
                granules.codes[:0], granules.counts, [k.copy() for k in granules.keys]
            )
            copy.admit(values, np.arange(rows), room)
            codes, counts, known = copy.codes, copy.counts, copy.size
        fold.include(judge(counts, known, len(classes), state.rule).spread(codes, everyone))
    fold.settle(everyone)

    reasons = abstentions(fold, model, everyone)
    columns = {
        "object": ids.take(np.arange(rows)),
        "class": _names(classes, accepted(fold, model), rows),
        "reason": _names([reason.value for reason in reasons], reasons.values(), rows),
    }
    for label, votes in zip(classes, tally, strict=True):
        columns[f"votes/{label}"] = arrow_of(votes[:rows])
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _name_rows(structures: Mapping[str, Mapping[str, Any]], objects: Any) -> Ids:
    if objects is not None:
        with blaming("objects"):
            return Ids(0, read_ids(objects))
    # A column without a length, or with another one, is refused when it is read.
    columns = (column for given in structures.values() for column in given.values())
    return Ids.counting(next((len(column) for column in columns if hasattr(column, "__len__")), 0))


def _count_neighbours(granules: Neighbourhoods, ends: Ends, population: Population) -> Counts:
    members, rows, classes = (
        np.flatnonzero(population.labels),
        ends.shape[1],
        len(population.classes),
    )
    columns = list(np.concatenate([ends, granules.ends[:, members]], axis=1))
    LIMITS.require("tolerance_objects_times_classes", rows * classes)
    work = estimate_seconds(columns, granules.thresholds, rows, len(members), classes)
    LIMITS.require("estimated_tolerance_seconds", work)
    labels = population.labels[members].astype(np.int64) - 1
    new, known = np.arange(rows), np.arange(len(members)) + rows
    table = np.ones((rows, classes + 1), np.uint32)
    table[:, 1:] = count_tolerated(columns, granules.thresholds, new, known, labels, classes)
    return from_table(table)


def _names(names: list[str], disjoint_sets: Iterable[Bits], rows: int) -> pa.Array:
    """For each row, the name of the set that holds it, or null."""
    chosen = np.zeros(rows, np.int32)
    for number, bits in enumerate(disjoint_sets, 1):
        chosen[positions_of(bits)] = number
    return pa.concat_arrays([pa.nulls(1, pa.large_string()), text_of(names)]).take(arrow_of(chosen))
