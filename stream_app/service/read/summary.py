"""A space at one version without its members, which is small however large the space is."""

from collections.abc import Mapping
from typing import NotRequired

from typing_extensions import TypedDict

from stream_app.core.approximation.measures import Measures, measure_models, measure_structure
from stream_app.core.description import Description, stored_names
from stream_app.service.cache.layout import Damage, Head


class Listing(TypedDict):
    """A space whose log cannot be replayed has `damaged` in place of the counts."""

    space: str
    version: int
    objects: NotRequired[int]
    structures: NotRequired[int]
    classes: NotRequired[int]
    damaged: NotRequired[str]


class Summary(TypedDict):
    """The first of `models` is the default. `structure_measures` takes each structure alone."""

    space: str
    version: int
    objects: int
    classes: list[str]
    beta: float
    min_support: int
    encoding: str
    structures: list[str]
    models: dict[str, Measures]
    descriptions: dict[str, Description]
    structure_measures: dict[str, Measures]
    columns: dict[str, str]
    id_column: str | None
    decision_column: str | None
    allowed_classes: list[str] | None
    time: str | None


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
        models=measure_models(classes, head["sizes"], objects, len(structures)),
        descriptions={name: description for name, (description, _) in structures.items()},
        structure_measures={
            name: measure_structure(classes, sizes, objects)
            for name, (_, sizes) in structures.items()
        },
        columns={n: kinds[n] for each, _ in structures.values() for n in stored_names(each)},
        id_column=head["id_column"],
        decision_column=head["decision_column"],
        allowed_classes=head["allowed_classes"],
        time=head["time"],
    )
