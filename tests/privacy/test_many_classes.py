import pickle

import numpy as np
import pandas as pd
import pytest
from fairlearn.reductions import DemographicParity
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.utils import get_tags

from fairlearn_plugin import (
    Limit,
    PlugInClassifier,
    PrivatePlugInClassifier,
    WorstGroup,
    fit_frontier,
)
from fairlearn_plugin.privacy import PrivacyAccountant, RowPrivatePlugInClassifier
from fairlearn_plugin.privacy.column.correction import path_bins
from tests.samples import jobs

X, Y, GROUPS = jobs(24_000)
TRAIN, NEW = slice(4000), slice(4000, None)


def private(**options):
    defaults = {"estimator": LogisticRegression(), "tol": 0.03, "noise_seed": 0}
    return PrivatePlugInClassifier(groups=["a", "b"], **defaults | options)


def fitted(model):
    return model.fit(X[TRAIN], Y[TRAIN], sensitive_features=GROUPS[TRAIN])


def new_chances(model):
    chances = model.predict_proba(X[NEW], sensitive_features=GROUPS[NEW])
    return pd.DataFrame(chances, columns=model.classes_)


def new_gap(model, constraints="demographic_parity"):
    chances, groups, y = new_chances(model), GROUPS[NEW], Y[NEW]
    if constraints == "demographic_parity":
        return np.ptp(chances.groupby(groups).mean().to_numpy(), axis=0).max()
    gaps = [np.ptp(chances[y == c].groupby(groups[y == c]).mean().to_numpy(), 0) for c in chances]
    return np.max(gaps if constraints == "equalized_odds" else np.diag(gaps))


def new_accuracy(model):
    return model.score(X[NEW], Y[NEW], sensitive_features=GROUPS[NEW])


@pytest.mark.parametrize("aware", [False, True])
@pytest.mark.parametrize(
    ("constraints", "mechanism"),
    [
        ("demographic_parity", "logistic"),
        ("demographic_parity", "randomized_response"),
        ("equal_opportunity", "logistic"),
        ("equalized_odds", "logistic"),
    ],
)
def test_the_gap_on_new_rows_is_within_the_margin(constraints, mechanism, aware):
    model = fitted(private(constraints=constraints, mechanism=mechanism, aware=aware, epsilon=2))
    exact = fitted(PlugInClassifier(LogisticRegression(), constraints, tol=0.03, aware=aware))
    assert model.gap_ <= 0.03 + 1e-9
    assert abs(new_gap(model, constraints) - model.gap_) <= model.gap_uncertainty_ < 0.15
    assert new_accuracy(model) > new_accuracy(exact) - 0.02
    assert sum(each.epsilon for each in model.privacy_.releases) == 2


@pytest.mark.parametrize("aware", [False, True])
def test_a_limit_on_one_class_holds_beside_parity(aware):
    policy = ["demographic_parity", Limit("selection_rate", at_most=0.15, label="care")]
    model = pickle.loads(pickle.dumps(fitted(private(constraints=policy, aware=aware))))
    assert new_chances(model)["care"].mean() == pytest.approx(0.15, abs=0.015)
    assert new_gap(model) <= 0.03 + model.gap_uncertainty_ < 0.12
    assert "3 classes" in model.summary()


def test_a_limit_may_name_one_of_two_classes():
    policy = ["demographic_parity", Limit("selection_rate", at_most=0.15, label="care")]
    y = np.where(Y == "care", "care", "other")
    model = private(constraints=policy).fit(X[TRAIN], y[TRAIN], sensitive_features=GROUPS[TRAIN])
    assert new_chances(model)["care"].mean() == pytest.approx(0.15, abs=0.015)


def test_a_frontier_is_charged_once():
    budget = PrivacyAccountant(1.0)
    model, rows = private(accountant=budget), {"sensitive_features": GROUPS[TRAIN]}
    frontier = fit_frontier(model, X[TRAIN], Y[TRAIN], tols=[0.02, 0.1], **rows)
    tight, loose = frontier.select(0.02), frontier.select(0.1)
    assert len(budget.ledger) == 1 and new_accuracy(tight) < new_accuracy(loose)
    for each in (tight, loose):
        assert abs(new_gap(each) - each.gap_) <= each.gap_uncertainty_ < 0.1


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"trade_off": 0.1, "tol": None}, "trade_off"),
        ({"pos_label": "care"}, "pos_label"),
        ({"objective": WorstGroup("accuracy")}, "objective"),
        ({"constraints": "predictive_parity"}, "predictive_parity"),
        ({"constraints": DemographicParity(), "tol": None}, "Moment"),
        ({"constraints": Limit("selection_rate", at_most=0.3), "tol": None}, "needs a label"),
        ({"estimator": LinearRegression()}, "regressor"),
    ],
)
def test_what_is_not_covered_costs_nothing(options, named):
    budget = PrivacyAccountant(1.0)
    with pytest.raises(ValueError, match=named):
        fitted(private(accountant=budget, **options))
    assert budget.ledger.empty


def test_tags_tell_who_takes_many_classes():
    models = private(), private(trade_off=0.1), RowPrivatePlugInClassifier()
    assert [get_tags(each).classifier_tags.multi_class for each in models] == [True, False, False]


def test_rules_on_the_way_to_the_fair_one_keep_most_bins_whole():
    gain = np.random.default_rng(0).dirichlet(np.ones(4), 20_000)
    fair = gain + np.array([0.06, 0.02, -0.02, -0.06])
    bins, coarse = path_bins(gain, fair, np.zeros(len(gain), dtype=int), 20)
    assert (pd.Series(coarse).groupby(bins).nunique() == 1).all()
    for way in (0.5, 1.0):
        decided = ((1 - way) * gain + way * fair).argmax(axis=1)
        outvoted = len(gain) - pd.crosstab(bins, decided).max(axis=1).sum()
        assert outvoted < 0.3 * (decided != gain.argmax(axis=1)).sum()
