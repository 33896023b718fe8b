"""The learned model as a scikit-learn classifier. It needs the extra `roughstream[sklearn]`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from stream_app.core.approximation.models import LEARNED, leads_of
from stream_app.core.learning.choosing import Unlearnable
from stream_app.core.space import Space

# The space's own structures are not asked, so each is one bin, which costs nothing to keep.
_NUMBERS = {"kind": "bins", "edges": []}
_REGIONS = np.array(["reject", "defer", "accept"])


class RoughSetClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """An ensemble of approximate reducts that can defer, and that learns and forgets exactly.

    `beta` is the promise of `predict_three_way`, as a number or by class. NaN is no evidence. A
    DataFrame's columns may hold text. Rows are numbered from 0 in the order in which they came.

    >>> rows = [[number] for number in range(100)]
    >>> model = RoughSetClassifier(random_state=0).fit(rows, [row[0] < 50 for row in rows])
    >>> model.predict([[7], [93]]).tolist(), model.predict_three_way([[7], [np.nan]]).tolist()
    ([True, False], [['reject', 'accept'], ['defer', 'defer']])
    """

    def __init__(
        self,
        beta: float | Mapping[Any, float] = 0.1,
        n_structures: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.beta, self.n_structures, self.random_state = beta, n_structures, random_state

    def fit(self, X: Any, y: Any) -> Self:
        return self._start(X, y, None)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Count these rows in. The cuts stay those of the first call, until `relearn`."""
        if not hasattr(self, "space_"):
            return self._start(X, y, classes)
        if classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise ValueError(f"classes must stay {self.classes_}, as in the first call")
        columns, y = self._read(X, y, reset=False)
        ids = np.arange(self.n_samples_seen_, self.n_samples_seen_ + len(y))
        self.space_.add_objects(ids, self._codes(y), columns)
        self.n_samples_seen_ += len(y)
        return self if LEARNED in self.space_.models else self.relearn()

    def forget(self, rows: Any) -> Self:
        """Take the rows with these numbers out of every count."""
        check_is_fitted(self)
        self.space_.remove_objects(np.atleast_1d(rows))
        return self

    def relearn(self) -> Self:
        """Choose the cuts and thresholds again, from the rows that it holds now."""
        check_is_fitted(self)
        beta, seed = self.beta, check_random_state(self.random_state).randint(2**31 - 1)
        if isinstance(beta, Mapping):
            codes = self._codes(np.array(list(beta))).tolist()
            beta = dict(zip(codes, beta.values(), strict=True))
        try:
            self.space_.learn(beta, int(seed), self.n_structures)
        except Unlearnable:
            if LEARNED in self.space_.models:
                self.space_.remove_model(LEARNED)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most votes. It never defers, so it carries no promise."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]  # type: ignore[no-any-return]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Shares of the lower votes, plus one vote spread as the classes are. Not calibrated."""
        votes, population = self._votes(X).T, self.space_.state.population
        sizes = np.zeros(len(self.classes_))
        sizes[list(map(int, population.classes))] = population.sizes[1:]
        shares = votes + (sizes + 1) / (sizes + 1).sum()
        return shares / shares.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

    def predict_three_way(self, X: Any) -> NDArray[np.str_]:
        """By row and class: "accept", "defer" or "reject"."""
        leads, regions = leads_of(self._votes(X)), []
        known = self.space_.definition().get("leads", {})
        for code, lead in enumerate(leads):
            least = known.get(str(code), {})
            is_upper = lead >= (-np.inf if least.get("upper") is None else least["upper"])
            regions.append(is_upper.astype(int) + (lead >= (least.get("lower") or np.inf)))
        return _REGIONS.take(np.transpose(regions))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        worth = self.space_.definition().get("learning", {}).get("worth", {})
        return np.array([worth.get(name, 0) for name in self.space_.columns], np.float64)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _start(self, X: Any, y: Any, classes: Any) -> Self:
        columns, y = self._read(X, y, reset=True)
        self.classes_ = unique_labels(y if classes is None else classes)
        codes, self.n_samples_seen_ = self._codes(y), len(y)
        allowed = range(len(self.classes_))
        self.space_ = Space(codes, 0.1, np.arange(len(y)), ["optimistic"], classes=allowed)
        for name, column in columns.items():
            self.space_.add(name, column, _NUMBERS if column.dtype.kind in "iuf" else None)
        return self.relearn()

    def _read(self, X: Any, y: Any = "no_validation", *, reset: bool) -> tuple[dict[str, Any], Any]:
        """Anything but a DataFrame must be numbers, as scikit-learn has it."""
        checks = {
            "dtype": None if hasattr(X, "iloc") else "numeric",
            "ensure_all_finite": "allow-nan",
        }
        checked = validate_data(self, X, y, reset=reset, **checks)
        if isinstance(checked, tuple):
            checked, y = checked
            check_classification_targets(y)
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(self.n_features_in_)])
        if hasattr(X, "iloc"):
            X = X.reset_index(drop=True)
            return {name: X.iloc[:, number] for number, name in enumerate(names)}, y
        return dict(zip(names, checked.T, strict=True)), y

    def _codes(self, labels: NDArray[Any]) -> NDArray[np.int64]:
        if len(unknown := labels[~np.isin(labels, self.classes_)]):
            raise ValueError(f"{unknown[0]!r} is not among the classes {self.classes_}")
        return np.searchsorted(self.classes_, labels)

    def _votes(self, X: Any) -> NDArray[np.uint16]:
        """By class and row."""
        check_is_fitted(self)
        columns, _ = self._read(X, reset=False)
        votes = np.zeros((len(self.classes_), len(next(iter(columns.values())))), np.uint16)
        if LEARNED in self.space_.models:
            decided = self.space_.classify(columns)
            for code in self.space_.classes:
                votes[int(code)] = decided[f"votes/{code}"].to_numpy()
        return votes
