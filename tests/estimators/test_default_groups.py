"""The default group model is calibrated, and sees only what the outcome model sees."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import PlugInClassifier
from fairlearn_plugin.fit.models.default_groups import PooledLearner
from fairlearn_plugin.fit.models.model_input import ModelInput
from fairlearn_plugin.fit.rows import Rows
from tests.samples import draw_groups, people


def pooled(estimator, X, y, cells, conditions, weights=None):
    learner = PooledLearner(ModelInput((), estimator), cells.max() + 1, conditions)
    return learner(Rows(X, y, y == 1, cells, weights))


def known_groups(n_rows):
    """The third group is rare among positive rows. Returns P(group | x, y) by label too."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 12)), rng.integers(2, size=n_rows)
    logits = 0.4 * X @ rng.normal(size=(12, 3))
    truth = np.stack([softmax(logits + shift, axis=1) for shift in ([0, 0, 0], [1, 0, -4])], axis=1)
    return X, y, draw_groups(rng, truth[np.arange(n_rows), y]), truth


@pytest.mark.parametrize("convert", [np.asarray, lambda X: 2000 + X / 50, sparse.csr_array])
@pytest.mark.parametrize("conditions", [(1,), (0, 1)])
def test_linear_form_finds_the_true_probabilities_at_any_scale(convert, conditions):
    X, y, cells, truth = known_groups(5000)
    found = pooled(LogisticRegression(), convert(X), y, cells, conditions).predict(convert(X))
    assert np.abs(found - truth[:, conditions]).mean() < 0.02


def test_boosted_form_is_calibrated_for_a_rare_group():
    X, y, cells, truth = known_groups(5000)
    found = pooled(GaussianNB(), X, y, cells, (0, 1)).predict(X)
    assert np.abs(found - truth).mean() < 0.07
    assert found[y == 1, 1, 2].mean() == pytest.approx(truth[y == 1, 1, 2].mean(), rel=0.4)


def test_a_nonlinear_model_gets_nonlinear_groups():
    X, y, _ = people(3000)
    cells = (np.abs(X[:, 1]) > 0.7).astype(int)
    found = pooled(RandomForestClassifier(), X, y, cells, (None,)).predict(X)
    assert np.mean(found[:, 0].argmax(axis=1) == cells) > 0.97


@pytest.mark.parametrize("estimator", [LogisticRegression(), GaussianNB()], ids=str)
def test_weights_count(estimator):
    X, y, cells = people(1000)[0], np.arange(1000) % 2, np.arange(1000) // 500
    found = pooled(estimator, X, y, cells, (None,), np.where(cells, 3e-6, 1e-6)).predict(X)
    assert found[:, 0, 1].mean() == pytest.approx(0.75, abs=0.04)


def without_the_group(model):
    return make_pipeline(make_column_transformer(("passthrough", [0, 1, 2, 3])), model)


@pytest.mark.parametrize(
    "estimator",
    [
        without_the_group(LogisticRegression()),
        without_the_group(GaussianNB()),
        VotingClassifier([("only", without_the_group(GaussianNB()))], voting="soft"),
    ],
)
def test_a_column_that_the_model_drops_is_never_read(estimator):
    X, y, groups = people(900)
    model = PlugInClassifier(estimator).fit(np.c_[X, groups == "a"], y, sensitive_features=groups)
    one, other = (model.decision_function(np.c_[X, [value] * 900]) for value in (0, 1))
    np.testing.assert_array_equal(one, other)


class TwoLabelsOnly(StandardScaler):
    def fit(self, X, y=None):
        if len(set(y)) > 2:
            raise ValueError("This step takes two labels.")
        return super().fit(X)


def test_a_step_made_for_two_labels_still_works():
    X, y, groups = people(900, 3)
    model = PlugInClassifier(make_pipeline(TwoLabelsOnly(), LogisticRegression()), tol=0.05)
    assert model.fit(X, y, sensitive_features=groups).score(X, y) > 0.7


def test_a_row_is_scored_alike_alone_and_in_a_batch():
    X, y, groups = people(900, 3)
    X = pd.DataFrame(X).add_prefix("x")
    model = pooled(DecisionTreeClassifier(), X, y, pd.factorize(groups)[0], (0, 1))
    alone = np.concatenate([model.predict(X[at : at + 1]) for at in range(5)])
    np.testing.assert_allclose(alone, model.predict(X)[:5])
