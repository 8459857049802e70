"""A policy through the classifiers, the frontier and storage."""

import pickle

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, selection_rate, true_positive_rate
from fairlearn.reductions import DemographicParity
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import fairlearn_plugin
from fairlearn_plugin import (
    FairnessWarning,
    GroupLimit,
    InfeasibleError,
    Limit,
    NoHarm,
    Parity,
    PlugInClassifier,
    PrivatePlugInClassifier,
    Profit,
    Rule,
    WorstGroup,
    fit_frontier,
    fit_rule,
)
from fairlearn_plugin.privacy import PrivacyAccountant
from tests.samples import people

features, y, sex = people(2000)
rng = np.random.default_rng(0)
X = pd.DataFrame(features, columns=list("abcd")).assign(
    interest=rng.uniform(1, 3, 2000), amount=rng.uniform(1, 9, 2000)
)
who = pd.DataFrame({"sex": sex, "band": (features[:, 2] + rng.normal(size=2000) > 0).astype(int)})
POLICY = [
    Parity("equal_opportunity", by="band", tol=0.03),
    Parity("demographic_parity", by="sex", min_ratio=0.8),
    NoHarm("true_positive_rate", by="band", margin=0.1),
    Limit("selection_rate", at_most=0.3),
]


def fit(constraints, sensitive=who, **options):
    """With no folds the tuning rows are the training rows, so predictions show the bounds."""
    model = PlugInClassifier(LogisticRegression(), constraints, cv=None, **options)
    return model.fit(X, y, sensitive_features=sensitive)


def chance_of(model, sensitive=who):
    return model.predict_proba(X, sensitive_features=sensitive)[:, 1]


def by_group(metric, model, column):
    decided = model.predict(X, sensitive_features=who)
    frame = MetricFrame(metrics=metric, y_true=y, y_pred=decided, sensitive_features=who[column])
    return frame.by_group


@pytest.mark.parametrize("aware", [False, True])
def test_checks_and_impact_are_fairlearns_figures(aware):
    options = {"aware": aware, "randomized": False, "objective": Profit("interest", "amount")}
    model, plain = fit(POLICY, **options), fit(POLICY[3:], **options)
    recalls, shares = (
        by_group(true_positive_rate, model, "band"),
        by_group(selection_rate, model, "sex"),
    )
    harm = (by_group(true_positive_rate, plain, "band") - recalls).max()
    reached = [np.ptp(recalls), shares.min() / shares.max(), harm, chance_of(model).mean()]
    np.testing.assert_allclose(model.checks_["reached"], reached)
    assert model.checks_["asked"].tolist() == [0.03, 0.8, 0.1, 0.3]
    assert reached[0] <= 0.03 and reached[1] >= 0.8 and harm <= 0.1 and reached[3] <= 0.3
    assert model.gap_ == pytest.approx(max(np.ptp(recalls), np.ptp(shares)))
    change = pd.Series(chance_of(model) - chance_of(plain))
    for name, moved in {"gain": change > 0, "lose": change < 0}.items():
        np.testing.assert_allclose(model.impact_[name], moved.groupby([who.sex, who.band]).mean())
    earned = np.where(y, X["interest"], -X["amount"]) * chance_of(model)
    assert model.rule_.objective_value == pytest.approx(earned.mean())
    assert all(text in model.summary() for text in (repr(POLICY[1]), "It binds", "gain and"))


def test_summary_shows_the_rates_of_each_column_that_is_constrained():
    model, plain = fit(POLICY[1], randomized=False), fit([])
    new, old = (by_group(selection_rate, each, "sex")["a"] for each in (model, plain))
    assert f"selection_rate, 'a': {new:.4f}, against {old:.4f}" in model.summary()


def test_a_constraint_that_the_plain_rule_breaks_binds():
    for tol in (0.0, 0.01, 0.03):
        assert fit(Parity("predictive_parity", tol=tol), sex).checks_["binds"].all()


def test_worst_recall_with_no_budget_warns():
    with pytest.warns(FairnessWarning, match="nothing was weighed against it"):
        fit([], objective=WorstGroup("true_positive_rate"))


def test_price_is_what_loosening_gains():
    scores = np.linspace(0.01, 0.99, 4000)
    proba = np.c_[scores, 1 - scores]

    def rule(tol):
        policy = [Parity("demographic_parity", tol=tol), Limit("selection_rate", at_most=0.9)]
        return fit_rule(scores, proba, None, sensitive_features=None, constraints=policy)

    checks = rule(0.2).checks_table
    gained = rule(0.21).objective_value - rule(0.19).objective_value
    assert checks["binds"].tolist() == [True, False]
    np.testing.assert_allclose(checks["price"], [gained / 0.02, 0], rtol=0.1)


def test_profit_by_row_sets_each_rows_cutoff():
    model = fit([], objective=Profit("interest", "amount"))
    risk, proba = model.estimate_probabilities(X)
    expected = risk > X["amount"] / (X["interest"] + X["amount"])
    np.testing.assert_array_equal(model.predict(X), expected)
    rule = Rule.from_json(model.rule_.to_json())
    found = rule.decision_probability(risk, proba, gain=X["interest"], loss=X["amount"])
    np.testing.assert_array_equal(found, expected)
    assert np.isnan(model.gap_) and model.tol_ is None and model.checks_.empty
    with pytest.raises(ValueError, match="pass gain="):
        rule.decision_probability(risk, proba)


def test_a_row_that_lacks_one_column_counts_for_the_other():
    gaps = who.assign(band=who["band"].where(features[:, 0] < 0.5))
    chance = chance_of(fit(Parity("demographic_parity", by="sex", tol=0.02), gaps))
    assert np.ptp(pd.Series(chance).groupby(sex).mean()) <= 0.02 + 1e-9


def test_small_groups_are_reported_and_left_free():
    groups = np.where((np.arange(2000) < 40) & (y == 0), "rare", sex)
    model = fit(Parity("equal_opportunity", min_rows=30), groups, tol=0.02)
    assert model.checks_["left_out"][0] == "'rare'" and model.gap_ <= 0.02 + 1e-9
    with pytest.warns(FairnessWarning, match="constrains nothing"):
        fit(Parity("equal_opportunity", min_rows=3000), groups)


def test_conflict_is_named_with_values_that_work():
    policy = [
        Limit("selection_rate", at_most=0.2),
        NoHarm("true_positive_rate"),
        DemographicParity(difference_bound=0.01),
        GroupLimit("accuracy", at_least=0.1),
    ]
    with pytest.raises(InfeasibleError, match="NoHarm.*DemographicParity") as caught:
        fit(policy, sex)
    error = pickle.loads(pickle.dumps(caught.value))
    assert policy[3] not in error.conflict and isinstance(error, ValueError)
    names = {
        "DemographicParity": DemographicParity,
        **{n: getattr(fairlearn_plugin, n) for n in fairlearn_plugin.__all__},
    }
    assert fit(eval(str(error).rpartition("constraints=")[2], names), sex).gap_ < 0.2


def test_policies_are_values():
    assert repr(Parity("equalized_odds", by=["sex", 1], tol=np.float64(0.1))) == (
        "Parity('equalized_odds', by=['sex', 1], tol=0.1)"
    )
    model = PlugInClassifier(
        LogisticRegression(), POLICY, objective=WorstGroup("accuracy", by="sex")
    )
    assert clone(model).constraints == POLICY and len({*POLICY, *clone(model).constraints}) == 4
    fitted = pickle.loads(pickle.dumps(model.fit(X, y, sensitive_features=who)))
    assert list(Rule.from_json(fitted.rule_.to_json()).constraints) == fitted.constraints == POLICY
    grid = {"constraints": [[], [Limit("selection_rate", at_most=0.1)]]}
    search = GridSearchCV(PlugInClassifier(LogisticRegression()), grid, cv=2, error_score="raise")
    assert search.fit(X, y, sensitive_features=who).best_params_ == {"constraints": []}


def test_frontier_sweeps_the_parity_with_no_bound():
    policy = [
        Parity("demographic_parity", by="sex"),
        POLICY[0],
        POLICY[3],
        NoHarm("accuracy", by="sex", margin=0.02),
    ]
    model = PlugInClassifier(LogisticRegression(), policy, cv=None, objective="f1_score")
    with pytest.warns(FairnessWarning, match=r"leaves these out"):
        frontier = fit_frontier(model, X, y, sensitive_features=who, tols=[0, 0.3])
    chosen = frontier.select(0.3)
    assert frontier.table["tol"].tolist() == [0.3] and chosen.checks_["asked"][:2].tolist() == [
        0.3,
        0.03,
    ]
    figures = frontier.evaluate(X, y, sensitive_features=who)
    np.testing.assert_allclose(figures[["gap", "objective"]], frontier.table[["gap", "objective"]])
    with pytest.raises(InfeasibleError):
        frontier.select(0)


@pytest.mark.parametrize("aware", [False, True])
def test_private_policy_costs_one_epsilon(aware):
    accountant, groups = PrivacyAccountant(100), [(s, band) for s in "ab" for band in (0, 1)]
    options = {"epsilon": 20, "groups": groups, "accountant": accountant, "noise_seed": 0}
    model = PrivatePlugInClassifier(LogisticRegression(), POLICY, aware=aware, cv=None, **options)
    model = pickle.loads(pickle.dumps(model.fit(X, y, sensitive_features=who)))
    chance = pd.Series(chance_of(model))
    shares = chance.groupby(sex).mean()
    assert accountant.total()[0] == 20 and model.constraints == POLICY
    assert chance.mean() <= 0.3 + 1e-9 and shares.min() / shares.max() > 0.7
    assert np.ptp(chance[y == 1].groupby(who["band"]).mean()) < 0.03 + model.gap_uncertainty_ < 0.25
    impossible = [POLICY[3], GroupLimit("true_positive_rate", at_least=0.99)]
    with pytest.raises(InfeasibleError, match="stays charged"):
        PrivatePlugInClassifier(None, impossible, **options).fit(X, y, sensitive_features=who)
    assert accountant.total()[0] == 40


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Limit("recall", at_least=0.5), "metric must be one of"),
        (lambda: Limit("accuracy"), "needs at_least, at_most"),
        (lambda: GroupLimit("accuracy", at_least=0.6, at_most=0.5), "at_least the lower"),
        (lambda: Limit("selection_rate", at_most=30), "at_most must be"),
        (lambda: Parity("equalized_odds", tol=0.1, min_ratio=0.8), "tol and min_ratio"),
        (lambda: Parity("equalized_odds", by=who["sex"]), "by must be the name"),
        (lambda: NoHarm("accuracy", margin=-1), "margin"),
        (lambda: WorstGroup("precision"), "metric must be one of"),
        (lambda: Profit(1, -2), "loss"),
        (lambda: fit(Parity("equalized_odds", by="age")), "by='age' is no column.*'band'"),
        (lambda: fit(POLICY, tol=0.1), "no such Parity"),
        (lambda: fit([], objective="precision"), "limit from below"),
        (lambda: fit([], objective=Profit("fee", 1)), "X has no such column"),
        (lambda: fit([Profit(1, 1)]), "pass it as objective"),
        (lambda: fit(POLICY, trade_off=0.5), "trade_off covers one parity"),
        (lambda: fit(POLICY, confidence=0.9), "NoHarm"),
    ],
)
def test_bad_policy_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
