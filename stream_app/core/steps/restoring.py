"""A whole space at once: one that is restored from its content, and one that is deleted."""

from stream_app.core.approximation.measures import Measures
from stream_app.core.change import Change
from stream_app.core.content import Content
from stream_app.core.limits import Limits
from stream_app.core.state import State


class RestoreSpace:
    state: State

    def __init__(self, content: Content) -> None:
        self._content, self.shape = content, (content.size, len(content.classes))

    def require(self, limits: Limits) -> None:
        """It was within them once."""

    def apply(self) -> Change:
        self.state = self._content.restored()
        return self.state.as_change()


class DeleteSpace:
    """Everyone leaves. It needs no column."""

    def __init__(self, state: State) -> None:
        self.state, self.shape = state, (0, 0)

    def require(self, limits: Limits) -> None:
        """Nothing grows."""

    def apply(self) -> Change:
        whole, self.state = self.state.as_change(), State.of_nothing()
        for moved in whole.sets:
            moved.added, moved.removed, moved.size = moved.removed, moved.added, 0
        models = {name: Measures(dependence=None, classes={}) for name in whole.models}
        return Change(whole.sets, models, left=whole.joined)
