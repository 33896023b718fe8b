"""Which structures a model's lower sets can do without."""

from stream_app.core.analysis.results import Reduct, Significance
from stream_app.core.approximation.fold import Fold
from stream_app.core.kept_model import KeptModel
from stream_app.core.kernels.bits import LOWER, size, union
from stream_app.core.state import State


def find_reduct(state: State, model: str | None) -> Reduct:
    kept = state.sharing_model(model)
    trials, names = _Trials(state, kept), list(state.structures)
    moved = trials.drop_each(names, for_good=False)
    lower_objects = size(union(trials.target))

    def worth(name: str) -> tuple[int, int]:
        lower_votes = sum(state.verdicts(state.structures[name], kept.rule).sizes[LOWER].tolist())
        return moved[name], -lower_votes if kept.fold.model.is_unanimous else lower_votes

    # Empty lower sets need no structure at all.
    remaining = sorted(names, key=worth) if lower_objects else []
    while True:
        needed = trials.drop_each(remaining, for_good=True)
        # Under consensus, dropping one structure can free another that was needed before.
        if all(needed.values()):
            break
        remaining = [name for name in remaining if needed[name]]

    objects = max(state.population.count, 1)
    return Reduct(
        model=kept.name,
        lower_objects=lower_objects,
        kept=[name for name in names if name in needed],
        dropped=[name for name in names if name not in needed],
        structures={
            name: Significance(
                significance=moved[name] / objects,
                moved=moved[name],
                moved_in_reduct=needed.get(name),
            )
            for name in names
        },
    )


class _Trials:
    """A fold cannot be undone, so the folds that lack one structure each are built by halving:
    all trials in one half share the fold of the other half. That takes S log S steps.
    """

    def __init__(self, state: State, model: KeptModel) -> None:
        self._state, self._model = state, model
        self.target = model.fold.sets[LOWER]

    def drop_each(self, names: list[str], for_good: bool) -> dict[str, int]:
        """How many objects move without each one. `for_good` leaves out those that move none."""
        nothing = Fold.empty(self._model.fold.model, *self.target.shape)
        return self._halve(nothing, names, for_good) if names else {}

    def _halve(self, others: Fold, names: list[str], for_good: bool) -> dict[str, int]:
        if len(names) == 1:
            others.settle(self._state.population.present)
            return {names[0]: size(union(others.sets[LOWER] ^ self.target))}
        first, second = names[: len(names) // 2], names[len(names) // 2 :]
        moved = self._halve(self._including(others.copy(), second), first, for_good)
        staying = [name for name in first if moved[name] or not for_good]
        return moved | self._halve(self._including(others, staying), second, for_good)

    def _including(self, fold: Fold, names: list[str]) -> Fold:
        for name in names:
            fold.include(self._state.cast(self._state.structures[name], self._model.rule))
        return fold
