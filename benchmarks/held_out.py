"""Each model on hidden labels, beside a decision tree and naive Bayes at the same coverage.

A rival decides as many objects as the model did, those of which it is surest.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.naive_bayes import CategoricalNB
from sklearn.tree import DecisionTreeClassifier

from benchmarks.papers.inputs import PAPER_1_DATA, extended, parser_for, plan_of, print_table
from stream_app import Space
from stream_app.tables.planning import Plan

BETA = 0.1
MODELS = ["consensus:0.8", "optimistic", "pessimistic"]
HIDDEN_SHARE = 0.3
DRAWS = 10
SMALLEST_LEAF = 5

Array = NDArray[Any]
# Summed over the draws: hidden objects, decided ones, and the right decisions of the model, the
# tree and naive Bayes.
Score = NDArray[np.int64]


def features(plan: Plan) -> tuple[Array, Array]:
    """By object and column: the raw numbers, and the granules that the models see."""
    space = extended(Space(plan.decision, BETA), plan.structures)
    raw, granules = [], []
    for each in plan.structures:
        values = each.columns[each.name].cast(pa.float64()).to_numpy(zero_copy_only=False)
        edges = space.structures[each.name]["relation"].get("edges", {}).get(each.name)
        seen = values if edges is None else np.searchsorted(edges, values)
        raw.append(values)
        granules.append(np.unique(np.where(np.isnan(values), np.nan, seen), return_inverse=True)[1])
    return np.column_stack(raw), np.column_stack(granules)


def tree_guesses(raw: Array, labels: Array, known: Array, hidden: Array) -> tuple[Array, Array]:
    tree = DecisionTreeClassifier(min_samples_leaf=SMALLEST_LEAF, random_state=0)
    tree.fit(raw[known], labels[known])
    sizes = tree.tree_.n_node_samples[tree.apply(raw[hidden])]
    # Laplace's correction, so that of two pure leaves the larger is the surer.
    sureness = (tree.predict_proba(raw[hidden]).max(axis=1) * sizes + 1) / (sizes + tree.n_classes_)
    return tree.predict(raw[hidden]), sureness


def bayes_guesses(codes: Array, labels: Array, known: Array, hidden: Array) -> tuple[Array, Array]:
    bayes = CategoricalNB(min_categories=codes.max(axis=0) + 1).fit(codes[known], labels[known])
    # The lead in log probability, since the probabilities themselves round to 1.
    logs = np.sort(bayes.predict_joint_log_proba(codes[hidden]), axis=1)
    return bayes.predict(codes[hidden]), logs[:, -1] - logs[:, -2]


def decisions(plan: Plan, labels: Array, hidden: Array) -> Iterator[tuple[str, Array]]:
    """For each model, the class that accepts each hidden object, or -1."""
    shown = np.ma.array(labels, mask=np.isin(np.arange(len(labels)), hidden))
    space = extended(Space(shown, BETA, range(len(labels)), MODELS), plan.structures)
    for model in MODELS:
        accepted = np.full(len(labels), -1)
        for label in space.classes:
            accepted[np.array(space.region(label, "accept", model), np.int64)] = int(label)
        yield model, accepted[hidden]


def score(folder: Path, name: str) -> dict[tuple[str, bool], Score]:
    """By model, and by whether the structures are pairs of columns."""
    plans = {pairs: plan_of(folder, name, pairs=pairs) for pairs in (False, True)}
    labels = np.unique(np.array(plans[False].decision), return_inverse=True)[1]
    raw, granules = features(plans[False])
    scores: dict[tuple[str, bool], Score] = defaultdict(lambda: np.zeros(5, np.int64))
    for seed in range(DRAWS):
        order = np.random.default_rng(seed).permutation(len(labels))
        hidden, known = np.split(order, [round(HIDDEN_SHARE * len(labels))])
        rivals = [
            (guesses == labels[hidden])[np.argsort(-sureness, kind="stable")]
            for guesses, sureness in (
                tree_guesses(raw, labels, known, hidden),
                bayes_guesses(granules, labels, known, hidden),
            )
        ]
        for pairs, plan in plans.items():
            for model, accepted in decisions(plan, labels, hidden):
                decided, right = np.sum(accepted >= 0), np.sum(accepted == labels[hidden])
                theirs = [np.sum(surest_first[:decided]) for surest_first in rivals]
                scores[model, pairs] += np.array([len(hidden), decided, right, *theirs])
    return scores


def cells(score: Score) -> list[str]:
    hidden, decided, *right = score.tolist()
    if not decided:
        return ["0", *[""] * len(right)]
    return [f"{100 * decided / hidden:.1f}", *(f"{100 * count / decided:.1f}" for count in right)]


def main() -> None:
    folder = parser_for(__doc__, PAPER_1_DATA).parse_args().data
    scores = {name: score(folder, name) for name in PAPER_1_DATA}
    measures = ["Right", "Tree", "Bayes"]
    header = ["Data set", "Decided", *measures, "`--pairs`: decided", *measures]
    for model in MODELS:
        rows = (
            [name, *cells(each[model, False]), *cells(each[model, True])]
            for name, each in scores.items()
        )
        print_table(f"{model}, in per cent, over {DRAWS} draws", header, rows)


if __name__ == "__main__":
    main()
