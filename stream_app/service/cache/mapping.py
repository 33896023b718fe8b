"""From a space to its head, and from what is stored to a space. Its parts are fetched apart."""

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
from stream_app.service.versioned import VersionedSpace


def head_of(space: VersionedSpace, shapes: dict[str, Shapes], checksums: dict[str, str]) -> Head:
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
        positions=len(population.ids),
        has_gained=space.has_gained,
        time=space.time,
        id_column=space.id_column,
        decision_column=space.decision_column,
        allowed_classes=state.settings.class_names,
        shapes=shapes,
        classes=population.classes,
        sizes={name: model.sizes.tolist() for name, model in state.models.items()},
        voting=state.voting,
        records={name: model.record for name, model in state.models.items() if model.record},
        checksums=checksums,
    )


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
    for name, each in stored.structures().items():
        state.structures[name] = Structure(each["description"], each["sizes"], state.rule)
    state.put_away = set(stored.columns())
    return VersionedSpace(
        name=head["space"],
        encoding=head["encoding"],
        state=state,
        id_column=head["id_column"],
        decision_column=head["decision_column"],
        version=head["version"],
        time=head["time"],
        cause=head["cause"],
        objects_version=head["objects_version"],
        has_gained=head["has_gained"],
        used_ids=stored.fields[IDS],
    )
