"""Models that may have seen the groups are refused, and harmless ones are not."""

import pickle

import pytest
from fairlearn.adversarial import AdversarialFairnessClassifier
from fairlearn.metrics import demographic_parity_difference
from fairlearn.preprocessing import CorrelationRemover, PrototypeRepresentationLearner
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer

from fairlearn_plugin import (
    PlugInClassifier,
    PrivacyWarning,
    PrivatePlugInClassifier,
    fit_frontier,
    make_fairness_scorer,
)
from fairlearn_plugin.baselines import DPPostProcessor
from fairlearn_plugin.privacy import PrivacyAccountant, private_select
from tests.samples import people

X, Y, GROUPS = people(400)
SHARED = {"groups": ["a", "b"], "epsilon": 1}


class Booster(RegressorMixin, BaseEstimator):
    """Like XGBoost's regressor, it has no attribute that ends in an underscore."""

    def fit(self, X, y):
        self._booster = LinearRegression().fit(X, y).coef_
        return self

    def predict(self, X):
        return X @ self._booster

    def __sklearn_is_fitted__(self):
        return hasattr(self, "_booster")


class Wrapper:
    def __init__(self, model):
        self.models = {"only": model}

    def predict(self, X):
        return self.models["only"].predict(X)


class HomeMade(LogisticRegression):
    def fit(self, X, y, sensitive_features=None):
        return super().fit(X, y)


def fair():
    return PlugInClassifier(LogisticRegression()).fit(X, Y, sensitive_features=GROUPS)


def private(estimator=None, **options):
    model = PrivatePlugInClassifier(estimator or LogisticRegression(), **SHARED, **options)
    return model.fit(X, Y, sensitive_features=GROUPS)


def search(scoring):
    return GridSearchCV(LogisticRegression(), {"max_iter": [50]}, scoring=scoring)


@pytest.mark.parametrize("kind", [PrivatePlugInClassifier, DPPostProcessor])
@pytest.mark.parametrize(
    "make",
    [
        AdversarialFairnessClassifier,
        PrototypeRepresentationLearner,
        lambda: make_pipeline(CorrelationRemover(sensitive_feature_ids=[0]), LogisticRegression()),
        lambda: make_pipeline(FunctionTransformer(fair().predict_proba), LogisticRegression()),
        lambda: Wrapper(fair()),
        lambda: HomeMade().fit(X, Y, sensitive_features=GROUPS),
        lambda: search(make_fairness_scorer()),
        lambda: search(make_scorer(demographic_parity_difference)),
    ],
)
def test_estimator_that_reads_the_groups_is_refused(kind, make):
    accountant = PrivacyAccountant(1)
    with pytest.raises(ValueError, match="fair model"):
        kind(make(), prefit=True, accountant=accountant, **SHARED).fit(
            X, Y, sensitive_features=GROUPS
        )
    assert accountant.total() == (0, 0)


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline, FrozenEstimator])
def test_fitted_booster_is_refused_as_group_estimator(wrap):
    booster = wrap(Booster().fit(X, GROUPS == "a"))
    model = PrivatePlugInClassifier(mechanism="local", group_estimator=booster, **SHARED)
    for fit in (PrivatePlugInClassifier.fit, fit_frontier):
        with pytest.raises(ValueError, match="fitted or frozen"):
            fit(model, X, Y, sensitive_features=GROUPS)


def test_unfitted_and_stateless_steps_are_taken():
    steps = make_pipeline(FunctionTransformer(), Normalizer(), Booster())
    assert not private(HomeMade(), mechanism="local", group_estimator=steps).privacy_.void


def test_loaded_model_on_a_fair_estimator_is_void():
    model = private()
    model.estimator_ = PrototypeRepresentationLearner()  # as version 0.1 allowed
    assert "VOID" in pickle.loads(pickle.dumps(model)).summary()


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline, Wrapper])
def test_void_candidate_is_refused_unless_the_choice_is_void_too(wrap):
    candidates = [private(), wrap(private(noise_seed=0))]
    with pytest.raises(ValueError, match=r"candidates \[1\] have a void"):
        private_select(candidates, X, Y, sensitive_features=GROUPS, **SHARED)
    with pytest.warns(PrivacyWarning, match="void"):
        private_select(candidates, X, Y, sensitive_features=GROUPS, noise_seed=0, tol=1, **SHARED)


def test_only_candidates_fitted_without_privacy_draw_a_warning():
    candidates = [private(), HomeMade().fit(X, Y), LogisticRegression().fit(X, Y), Wrapper(fair())]
    with pytest.warns(PrivacyWarning, match=r"candidates \[1, 3\] are fair") as caught:
        private_select(candidates, X, Y, sensitive_features=GROUPS, tol=1, **SHARED)
    assert {each.filename for each in caught} == {__file__}
