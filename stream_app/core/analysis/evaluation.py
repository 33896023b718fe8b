"""How well each model decides objects whose labels it has not seen."""

from stream_app.core.analysis.abstentions import abstentions
from stream_app.core.analysis.advice import advise
from stream_app.core.analysis.leave_one_out import LeaveOneOut
from stream_app.core.analysis.results import ClassEvaluation, Evaluation, ModelEvaluation
from stream_app.core.approximation.sets import accepted
from stream_app.core.kernels.bits import LOWER, UPPER, size, sizes
from stream_app.core.state import State


def evaluate(state: State) -> Evaluation:
    members = dict(zip(state.population.classes, state.population.sizes[1:].tolist(), strict=True))
    labelled = sum(members.values())
    baseline = _ratio(max(members.values(), default=0), labelled)
    hidden = LeaveOneOut(state)
    fold = hidden.fold(state.settings.models)

    models = {}
    for model in state.settings.models:
        accept, sets = accepted(fold.sets[model]), fold.sets[model]
        decided, right = size(accept), sizes(accept & hidden.own)
        # Without a structure the sets are empty, but nothing has been rejected.
        rejected = sizes(hidden.own & ~(sets[LOWER] | sets[UPPER]) * bool(fold.structures))
        reasons = abstentions(fold, model, hidden.labelled)
        models[model] = ModelEvaluation(
            decided=decided,
            right=sum(right),
            coverage=_ratio(decided, labelled),
            accuracy=_ratio(sum(right), decided),
            baseline=baseline,
            abstentions={reason: size(bits) for reason, bits in reasons.items()},
            classes={
                label: ClassEvaluation(
                    objects=total, recall=found / total, wrong_reject_rate=lost / total
                )
                for (label, total), found, lost in zip(
                    members.items(), right, rejected, strict=True
                )
            },
            advice=None,
        )
    for model, advice in advise(state, models).items():
        models[model]["advice"] = advice
    largest = max(members, key=members.__getitem__, default=None)
    return Evaluation(labelled=labelled, largest_class=largest, baseline=baseline, models=models)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
