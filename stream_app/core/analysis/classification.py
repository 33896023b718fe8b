"""Deciding new rows: they get the votes that unlabelled objects would, and are not kept."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, cast

import numpy as np
import pyarrow as pa

from stream_app.core.analysis.polls import Poll
from stream_app.core.approximation.sets import accepted
from stream_app.core.approximation.verdicts import judge
from stream_app.core.approximation.votes import Rule
from stream_app.core.inputs.columns import Columns, blaming
from stream_app.core.kept_model import KeptModel, tallied
from stream_app.core.kernels.arrow import arrow_of, text_of
from stream_app.core.kernels.bits import LOWER, WORD, Bits, pack, positions_of, widened
from stream_app.core.kernels.tally import Tally
from stream_app.core.limits import LIMITS
from stream_app.core.objects.ids import Ids
from stream_app.core.objects.naming import checked_ids
from stream_app.core.relations.protocol import Overlapping
from stream_app.core.state import State
from stream_app.core.steps.checks import require_counts_fit
from stream_app.core.steps.objects import by_stored_column
from stream_app.core.structure import Structure
from stream_app.core.table.columns import Column, Place, Reading
from stream_app.core.table.storing import column_of
from stream_app.errors import Code, Refusal

_GUESTS_AT_ONCE = 1 << 14


def classify(
    state: State, structures: Mapping[str, Mapping[str, Any]], objects: Any, model: str | None
) -> pa.Table:
    kept, classes = state.models[state.approximations.model(model)], state.population.classes
    if not state.structures:
        raise Refusal(Code.INVALID, "the space has no structures to classify with")
    ids = _name_rows(structures, objects)
    rows = len(ids)
    LIMITS.require("objects_times_classes", rows * len(classes))
    everyone = pack(widened(np.ones(rows, np.bool_), (rows // WORD + 1) * WORD))
    given, shared = {}, dict[str, Any]()
    for name, column, stored, cells in by_stored_column(state, structures, ids):
        if not state.structures[name].description.get("follows"):
            given[name, column] = cells
        shared.setdefault(stored, cells)
    if kept.ensemble:
        tally = _learned_votes(state, kept, shared, ids, len(everyone) * WORD)
        poll = Poll.of_tally(kept.fold.model, tally, everyone)
    else:
        poll = Poll.empty(kept.fold.model, len(classes), everyone)
        poll.fold.tally = tally = np.zeros((len(classes), len(everyone) * WORD), np.uint16)
        for name, structure in state.structures.items():
            pairs = zip(structure.description["columns"], structure.columns, strict=True)
            cells_of = {n: given.get((name, n), shared.get(kept_as)) for n, kept_as in pairs}
            poll.include(_votes(state, structure, kept.rule, cells_of, ids, everyone))
    decided, reasons = accepted(poll.settled()), poll.abstentions()
    columns = {
        "object": ids.take(np.arange(rows)),
        "class": _names(classes, decided, rows),
        "reason": _names(list(reasons), reasons.values(), rows),
    }
    for label, votes in zip(classes, tally, strict=True):
        columns[f"votes/{label}"] = arrow_of(votes[:rows])
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _votes(
    state: State, structure: Structure, rule: Rule, cells: dict[str, Any], ids: Ids, everyone: Bits
) -> Bits:
    relation, classes, rows = structure.relation, state.population.classes, len(ids)
    require_counts_fit(LIMITS, relation, rows, len(classes))
    guests = [
        _guests(frozenset([relation.reading(name)]), name, each, ids, len(everyone) * WORD)
        for name, each in cells.items()
    ]
    if relation.overlaps:
        labelled = int(state.population.sizes[1:].sum())
        seconds = cast(Overlapping, structure.granules).seconds(rows, labelled, guests)
        LIMITS.require("estimated_tolerance_seconds", seconds)
    codes, counts, size = structure.granules.of_guests(guests, rows, state.columns_of(structure))
    return judge(counts, size, rule.thresholds(classes)).spread(codes, everyone)


def _learned_votes(
    state: State, model: KeptModel, cells: dict[str, Any], ids: Ids, room: int
) -> Tally:
    """The index that records need finds the guests' granules too."""
    assert model.ensemble
    guests = {
        name: _guests(state.readings[name], name, cells.get(name), ids, room)
        for name in model.ensemble.columns
    }
    model.go_live(state.columns, at_any_size=True)
    assert model.live
    keys, classes = model.ensemble.keys(guests), len(state.population.classes)
    votes = np.empty((classes, room), np.uint16)
    for start in range(0, room, _GUESTS_AT_ONCE):
        some = keys[:, start : start + _GUESTS_AT_ONCE].copy()
        found = tallied(some.shape[1], classes, partial(model.live.tally_guests, some))
        votes[:, start : start + _GUESTS_AT_ONCE] = found[LOWER]
    return votes


def _guests(readings: frozenset[Reading], name: str, cells: Any, ids: Ids, room: int) -> Column:
    """None is a column of gaps."""
    read = Columns({name: [None] * len(ids) if cells is None else cells}, len(ids), ids.at)
    place = Place(room, slice(len(ids)))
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
