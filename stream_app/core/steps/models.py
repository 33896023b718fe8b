"""Models that come, change or go."""

import re
from collections.abc import Iterable

from stream_app.core.approximation.models import LEARNED, MODELS, model_named
from stream_app.core.change import Change
from stream_app.core.definition import DEFINITION, Definition
from stream_app.core.inputs.validation import parse
from stream_app.core.kept_model import KeptModel
from stream_app.core.limits import MOST_MODELS, Limits
from stream_app.core.state import State
from stream_app.core.steps import checks
from stream_app.errors import Code, Refusal, listed, quoted


class PutModel:
    """A model that the space has keeps its definition if the command only makes it the first."""

    def __init__(self, state: State, name: str, definition: Definition, first: bool) -> None:
        self.state, self._name, self._first = state, name, first
        self.shape = len(state.population.ids), len(state.population.classes)
        self.definition: Definition | None = None
        if not (first and name in state.models and not definition.as_json()):
            self.definition = checked(state, _with_kind(state, name, definition))
        if len({*state.models, name}) > MOST_MODELS:
            full = f"models: a space has at most {MOST_MODELS}; remove one first"
            raise Refusal(Code.LIMIT_EXCEEDED, full)

    def require(self, limits: Limits) -> None:
        """Its definition has bounds of its own."""

    def apply(self) -> Change:
        state, name = self.state, self._name
        if self.definition is None:
            return state.put_model(state.models[name], self._first)
        model = KeptModel(name, self.definition, state.settings, state.population)
        return state.put_model(model, self._first)


class RemoveModel:
    def __init__(self, state: State, name: str) -> None:
        if name not in state.models:
            known = f"the choices are {listed(state.models)}"
            raise Refusal(Code.UNKNOWN_MODEL, f"there is no model {quoted(name)}; {known}")
        if len(state.models) == 1:
            raise Refusal(Code.INVALID, "a space needs a model; put another before this one goes")
        self.state, self._name = state, name
        self.shape = len(state.population.ids), len(state.population.classes)

    def require(self, limits: Limits) -> None:
        """Nothing grows."""

    def apply(self) -> Change:
        return self.state.remove_model(self._name)


def checked(state: State, definition: Definition) -> Definition:
    """It has its kind."""
    kind, is_learned = definition.kind, definition.kind == LEARNED
    own_parts = definition.structures, definition.leads, definition.learning
    if is_learned and None in own_parts[:2]:
        needs = "a learned model needs structures and leads"
        raise Refusal(Code.INVALID, f"{needs}; learn chooses them, for the beta that it is given")
    if not is_learned and own_parts != (None, None, None):
        raise Refusal(Code.INVALID, "only a learned model has structures, leads and learning")
    if definition.upper_beta is not None and (is_learned or model_named(kind).tallies):
        raise Refusal(Code.INVALID, f"upper_beta would do nothing: {kind} counts only lower votes")
    require_classes(state, [*definition.classes_with_betas(), *(definition.leads or ())])
    for structure in definition.structures or ():
        checks.require_columns(state, structure.columns)
    return definition


def require_classes(state: State, labels: Iterable[str]) -> None:
    classes = state.settings.class_names or state.population.classes
    for label in sorted(set(labels).difference(classes)):
        known = f"the choices are {listed(classes)}" if classes else "no object has a label"
        raise Refusal(Code.INVALID, f"there is no class {quoted(label)}; {known}")


def _with_kind(state: State, name: str, definition: Definition) -> Definition:
    """Left out, it is the name, or else the kind that the model has."""
    kind = definition.kind
    if name == LEARNED or any(re.fullmatch(pattern, name) for pattern in MODELS):
        if kind not in (None, name):
            raise Refusal(Code.INVALID, f"a model named {name} cannot be {kind}; rename it")
        kind = parse(DEFINITION, {"kind": name}).kind
    elif kind is None and name in state.models:
        kind = state.models[name].definition.kind
    elif kind is None:
        choices = "optimistic, pessimistic or, say, consensus:0.8"
        raise Refusal(Code.INVALID, f"the new model {quoted(name)} needs a kind: {choices}")
    return definition.model_copy(update={"kind": kind})
