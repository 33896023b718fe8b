"""What the analyses return, as plain JSON. This module loads none of the engine."""

from typing import Any

from typing_extensions import TypedDict


class ClassEvaluation(TypedDict):
    """Of the objects that a class has `accepted`, the share `precision` belong to it. The last two
    are the shares of its own `objects` that it accepts, and that it rejects.
    """

    objects: int
    accepted: int
    precision: float | None
    recall: float
    wrong_reject_rate: float


class Scores(TypedDict):
    """`coverage` is decided over labelled, and `accuracy` is right over decided. Guessing one
    class for the decided objects has at best the accuracy `baseline`.

    `abstentions` counts the undecided by reason.
    """

    decided: int
    right: int
    coverage: float | None
    accuracy: float | None
    baseline: float | None
    abstentions: dict[str, int]
    classes: dict[str, ClassEvaluation]


class TrackScores(TypedDict):
    """Since the model was put, so many `labels` came for objects that it had already judged."""

    labels: int
    decided: int
    right: int
    rejected: int


class ModelEvaluation(Scores):
    """A learned model has the beta that it `promised`, and each column's share of its `worth`.

    `broken` says which promises no longer hold. `advice` is null if nothing is amiss.
    """

    works: bool
    promised: float | dict[str, float] | None
    broken: list[str]
    track_record: TrackScores
    worth: dict[str, float] | None
    advice: str | None


class Trial(Scores):
    settings: dict[str, Any]


class Evaluation(TypedDict):
    """Each labelled object, decided without its own label. Always guessing `largest_class`
    has the accuracy `baseline`. The `trials` are of other settings for `model`.
    """

    labelled: int
    largest_class: str | None
    baseline: float | None
    model: str
    models: dict[str, ModelEvaluation]
    trials: list[Trial]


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


class Condition(TypedDict):
    """It carried so many of the leading class's `votes`. That class has this `share` of the
    labelled objects that meet it.
    """

    column: str
    condition: str
    votes: int
    share: float


class Grounds(TypedDict):
    """The object's `values` come in the order of their columns' `worth` to the model."""

    values: dict[str, Any]
    conditions: list[Condition]
    worth: dict[str, float]


class Explanation(TypedDict):
    """By model: the class that it accepts, the region and the lower votes by class, the reason in
    a sentence, and if it is learned, the `grounds`. `votes` are under the space's own settings.
    """

    object: str
    position: int
    numbering: int
    label: str | None
    decisions: dict[str, str | None]
    regions: dict[str, dict[str, str]]
    reasons: dict[str, str]
    tallies: dict[str, dict[str, int]]
    grounds: dict[str, Grounds]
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
