"""Whether a learned model's promises still hold."""

import numpy as np
from numpy.typing import NDArray

from stream_app.core.analysis.results import Scores, TrackScores
from stream_app.core.definition import beta_for
from stream_app.core.learning.promises import least_share
from stream_app.core.state import State
from stream_app.core.track_record import ACCEPTING, EVER, LATELY, REJECTING, TrackRecord
from stream_app.errors import quoted

# A promise is kept narrowly by design, and is looked at again and again.
_STANDARD_ERRORS = 3
_MOST_NAMED = 3
_MISSES = "of the objects that {} accepted belong to another", "of the members of {} were rejected"


def track_record(record: TrackRecord) -> TrackScores:
    totals = np.array([periods[EVER] for periods in record.values()], int).reshape(-1, 2, 2).sum(0)
    (decided, wrong), (labels, rejected) = totals[[ACCEPTING, REJECTING]].tolist()
    return TrackScores(labels=labels, decided=decided, right=decided - wrong, rejected=rejected)


def broken_promises(state: State, model: str, scores: Scores) -> list[str]:
    """By the latest labels that came after their decisions, or else by all that there are now."""
    kept = state.models[model]
    if not (learning := kept.definition.learning):
        return []
    lately = {label: periods[LATELY] for label, periods in kept.record.items()}
    now = {
        label: [
            [each["accepted"], each["accepted"] * (1 - (each["precision"] or 0))],
            [each["objects"], each["objects"] * each["wrong_reject_rate"]],
        ]
        for label, each in scores["classes"].items()
    }
    for when, tests in (("Lately, ", lately), ("", now)):
        betas = np.array([beta_for(label, learning.beta, state.settings.beta) for label in tests])
        if found := _broken(list(tests), np.array([*tests.values()]).reshape(-1, 2, 2), betas):
            return [when + sentence for sentence in found[:_MOST_NAMED]]
    return []


def _broken(
    classes: list[str], tests: NDArray[np.float64], betas: NDArray[np.float64]
) -> list[str]:
    """Where no class has enough tests to tell by itself, all together may have."""
    found = []
    for promise, miss in enumerate(_MISSES):
        tested, missed = tests[:, promise].T
        each = zip(map(quoted, classes), missed, tested, betas, strict=True)
        together = "a class", missed.sum(), tested.sum(), betas @ tested / max(tested.sum(), 1)
        named = [test for test in each if _is_broken(*test[1:])]
        for subject, wrong, total, beta in named or [together] * _is_broken(*together[1:]):
            share = f"{wrong / total:.0%} {miss.format(subject)}"
            found.append(f"{share}, where at most {100 * beta:.3g}% were promised.")
    return found


def _is_broken(missed: float, tested: float, beta: float) -> bool:
    return bool(least_share(missed, tested, _STANDARD_ERRORS) > beta)
