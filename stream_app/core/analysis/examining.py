"""Any definition of a model, tried on the labelled objects with each one's own label hidden."""

from collections.abc import Mapping, Sequence
from typing import Any

from stream_app.core.analysis.polls import Poll
from stream_app.core.analysis.results import ClassEvaluation, Scores
from stream_app.core.approximation.leave_one_out import LeaveOneOut
from stream_app.core.approximation.models import LEARNED
from stream_app.core.approximation.sets import accepted
from stream_app.core.approximation.votes import Rule
from stream_app.core.definition import DEFINITION, Definition
from stream_app.core.ensemble.structures import Ensemble
from stream_app.core.inputs.validation import parse
from stream_app.core.kernels.bits import LOWER, UPPER, sizes, union
from stream_app.core.kernels.tally import Tally
from stream_app.core.learning.choosing import last_promise, promises, vote_beta
from stream_app.core.learning.promises import calibrate
from stream_app.core.learning.unseen import unseen_votes
from stream_app.core.state import State
from stream_app.core.steps.models import checked


class Examiner:
    """A learned model is judged only by the structures that did not see the object."""

    def __init__(self, state: State) -> None:
        self.state, self.hidden = state, LeaveOneOut(state.population)
        self._unseen: tuple[object, Rule, Tally] | None = None

    def polls(self, definitions: Sequence[Definition]) -> list[Poll]:
        state, classes, labelled = self.state, self.state.population.classes, self.hidden.labelled
        polls, by_rule = [], dict[Rule, list[Poll]]()
        for each in definitions:
            if each.kind == LEARNED:
                polls.append(Poll.of_tally(each.model(classes), self._votes(each), labelled))
            else:
                polls.append(Poll.empty(each.model(classes), len(classes), labelled))
                by_rule.setdefault(each.rule(state.settings), []).append(polls[-1])
        for rule, fellows in by_rule.items():
            for structure in state.structures.values():
                votes = self.hidden.votes(structure.granules, rule)
                for poll in fellows:
                    poll.include(votes)
        return polls

    def scores(self, definitions: Sequence[Definition]) -> list[Scores]:
        return list(map(self._scores, self.polls(definitions)))

    def varied(self, model: str, settings: Mapping[str, Any]) -> Definition:
        """For a learned model, `beta` is the promise, and the leads are chosen again."""
        definition, trial = self.state.models[model].definition, parse(DEFINITION, dict(settings))
        changes = {name: getattr(trial, name) for name in settings}
        if trial.kind not in (None, definition.kind) and definition.kind == LEARNED:
            definition = Definition()
        if (trial.kind or definition.kind) != LEARNED:
            shadowing = dict.fromkeys(["lower_beta", "upper_beta"] if "beta" in changes else [])
            return checked(self.state, definition.model_copy(update=shadowing | changes))
        betas = promises(self.state, changes.get("beta", last_promise(self.state, model)))
        if changes.pop("beta", None) is not None:
            changes.setdefault("lower_beta", vote_beta(betas))
        changes["leads"] = {}
        definition = checked(self.state, definition.model_copy(update=changes))
        leads = calibrate(self._votes(definition), self.state.population, betas)
        return definition.model_copy(update={"leads": leads})

    def _votes(self, definition: Definition) -> Tally:
        rule, structures = definition.rule(self.state.settings), definition.structures or []
        if not (self._unseen and self._unseen[0] is structures and self._unseen[1] == rule):
            votes = unseen_votes(self.state, Ensemble(structures), rule, definition.learning)
            self._unseen = structures, rule, votes
        return self._unseen[2]

    def _scores(self, poll: Poll) -> Scores:
        population, own, sets = self.state.population, self.hidden.own, poll.settled()
        accept, members = accepted(sets), population.sizes[1:].tolist()
        taken, right = sizes(accept), sizes(accept & own)
        # Without a structure the sets are empty, but nothing has been rejected.
        rejected = sizes(own & ~(sets[LOWER] | sets[UPPER]) * bool(poll.fold.structures))
        by_class = zip(population.classes, members, taken, right, rejected, strict=True)
        return Scores(
            decided=sum(taken),
            right=sum(right),
            coverage=ratio(sum(taken), sum(members)),
            accuracy=ratio(sum(right), sum(taken)),
            baseline=ratio(max(sizes(own & union(accept)), default=0), sum(taken)),
            abstentions={why: sizes(bits) for why, bits in poll.abstentions().items()},
            classes={
                label: ClassEvaluation(
                    objects=total,
                    accepted=decided,
                    precision=ratio(found, decided),
                    recall=found / total,
                    wrong_reject_rate=lost / total,
                )
                for label, total, decided, found, lost in by_class
            },
        )


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
