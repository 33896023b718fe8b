"""The sizes of the four regions, roughness and dependence."""

from collections.abc import Container, Mapping, Sequence

from typing_extensions import TypedDict

REGIONS = ("accept", "defer", "conflict", "reject")
Sizes = Sequence[Sequence[int]]


class ClassMeasures(TypedDict):
    """Every value is null while the model has no structure."""

    accept: int | None
    defer: int | None
    conflict: int | None
    reject: int | None
    roughness: float | None


class Measures(TypedDict):
    dependence: float | None
    classes: dict[str, ClassMeasures]


def measure_models(
    classes: Sequence[str], sizes: Mapping[str, Sizes], objects: int, voting: Container[str]
) -> dict[str, Measures]:
    """`voting` names the models that have a structure."""
    return {
        model: _measure(classes, rows, objects) if model in voting else _unmeasured(classes)
        for model, rows in sizes.items()
    }


def measure_structure(classes: Sequence[str], sizes: Sizes, objects: int) -> Measures:
    """`sizes` lacks the overlap, which is the lower set, as beta is below a half."""
    return _measure(classes, [*sizes, sizes[0]], objects)


def _measure(classes: Sequence[str], sizes: Sizes, objects: int) -> Measures:
    """`sizes` has three rows, by class: the lower set, the upper set and their overlap."""
    return {
        "dependence": sum(sizes[2]) / objects if objects else None,
        "classes": {
            label: {
                "accept": accept,
                "defer": upper - accept,
                "conflict": lower - accept,
                "reject": objects - upper - lower + accept,
                "roughness": (upper - accept) / upper if upper else 1.0,
            }
            for label, lower, upper, accept in zip(classes, *sizes, strict=True)
        },
    }


def _unmeasured(classes: Sequence[str]) -> Measures:
    nothing = ClassMeasures(accept=None, defer=None, conflict=None, reject=None, roughness=None)
    return {"dependence": None, "classes": dict.fromkeys(classes, nothing)}
