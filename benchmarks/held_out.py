"""Every model on hidden labels, beside a random forest that is calibrated as `learned` is."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from benchmarks.papers.inputs import extended, parser_for, plan_of, print_table
from stream_app import Space
from stream_app.client.loading import DEFAULT_BETA, DEFAULT_MODELS
from stream_app.core.approximation.models import ByLead
from stream_app.core.kernels.bits import Bits, bit_at, widened
from stream_app.core.learning.promises import calibrate
from stream_app.tables.planning import Plan

HIDDEN_SHARE = 0.3
# A small table gets more draws, for about this many hidden objects in all.
HIDDEN, FEWEST_DRAWS, MOST_DRAWS = 5000, 3, 10
TREES = 100

Array = NDArray[Any]
# By class, summed over the draws: its hidden members, the objects that it accepted, those of them
# that are members, and the members that it rejected.
Score = NDArray[np.int64]


def forest_sets(plan: Plan, space: Space, seed: int) -> Bits:
    """A tree's vote counts as a structure's does, and the thresholds come from out-of-bag votes."""
    columns = {name: cells for each in plan.structures for name, cells in each.columns.items()}
    table = pd.DataFrame({name: cells.to_pandas() for name, cells in columns.items()})
    rows, population = pd.get_dummies(table).to_numpy(float), space.state.population
    known = np.flatnonzero(population.labels)
    forest = RandomForestClassifier(TREES, oob_score=True, random_state=seed, n_jobs=-1)
    shares = forest.fit(rows[known], population.labels[known]).predict_proba(rows)
    shares[known] = forest.oob_decision_function_
    votes = widened(np.rint(TREES * shares.T).astype(np.uint16, order="C"), population.room)
    votes[:, len(rows) :] = 0
    unseen = votes * (population.labels > 0)
    leads = calibrate(unseen, population, dict.fromkeys(space.classes, DEFAULT_BETA))
    model = ByLead.of([(each.lower, each.upper) for each in leads.values()])
    return model.settle(votes, population.present)


def draws(plan: Plan, labels: Array) -> Iterator[tuple[str, Score]]:
    hiding = round(HIDDEN_SHARE * len(labels))
    for seed in range(min(max(HIDDEN // hiding, FEWEST_DRAWS), MOST_DRAWS)):
        hidden = np.random.default_rng(seed).permutation(len(labels))[:hiding]
        shown = np.ma.array(labels, mask=np.isin(np.arange(len(labels)), hidden))
        space = Space(shown, DEFAULT_BETA, None, DEFAULT_MODELS, plan.min_support)
        extended(space, plan.structures).learn(seed=seed)
        classes = np.array(space.classes, np.int64)
        is_member = labels[hidden] == classes[:, None]
        for model, sets in {
            **space.approximations.sets,
            "forest": forest_sets(plan, space, seed),
        }.items():
            lower, upper = bit_at(sets, hidden)
            score = np.zeros((4, labels.max() + 1), np.int64)
            score[0] = np.bincount(labels[hidden], minlength=len(score[0]))
            found = lower & upper, lower & upper & is_member, is_member & ~lower & ~upper
            score[1:, classes] = np.sum(found, axis=2)
            yield model, score


def scores_of(path: Path) -> tuple[list[str], dict[str, Score]]:
    plan = plan_of(path.parent, path.stem)
    classes, labels = np.unique(np.array(plan.decision), return_inverse=True)
    scores: dict[str, Any] = defaultdict(int)
    for model, score in draws(plan, labels):
        scores[model] += score
    return classes.tolist(), scores


def shares(score: Score) -> list[float]:
    """Decided, wrong among those, and true classes rejected."""
    hidden, decided, right, rejected = score.sum(axis=1).tolist()
    return [decided / hidden, 1 - right / decided if decided else np.nan, rejected / hidden]


def cells(numbers: Any) -> list[str]:
    return ["" if np.isnan(each) else f"{100 * each:.1f}" for each in np.ravel(numbers)]


def main() -> None:
    folder = parser_for(__doc__, []).parse_args().data
    tables = {path.stem: scores_of(path) for path in sorted(folder.glob("*.csv"))}
    by_model = {
        model: np.array([shares(scores[model]) for _, scores in tables.values()])
        for model in ("learned", "forest", *DEFAULT_MODELS)
    }
    header, both = ["Decided", "Wrong", "Rejected"], (by_model["learned"], by_model["forest"])
    rows = [[name, *cells(each)] for name, *each in zip(tables, *both, strict=True)]
    print_table("learned, then the forest, in per cent", ["Table", *header, *header], rows)
    rows = [
        [model, *cells([*frame.mean(), *frame.max()[1:]])]
        for model, frame in zip(by_model, map(pd.DataFrame, by_model.values()), strict=True)
    ]
    print_table("Over the tables", ["Model", *header, "Wrong, worst", "Rejected, worst"], rows)
    if "adult" in tables:
        classes, scores = tables["adult"]
        found = {model: score[:, classes.index(">50K")] for model, score in scores.items()}
        rows = [[m, *cells([s[2] / s[0], s[2] / (s[1] or np.nan)])] for m, s in found.items()]
        print_table("adult's >50K", ["Model", "Recall", "Precision"], rows)


if __name__ == "__main__":
    main()
