"""Deciding new rows: they get the votes that unlabelled objects would, and are not kept."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

import numpy as np
import pyarrow as pa

from stream_app.core.analysis.abstentions import abstentions, empty_fold
from stream_app.core.approximation.sets import accepted
from stream_app.core.approximation.verdicts import judge
from stream_app.core.inputs.columns import Columns, blaming
from stream_app.core.kernels.arrow import arrow_of, text_of
from stream_app.core.kernels.bits import WORD, Bits, pack, positions_of, widened
from stream_app.core.limits import LIMITS
from stream_app.core.objects.ids import Ids
from stream_app.core.objects.naming import checked_ids
from stream_app.core.relations.protocol import Overlapping, Relation
from stream_app.core.state import State
from stream_app.core.steps.checks import require_counts_fit
from stream_app.core.steps.objects import by_stored_column
from stream_app.core.table.columns import Column, Place
from stream_app.core.table.storing import column_of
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
    given, shared = {}, dict[str, Any]()
    for name, column, stored, cells in by_stored_column(state, structures, ids):
        if not state.structures[name].description.get("follows"):
            given[name, column] = cells
        shared.setdefault(stored, cells)
    for name, structure in state.structures.items():
        require_counts_fit(LIMITS, structure.relation, rows, len(classes))
        guests = []
        for column, stored in zip(structure.description["columns"], structure.columns, strict=True):
            cells = given.get((name, column), shared.get(stored, [None] * rows))
            guests.append(_guests(structure.relation, column, cells, ids, room))
        if structure.relation.overlaps:
            labelled = int(state.population.sizes[1:].sum())
            seconds = cast(Overlapping, structure.granules).seconds(rows, labelled, guests)
            LIMITS.require("estimated_tolerance_seconds", seconds)
        codes, counts, size = structure.granules.of_guests(
            guests, rows, state.columns_of(structure)
        )
        fold.include(judge(counts, size, state.rule.thresholds(classes)).spread(codes, everyone))
    fold.settle(everyone)

    reasons = abstentions(fold, model, everyone)
    columns = {
        "object": ids.take(np.arange(rows)),
        "class": _names(classes, accepted(fold.sets[model]), rows),
        "reason": _names(list(reasons), reasons.values(), rows),
    }
    for label, votes in zip(classes, tally, strict=True):
        columns[f"votes/{label}"] = arrow_of(votes[:rows])
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _guests(relation: Relation, name: str, cells: Any, ids: Ids, room: int) -> Column:
    readings, place = frozenset([relation.reading(name)]), Place(room, slice(len(ids)))
    read = Columns({name: cells}, len(ids), ids.at)
    return read.read(name, lambda each: column_of(each, readings, place))


def _name_rows(structures: Mapping[str, Mapping[str, Any]], objects: Any) -> Ids:
    if objects is not None:
        with blaming("objects"):
            return Ids(0, checked_ids(objects))
    # A column without a length, or with another one, is refused when it is read.
    columns = (column for given in structures.values() for column in given.values())
    return Ids.counting(next((len(column) for column in columns if hasattr(column, "__len__")), 0))


def _names(names: list[str], disjoint_sets: Iterable[Bits], rows: int) -> pa.Array:
    """For each row, the name of the set that holds it, or null."""
    chosen = np.zeros(rows, np.int32)
    for number, bits in enumerate(disjoint_sets, 1):
        chosen[positions_of(bits)] = number
    return pa.concat_arrays([pa.nulls(1, pa.large_string()), text_of(names)]).take(arrow_of(chosen))
