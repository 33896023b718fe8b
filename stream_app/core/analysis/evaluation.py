"""How well each model decides objects whose labels it has not seen, also with other settings."""

from collections.abc import Mapping
from itertools import product
from math import prod
from typing import Any

from stream_app.core.analysis import watching
from stream_app.core.analysis.advice import advise, works
from stream_app.core.analysis.examining import Examiner, ratio
from stream_app.core.analysis.results import Evaluation, ModelEvaluation, Trial
from stream_app.core.state import State
from stream_app.errors import Code, Refusal, quoted

TRIAL_SETTINGS = ("kind", "beta", "lower_beta", "upper_beta", "min_support")
_MOST_TRIALS = 200


def evaluate(state: State, model: str | None, sweep: Mapping[str, Any]) -> Evaluation:
    """`sweep` has a value or a list of them by setting, and every combination is tried."""
    model, examiner, population = (
        state.approximations.model(model),
        Examiner(state),
        state.population,
    )
    trials = [
        Trial(settings=settings, **scores)
        for settings in _combinations(sweep)
        for scores in examiner.scores([examiner.varied(model, settings)])
    ]
    definitions = {name: each.definition for name, each in state.models.items()}
    models = {}
    for name, scores in zip(definitions, examiner.scores([*definitions.values()]), strict=True):
        learning = definitions[name].learning
        models[name] = ModelEvaluation(
            **scores,
            works=works(scores),
            promised=learning.beta if learning else None,
            broken=watching.broken_promises(state, name, scores),
            track_record=watching.track_record(state.models[name].record),
            worth=dict(learning.worth) if learning else None,
            advice=None,
        )
    for name, result in models.items():
        result["advice"] = advise(examiner, name, models, tries=name == model)
    members = population.sizes[1:]
    return Evaluation(
        labelled=int(members.sum()),
        largest_class=population.classes[members.argmax()] if len(members) else None,
        baseline=ratio(int(members.max(initial=0)), int(members.sum())),
        model=model,
        models=models,
        trials=trials,
    )


def _combinations(sweep: Mapping[str, Any]) -> list[dict[str, Any]]:
    for name in sweep.keys() - TRIAL_SETTINGS:
        choices = ", ".join(TRIAL_SETTINGS)
        raise Refusal(Code.INVALID, f"there is no setting {quoted(name)}; there are {choices}")
    values = {
        name: each if isinstance(each, list) else [each]
        for name, each in sweep.items()
        if each is not None
    }
    if (count := prod(map(len, values.values()))) > _MOST_TRIALS:
        raise Refusal(Code.LIMIT_EXCEEDED, f"trials: {count:,} is over {_MOST_TRIALS}")
    combinations = product(*values.values()) if values else ()
    return [dict(zip(values, each, strict=True)) for each in combinations]
