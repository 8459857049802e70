import pickle

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedKFold
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import Limit, Parity, PlugInClassifier, PrivatePlugInClassifier, fit_frontier
from fairlearn_plugin.benchmark.people import People
from tests.samples import people

pytestmark = pytest.mark.filterwarnings("ignore::fairlearn_plugin.FairnessWarning")
X, Y, GROUPS = people(4000)


def fitted(constraints="demographic_parity", groups=GROUPS, arguments=None, **options):
    model = PlugInClassifier(LogisticRegression(), constraints, **options)
    return model.fit(X, Y, sensitive_features=groups, **(arguments or {}))


def reach(model):
    return model.gap_interval_[1] - model.gap_


@pytest.mark.parametrize("options", [{"tol": 0.1}, {"trade_off": 0.05}])
def test_for_two_large_groups_it_is_the_textbook_interval(options):
    model = fitted(**options)
    rates, sizes = model.rule_.rates.to_numpy()[:, 0], np.unique(GROUPS, return_counts=True)[1]
    margin = 1.96 * np.sqrt((rates * (1 - rates) / sizes).sum())
    assert model.gap_interval_ == pytest.approx(model.gap_ + np.array([-margin, margin]), abs=0.002)
    assert "between {:.4f} and {:.4f}".format(*model.gap_interval_) in model.summary()
    assert "approximate" in model.summary()


def test_it_is_the_same_for_each_fit_name_frontier_and_pickle():
    model = fitted(tol=0.1, cv=None)
    frontier = fit_frontier(model, X, Y, sensitive_features=GROUPS, tols=[0.1])
    renamed = fitted(tol=0.1, cv=None, groups=np.where(GROUPS == "a", "z", "b"))
    for twin in (frontier.select(0.1), pickle.loads(pickle.dumps(model)), renamed):
        assert twin.gap_interval_ == pytest.approx(model.gap_interval_, abs=1e-6)


def test_it_counts_people_and_not_weights_or_repeats():
    plain = reach(fitted(tol=0.1))
    heavy = np.where(np.arange(4000) % 20 == 0, 1e6, 1.0)
    for weights, factor in [(np.full(4000, 50.0), 1), (heavy, np.sqrt(20))]:
        model = fitted(tol=0.1, arguments={"sample_weight": weights})
        assert reach(model) == pytest.approx(factor * plain, rel=0.15)
    repeated = fitted(tol=0.1, cv=RepeatedKFold(n_splits=2, n_repeats=4, random_state=0))
    assert reach(repeated) == pytest.approx(plain, rel=0.1)


def test_a_small_stratum_or_group_widens_it_unless_min_rows_leaves_it_out():
    plain, rare = reach(fitted(tol=0.1)), np.arange(4000) % 50 == 0
    assert reach(fitted(tol=0.1, arguments={"control_features": rare})) > 3 * plain
    groups = np.where(rare, "c", GROUPS)
    assert reach(fitted(tol=0.1, groups=groups)) > 2 * plain
    excused = fitted(Parity("demographic_parity", tol=0.1, min_rows=100), groups=groups)
    assert reach(excused) == pytest.approx(plain, rel=0.1)


def test_a_certified_fit_uses_both_halves():
    low, high = fitted(tol=0.15, confidence=0.9).gap_interval_
    assert high - low == pytest.approx(np.ptp(fitted(tol=0.15).gap_interval_), rel=0.15)


@pytest.mark.parametrize("options", [{"cv": None}, {"trade_off": 0.1, "aware": True}])
def test_a_model_that_may_know_its_rows_by_heart_claims_nothing(options):
    assert reach(fitted("equal_opportunity", **options)) < 0.1
    model = PlugInClassifier(DecisionTreeClassifier(), "equal_opportunity", **options)
    assert model.fit(X, Y, sensitive_features=GROUPS).gap_interval_ == (0, 1)
    assert "the rows that it was trained on" in model.summary()


def test_with_no_parity_there_is_none():
    model = fitted(Limit("selection_rate", at_most=0.3))
    assert np.isnan(model.gap_interval_).all() and "interval" not in model.summary()


def test_a_private_fit_gives_its_released_margin():
    model = PrivatePlugInClassifier(LogisticRegression(), tol=0.1, epsilon=3, groups=["a", "b"])
    model = pickle.loads(pickle.dumps(model.fit(X, Y, sensitive_features=GROUPS)))
    expected = model.gap_ + model.gap_uncertainty_ * np.array([-1, 1])
    assert model.gap_interval_ == pytest.approx(expected.clip(0, 1))


def test_each_constraint_has_an_interval_in_its_own_terms():
    policy = [Parity("demographic_parity", min_ratio=0.8), Limit("selection_rate", at_most=0.3)]
    model = fitted(policy, pos_label=1)
    rates, sizes = model.rule_.rates.to_numpy()[:, 0], np.unique(GROUPS, return_counts=True)[1]
    of_ratio = 0.8 * np.sqrt(((1 - rates) / rates / sizes).sum())  # the delta method
    margins, checks = 1.96 * np.array([of_ratio, np.sqrt(0.3 * 0.7 / 4000)]), model.checks_
    np.testing.assert_allclose(checks["high"] - checks["reached"], margins, rtol=0.1)
    np.testing.assert_allclose(checks["reached"] - checks["low"], margins, rtol=0.1)


def test_with_many_small_groups_the_gap_is_surely_wider_than_the_tuned_one():
    population, rng = People((1 / 20,) * 20), np.random.default_rng(0)
    rows = population.sample(4000, rng)
    model = PlugInClassifier(LogisticRegression(), tol=0.01, aware=True, cv=None)
    model.fit(rows.X, rows.y, sensitive_features=rows.groups)
    (truth,), (low, high) = population.true_figures(model, 50_000, rng), model.gap_interval_
    assert 0.03 < low < truth < high and model.checks_["low"].item() == pytest.approx(low)
