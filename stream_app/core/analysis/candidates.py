"""Trying structures out before adding them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from stream_app.core.analysis.examining import Examiner
from stream_app.core.analysis.polls import Poll
from stream_app.core.analysis.results import Candidate
from stream_app.core.approximation.sets import accepted
from stream_app.core.kernels.bits import size, sizes
from stream_app.core.limits import LIMITS
from stream_app.core.state import State
from stream_app.core.steps import PutStructure


def scratch_copy(state: State) -> State:
    """A state that structures can be added to. It shares the objects and the granules."""
    models = {name: model.copy() for name, model in state.models.items()}
    structures, columns = dict(state.structures), dict(state.columns)
    return replace(state, structures=structures, columns=columns, models=models)


def rank(
    state: State, candidates: Iterable[tuple[str, PutStructure]], model: str | None
) -> list[Candidate]:
    """Order by right leave-one-out decisions beyond chance.

    The stored sets would favour a column that puts each object alone in its granule. A plain
    count of right decisions would favour any column that votes for a dominant class.
    """
    kept, examiner = state.sharing_model(model), Examiner(state)
    model, hidden = kept.name, examiner.hidden
    class_sizes = sizes(hidden.own)
    labelled = max(sum(class_sizes), 1)

    def score(poll: Poll) -> tuple[int, int, int]:
        """Right and wrong decisions, and `labelled` times the right ones beyond chance."""
        accept = accepted(poll.settled())
        decided, right = sizes(accept), size(accept & hidden.own)
        by_chance = sum(
            count * members for count, members in zip(decided, class_sizes, strict=True)
        )
        return right, sum(decided) - right, right * labelled - by_chance

    (current,) = examiner.polls([kept.definition])
    before, ranked = score(current), []
    for name, step in candidates:
        step.require(LIMITS)
        structure, trial = step.build()[name], current.copy()
        trial.include(hidden.votes(structure.granules, kept.rule))
        right, wrong, gain = (new - old for new, old in zip(score(trial), before, strict=True))

        change = scratch_copy(state).add(name, structure, step.columns)
        added, removed = Counter[str](), Counter[str]()
        for moved in change.sets:
            if moved.model == model:
                added[moved.side] += len(moved.added)
                removed[moved.side] += len(moved.removed)
        ranked.append(
            Candidate(
                name=name,
                gain=gain / labelled,
                right=right,
                wrong=wrong,
                lower_added=added["lower"],
                lower_removed=removed["lower"],
                upper_added=added["upper"],
                upper_removed=removed["upper"],
                dependence=change.models[model]["dependence"],
            )
        )
    return sorted(ranked, key=lambda candidate: -candidate["gain"])
