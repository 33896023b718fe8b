"""Holds all that the cache gives a reader against NACA."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_app import naca
from stream_app.core.approximation.sets import Approximations
from stream_app.core.kernels.bits import SIDES
from stream_app.errors import quoted
from stream_app.service.audit import differences
from stream_app.service.audit.entering import as_column
from stream_app.service.audit.event_checks import use_in
from stream_app.service.cache.arrays import column_of
from stream_app.service.cache.layout import COLUMN, SETS, Stored, part_sections, set_fields
from stream_app.service.read.snapshot import Snapshot
from stream_app.service.reports import Difference


def in_cache(
    cached: Snapshot,
    stored: Stored,
    settings: Mapping[str, Any],
    ledger: naca.Ledger,
    result: naca.Result,
) -> Difference | None:
    """`settings` has fields of the summary and the head, as the log gives them."""
    held, summary, version = cached.approximations, cached.summary, cached.version
    if not _has_the_ids(held, ledger):
        return differences.difference("cache", version, "the cache has other object ids")
    # As they are stored, since other readers would also see a bit past the last object.
    present, *members = (
        differences.bitmap_of(np.frombuffer(stored.fields[SETS][field], np.uint8))
        for field in set_fields(held.sets, held.classes, held.ids.skipped)
    )
    names = ((m, label, side) for m in held.sets for side in SIDES for label in held.classes)
    sets = dict(zip(names, members, strict=True))
    expected = {
        **settings,
        "objects": len(present),
        "models": result.models,
        "structures": result.structures,
        "columns": ledger.table.uses,
        "order": list(ledger.models),
        "definitions": ledger.models,
    }
    found = {
        **summary,
        "order": list(held.sets),
        "definitions": stored.definitions(),
        "numbered": held.ids.numbered,
        "structures": summary["structure_measures"],
        "columns": {name: use_in(each) for name, each in summary["descriptions"].items()},
    }
    return (
        differences.in_sets("cache", version, present, sets, ledger, result)
        or differences.in_measures("cache", version, found, expected)
        or _in_labels(held, version, ledger)
        or _in_values(stored, version, ledger)
    )


def _in_values(stored: Stored, version: int, ledger: naca.Ledger) -> Difference | None:
    objects, parts = ledger.objects, stored.parts()
    everyone = objects.count == objects.size
    present = slice(objects.size) if everyone else np.flatnonzero(objects.present)
    for name in ledger.table.columns:
        part = parts[COLUMN + name]
        column = column_of(part, *(stored.fields[each] for each in part_sections(part["number"])))
        if not ledger.table.holds(name, as_column(column.cells(present))):
            wrong = f"column {quoted(name)} has other values in the cache"
            return differences.difference("cache", version, wrong)
    return None


def _has_the_ids(held: Approximations, ledger: naca.Ledger) -> bool:
    """Of the present objects that have names: the cache forgets those that left."""
    present = held.ids.numbered + np.flatnonzero(ledger.decision.present[held.ids.numbered :])
    return len(held.ids) == ledger.objects.size and bool(
        ledger.objects.ids(present).equals(held.ids.take(present))
    )


def _in_labels(held: Approximations, version: int, ledger: naca.Ledger) -> Difference | None:
    decision = ledger.decision
    index_of = {label: index for index, label in enumerate([*decision.classes, None])}
    indices = np.array([index_of[label] for label in (None, *held.classes)], np.int32)
    found = indices.take(held.labels[: len(decision.labels)], mode="clip")
    for position in np.flatnonzero((found != decision.labels) & decision.present).tolist():
        wrong = f"the label of {quoted(held.ids.at(position))} is wrong in the cache"
        return differences.difference("cache", version, wrong)
    return None
