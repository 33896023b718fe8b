"""Pages of a snapshot. They are cut from the bits, so only the ids on the page are spelled out."""

from dataclasses import replace
from typing import Any, Literal, NotRequired

import numpy as np
import pyarrow.compute as pc
from typing_extensions import TypedDict

from stream_app.core.approximation.measures import REGIONS, ClassMeasures
from stream_app.core.approximation.sets import Approximations, decisions, regions_at
from stream_app.core.kernels.arrow import numbers_of
from stream_app.core.kernels.bits import WORD, Positions, pack, positions_of
from stream_app.errors import Code
from stream_app.service.read.snapshot import Snapshot
from stream_app.service.read.summary import Summary
from stream_app.web.problems import HttpError

Region = Literal["accept", "defer", "conflict", "reject"]

# Objects times classes times models: what one answer may cover.
_CELLS = 2_000_000


class ClassSets(ClassMeasures):
    lower: list[str]
    upper: list[str]


class ModelSets(TypedDict):
    dependence: float | None
    classes: dict[str, ClassSets]


class Shown(Summary):
    """On a page, the lists hold only the page's objects, and `next` is the next page's offset."""

    models: dict[str, ModelSets]  # type: ignore[misc]
    next: NotRequired[int | None]


class Row(TypedDict):
    """`region` is for the chosen class, and `decision` is the class that the model accepts."""

    object: str
    label: str | None
    region: Region | None
    decision: str | None


class Rows(TypedDict):
    """`total` counts the objects that match, on all pages."""

    version: int
    at: NotRequired[str]
    total: int
    rows: list[Row]


def show(snapshot: Snapshot, offset: int, limit: int | None) -> dict[str, Any]:
    held, objects = snapshot.approximations, snapshot.summary["objects"]
    most = _CELLS // (max(1, len(held.classes)) * len(held.sets))
    end = objects if limit is None else min(objects, offset + limit)
    if end - offset > most:
        advice = f"give a limit of at most {most:,}, or ask for the summary"
        reason = f"{end - offset:,} objects are too many; {advice}"
        raise HttpError(422, Code.LIMIT_EXCEEDED, reason)
    if limit is None and not offset:
        return snapshot.to_dict()
    chosen = np.zeros(WORD * len(held.present), np.bool_)
    chosen[positions_of(held.present)[offset:end]] = True
    mask = pack(chosen)
    page = replace(held, sets={model: bits & mask for model, bits in held.sets.items()})
    shown = replace(snapshot, sets=page).to_dict()
    return shown | {"next": end if end < objects else None}


def find(
    held: Approximations, model: str, label: str | None, region: Region | None, search: str
) -> Positions:
    """In object order, except that an id equal to the search comes first."""
    members = held.members(label, model, region) if region and label is not None else held.objects
    if not search:
        return members.positions
    ids = members.to_arrow()
    exact = pc.equal(ids, search)
    others = pc.and_not(pc.match_substring(ids, search, ignore_case=True), exact)
    found = [numbers_of(pc.indices_nonzero(flags))[0] for flags in (exact, others)]
    return members.positions.take(np.concatenate(found).astype(np.int64))


def rows(held: Approximations, model: str, label: str | None, positions: Positions) -> list[Row]:
    column = None if label is None or model not in held.voting else held.class_index(label)
    sets, names = held.sets[model], [None, *held.classes]
    regions: list[Any] = [None] * len(positions)
    if column is not None:
        regions = [REGIONS[at] for at in regions_at(sets[:, column], positions).tolist()]
    found = zip(positions.tolist(), regions, decisions(sets, held.classes, positions), strict=True)
    return [
        Row(object=held.ids.at(at), label=names[held.labels[at]], region=region, decision=decision)
        for at, region, decision in found
    ]
