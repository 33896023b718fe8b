"""Holds a checkpoint against what the commands before it said."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_app import naca
from stream_app.core.content import Content
from stream_app.core.inputs.validation import parse
from stream_app.core.kernels.bits import SIDES
from stream_app.core.relations.kinds import RELATION
from stream_app.errors import quoted
from stream_app.service.audit import differences
from stream_app.service.audit.entering import as_column
from stream_app.service.audit.event_checks import EventChecks, settings_in, use_in
from stream_app.service.checkpoints import Checkpoint
from stream_app.service.history.archive import Archive
from stream_app.service.history.catalog import Saved
from stream_app.service.ports import Address
from stream_app.service.reports import Difference
from stream_app.service.used_ids import UsedIds


def in_content(
    checkpoint: Checkpoint, version: int, ledger: naca.Ledger, events: EventChecks
) -> Difference | None:
    content, structures = checkpoint.content, checkpoint.content.structures
    found: dict[str, Any] = {
        **settings_in(checkpoint),
        "version": checkpoint.facts["version"],
        "order": [*structures, *content.models],
        "columns": set(content.columns),
        "uses": {name: use_in(each) for name, each in structures.items()},
        "structures": {
            name: (each["columns"], parse(RELATION, each["relation"]), each["source"])
            for name, each in structures.items()
        },
        "models": {name: each.as_json() for name, each in content.models.items()},
    }
    expected = {
        **events.settings,
        "version": version,
        "order": [*ledger.table.uses, *ledger.models],
        "columns": set(ledger.table.columns),
        "uses": ledger.table.uses,
        "structures": {name: events.structures[name] for name in ledger.table.uses},
        "models": ledger.models,
    }
    if difference := differences.in_measures("checkpoint", version, found, expected):
        return difference
    if wrong := _wrong_part(content, ledger):
        other = f"the checkpoint at version {version} has other {wrong}"
        return differences.difference("checkpoint", version, other)
    return None


def in_restored_sets(
    content: Content, version: int, ledger: naca.Ledger, result: naca.Result
) -> Difference | None:
    held = content.restored().approximations
    sets = {
        (model, label, side): differences.bitmap_of(members.view(np.uint8))
        for model, sides in held.sets.items()
        for side, classes in zip(SIDES, sides, strict=True)
        for label, members in zip(held.classes, classes, strict=True)
    }
    present = differences.bitmap_of(held.present.view(np.uint8))
    return differences.in_sets("checkpoint", version, present, sets, ledger, result)


def has_the_ids(archive: Archive, saved: Saved, used: UsedIds, checked: list[Address]) -> bool:
    """`checked` has the blocks that the checkpoint before shares with this one, and is renewed."""
    bounds = [bound for block in saved.blocks for bound in (block.start, block.stop)]
    is_whole = [*bounds, used.count][1::2] == [*bounds, used.count][
        2::2
    ] and saved.used == used.count
    new = [
        each for each in saved.blocks if each.address not in checked and archive.has(saved, each)
    ]
    checked[:] = [each.address for each in saved.blocks]
    return is_whole and all(
        archive.read(saved.stream, each.address) == used.rows[each.start : each.stop].tobytes()
        for each in new
    )


def _wrong_part(content: Content, ledger: naca.Ledger) -> str | None:
    objects, decision, ids = ledger.objects, ledger.decision, content.ids()
    positions = np.flatnonzero(objects.present)
    if content.size != objects.size or not np.array_equal(content.positions, positions):
        return "objects"
    if not objects.ids(positions).equals(ids.take(positions)):
        return "object ids"
    if not np.array_equal(ids.serials_of(positions), objects.serials_of(positions)):
        return "serial numbers"
    index_of: Mapping[str | None, int] = {c: n for n, c in enumerate([*decision.classes, None])}
    indices = np.array([index_of.get(label, -1) for label in (None, *content.classes)])
    has_the_classes = sorted(content.classes) == decision.classes
    if not (
        has_the_classes and np.array_equal(indices[content.labels], decision.labels[positions])
    ):
        return "labels"
    for name, column in content.columns.items():
        if not ledger.table.holds(name, as_column(column.cells(slice(None)))):
            return f"values in column {quoted(name)}"
    return None
