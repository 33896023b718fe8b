"""What the cache holds of a space and what has changed since, so that a save writes only that."""

from collections.abc import Iterator

import orjson

from stream_app.contract import commands
from stream_app.core.change import Change
from stream_app.service.cache import arrays, layout, mapping
from stream_app.service.cache.checksums import Section
from stream_app.service.cache.layout import SETS, Stored, StructureEntry
from stream_app.service.cache.reading import CacheReader
from stream_app.service.ports import Update
from stream_app.service.versioned import VersionedSpace


class TrackedSpace:
    def __init__(self, space: VersionedSpace) -> None:
        self.space = space
        self._sections = {section: Section(space.name, section) for section in layout.SECTIONS}
        self.entries: dict[str, StructureEntry] = {}
        self._orders: dict[str, int] = {}
        self._next_order = 0
        # The structures whose granules are both in memory and in the cache, and their size.
        self._granules: dict[str, Section] = {}
        self.granule_bytes = 0
        self._unsaved_ids: list[str] = []
        self._unsaved_structures: set[str] = set()
        self._unsaved_objects = False

    @classmethod
    def load(cls, stored: Stored) -> "TrackedSpace":
        entries = stored.structures()
        tracked = cls(mapping.space_of(stored, entries))
        tracked._sections, tracked.entries = stored.sections, entries
        tracked._orders = {name: entry["order"] for name, entry in entries.items()}
        tracked._next_order = stored.head["next_order"]
        return tracked

    def note(self, command: commands.Command, change: Change) -> None:
        if command.id is not None:
            self._unsaved_ids.append(command.id)
        self._unsaved_structures.update(change.structures)
        if isinstance(command, commands.AddStructure):
            self._orders[command.name] = self._next_order
            self._next_order += 1
        elif isinstance(command, commands.RemoveStructure):
            self._unsaved_structures.add(command.name)
            del self._orders[command.name]
        elif not isinstance(command, commands.ReplaceStructure):
            self._unsaved_objects = True

    def updates(self) -> Iterator[Update]:
        """Whatever changed since the last call. The caller saves them all, or drops the space."""
        sections, state = self._sections, self.space.state
        for name in self._unsaved_structures:
            yield from self._structure_updates(name)
        if self._unsaved_objects:
            objects = arrays.population_arrays(state.population)
            yield sections[layout.OBJECTS].replace(arrays.to_fields(objects))
        tally = {} if state.fold.tally is None else {layout.TALLY: state.fold.tally}
        yield sections[layout.TALLY].replace(arrays.to_fields(tally))
        yield sections[SETS].replace(arrays.bitmaps(state.fold.sets, state.population))
        yield sections[layout.IDS].change({id: self.space.used_ids[id] for id in self._unsaved_ids})
        checksums = {name: section.checksum for name, section in sections.items()}
        yield layout.head_update(mapping.head_of(self.space, self._next_order, checksums))
        self._unsaved_ids, self._unsaved_structures, self._unsaved_objects = [], set(), False

    def fetch_granules(self, reader: CacheReader) -> None:
        for name, structure in self.space.state.structures.items():
            if not structure.has_granules:
                fields, self._granules[name] = reader.granules(self.space.name, self.entries[name])
                structure.granules = structure.relation.restore(arrays.from_fields(fields))
                self.granule_bytes += self.entries[name]["bytes"]

    def release_granules(self) -> None:
        """Only after the updates are saved."""
        for name in self._granules:
            self.space.state.structures[name].release()
        self._granules, self.granule_bytes = {}, 0

    def _structure_updates(self, name: str) -> Iterator[Update]:
        """A structure that was in the cache has been fetched, or it could not have changed."""
        section = self._granules.pop(name, None)
        if section is not None:
            old = self.entries.pop(name)
            self.granule_bytes -= old["bytes"]
            if old["order"] != self._orders.get(name):
                yield section.replace({})
                section = None
        if (structure := self.space.state.structures.get(name)) is None:
            yield self._sections[layout.STRUCTURES].change({}, [name])
            return
        order = self._orders[name]
        section = self._granules[name] = section or Section(
            self.space.name, layout.granules_section(order)
        )
        yield section.replace(arrays.to_fields(structure.granules.to_arrays()))
        self.entries[name] = entry = StructureEntry(
            order=order,
            description=structure.description,
            sizes=structure.sizes,
            bytes=structure.nbytes,
            checksum=section.checksum,
        )
        self.granule_bytes += entry["bytes"]
        yield self._sections[layout.STRUCTURES].change({name: orjson.dumps(entry)})
