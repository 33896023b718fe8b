"""From a space to its head, and from what is stored to a space. Its parts are fetched apart."""

from typing import Any

import numpy as np

from stream_app.core.approximation.fold import Fold
from stream_app.core.definition import Definition
from stream_app.core.kept_model import KeptModel
from stream_app.core.settings import Settings
from stream_app.core.state import State
from stream_app.core.structure import Structure
from stream_app.service.cache import arrays
from stream_app.service.cache.layout import IDS, TALLY, Head, Shapes, Stored
from stream_app.service.cache.pages import from_pages
from stream_app.service.used_ids import UsedIds
from stream_app.service.versioned import FACTS, VersionedSpace


def head_of(space: VersionedSpace, shapes: dict[str, Shapes], checksums: dict[str, str]) -> Head:
    state, population = space.state, space.state.population
    head: Head = Head(
        space=space.name,
        **{name: getattr(space, name) for name in FACTS},  # type: ignore[typeddict-item]
        used_ids=space.used_ids.count,
        beta=state.settings.beta,
        min_support=state.settings.min_support,
        objects=population.count,
        numbered=population.ids.numbered,
        defaults=population.ids.defaults,
        numbering=population.ids.skipped,
        structures=len(state.structures),
        positions=len(population.ids),
        allowed_classes=state.settings.class_names,
        shapes=shapes,
        classes=population.classes,
        sizes={name: model.sizes.tolist() for name, model in state.models.items()},
        first_model=next(iter(state.models), ""),
        voting=state.voting,
        records={name: model.record for name, model in state.models.items() if model.record},
        checksums=checksums,
    )
    return head


def space_of(stored: Stored) -> VersionedSpace:
    head, population = stored.head, arrays.population_of(stored)
    sets = arrays.approximations_of(stored, population).sets
    tallies = from_pages(head["shapes"][TALLY], stored.fields[TALLY])
    given = {"beta": head["beta"], "min_support": head["min_support"]}
    settings = Settings.model_validate(given | {"classes": head["allowed_classes"]})
    state = State(settings, population, {}, {})
    for name, definition in stored.definitions().items():
        model = KeptModel(name, Definition.model_validate(definition), settings, population)
        structures = len(model.definition.structures or ()) or head["structures"]
        model.fold = Fold(model.fold.model, sets[name], tallies.get(name), structures)
        model.sizes = np.array(head["sizes"][name], np.int64)
        model.record, state.models[name] = head["records"].get(name, {}), model
    entries = stored.structures()
    for name, each in entries.items():
        state.structures[name] = Structure(each["description"], each["sizes"], state.rule)
    state.put_away = set(stored.columns())
    facts: dict[str, Any] = {name: head.get(name) for name in FACTS}
    space = VersionedSpace(head["space"], state=state, **facts)
    space.makers = {name: each["maker"] for name, each in entries.items()}
    if IDS in stored.fields:
        room = from_pages(head["shapes"][IDS], stored.fields[IDS])["rows"]
        space.used_ids = UsedIds(room, head["used_ids"])
    return space
