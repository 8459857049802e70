"""What a script written for fairlearn reads from a fitted mitigator."""

import inspect
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from fairlearn import postprocessing, reductions
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.utils.validation import check_is_fitted

from fairlearn_plugin import FairnessWarning
from fairlearn_plugin.fit.models.group_fits import LinearGroups
from fairlearn_plugin.postprocessing import PlugInOptimizer, plot_threshold_optimizer
from fairlearn_plugin.reductions import PlugInReduction
from tests.samples import people

X, y, groups = people(500)


def optimizer(cls=PlugInOptimizer, **options):
    return cls(estimator=LogisticRegression(), **options).fit(X, y, sensitive_features=groups)


def reduction(cls=PlugInReduction, **options):
    model = cls(LogisticRegression(), reductions.DemographicParity(), **options)
    return model.fit(X, y, sensitive_features=groups)


@pytest.mark.parametrize(
    ("fit", "theirs", "not_offered"),
    [
        (optimizer, postprocessing.ThresholdOptimizer, 0),
        (reduction, reductions.ExponentiatedGradient, 4),
    ],
)
def test_every_public_name_exists_or_names_its_counterpart(fit, theirs, not_offered):
    ours = fit()
    missing = [name for name in dir(fit(theirs)) if name[0] != "_" and not hasattr(ours, name)]
    assert len(missing) == not_offered
    for name in missing:
        with pytest.raises(AttributeError, match=rf"has no {name}\. .*(rule_|n_oracle_calls_)"):
            getattr(ours, name)


def test_the_loaded_moment_is_fairlearns_and_is_never_saved():
    ours, theirs = reduction(), reduction(reductions.ExponentiatedGradient)
    found, expected = (each.constraints_.gamma(lambda X: X[:, 1] > 0) for each in (ours, theirs))
    assert found.equals(expected) and not ours.constraints.data_loaded
    saved = pickle.dumps(ours)
    assert X[7].tobytes() not in saved
    with pytest.raises(AttributeError, match="never saved"):
        _ = pickle.loads(saved).constraints_


def test_nu_reads_as_fairlearns_and_stays_a_parameter():
    ours = reduction()
    assert ours.nu == pytest.approx(reduction(reductions.ExponentiatedGradient).nu, rel=0.05)
    assert clone(ours).nu is ours.get_params()["nu"] is None and reduction(nu=0.1).nu == 0.1
    assert ours.best_iter_ <= ours.last_iter_ < ours.max_iter


@pytest.mark.parametrize("name", ["best_gap_", "n_oracle_calls_", "predictors_", "weights_"])
def test_before_fit_the_error_says_so(name):
    with pytest.raises(NotFittedError):
        getattr(PlugInReduction(None, reductions.DemographicParity()), name)


def test_oracle_calls_are_the_fits(monkeypatch):
    fits, fit = [], LogisticRegression.fit
    monkeypatch.setattr(LogisticRegression, "fit", lambda *given: fits.append(1) or fit(*given))
    of_groups = LinearGroups.fit
    monkeypatch.setattr(LinearGroups, "fit", lambda *given: fits.append(1) or of_groups(*given))
    assert reduction().n_oracle_calls_ == len(fits) == 2


def test_best_gap_covers_what_determinism_loses_in_fairlearns_units():
    def fitted(cost, randomized):
        costs = reductions.ErrorRate(costs={"fp": cost, "fn": cost})
        options = {"objective": costs, "randomized": randomized, "cv": None}
        model = PlugInReduction(LogisticRegression(), reductions.EqualizedOdds(), **options)
        return model.fit(X, y, sensitive_features=groups)

    mixed, single = fitted(1, True), fitted(1, False)
    lost = mixed.score(X, y) - single.score(X, y)
    assert 0 <= mixed.best_gap_ < 0.01 and 0 < lost <= single.best_gap_ + 1e-12
    assert fitted(3, False).best_gap_ == pytest.approx(3 * single.best_gap_)


@pytest.mark.parametrize(
    "constraints", ["demographic_parity", "true_negative_rate_parity", "equalized_odds"]
)
def test_metric_names_are_fairlearns(constraints):
    options = {"constraints": constraints, "objective": "balanced_accuracy_score"}
    ours, theirs = optimizer(**options), optimizer(postprocessing.ThresholdOptimizer, **options)
    assert (ours.x_metric_, ours.y_metric_) == (theirs.x_metric_, theirs.y_metric_)


def test_a_member_is_a_fitted_classifier():
    member = pickle.loads(pickle.dumps(reduction().predictors_[0]))
    check_is_fitted(member)
    X, y, _ = people(500, seed=1)
    assert is_classifier(member) and member.n_features_in_ == 4
    assert member.score(X, y) == np.mean(member.predict(X) == y) > 0.7
    np.testing.assert_array_equal(member.decision_function(X) > 0, member.predict(X))
    np.testing.assert_array_equal(member.predict_proba(X).argmax(axis=1), member.predict(X))
    area = get_scorer("roc_auc")(member, X, y)
    risk = CalibratedClassifierCV(FrozenEstimator(member)).fit(X, y).predict_proba(X)[:, 1]
    assert roc_auc_score(y, risk) == pytest.approx(area) and area > 0.8
    with pytest.warns(FairnessWarning, match="FrozenEstimator"):
        assert CalibratedClassifierCV(member).fit(X, y).score(X, y) > 0.7
    with pytest.raises(AttributeError, match="estimator_"):
        _ = member.coef_


def test_plot_has_fairlearns_signature(monkeypatch):
    def described(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    assert described(plot_threshold_optimizer) == described(postprocessing.plot_threshold_optimizer)
    shown = []
    monkeypatch.setattr(plt, "show", lambda: shown.append(plt.gca().get_xlabel()))
    plot_threshold_optimizer(optimizer(), show_plot=False)
    plot_threshold_optimizer(optimizer())
    plt.close("all")
    plot_threshold_optimizer(optimizer(postprocessing.ThresholdOptimizer))
    assert shown == ["selection_rate"] * 2


@pytest.mark.parametrize("constraints", ["false_positive_rate_parity", "equalized_odds"])
def test_plot_shows_each_groups_rates(constraints):
    model, ax = optimizer(constraints=constraints, tol=0.1, cv=None), plt.subplots()[1]
    plot_threshold_optimizer(model, ax, False)
    chance = model.predict_proba(X, sensitive_features=groups)[:, 1]
    drawn = {line.get_label(): line.get_xydata()[0] for line in ax.lines}
    for group in "ab":
        rates = [chance[(groups == group) & (y == label)].mean() for label in (0, 1)]
        shown = 2 if constraints == "equalized_odds" else 1
        np.testing.assert_allclose(drawn[group][:shown], rates[:shown])


def test_the_wrong_plot_or_object_is_named():
    with pytest.raises(AttributeError, match=r"fairlearn_plugin\.postprocessing"):
        postprocessing.plot_threshold_optimizer(optimizer())
    with pytest.raises(ValueError, match="got LogisticRegression"):
        plot_threshold_optimizer(LogisticRegression())
    with pytest.raises(NotFittedError):
        plot_threshold_optimizer(PlugInOptimizer())
