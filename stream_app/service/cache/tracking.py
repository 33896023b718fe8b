"""What the cache holds of a space and what has changed since, so that a save writes only that."""

from collections.abc import Iterable, Iterator

import numpy as np
import orjson

from stream_app.contract.commands import Command
from stream_app.core.change import Change
from stream_app.core.kernels.bits import SIDES, Bits, Positions
from stream_app.service.cache import arrays, layout, mapping
from stream_app.service.cache.checksums import Section
from stream_app.service.cache.id_index import IdIndex
from stream_app.service.cache.layout import (
    INDEX,
    OBJECTS,
    PARTS,
    SETS,
    TALLY,
    Fetched,
    Part,
    Stored,
)
from stream_app.service.cache.pages import Pages, bytes_of, from_pages, spans_of
from stream_app.service.cache.parts import Parts
from stream_app.service.cache.reading import CacheReader
from stream_app.service.cache.unsaved import Unsaved, together
from stream_app.service.ports import Update
from stream_app.service.used_ids import WORDS
from stream_app.service.versioned import VersionedSpace


class TrackedSpace:
    """`is_edited` says that its last command changed objects, which needs every part."""

    def __init__(self, space: VersionedSpace, stored: Stored | None = None) -> None:
        """Without `stored`, the cache has nothing of it yet."""
        self.space, self.is_edited = space, False
        self._unsaved = Unsaved() if stored else Unsaved.everything(space.state)
        self._saved_ids = space.used_ids.count if stored else -1
        new = {section: Section(space.name, section) for section in layout.SECTIONS}
        self._sections = new | stored.sections if stored else new
        shapes = stored.head["shapes"] if stored else {}
        self._pages = {each: Pages(self._sections[each], shapes.get(each)) for each in layout.PAGED}
        self.parts = Parts(space.name, self._sections[PARTS], stored.parts() if stored else {})
        self.index: IdIndex | None = None
        if stored and INDEX in stored.fields:
            self.index = IdIndex(**from_pages(shapes[INDEX], stored.fields[INDEX]))
        self._orders = {name: order for order, name in enumerate(space.state.structures)}
        if stored:
            self._orders = {name: entry["order"] for name, entry in stored.structures().items()}
        self._next_order = max(self._orders.values(), default=-1) + 1
        self._has_everything = not self.parts.entries
        self._granule_bytes: dict[str, int] = {}

    @classmethod
    def load(cls, stored: Stored) -> "TrackedSpace":
        return cls(mapping.space_of(stored), stored)

    @property
    def held_bytes(self) -> int:
        """What `release` would free."""
        state = self.space.state
        indexes = state.live, *(model.live for model in state.models.values())
        live = sum(each.nbytes for each in indexes if each)
        return self.parts.held_bytes + sum(self._granule_bytes.values()) + live

    def fetch(self, reader: CacheReader, columns: Iterable[str] | None) -> bool:
        """These columns, or everything with the granules. Return whether anything was missing."""
        if self._has_everything:
            return False
        wanted = self.parts.missing(columns)
        self.take(wanted, reader.parts(self.space.name, wanted.values()), columns is None)
        return bool(wanted)

    def take(self, wanted: dict[str, Part], found: Fetched, is_everything: bool) -> None:
        state = self.space.state
        counts = self.parts.take(state, wanted, found)
        for name, structure in state.structures.items() if is_everything else ():
            if not structure.has_granules:
                structure.granulate(state.columns_of(structure), state.population, counts.get(name))
                self._granule_bytes[name] = structure.nbytes
        self._has_everything = is_everything

    def release(self) -> None:
        """Only after the updates are saved."""
        state = self.space.state
        for name in self._granule_bytes:
            state.structures[name].release()
        self.parts.release(state)
        state.live = None
        for model in state.models.values():
            model.live = None
        self._granule_bytes, self._has_everything = {}, not self.parts.entries

    def note(self, command: Command, change: Change) -> None:
        self._unsaved.note(command, change)
        self.is_edited = change.edited is not None
        if command.type == "add_structure":
            self._orders[command.name] = self._next_order
            self._next_order += 1

    def updates(self) -> Iterator[Update]:
        """Whatever changed since the last call. The caller saves them all, or drops the space."""
        unsaved, self._unsaved, state = self._unsaved, Unsaved(), self.space.state
        if unsaved.may_have_dropped:
            yield from self.parts.dropping_unused(state)
        for name in unsaved.columns.keys() & state.columns.keys():
            yield from self.parts.column_updates(state, name, together(unsaved.columns[name]))
        yield from self._structure_updates(unsaved)
        if unsaved.models:
            yield self._models_update(unsaved.models)
        if unsaved.has_objects:
            if unsaved.joined or unsaved.left or not self.index:
                yield self._index_update(unsaved)
            yield self._objects_update(unsaved)
        yield from self._fold_updates(unsaved)
        if self.space.used_ids.count > self._saved_ids:
            yield self._ids_update()
        checksums = {name: self._sections[name].checksum for name in layout.SECTIONS}
        shapes = {name: pages.shapes for name, pages in self._pages.items()}
        yield layout.head_update(mapping.head_of(self.space, shapes, checksums))

    def _structure_updates(self, unsaved: Unsaved) -> Iterator[Update]:
        structures, makers = self.space.state.structures, self.space.makers
        gone = [name for name in unsaved.described if name not in structures]
        for name in gone:
            self._granule_bytes.pop(name, None)
            del self._orders[name]
        entries = {
            name: orjson.dumps([self._orders[name], structures[name].description, makers[name]])
            for name in unsaved.described
            if name in structures
        }
        yield self._sections[layout.STRUCTURES].change(entries, gone)
        judged = {name: structures[name] for name in unsaved.judged if name in structures}
        sizes = {name: orjson.dumps(each.sizes) for name, each in judged.items()}
        yield self._sections[layout.SIZES].change(sizes, gone)
        for name, structure in judged.items():
            self._granule_bytes[name] = structure.nbytes
            if structure.relation.overlaps:
                yield from self.parts.counts_updates(name, structure.granules.counts)

    def _index_update(self, unsaved: Unsaved) -> Update:
        population, changed = self.space.state.population, None
        if self.index and self.index.has_room_for(population):
            changed = self.index.follow(population, *map(together, (unsaved.joined, unsaved.left)))
        else:
            self.index = IdIndex.of(population)
        return self._pages[INDEX].update(self.index.arrays, changed)

    def _objects_update(self, unsaved: Unsaved) -> Update:
        population = self.space.state.population
        ids, left = population.ids, together(unsaved.left)
        # The events that name them are made, and a removed id must not stay in the cache.
        ids.erase(left)
        joined = together(unsaved.joined)
        changed = {
            "id_bounds": joined - ids.numbered + 1,
            "id_text": ids.bytes_of(np.append(joined, left)),
            "serials": left[:0],
        }
        if unsaved.sets is not None:
            changed["labels"] = together(unsaved.edited)
        return self._pages[OBJECTS].update(arrays.population_arrays(population), changed)

    def _ids_update(self) -> Update:
        used, saved = self.space.used_ids, max(self._saved_ids, 0)
        self._saved_ids, new = used.count, np.arange(WORDS * saved, WORDS * used.count)
        return self._pages[layout.IDS].update({"rows": used.room}, {"rows": new})

    def _models_update(self, names: set[str]) -> Update:
        models = self.space.state.models
        put = {n: orjson.dumps(models[n].definition.as_json()) for n in names & models.keys()}
        return self._sections[layout.MODELS].change(put, list(names - models.keys()))

    def _fold_updates(self, unsaved: Unsaved) -> Iterator[Update]:
        models, population = self.space.state.models, self.space.state.population
        tallies = {n: each.fold.tally for n, each in models.items() if each.fold.tally is not None}
        if tallies or unsaved.models:
            changed = {}
            if unsaved.sets is not None:
                starts = population.room * np.arange(len(population.classes))
                items = np.add.outer(starts, together(unsaved.revoted)).ravel()
                changed = dict.fromkeys(tallies, items)
            yield self._pages[TALLY].update(tallies, changed)
        if unsaved.sets is None:
            sets = self.space.state.approximations.sets
            yield self._sections[SETS].replace(arrays.bitmaps(sets, population))
            return
        if unsaved.joined or unsaved.left:
            yield self._patch("present", population.present, unsaved.joined + unsaved.left)
        for (model, side, label), moved in unsaved.sets.items():
            bits = models[model].fold.sets[SIDES.index(side), population.code_of[label] - 1]
            yield self._patch(f"{model}:{side}:{label}", bits, [each.positions for each in moved])

    def _patch(self, name: str, bits: Bits, moved: list[Positions]) -> Update:
        name = layout.sets_prefix(self.space.state.population.ids.skipped) + name
        data, section = bytes_of(bits), self._sections[SETS]
        spans = spans_of(together(moved) >> 3, len(data), len(data))
        return section.change(
            {name: data[: max(section.length(name), spans[-1][1])]}, (), {name: spans}
        )
