"""From a space to its head, and from what is stored to a space. Granules are fetched apart."""

import numpy as np

from stream_app.core.approximation.fold import Fold
from stream_app.core.settings import Settings
from stream_app.core.state import State
from stream_app.core.structure import Structure
from stream_app.service.cache import arrays
from stream_app.service.cache.layout import IDS, TALLY, Head, Stored, StructureEntry
from stream_app.service.versioned import VersionedSpace


def head_of(space: VersionedSpace, next_order: int, checksums: dict[str, str]) -> Head:
    state, population = space.state, space.state.population
    return Head(
        space=space.name,
        version=space.version,
        objects_version=space.objects_version,
        cause=space.cause,
        encoding=space.encoding,
        beta=state.settings.beta,
        min_support=state.settings.min_support,
        objects=population.count,
        numbered=population.ids.numbered,
        structures=len(state.structures),
        next_order=next_order,
        classes=population.classes,
        sizes={model: sizes.tolist() for model, sizes in state.sizes.items()},
        checksums=checksums,
    )


def space_of(stored: Stored, entries: dict[str, StructureEntry]) -> VersionedSpace:
    head, population = stored.head, arrays.population_of(stored)
    sets = arrays.approximations_of(stored, population).sets
    fold = Fold(sets, arrays.from_fields(stored.fields[TALLY]).get(TALLY), head["structures"])
    settings = Settings(beta=head["beta"], min_support=head["min_support"], models=list(sets))
    sizes = {model: np.array(rows, np.int64) for model, rows in head["sizes"].items()}
    structures = {n: Structure(each["description"], each["sizes"]) for n, each in entries.items()}
    state = State(settings, population, structures, fold, sizes)
    versions = head["version"], head["cause"], head["objects_version"]
    return VersionedSpace(head["space"], head["encoding"], state, *versions, stored.fields[IDS])
