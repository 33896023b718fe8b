"""A new space."""

from typing import Any

from stream_app.core.change import Change
from stream_app.core.limits import Limits
from stream_app.core.objects.ids import Ids
from stream_app.core.objects.population import Population
from stream_app.core.settings import Settings
from stream_app.core.state import State
from stream_app.core.steps import checks


class CreateSpace:
    state: State

    def __init__(self, settings: Settings, objects: Any, decision: Any) -> None:
        self._settings = settings
        if objects is None:
            self._labels = checks.read_decision(decision, settings, None, None)
            self._ids = Ids.counting(len(self._labels.codes))
        else:
            self._ids = Ids(0, checks.distinct_ids(objects))
            self._labels = checks.read_decision(decision, settings, len(self._ids), self._ids.at)
        self.shape = len(self._ids), len(self._labels.classes)

    def require(self, limits: Limits) -> None:
        checks.require_shape(limits, *self.shape, 0)

    def apply(self) -> Change:
        self.state = State.empty(self._settings, Population.of(self._ids, self._labels))
        return Change([], self.state.measures(), joined=self.state.approximations.objects)
