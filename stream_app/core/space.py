"""The engine alone, in memory."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any, Self

import pyarrow as pa

from stream_app.core import arguments, steps
from stream_app.core.analysis.candidates import rank, scratch_copy
from stream_app.core.analysis.classification import classify
from stream_app.core.analysis.evaluation import evaluate
from stream_app.core.analysis.explanation import explain
from stream_app.core.analysis.reduction import find_reduct
from stream_app.core.analysis.results import Candidate, Evaluation, Explanation, Reduct
from stream_app.core.analysis.rules import rules
from stream_app.core.approximation.measures import REGIONS, Measures
from stream_app.core.approximation.models import LEARNED, PAPER_MODELS
from stream_app.core.approximation.sets import Approximations, SetsView, one_of
from stream_app.core.change import Change
from stream_app.core.content import is_wasteful, tidied
from stream_app.core.description import Description
from stream_app.core.learning.choosing import Progress, choose
from stream_app.core.limits import LIMITS
from stream_app.core.state import State
from stream_app.core.steps.structures import kept_relation
from stream_app.core.table.exporting import to_arrow
from stream_app.core.table.records import rows_of
from stream_app.errors import Code, Refusal, quoted

Label = str | int

_CLASSES_SHOWN = 20


class Space(SetsView):
    """Objects with a decision, and the approximations of each class as structures arrive.

    A column is a list, or a NumPy, Arrow, pandas or Polars column, in object order. A change that
    raises `Refusal` leaves the space as it was. Where no model is named, the first is meant.

    >>> space = Space(["ill", "ill", "well"], beta=0.1, objects=["ann", "bo", "cy"])
    >>> change = space.add("fever", ["high", "none", "none"])
    >>> space.lower("ill"), space.upper("ill")
    (['ann'], ['ann', 'bo', 'cy'])
    """

    def __init__(
        self,
        decision: Any,
        beta: float,
        objects: Any = None,
        models: Sequence[str] = PAPER_MODELS,
        min_support: int = 1,
        classes: Iterable[Label] | None = None,
    ) -> None:
        settings = arguments.checked_settings(beta, min_support, models, classes)
        step = steps.CreateSpace(settings, objects, decision)
        _run(step)
        self.state = step.state

    @classmethod
    def of(cls, state: State) -> Self:
        space = cls.__new__(cls)
        space.state = state
        return space

    def upsert(self, records: Any, id: str | None = None, decision: str | None = None) -> Change:
        """Add, change and remove objects by id, from records or from a table.

        A record is {"object": id, "values": {column: value}, "label": label}, with whichever of
        the last two has changed, or {"object": id, "remove": True}. In a table, `id` and `decision`
        name those two columns. They default to "object", or a pandas index, and to "label".
        """
        fields = arguments.upsert_fields(records, id, decision, self.state.columns)
        return self._run_and_tidy(steps.Upsert(self.state, rows_of(**fields)))

    def add(
        self,
        name: str,
        columns: Any = None,
        relation: Mapping[str, Any] | None = None,
        objects: Any = None,
        using: Sequence[str] | None = None,
    ) -> Change:
        """Add a structure of one column, or of several given as a mapping by name.

        The values are those of `objects`, or of the ids in a pandas index, or else everyone's in
        order. In place of values, `using` names columns that the space has.
        """
        return _run(self._put(name, columns, relation, False, objects, using))

    def replace(
        self,
        name: str,
        columns: Any = None,
        relation: Mapping[str, Any] | None = None,
        objects: Any = None,
        using: Sequence[str] | None = None,
    ) -> Change:
        """Without a relation, columns of the same names keep theirs, with its edges."""
        return _run(self._put(name, columns, relation, True, objects, using))

    def remove(self, name: str) -> Change:
        return _run(steps.RemoveStructure(self.state, arguments.checked_name("structure", name)))

    def add_objects(self, objects: Any, decision: Any, structures: Mapping[str, Any]) -> Change:
        """`structures` has the new objects' values for every structure, in the form of `add`.

        It may instead be one table, from which each structure takes its columns by name.
        """
        rows = arguments.named_rows(structures, self.structures)
        return _run(steps.AddObjects(self.state, objects, decision, rows))

    def remove_objects(self, objects: Any) -> Change:
        return self._run_and_tidy(steps.remove_objects(self.state, objects))

    def label_objects(self, labels: Mapping[Any, Label | None]) -> Change:
        """Set labels by object id. `None` takes one back."""
        return _run(steps.label_objects(self.state, *arguments.ids_and_labels(labels)))

    def put_model(self, name: str, first: bool = False, **definition: Any) -> Change:
        """Add a model, or define one anew. With nothing but `first`, it only becomes the first.

        `kind` is "optimistic", "pessimistic" or "consensus:θ", and defaults to the name. `beta`,
        `lower_beta` and `upper_beta` are numbers, or mappings by class. They and `min_support`
        default to the space's.
        """
        given = arguments.checked_definition(definition)
        return _run(steps.PutModel(self.state, arguments.checked_model(name), given, first))

    def remove_model(self, name: str) -> Change:
        return _run(steps.RemoveModel(self.state, arguments.checked_name("model", name)))

    def learn(
        self,
        beta: float | Mapping[Label, float] | None = None,
        seed: int = 0,
        structures: int | None = None,
        name: str = LEARNED,
        progress: Progress | None = None,
    ) -> Change:
        """Choose structures and thresholds from the labels, and put them as a model.

        It promises that a class is right about 1 - `beta` of the unlabelled objects that it
        accepts, and rejects at most `beta` of its own. The same space and seed give the same model.
        A new model becomes the first, and one that is learnt again keeps its place and promise.
        """
        name, request = (
            arguments.checked_model(name),
            arguments.checked_request(beta, seed, structures),
        )
        chosen = choose(self.state, request, name, progress)
        return _run(steps.PutModel(self.state, name, chosen, name not in self.state.models))

    @property
    def approximations(self) -> Approximations:
        return self.state.approximations

    @property
    def classes(self) -> list[str]:
        return list(self.state.population.classes)

    @property
    def models(self) -> list[str]:
        return list(self.state.models)

    def definition(self, model: str | None = None) -> dict[str, Any]:
        """As `put_model` takes it."""
        return self.state.models[self.approximations.model(model)].definition.as_json()

    @property
    def structures(self) -> dict[str, Description]:
        return {name: structure.description for name, structure in self.state.structures.items()}

    @property
    def columns(self) -> dict[str, str]:
        """The kind of each column, by the name that records use."""
        return {name: self.state.columns[name].kind for name in self.state.readings}

    def values(self) -> pa.Table:
        """The column "object", and then each of `columns`."""
        state, present = self.state, self.state.population.selection()
        values = [to_arrow(state.columns[name], present) for name in state.readings]
        ids = self.approximations.objects.to_arrow()
        return pa.Table.from_arrays([ids, *values], ["object", *state.readings])

    def measures(self, model: str | None = None) -> Measures:
        return self.state.measures()[self.state.approximations.model(model)]

    def structure_measures(self, name: str) -> Measures:
        """The measures of this structure taken alone."""
        return self.state.structure_measures([one_of("structure", name, self.structures)])[name]

    def evaluate(self, model: str | None = None, **trials: Any) -> Evaluation:
        """How well each model decides labelled objects, each without its own label.

        `trials` are other settings for `model`, as for `put_model`, each a value or a list of
        them. For a learned model, `beta` is the promise. Nothing changes.
        """
        return evaluate(self.state, model, arguments.as_settings(trials))

    def classify(
        self, structures: Mapping[str, Any], objects: Any = None, model: str | None = None
    ) -> pa.Table:
        """Decide new rows, given as for `add_objects`, without adding them.

        The columns are "object", "class", "reason" (for no class), and "votes/class" for each.
        """
        rows = arguments.named_rows(structures, self.structures)
        if objects is None and (index := arguments.own_index(structures)) is not None:
            objects = index.astype(str)
        return classify(self.state, rows, objects, model)

    def explain(self, object: Label) -> Explanation:
        """An object's regions and the reasons for them, and each structure's vote."""
        return explain(self.state, object)

    def what_if(
        self,
        name: str,
        columns: Any = None,
        relation: Mapping[str, Any] | None = None,
        objects: Any = None,
        using: Sequence[str] | None = None,
    ) -> Change:
        """What `add` would return."""
        return self.of(scratch_copy(self.state)).add(name, columns, relation, objects, using)

    def rank(
        self,
        candidates: Mapping[str, tuple[Any, Mapping[str, Any] | None]],
        model: str | None = None,
    ) -> list[Candidate]:
        """Try each candidate's columns and relation alone. The most helpful comes first."""
        puts = (
            (name, self._put(name, *_candidate(name, given), replacing=False))
            for name, given in candidates.items()
        )
        return rank(self.state, puts, model)

    def reduce(self, model: str | None = None) -> Reduct:
        """Structures that keep the model's lower sets, none spare. A smaller subset may exist."""
        return find_reduct(self.state, model)

    def rules(
        self, min_support: int = 1, label: Label | None = None, limit: int | None = None
    ) -> pa.Table:
        """The granules that give lower votes, for all classes or for one, strongest first.

        The columns are "structure", "condition", "class", "support" and "confidence".
        """
        return rules(self.state, min_support, label, limit)

    def __repr__(self) -> str:
        population = self.state.population
        return (
            f"<Space: {population.count:,} objects, {len(population.classes):,} classes, "
            f"{len(self.state.structures):,} structures, beta {self.state.settings.beta}>"
        )

    def _repr_html_(self) -> str:
        def row(tag: str, *cells: object) -> str:
            shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
            return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in shown) + "</tr>"

        rows = [row("th", "model", "class", *REGIONS, "roughness")]
        for model, measures in self.state.measures().items():
            if model not in self.state.voting:
                continue
            for label, values in list(measures["classes"].items())[:_CLASSES_SHOWN]:
                rows.append(row("td", model, label, *values.values()))
            if (hidden := len(measures["classes"]) - _CLASSES_SHOWN) > 0:
                rows.append(row("td", model, f"and {hidden:,} more"))
        return f"<table><caption>{escape(repr(self)[1:-1])}</caption>{''.join(rows)}</table>"

    def _run_and_tidy(self, step: steps.Step) -> Change:
        change = _run(step)
        if change.left is not None and is_wasteful(self.state):
            self.state = tidied(self.state)
        return change

    def _put(
        self,
        name: str,
        columns: Any,
        relation: Mapping[str, Any] | None,
        replacing: bool,
        objects: Any = None,
        using: Sequence[str] | None = None,
    ) -> steps.PutStructure:
        state, population = self.state, self.state.population
        arguments.checked_name("structure", name)
        named: Mapping[str, Any] | list[str]
        if using is None:
            named = arguments.named_columns(columns, name)
            if objects is None:
                objects = arguments.ids_in_index(columns, population.ids, population.present)
        else:
            named = arguments.followed(columns, using)
        chosen = arguments.checked_relation(relation)
        if replacing and chosen is None:
            chosen = kept_relation(state, name, named)
        return steps.PutStructure(state, name, named, chosen, {}, replacing, objects)


def _candidate(name: str, given: object) -> tuple[Any, Any]:
    match given:
        case (columns, None | Mapping() as relation):
            return columns, relation
    raise Refusal(Code.INVALID, f"candidate {quoted(name)} must be (columns, relation or None)")


def _run(step: steps.Step) -> Change:
    step.require(LIMITS)
    return step.apply()
