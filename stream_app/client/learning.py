"""Models: putting, removing and learning them."""

from collections.abc import Mapping
from typing import Any, Unpack

from stream_app.client.reading import silent
from stream_app.client.writing import Accepted, Guards, Writing
from stream_app.core.approximation.models import LEARNED
from stream_app.core.arguments import checked_definition, checked_model, checked_request
from stream_app.service.ports import Progress


class Learning(Writing):
    def put_model(
        self, /, space: str, name: str, first: bool = False, **definition: Any
    ) -> Accepted:
        """Add a model or define one anew, as `Space.put_model` does. It also takes the guards."""
        guards = {each: definition.pop(each) for each in Guards.__optional_keys__ & {*definition}}
        fields = checked_definition(definition).as_json()
        return self._change("put_model", space, name=name, first=first, **fields, **guards)

    def remove_model(self, space: str, name: str, **guards: Unpack[Guards]) -> Accepted:
        return self._change("remove_model", space, name=name, **guards)

    def learn(
        self,
        space: str,
        beta: float | Mapping[Any, float] | None = None,
        seed: int = 0,
        structures: int | None = None,
        name: str = LEARNED,
        progress: Progress = silent,
        **guards: Unpack[Guards],
    ) -> Accepted:
        """As `Space.learn`. It learns here, from a copy, and other changes may go on meanwhile."""
        from stream_app.core.learning.choosing import choose

        name, request = checked_model(name), checked_request(beta, seed, structures)
        state = self._reader.whole(space, with_granules=False).state
        fields = choose(state, request, name, progress).as_json()
        first = name not in state.models
        return self._change("put_model", space, name=name, first=first, **fields, **guards)
