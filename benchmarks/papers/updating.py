"""Paper 1, section 4: NACA computes everything again, and IAUA adds only the new structures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.papers.checking import from_scratch, require_same_sets
from benchmarks.papers.inputs import extended, plan_of
from benchmarks.racing import Work, race
from stream_app import Space
from stream_app.core.approximation.models import PAPER_MODELS
from stream_app.naca import Ledger
from stream_app.tables.planning import Plan

TURNS = 7
BETA = 0.3
TENTHS = range(1, 11)
# The paper has 33 of this data set's 34 attributes. Age is the one with gaps.
LEFT_OUT = {"dermatology": "age"}


class Trial(NamedTuple):
    """The first `original` structures are in place, and those up to `total` arrive."""

    setting: float
    objects: int
    original: int
    total: int
    beta: float = BETA


class Timing(NamedTuple):
    trial: Trial
    naca: float
    iaua: float


def by_size(objects: int, structures: int) -> Iterator[Trial]:
    for tenths in TENTHS:
        yield Trial(10 * tenths, objects * tenths // 10, structures // 2, structures)


def by_ratio(objects: int, structures: int) -> Iterator[Trial]:
    original = round(0.3 * structures)
    for tenths in TENTHS:
        added = round((structures - original) * tenths / 10)
        yield Trial(10 * tenths, objects, original, original + added)


def by_beta(objects: int, structures: int) -> Iterator[Trial]:
    for percent in range(10, 50, 5):
        yield Trial(percent / 100, objects, round(0.4 * structures), structures, percent / 100)


EXPERIMENTS = {"size": by_size, "ratio": by_ratio, "beta": by_beta}


def run(folder: Path, name: str) -> dict[str, list[Timing]]:
    plan = plan_of(folder, name, exact=True, ignore=LEFT_OUT.get(name))
    assert plan.decision is not None
    shape = len(plan.decision), len(plan.structures)
    return {
        experiment: [_time(plan, trial) for trial in trials(*shape)]
        for experiment, trials in EXPERIMENTS.items()
    }


def _time(plan: Plan, trial: Trial) -> Timing:
    assert plan.decision is not None
    decision = plan.decision[: trial.objects]
    structures = [
        replace(
            each, columns={name: cells[: trial.objects] for name, cells in each.columns.items()}
        )
        for each in plan.structures[: trial.total]
    ]

    def naca() -> Work:
        return partial(
            from_scratch, Ledger(None, decision, trial.beta, 1, PAPER_MODELS), structures
        )

    def iaua() -> Work:
        space = extended(Space(decision, trial.beta), structures[: trial.original])
        return partial(extended, space, structures[trial.original :])

    afresh, updated = race({"NACA": naca, "IAUA": iaua}, TURNS).values()
    require_same_sets(updated.answer, afresh.answer)
    return Timing(trial, afresh.seconds, updated.seconds)
