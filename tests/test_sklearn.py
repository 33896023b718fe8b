import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from stream_app.sklearn import RoughSetClassifier

ROWS = np.random.default_rng(0).normal(size=(600, 3))
LABELS = ROWS[:, 0] > ROWS[:, 1]


@pytest.fixture
def model():
    return RoughSetClassifier(n_structures=16, random_state=0)


def test_it_passes_the_estimator_checks(model):
    results = check_estimator(model, on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 50


def test_it_works_in_a_pipeline_under_cross_validation(model):
    assert cross_val_score(make_pipeline(StandardScaler(), model), ROWS, LABELS, cv=3).min() > 0.85


@pytest.mark.parametrize("classes", [(False, True), (10, 9), (1.0, -1.0), ("1", "01")])
def test_labels_keep_their_type(model, classes):
    labels = np.array(classes)[LABELS.astype(int)]
    predicted = model.set_params(beta={classes[0]: 0.05}).fit(ROWS, labels).predict(ROWS)
    assert predicted.dtype == labels.dtype
    assert np.mean(predicted == labels) > 0.9


def test_forgetting_undoes_partial_fit_exactly(model):
    before = model.fit(ROWS[:400], LABELS[:400]).predict_proba(ROWS)
    assert (model.partial_fit(ROWS[400:], ~LABELS[400:]).predict_proba(ROWS) != before).any()
    assert (model.forget(range(400, 600)).predict_proba(ROWS) == before).all()
    with pytest.raises(ValueError, match="no object '400'"):
        model.forget(400)


def test_the_three_way_answer_is_that_of_the_space(model):
    answers = model.fit(ROWS, LABELS).predict_three_way(ROWS)
    regions = model.space_.to_arrow()
    assert answers.T.tolist() == [regions[f"learned/{code}"].to_pylist() for code in (0, 1)]
    assert set(answers.ravel()) == {"accept", "defer", "reject"}


def test_a_frame_may_hold_text_and_gaps_under_any_index(model):
    frame = pd.DataFrame({"word": np.where(LABELS, "yes", "no"), "x": ROWS[:, 2]}).iloc[::-1]
    model.fit(frame.mask(ROWS[:, :2] > 2), LABELS[::-1])
    assert (model.predict(frame) == LABELS[::-1]).all()
    assert model.feature_importances_[0] > 0.95
