import itertools

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame
from scipy import stats
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fairlearn_plugin import (
    FairnessWarning,
    InfeasibleError,
    PlugInClassifier,
    PrivacyWarning,
    fit_frontier,
    privacy,
)
from fairlearn_plugin.datasets import load_adult
from fairlearn_plugin.fit.models.default_model import logistic_model
from fairlearn_plugin.policy.bounds import Bound
from fairlearn_plugin.policy.criteria import CRITERIA
from fairlearn_plugin.privacy.tools.audit import summed_noise_margin
from fairlearn_plugin.privacy.tools.selection import Utility
from tests import oracles
from tests.samples import people

GAPS = {
    "selection_rate": "demographic_parity",
    "true_positive_rate": "equal_opportunity",
    "false_positive_rate": "false_positive_rate_parity",
    "accuracy": "error_rate_parity",
}
SEXES = {"groups": ["Female", "Male"], "epsilon": 1}


@pytest.fixture(scope="module")
def adult():
    data = load_adult()
    columns = (data.X, data.y, data.sensitive_features["sex"])
    return [column[14_653:] for column in columns], [column[:14_653] for column in columns]


@pytest.mark.parametrize("n_cells", [1, 2])
@pytest.mark.parametrize("epsilon", [0.05, 1, 6])
@pytest.mark.parametrize("level", [0.5, 0.987])
def test_reach_is_the_quantile_of_the_convolved_noise(n_cells, epsilon, level):
    law = stats.dlaplace.pmf(np.arange(-1500, 1501), epsilon / 2)
    law = np.convolve(law, law, "same") if n_cells == 2 else law
    within = 2 * np.cumsum(law[1500:]) - law[1500]
    assert summed_noise_margin(n_cells, epsilon, level) == np.argmax(within >= level)


@pytest.mark.parametrize(("n_rows", "n_groups", "epsilon"), [(3000, 2, 1), (200, 4, 0.5)])
def test_audit_intervals_cover_the_gaps(n_rows, n_groups, epsilon):
    X, y, values = people(n_rows, n_groups)
    decisions = (X[:, 0] + X[:, 1] > 0).astype(int)
    gaps = pd.Series({name: oracles.gap(c, y, decisions, values) for name, c in GAPS.items()})
    options = {"sensitive_features": values, "groups": list("abcd")[:n_groups], "epsilon": epsilon}
    audits = [privacy.private_audit(y, decisions, noise_seed=seed, **options) for seed in range(60)]
    covered = np.mean(
        [gaps.between(each.intervals["low"], each.intervals["high"]) for each in audits], axis=0
    )
    assert (covered >= 0.95).all()


def test_audit_of_adult_is_narrow_and_near_the_truth(adult):
    train, (X, y, sex) = adult
    decisions = logistic_model(X).fit(*train[:2]).predict(X)
    named = [np.where(labels, "high", "low") for labels in (y, decisions)]
    audit = privacy.private_audit(
        *named, sensitive_features=sex, pos_label="high", noise_seed=0, **SEXES
    )
    assert isinstance(audit.metric_frame, MetricFrame) and audit.metric_frame.sensitive_levels == [
        "sex"
    ]
    assert np.ptp(audit.intervals.loc["selection_rate"]) < 0.01
    for name, constraints in GAPS.items():
        gap = oracles.gap(constraints, y, decisions, sex)
        assert audit.metric_frame.difference()[name] == pytest.approx(gap, abs=0.02)


def test_swamped_group_gets_a_wide_interval(data):
    _, y, values = data
    for seed in range(10):
        options = {"groups": ["a", "b", "nobody", None], "epsilon": 0.1, "noise_seed": seed}
        audit = privacy.private_audit(y, y, sensitive_features=values, **options)
        rates = audit.metric_frame.by_group.drop(columns="count")
        assert rates.shape == (3, 4) and ((rates >= 0) & (rates <= 1)).all(axis=None)
        assert (audit.intervals["high"] - audit.intervals["low"] > 0.3).all()


@pytest.mark.parametrize(
    "constraints", ["demographic_parity", "equalized_odds", "error_rate_parity"]
)
@pytest.mark.parametrize(
    "bound", [Bound(slack=0.1), Bound(ratio=0.8), Bound(0.9, 0.02, to_overall=True)]
)
@pytest.mark.parametrize("n_groups", [2, 3])
def test_selection_sensitivity_by_brute_force(constraints, bound, n_groups):
    rng, criterion = np.random.default_rng(0), CRITERIA[constraints]
    positive, chances = np.array([1, 1, 0, 0, 1]), rng.choice([0, 0.4, 1], size=(4, 5))
    sizes = rng.integers(1, 5, size=(len(criterion.rates), n_groups)).astype(float)
    utility = Utility.of(criterion, bound, positive, chances, sizes)
    tables = list(itertools.product(range(n_groups), repeat=5))
    values = np.array([utility(np.array(table)) for table in tables]).reshape(*[n_groups] * 5, -1)
    largest = max(np.ptp(values, axis=row).max() for row in range(5))
    assert 0.2 * utility.sensitivity < largest <= utility.sensitivity + 1e-12


def test_selection_on_adult(adult):
    (X, y, sex), test = adult
    tols = [0, 0.005, 0.02, 0.03, 0.04, 0.06, 0.08, 0.11, 0.14, 0.2]
    encoder, model = logistic_model(X)[0].fit(X), PlugInClassifier(LogisticRegression(max_iter=500))
    frontier = fit_frontier(model, encoder.transform(X), y, sensitive_features=sex, tols=tols)
    X, y, sex = encoder.transform(test[0]), *test[1:]
    candidates, truth = (
        [frontier.select(tol) for tol in tols],
        frontier.evaluate(X, y, sensitive_features=sex),
    )
    accountant = privacy.PrivacyAccountant(20)
    options = {"sensitive_features": sex, "tol": 0.04, "accountant": accountant, **SEXES}
    with pytest.warns(PrivacyWarning, match="fitted on other people"):
        chosen = truth.loc[
            [privacy.private_select(candidates, X, y, noise_seed=s, **options) for s in range(20)]
        ]
    best = truth["accuracy"][truth["gap"] <= 0.04].max()
    assert ((chosen["gap"] <= 0.05) & (chosen["accuracy"] >= best - 0.005)).mean() >= 0.9
    assert accountant.total() == (20, 0)


def test_selection_says_when_no_candidate_is_within_the_bound():
    X, y, values = people(4000)
    unfair = [LogisticRegression(class_weight={1: w}).fit(X, y) for w in (1, 2)]
    assert min(oracles.gap("demographic_parity", y, m.predict(X), values) for m in unfair) > 0.1
    accountant = privacy.PrivacyAccountant(20)
    given = {"sensitive_features": values, "groups": ["a", "b"], "epsilon": 1, "tol": 0.02}
    for seed in range(10):
        options = {**given, "noise_seed": seed, "accountant": accountant}
        with pytest.raises(InfeasibleError, match="No candidate"):
            privacy.private_select(unfair, X, y, **options)
        assert privacy.private_select([*unfair, DummyClassifier().fit(X, y)], X, y, **options) == 2
    assert accountant.total() == (20, 0)


def test_selection_warns_when_the_noise_is_wider_than_the_bound():
    X, y, values = people(4000)
    given = {"sensitive_features": values, "groups": ["a", "b"], "epsilon": 0.05, "tol": 0.02}
    candidates = [LogisticRegression().fit(X, y), DummyClassifier().fit(X, y)]
    with pytest.warns(FairnessWarning, match="misjudge a gap"):
        privacy.private_select(candidates, X, y, noise_seed=1, **given)


def test_selection_refuses_aware_candidates(data):
    X, y, values = data
    aware = PlugInClassifier(LogisticRegression(), aware=True).fit(X, y, sensitive_features=values)
    for candidate in (aware, make_pipeline(aware)):
        with pytest.raises(ValueError, match="aware"):
            privacy.private_select(
                [candidate], X, y, sensitive_features=values, groups=["a", "b"], epsilon=1
            )


def test_synthetic_column_keeps_a_models_gap(adult):
    train, (X, y, sex) = adult
    decisions = clone(logistic_model(X)).fit(*train[:2]).predict(X)
    for seed in range(3):
        synthetic = privacy.synthesize_sensitive_features(
            X, y, sensitive_features=sex, noise_seed=seed, **SEXES
        )
        gaps = [oracles.gap("demographic_parity", y, decisions, each) for each in (sex, synthetic)]
        assert gaps[1] == pytest.approx(gaps[0], abs=0.03)
    assert (
        synthetic.name == "sex" and synthetic.index.equals(sex.index) and not synthetic.equals(sex)
    )


def test_several_columns_are_randomised_as_one_value():
    columns = pd.DataFrame({"sex": ["f"] * 300, "band": 1}, index=np.arange(300) + 5)
    groups = [("f", 1), ("m", 2)]
    answers = privacy.randomize_sensitive_features(columns, groups=groups, epsilon=1)
    assert set(answers.itertuples(index=False)) == set(groups) and answers.index.equals(
        columns.index
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y, **given: privacy.private_audit(y, y, **given),
        lambda X, y, **given: privacy.private_select(
            [LogisticRegression().fit(X, y)], X, y, tol=1, **given
        ),
        lambda X, y, **given: privacy.synthesize_sensitive_features(X, y, **given),
        lambda X, y, **given: privacy.randomize_sensitive_features(**given),
    ],
    ids=["audit", "select", "synthesize", "randomize"],
)
def test_errors_release_nothing_and_success_charges_once(data, call):
    X, y, values = data
    accountant = privacy.PrivacyAccountant(1.5)
    given = {
        "sensitive_features": values,
        "groups": ["a", "b"],
        "epsilon": 1,
        "accountant": accountant,
    }
    with pytest.raises(ValueError, match="not in groups") as undeclared:
        call(X, y, **{**given, "sensitive_features": ["secret", *values[1:]]})
    assert "secret" not in str(undeclared.value)
    with pytest.raises(ValueError, match="epsilon"):
        call(X, y, **{**given, "epsilon": np.nan})
    call(X, y, **given)
    with pytest.raises(privacy.BudgetError):
        call(X, y, **given)
    assert accountant.ledger["epsilon"].tolist() == [1]
