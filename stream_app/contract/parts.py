"""A change as one event, or as several parts that each fit a Kafka message."""

from base64 import b64encode
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import orjson
from orjson import Fragment

from stream_app.contract import MESSAGE_BYTES, roaring
from stream_app.contract.merging import Event
from stream_app.contract.outcomes import SetsHead
from stream_app.contract.pieces import IDS_AT_ONCE, fitting, id_lists
from stream_app.core.change import Change
from stream_app.core.kernels.bits import Positions
from stream_app.core.kernels.roaring import serialize
from stream_app.core.limits import LIMITS, Limits
from stream_app.core.objects.ids import Members
from stream_app.core.state import State

# The most that one list or bitmap takes. Two of them and the longest head still fit a message.
_PIECE_BYTES = 250_000
# Twenty Roaring containers, which are at most 220,000 bytes in base64.
_PIECE_WORDS = 20 * 1024


def split(
    repeated: SetsHead,
    change: Change,
    objects: int,
    limits: Limits,
    previous: Positions | None = None,
    spells_ids: bool = False,
) -> list[bytes]:
    """It stops as soon as the event is too long. `previous` is by position, after a renumbering."""
    head, as_roaring = repeated.published(), repeated.encoding == "roaring"
    room = MESSAGE_BYTES - len(orjson.dumps(head)) - 200
    parts: list[Event] = []
    free = counted = 0
    advice = "" if as_roaring else 'a space created with "encoding":"roaring" has shorter events'

    def part_with(size: int, counts: bool = True) -> Event:
        nonlocal free, counted
        counted += size * counts
        limits.require("event_bytes", counted, advice)
        if size > free:
            measures = {"objects": objects, "models": {}, "structures": {}}
            parts.append({**head, "part": len(parts) + 1, "changes": [], "measures": measures})
            free = room
        free -= size
        return parts[-1]

    part_with(1)
    for field, entry in _entries(
        change, _Form(as_roaring, repeated.numbering, spells_ids), previous
    ):
        text = orjson.dumps(entry)
        # Objects that join or leave take no more room here than they did in the command.
        part_with(len(text) + 1, field == "changes").setdefault(field, []).append(Fragment(text))
    for group, measures in (("models", change.models), ("structures", change.structures)):
        for name, measured in measures.items():
            for classes, _ in fitting(list(measured["classes"].items()), _PIECE_BYTES, _as_object):
                size = len(classes) + 6 * len(name) + 60
                if parts and name in parts[-1]["measures"][group]:
                    free = 0
                placed = part_with(size)["measures"][group]
                placed[name] = {"dependence": measured["dependence"], "classes": Fragment(classes)}
    total = len(parts)
    parts.reverse()
    return [orjson.dumps({**parts.pop(), "parts": total}) for _ in range(total)]


def whole(head: SetsHead, state: State, previous: Positions | None = None) -> list[bytes]:
    """A checkpoint's parts. No limit applies, or a large space could never be compacted."""
    return split(head, state.as_change(), state.population.count, LIMITS.lifted(), previous)


class _Form(NamedTuple):
    as_roaring: bool
    numbering: int
    spells_ids: bool

    def bitmap(self, encoded: bytes) -> bytes:
        return b'"%b%b"' % (roaring.prefix(self.numbering), encoded)

    def listed(self, positions: Positions) -> object:
        if self.as_roaring:
            return Fragment(self.bitmap(roaring.encode_positions(positions)))
        return positions.tolist()

    def sets(self, members: Members) -> Iterator[bytes]:
        if self.as_roaring:
            return map(self.bitmap, _bitmaps(members))
        return id_lists(members, _PIECE_BYTES)


def _entries(
    change: Change, form: _Form, previous: Positions | None
) -> Iterator[tuple[str, Event]]:
    """Objects come first, so that a consumer knows each one before a set names it."""
    for field, members in (("objects_added", change.joined), ("objects_removed", change.left)):
        for entry in _objects(members, form, previous) if members else ():
            yield field, entry
    nobody = form.bitmap(roaring.EMPTY) if form.as_roaring else b"[]"
    for moved in change.sets:
        both = zip_longest(form.sets(moved.added), form.sets(moved.removed), fillvalue=nobody)
        for added, removed in both:
            yield "changes", moved.entry(Fragment(added), Fragment(removed))


def _objects(members: Members, form: _Form, previous: Positions | None) -> Iterator[Event]:
    if form.as_roaring and members.are_numbered and not form.spells_ids:
        yield from ({"ids": None, "positions": Fragment(each)} for each in form.sets(members))
        return
    ids = members.to_arrow()
    # The positions of that many are at most 180,000 bytes as a list.
    for start in range(0, len(ids), IDS_AT_ONCE):
        for text, count in fitting(ids.slice(start, IDS_AT_ONCE).to_pylist(), _PIECE_BYTES):
            positions = members.positions[start : start + count]
            entry = {"ids": Fragment(text), "positions": form.listed(positions)}
            if previous is not None:
                entry["previous"] = form.listed(previous[positions])
            yield entry
            start += count


def _bitmaps(members: Members) -> Iterator[bytes]:
    if members.among is not None:
        for start in range(0, len(members.positions), IDS_AT_ONCE):
            yield roaring.encode_positions(members.positions[start : start + IDS_AT_ONCE])
        return
    bits = members.bits
    for first in range(0, len(bits), _PIECE_WORDS):
        piece = bits[first : first + _PIECE_WORDS]
        if piece.any():
            yield b64encode(serialize(piece, first))


def _as_object(items: list[tuple[str, object]]) -> bytes:
    return orjson.dumps(dict(items))
