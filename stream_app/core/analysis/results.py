"""What the analyses return, as plain JSON. This module loads none of the engine."""

from typing_extensions import TypedDict


class ClassEvaluation(TypedDict):
    """The shares of a class's objects that it accepts, and that it rejects."""

    objects: int
    recall: float
    wrong_reject_rate: float


class ModelEvaluation(TypedDict):
    """`coverage` is decided over labelled, and `accuracy` is right over decided.

    `abstentions` counts the undecided by reason. `advice` is null for a model that works.
    """

    decided: int
    right: int
    coverage: float | None
    accuracy: float | None
    baseline: float | None
    abstentions: dict[str, int]
    classes: dict[str, ClassEvaluation]
    advice: str | None


class Evaluation(TypedDict):
    """Each labelled object, decided without its own label. Always guessing `largest_class`
    has the accuracy `baseline`, which each model repeats.
    """

    labelled: int
    largest_class: str | None
    baseline: float | None
    models: dict[str, ModelEvaluation]


class StructureVote(TypedDict):
    """`counts` has the granule's labelled members by class. With fewer than `min_support`, it
    is not `supported`. `alone` marks a vote that rests on nothing but the object's own label.
    """

    structure: str
    granule: str
    counts: dict[str, int]
    lower: str | None
    upper: list[str]
    supported: bool
    alone: bool


class Explanation(TypedDict):
    """`regions` is by model and class, and `decisions` has the class that each model accepts."""

    object: str
    position: int
    label: str | None
    decisions: dict[str, str | None]
    regions: dict[str, dict[str, str]]
    votes: list[StructureVote]


class Candidate(TypedDict):
    """What one more structure would do to a model.

    `right` and `wrong` are changes in the numbers of leave-one-out decisions, and `gain` is the
    change in right ones beyond chance. The other counts are summed over the classes' stored sets.
    """

    name: str
    gain: float
    right: int
    wrong: int
    lower_added: int
    lower_removed: int
    upper_added: int
    upper_removed: int
    dependence: float | None


class Significance(TypedDict):
    """How many objects enter or leave a lower set when this structure alone is dropped.

    `moved` drops it from all structures, and `significance` is that as a share of the objects.
    `moved_in_reduct` drops it from the kept ones, and is null if it is not among them.
    """

    significance: float
    moved: int
    moved_in_reduct: int | None


class Reduct(TypedDict):
    """`kept` gives the same lower sets as all structures do. They hold `lower_objects` objects."""

    model: str
    lower_objects: int
    kept: list[str]
    dropped: list[str]
    structures: dict[str, Significance]
