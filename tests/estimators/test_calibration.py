"""Class weights and resampling distort a model's probabilities, and must not distort the rule."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import PlugInClassifier, PrivatePlugInClassifier, fit_frontier
from tests.samples import people

PLAIN, WEIGHTED = LogisticRegression(), LogisticRegression(class_weight={0: 1, 1: 6})


def accuracy(model):
    X, y, groups = people(20_000, seed=1)
    return model.score(X, y, sensitive_features=groups)


def fitted(model):
    X, y, groups = people(6000)
    return model.fit(X, y, sensitive_features=groups)


def private(estimator, **options):
    options = {"epsilon": 5, "groups": ["a", "b"], "noise_seed": 0, **options}
    return fitted(PrivatePlugInClassifier(estimator, tol=0.05, **options))


def from_frontier(estimator):
    X, y, groups = people(6000)
    frontier = fit_frontier(
        PlugInClassifier(estimator), X, y, sensitive_features=groups, tols=[0.1]
    )
    return frontier.select(tol=0.05)


FITS = {
    "blind": lambda estimator: fitted(PlugInClassifier(estimator, tol=0.05)),
    "aware": lambda estimator: fitted(PlugInClassifier(estimator, tol=0.05, aware=True)),
    "certified": lambda estimator: fitted(PlugInClassifier(estimator, tol=0.15, confidence=0.8)),
    "frontier": from_frontier,
    "private": private,
    "private and aware": lambda estimator: private(estimator, aware=True),
}


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_class_weights_are_undone_and_the_summary_says_so(fit):
    plain, weighted = fit(PLAIN), fit(WEIGHTED)
    assert accuracy(weighted) > accuracy(plain) - 0.005
    assert "recalibrated" in weighted.summary() and "objective" in weighted.summary()
    assert "recalibrated" not in plain.summary()


def test_booster_that_scales_its_positives():
    plain, scaled = (
        FITS["blind"](LGBMClassifier(n_estimators=40, num_leaves=6, verbose=-1, n_jobs=1, **weight))
        for weight in ({}, {"scale_pos_weight": 3.5})
    )
    assert accuracy(scaled) > accuracy(plain) - 0.005


def test_prefit_model_from_resampled_rows():
    X, y, _ = people(6000, seed=2)
    plain, resampled = (
        FITS["blind"](FrozenEstimator(LogisticRegression().fit(X[rows], y[rows])))
        for rows in (slice(None), np.repeat(np.arange(len(y)), 1 + 4 * y))
    )
    assert accuracy(resampled) > accuracy(plain) - 0.005


@pytest.mark.parametrize(
    ("estimator", "options"), [(PLAIN, {"tol": 0.05}), (WEIGHTED, {"trade_off": 0.5})]
)
def test_calibrated_models_and_a_fixed_trade_off_keep_their_probabilities(estimator, options):
    model, X = fitted(PlugInClassifier(estimator, randomized=False, **options)), people(50)[0]
    risks = model.estimate_probabilities(X)[0]
    np.testing.assert_array_equal(risks, model.estimator_.predict_proba(X)[:, 1])
