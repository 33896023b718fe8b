"""A space in memory, with its version, and what the cache has yet to be told."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import orjson

from stream_app.contract import commands
from stream_app.core.approximation.fold import Fold
from stream_app.core.change import Change
from stream_app.core.settings import Settings
from stream_app.core.state import State
from stream_app.core.structure import Granules, Structure, granules_from_arrays
from stream_app.service.cache import arrays
from stream_app.service.cache.checksums import Section
from stream_app.service.cache.layout import (
    IDS,
    OBJECTS,
    SECTIONS,
    STRUCTURES,
    TALLY,
    Head,
    Stored,
    StructureEntry,
    granules_section,
    head_update,
)
from stream_app.service.cache.reading import CacheReader
from stream_app.service.ports import SETS, Update

# About what one structure's description or one command id costs in Python objects.
_ENTRY_BYTES = 500


class HeldSpace:
    """`cause` is the offset of the last accepted command."""

    def __init__(
        self, name: str, encoding: str, state: State, cache_reader: CacheReader | None
    ) -> None:
        self.name, self.encoding, self.state, self._cache_reader = (
            name,
            encoding,
            state,
            cache_reader,
        )
        self.version, self.cause = 0, -1
        # The last version in which objects joined or left.
        self.objects_version = 0
        self._ids: dict[str, bytes] = {}
        self._orders: dict[str, int] = {}
        self._next_order = 0
        self._sections = {section: Section(name, section) for section in SECTIONS}
        self._entries: dict[str, StructureEntry] = {}
        # The structures whose granules are both in memory and in the cache.
        self._granules: dict[str, Section] = {}
        self._granule_bytes = 0
        self._unsaved_ids: list[str] = []
        self._unsaved_structures: set[str] = set()
        self._unsaved_objects = True

    @classmethod
    def load(cls, stored: Stored, cache_reader: CacheReader) -> "HeldSpace":
        head, population = stored.head, arrays.population_of(stored)
        sets = arrays.approximations_of(stored, population).sets
        tally = arrays.from_fields(stored.fields[TALLY]).get(TALLY)
        settings = Settings(beta=head["beta"], min_support=head["min_support"], models=list(sets))
        sizes = {model: np.array(rows, np.int64) for model, rows in head["sizes"].items()}
        state = State(settings, population, {}, Fold(sets, tally, head["structures"]), sizes)
        held = cls(head["space"], head["encoding"], state, cache_reader)
        held.version, held.cause = head["version"], head["cause"]
        held.objects_version = head["objects_version"]
        held._ids, held._sections = stored.fields[IDS], stored.sections
        held._entries, held._next_order = stored.structures(), head["next_order"]
        held._unsaved_objects = False
        for name, entry in held._entries.items():
            held._orders[name] = entry["order"]
            fetch = partial(held._fetch, name)
            state.structures[name] = Structure(entry["description"], fetch, entry["sizes"])
        return held

    def used_id(self, id: str) -> tuple[int, str | None] | None:
        """The version that this id made, and the digest of its command."""
        return tuple(orjson.loads(self._ids[id])) if id in self._ids else None

    def advance(
        self, command: commands.Command, change: Change, offset: int, digest: str | None
    ) -> None:
        """Note a command that has been applied to the state."""
        self.version, self.cause = self.version + 1, offset
        if change.joined or change.left:
            self.objects_version = self.version
        if command.id is not None:
            self._ids[command.id] = orjson.dumps([self.version, digest])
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

    def head(self) -> Head:
        state, population = self.state, self.state.population
        return Head(
            space=self.name,
            version=self.version,
            objects_version=self.objects_version,
            cause=self.cause,
            encoding=self.encoding,
            beta=state.settings.beta,
            min_support=state.settings.min_support,
            objects=population.count,
            numbered=population.ids.numbered,
            structures=len(state.structures),
            next_order=self._next_order,
            classes=population.classes,
            sizes={model: sizes.tolist() for model, sizes in state.sizes.items()},
            checksums={name: section.checksum for name, section in self._sections.items()},
        )

    def updates(self) -> Iterator[Update]:
        """Whatever changed since the last call. The caller saves them all, or drops the space."""
        sections, population, fold = self._sections, self.state.population, self.state.fold
        for name in self._unsaved_structures:
            yield from self._structure_updates(name)
        if self._unsaved_objects:
            yield sections[OBJECTS].replace(arrays.to_fields(arrays.population_arrays(population)))
        tally = {} if fold.tally is None else {TALLY: fold.tally}
        yield sections[TALLY].replace(arrays.to_fields(tally))
        yield sections[SETS].replace(arrays.bitmaps(fold.sets, population))
        yield sections[IDS].change({id: self._ids[id] for id in self._unsaved_ids})
        yield head_update(self.head())
        self._unsaved_ids, self._unsaved_structures, self._unsaved_objects = [], set(), False

    @property
    def nbytes(self) -> int:
        population, fold = self.state.population, self.state.fold
        held = [population.ids.named, population.labels, fold.tally, *fold.sets.values()]
        entries = _ENTRY_BYTES * (len(self._ids) + len(self._orders) + len(population.classes))
        return self._granule_bytes + entries + sum(a.nbytes for a in held if a is not None)

    @property
    def all_granule_bytes(self) -> int:
        """In memory or not."""
        saved = {name: entry["bytes"] for name, entry in self._entries.items()}
        structures = self.state.structures.items()
        return sum(saved.get(name) or structure.nbytes for name, structure in structures)

    def release_granules(self) -> None:
        """Only after the updates are saved."""
        for name in self._granules:
            self.state.structures[name].release(partial(self._fetch, name))
        self._granules, self._granule_bytes = {}, 0

    def _structure_updates(self, name: str) -> Iterator[Update]:
        old, structure = self._entries.get(name), self.state.structures.get(name)
        if old is not None and name not in self._granules:
            self._fetch(name)
        section = self._granules.pop(name, None)
        if old is not None and section is not None:
            self._granule_bytes -= self._entries.pop(name)["bytes"]
            if old["order"] != self._orders.get(name):
                yield section.replace({})
                section = None
        if structure is None:
            yield self._sections[STRUCTURES].change({}, [name])
            return
        order = self._orders[name]
        self._granules[name] = section = section or Section(self.name, granules_section(order))
        yield section.replace(arrays.to_fields(structure.granules.to_arrays()))
        self._entries[name] = entry = StructureEntry(
            order=order,
            description=structure.description,
            sizes=structure.sizes,
            bytes=structure.nbytes,
            checksum=section.checksum,
        )
        self._granule_bytes += entry["bytes"]
        yield self._sections[STRUCTURES].change({name: orjson.dumps(entry)})

    def _fetch(self, name: str) -> Granules:
        assert self._cache_reader is not None
        entry = self._entries[name]
        fields, self._granules[name] = self._cache_reader.granules(self.name, entry)
        self._granule_bytes += entry["bytes"]
        return granules_from_arrays(entry["description"], arrays.from_fields(fields))
