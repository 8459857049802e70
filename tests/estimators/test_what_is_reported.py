"""A fit says what it does to whom, and refuses where a few rows or a row number would mislead."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairlearn_plugin as plugin
from fairlearn_plugin import InfeasibleError, Limit, Parity, PlugInClassifier, Rule, fit_rule
from fairlearn_plugin.postprocessing import PlugInOptimizer
from fairlearn_plugin.privacy import PrivacyAccountant
from fairlearn_plugin.reductions import PlugInReduction
from tests import oracles
from tests.samples import people


def concerns(fit):
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit()
    return " ".join(str(each.message) for each in caught)


@pytest.mark.parametrize("options", [{}, {"cv": None}, {"confidence": 0.9}])
def test_an_aware_limit_holds_on_the_rows_that_can_be_decided(options):
    X, y, groups = people(8000)
    is_known = X[:, 1] > -0.7
    budget = [Limit("selection_rate", at_most=0.2)]
    model = PlugInClassifier(LogisticRegression(), budget, aware=True, **options)
    model.fit(X, y, sensitive_features=np.where(is_known, groups, None))
    selected = model.predict_proba(X[is_known], sensitive_features=groups[is_known])[:, 1]
    assert 0.15 < selected.mean() <= 0.205


def with_a_handful():
    """Two positive rows make up group c's recall, and X says nothing of who is in it."""
    X, _, groups = people(5000)
    y = (np.random.default_rng(1).random(5000) < expit(X[:, 1] + X[:, 2] - 2)).astype(int)
    lowest = np.flatnonzero(y)[np.argsort((X[:, 1] + X[:, 2])[y == 1])[40:42]]
    groups[lowest], groups[np.flatnonzero(y == 0)[:40]] = "c", "c"
    return X, y, groups


def test_a_handful_of_rows_may_not_cost_the_models_gain():
    X, y, groups = with_a_handful()
    model = PlugInClassifier(LogisticRegression(), "equal_opportunity", tol=0.02)
    with pytest.raises(InfeasibleError, match="group 'c' rests on only 2 of the rows") as caught:
        model.fit(X, y, sensitive_features=groups)
    model.set_params(constraints=caught.value.nearest, tol=None)
    assert model.fit(X, y, sensitive_features=groups).score(X, y) > 1.02 - y.mean()


def test_a_handful_that_costs_little_is_constrained():
    X, y, groups = with_a_handful()
    model = PlugInClassifier(LogisticRegression(), "equal_opportunity", tol=0.02, aware=True)
    assert model.fit(X, y, sensitive_features=groups).gap_ <= 0.02 + 1e-9


def intersections(n_rows=4000):
    """Every cell of the smaller race has few rows."""
    X, y, groups = people(3 * n_rows)
    rng = np.random.default_rng(3)
    kept = (groups == "b") & (rng.random(len(y)) < 0.6) | (rng.random(len(y)) < 0.06)
    band = rng.integers(10, size=len(y)).astype(str)
    columns = pd.DataFrame({"race": groups, "band": np.char.add("band ", band)})
    return X[kept], y[kept], columns[kept]


def test_min_rows_leaves_each_columns_own_groups_constrained():
    X, y, columns = intersections()
    parity = Parity("equal_opportunity", tol=0.05, min_rows=50)
    model = PlugInClassifier(LogisticRegression(), parity, cv=None, randomized=True)
    chance = model.fit(X, y, sensitive_features=columns).predict_proba(X)[:, 1]
    assert model.checks_["left_out"][0].count("'a'") == 10
    assert oracles.gap("equal_opportunity", y, chance, columns["race"]) <= 0.05 + 1e-9
    plain = model.plain_chance(X)
    assert oracles.gap("equal_opportunity", y, plain, columns["race"]) > 0.1


def test_a_summary_of_many_combinations_leads_with_everyone_and_each_column():
    X, y, columns = intersections()
    model = PlugInClassifier(LogisticRegression(), tol=0.1, cv=None)
    model.fit(X, y, sensitive_features=columns)
    lines = {line.split()[0]: line.split()[1:3] for line in model.summary().splitlines()}
    for name, rows in (("everyone", slice(None)), ("a", columns["race"] == "a")):
        chances = model.plain_chance(X[rows]), model.predict_proba(X[rows])[:, 1]
        assert lines[name] == [f"{each.mean():.4f}" for each in chances]
    assert len(model.summary().splitlines()) < 30


def test_levelling_down_is_judged_on_each_column():
    """The worst combination is lifted, while the sex that it belongs to falls."""
    rng = np.random.default_rng(0)
    sex, band = rng.integers(2, size=(2, 20_000))
    risk = np.array([[0.1, 0.8], [0.6, 0.7]])[sex, band] + rng.uniform(-0.1, 0.1, 20_000)
    risk = np.where((sex == 0) & (band == 0), risk / 10, 0.42 + risk / 8)
    columns = pd.DataFrame({"sex": np.array(["f", "m"])[sex], "band": band})
    y, members = rng.random(20_000) < risk, np.eye(4)[2 * sex + band]
    said = concerns(lambda: fit_rule(risk, members, y, sensitive_features=columns, tol=0.02))
    assert "'f' was the worst-off group" in said and "by='sex'" in said


@pytest.mark.parametrize("seed", range(4))
def test_a_second_solve_confirms_the_price(seed):
    X, y, groups = people(2000, 6, seed)
    model = PlugInClassifier(LogisticRegression(), tol=0.01, cv=None)
    groups[:6] = "z"
    first = model.fit(X[:, 1:3], y, sensitive_features=groups).rule_
    second = model.set_params(tol=0.02).fit(X[:, 1:3], y, sensitive_features=groups).rule_
    gain = max(second.objective_value - first.objective_value, 0)
    assert first.checks_table["price"][0] / 100 == pytest.approx(gain, abs=0.002)


def far_apart():
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=2000)
    X = (groups + rng.normal(0, 0.1, 2000))[:, None]
    return X, (rng.random(2000) < 0.1 + 0.8 * groups).astype(int), groups


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (PlugInClassifier(), "use aware=True"),
        (PlugInOptimizer(), "Loosen the bound, or improve the features."),
        (PlugInReduction(None, "demographic_parity"), "use PlugInOptimizer"),
    ],
)
def test_advice_can_be_followed(model, advice):
    X, y, groups = far_apart()
    said = concerns(lambda: model.fit(X, y, sensitive_features=groups))
    assert advice in said and ("aware=True" in said) == ("aware=True" in advice)


def test_fit_rule_gives_no_advice_that_it_would_refuse():
    risk = np.random.default_rng(0).uniform(0.4, 1, 2000)
    members = np.eye(2)[(risk > 0.7) * 1]
    said = concerns(lambda: fit_rule(risk, members, None, sensitive_features=None, min_ratio=0.8))
    assert "estimates alone" in said and "pos_label" not in said and "aware=" not in said


@pytest.mark.parametrize("convert", [pd.DataFrame, np.asarray, sparse.csr_array])
def test_the_summary_says_when_the_group_is_read_from_x(convert):
    X, y, groups = people(1000)
    wider = convert(np.c_[X, groups == "a"])
    model = PlugInClassifier(LogisticRegression(), tol=0.05)
    assert "reads it from X, in 4." in model.fit(wider, y, sensitive_features=groups).summary()
    assert "estimates each person's" in model.fit(X, y, sensitive_features=groups).summary()


def without_last_column():
    return make_pipeline(
        make_column_transformer((StandardScaler(), [0, 1, 2, 3])), LogisticRegression()
    )


def test_it_does_not_say_so_of_a_column_that_is_dropped():
    X, y, groups = people(1000)
    frame = pd.DataFrame(X).add_prefix("x").assign(sex=groups)
    read, dropped = (
        PlugInClassifier(each, tol=0.05).fit(frame, y, sensitive_features=groups).summary()
        for each in (None, without_last_column())
    )
    assert "reads it from X, in 'sex'" in read and "reads it" not in dropped


@pytest.mark.parametrize("convert", [pd.DataFrame, np.asarray, sparse.csr_array])
def test_a_row_number_that_tells_the_group_is_refused_if_the_model_reads_it(convert):
    X, y, groups = people(2000)
    order, reads_all = (
        np.argsort(groups),
        make_pipeline(StandardScaler(with_mean=False), LogisticRegression()),
    )
    numbered = convert(np.c_[X[order], np.arange(2000)])
    with pytest.raises(ValueError, match="Column 4 of X numbers the rows"):
        PlugInClassifier(reads_all).fit(numbered, y[order], sensitive_features=groups[order])
    ignored = PlugInClassifier(without_last_column()).set_params(
        estimator__columntransformer__standardscaler__with_mean=False
    )
    assert ignored.fit(numbered, y[order], sensitive_features=groups[order]).gap_ <= 0.01 + 1e-9
    harmless = convert(np.c_[X, np.arange(2000)])
    assert (
        PlugInClassifier(reads_all).fit(harmless, y, sensitive_features=groups).gap_ <= 0.01 + 1e-9
    )


def test_the_default_model_names_what_it_leaves_out():
    X, y, groups = people(500)
    frame = pd.DataFrame(X).add_prefix("x").assign(place=range(500))
    said = concerns(lambda: PlugInClassifier(tol=0.1).fit(frame, y, sensitive_features=groups))
    assert "leaves out column 'place' of X, since it numbers the rows" in said


def test_a_rule_of_logits_refuses_probabilities():
    X, y, groups = people(1000)
    logits, members = 2 * X[:, 1], np.eye(2)[(groups == "b") * 1]
    rule = Rule.from_json(fit_rule(logits, members, y, sensitive_features=groups).to_json())
    with pytest.raises(ValueError, match="fitted on scores of another scale"):
        rule.decision_probability(expit(logits), members)
    assert len(rule.decision_probability(logit([0.6, 0.7]), members[:2])) == 2


def test_too_many_combinations_say_why():
    X, y, _ = people(3000)
    columns = pd.DataFrame(np.random.default_rng(0).random((3000, 7)) < 0.5)
    policy = [Parity("demographic_parity", by=at, tol=0.05) for at in range(7)]
    with pytest.raises(ValueError, match="128 combinations.*even where.*Pass fewer columns"):
        PlugInClassifier(constraints=policy).fit(X, y, sensitive_features=columns)


def test_the_scorer_measures_any_parity():
    X, y, groups = people(1500, 3)
    groups[:20] = "z"
    model, high = LogisticRegression().fit(X, y), X[:, 2] > 0
    columns, decided = pd.DataFrame({"race": groups, "high": high}), model.predict(X)

    def gap(constraints, **given):
        return -plugin.make_fairness_scorer(constraints)(model, X, y, **given)

    precisions = [y[(groups == each) & (decided == 1)].mean() for each in "abcz"]
    assert gap("predictive_parity", sensitive_features=groups) == pytest.approx(np.ptp(precisions))
    by_race = Parity("predictive_parity", by="race", min_rows=50, tol=0.5)
    assert gap(by_race, sensitive_features=columns) == pytest.approx(np.ptp(precisions[:3]))
    within = [oracles.gap("demographic_parity", y[r], decided[r], groups[r]) for r in (high, ~high)]
    found = gap("demographic_parity", sensitive_features=groups, control_features=high)
    assert found == pytest.approx(max(within))


def test_a_private_fit_refuses_any_row_number_before_it_spends():
    X, y, groups = people(1000)
    accountant, numbered = PrivacyAccountant(1.0), np.c_[X, np.arange(1000)]
    model = plugin.PrivatePlugInClassifier(groups=["a", "b"], accountant=accountant)
    with pytest.raises(ValueError, match="Column 4 of X numbers the rows"):
        clone(model).set_params(estimator=GaussianNB()).fit(numbered, y, sensitive_features=groups)
    assert "leaves out column 4" in model.fit(numbered, y, sensitive_features=groups).summary()


def test_an_audit_with_min_rows_judges_each_columns_own_groups():
    X, _, columns = intersections()
    selected = (X[:, 1] > 0) & ((columns["race"] == "b") | (X[:, 2] > 0))
    parity = Parity("demographic_parity", tol=0.2, min_rows=100)
    found = plugin.audit(selected, sensitive_features=columns, constraints=parity)
    assert found.checks["verdict"].tolist()[0] == "within" != found.verdict


def test_a_comparison_says_how_the_rule_comes_by_the_group(tmp_path):
    X, y, groups = people(600)
    options = {"sensitive_features": groups, "methods": ["plug-in"], "n_splits": 1}
    for rows, said in ((X, "estimates each person"), (np.c_[X, groups == "a"], "reads it from X")):
        result = plugin.compare(rows, y, **options)
        result.to_html(tmp_path / "report.html")
        assert said in repr(result) and said in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("kind", ["shuffled", "tens", "pairs", "times"])
def test_any_counter_that_ran_through_one_group_at_a_time_is_refused(kind):
    X, y, groups = people(2000)
    order, count = np.argsort(groups), np.arange(2000)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(37 * count, "min")
    column = {"shuffled": count, "tens": 10 * count, "pairs": count // 2, "times": times}[kind]
    frame = pd.DataFrame(X[order]).add_prefix("x").assign(application=column)
    rows = np.random.default_rng(0).permutation(2000)[:1500] if kind == "shuffled" else count
    with pytest.raises(ValueError, match="'application' of X numbers the rows"):
        PlugInClassifier().fit(
            frame.iloc[rows], y[order][rows], sensitive_features=groups[order][rows]
        )


@pytest.mark.parametrize("kind", ["gaps", "merged", "banded", "born"])
def test_a_column_from_which_the_group_follows_is_read_and_is_no_counter(kind):
    X, y, _ = people(2000)
    age = (45 + 12 * X[:, 0]).round()
    column = {
        "gaps": pd.Series(np.where(age > 40, "old", "young")).mask(X[:, 2] > 2),
        "merged": np.select([age > 55, age > 40, age > 30], ["d", "a", "c"], "b"),
        "banded": age,
        "born": (365 * (12 * X[:, 0]).clip(-30, 30)).round(),
    }[kind]
    frame = pd.DataFrame(X[:, 1:]).add_prefix("x").assign(own=column)
    summary = PlugInClassifier(tol=0.05).fit(frame, y, sensitive_features=age > 40).summary()
    assert ("reads it from X, in 'own'" in summary) == (kind != "born")
