"""One object's decision, from a few bytes of the cache. Reads so short have no checksums."""

from collections.abc import Sequence
from struct import unpack

import numpy as np

from stream_app.contract.decisions import Decision
from stream_app.core.approximation.sets import accepted, one_of
from stream_app.core.objects.ids import ordinal
from stream_app.errors import NotFound, quoted
from stream_app.service.cache.layout import (
    ID_PRIME,
    INDEX,
    OBJECTS,
    PAGE_BYTES,
    SETS,
    Head,
    set_fields,
)
from stream_app.service.cache.reading import CacheReader
from stream_app.service.ports import Fields, Query


class _Moved(Exception):
    """Between two reads, the space changed in a way that the walk could misread."""


def decision_of(cache: CacheReader, space: str, id: str, model: str | None) -> Decision | None:
    """None if there is no such space."""
    while stored := cache.space(space, ()):
        try:
            return _Walk(cache, stored.head).decision(id, model)
        except _Moved:
            continue
    return None


class _Walk:
    def __init__(self, cache: CacheReader, head: Head) -> None:
        self._cache, self._head, self._space = cache, head, head["space"]
        self._shape = b""

    def decision(self, id: str, model: str | None) -> Decision:
        position = ordinal(id) - 1
        if not (0 <= position < self._head["numbered"] and self._is_present(position)):
            position = self._named(id)
        models, classes = list(self._head["sizes"]), self._head["classes"]
        model = one_of("model", self._head["first_model"] if model is None else model, models)
        present, *bits = self._bits(set_fields([model], classes, self._head["numbering"]), position)
        if not present:
            raise _Moved
        inside = np.array(bits, np.uint8).reshape(2, len(classes), 1)
        alone, possible = accepted(inside).ravel(), inside[1].ravel()  # type: ignore[arg-type]
        return Decision(
            object=id,
            decision=classes[alone.argmax()] if alone.any() else None,
            possible=sorted(classes[index] for index in np.flatnonzero(possible)),
            model=model,
            version=self._head["version"],
            time=self._head["time"],
        )

    def _named(self, id: str) -> int:
        wanted, numbered, hashed = id.encode(), self._head["numbered"], 0
        if not self._shape:
            self._read([])
        seed, chains = unpack("<2I", self._shape)
        for byte in wanted:
            hashed = (hashed * seed + byte + 1) % ID_PRIME
        (entry,) = unpack("<I", *self._bytes((INDEX, "heads", 4 * (hashed % chains), 4)))
        while entry:
            row = entry - 1
            link, bounds = self._bytes(
                (INDEX, "links", 4 * row, 4), (OBJECTS, "id_bounds", 8 * row, 16)
            )
            start, stop = unpack("<2q", bounds)
            fits = stop - start == len(wanted)
            if fits and self._bytes((OBJECTS, "id_text", start, len(wanted))) == [wanted]:
                return int(numbered + row)
            (entry,) = unpack("<I", link)
            # A row that leaves takes its link with it.
            if not entry and not self._is_present(numbered + row):
                raise _Moved
        raise NotFound(f"{quoted(self._space)} has no object {quoted(id)}")

    def _is_present(self, position: int) -> bool:
        return self._bits(set_fields([], [], self._head["numbering"]), position)[0]

    def _bits(self, sets: Sequence[str], position: int) -> list[bool]:
        found = self._read([Query(self._space, SETS, sets, (position // 8, position // 8 + 1))])
        return [bool(each and each[0] & 0x80 >> position % 8) for each in found]

    def _bytes(self, *places: tuple[str, str, int, int]) -> list[bytes]:
        """Each place is a section, an array, an offset and a length."""
        queries = [
            [
                Query(self._space, section, [f"{array}:{page}"], _within(page, start, start + size))
                for page in range(start - start % PAGE_BYTES, start + size, PAGE_BYTES)
            ]
            for section, array, start, size in places
        ]
        found = iter(self._read([query for pages in queries for query in pages]))
        return [b"".join(next(found) for _ in pages) for pages in queries]

    def _read(self, queries: list[Query]) -> list[bytes]:
        """The bytes of each field."""
        shape = Query(self._space, INDEX, ["shape:0"], (0, 8))
        head, found = self._cache.spans(self._space, [shape, *queries], self._fits)
        if head is None:
            raise _Moved
        self._head, self._shape = head, found[0]
        return found[1:]

    def _fits(self, head: Head, found: list[Fields]) -> bool:
        """Whether the keys and the positions still mean what they did."""
        old, new = (
            (each["last_deleted"], each["numbering"], each["classes"], list(each["sizes"]))
            for each in (self._head, head)
        )
        # An index that was made afresh has another seed.
        shapes = {self._shape, *found[0].values()} - {b""}
        return old == new and len(shapes) < 2


def _within(page: int, start: int, stop: int) -> tuple[int, int]:
    return max(start - page, 0), min(stop - page, PAGE_BYTES)
