"""A space at one version without its members, which is small however large the space is."""

from collections.abc import Mapping
from typing import Any, NamedTuple, NotRequired

from typing_extensions import TypedDict

from stream_app.core.approximation.measures import Measures, measure_models, measure_structure
from stream_app.core.description import Description, stored_names
from stream_app.service.cache.layout import Damage, Head, Stored


class Listing(TypedDict):
    """A space whose log cannot be replayed has `damaged` in place of the counts."""

    space: str
    version: int
    objects: NotRequired[int]
    structures: NotRequired[int]
    classes: NotRequired[int]
    damaged: NotRequired[str]


class Summary(TypedDict):
    """The first of `models` is the default. `structure_measures` takes each structure alone.

    `definitions` are as `put_model` takes them, except that `structures` is only their number,
    beside the `columns` that they use. `at` is the instant that was used, if one was asked for.
    """

    space: str
    version: int
    objects: int
    classes: list[str]
    beta: float
    min_support: int
    encoding: str
    structures: list[str]
    models: dict[str, Measures]
    definitions: dict[str, dict[str, Any]]
    descriptions: dict[str, Description]
    structure_measures: dict[str, Measures]
    columns: dict[str, str]
    id_column: str | None
    decision_column: str | None
    allowed_classes: list[str] | None
    time: str | None
    numbering: int
    at: NotRequired[str]


class Provenance(NamedTuple):
    """How a space came by its values, as `VersionedSpace` has it."""

    objects_version: int
    upserted: int
    last_deleted: int
    has_gained: bool
    makers: dict[str, tuple[int, str | None]]


def provenance(stored: Stored) -> Provenance:
    head, makers = stored.head, {n: each["maker"] for n, each in stored.structures().items()}
    versions = head["objects_version"], head["upserted"], head["last_deleted"]
    return Provenance(*versions, head["has_gained"], makers)


def listing(head: Head | Damage) -> Listing:
    if "damaged" in head:
        return Listing(space=head["space"], version=head["version"], damaged=head["damaged"])  # type: ignore[typeddict-item]
    return Listing(
        space=head["space"],
        version=head["version"],
        objects=head["objects"],
        structures=head["structures"],
        classes=len(head["classes"]),
    )


def summarize(
    head: Head,
    structures: Mapping[str, tuple[Description, list[list[int]]]],
    kinds: Mapping[str, str],
    definitions: Mapping[str, dict[str, Any]],
) -> Summary:
    """`kinds` go by column."""
    classes, objects = head["classes"], head["objects"]
    return Summary(
        space=head["space"],
        version=head["version"],
        objects=objects,
        classes=classes,
        beta=head["beta"],
        min_support=head["min_support"],
        encoding=head["encoding"],
        structures=list(structures),
        models=measure_models(classes, head["sizes"], objects, head["voting"]),
        definitions={name: _brief(each) for name, each in definitions.items()},
        descriptions={name: description for name, (description, _) in structures.items()},
        structure_measures={
            name: measure_structure(classes, sizes, objects)
            for name, (_, sizes) in structures.items()
        },
        columns={n: kinds[n] for each, _ in structures.values() for n in stored_names(each)}
        | dict(kinds),
        id_column=head["id_column"],
        decision_column=head["decision_column"],
        allowed_classes=head["allowed_classes"],
        time=head["time"],
        numbering=head["numbering"],
    )


def _brief(definition: dict[str, Any]) -> dict[str, Any]:
    if not (structures := definition.get("structures")):
        return definition
    columns = {name: None for each in structures for named in each.values() for name in named}
    return definition | {"structures": len(structures), "columns": list(columns)}
