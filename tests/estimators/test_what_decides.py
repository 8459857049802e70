"""The figures of a fit are those of the models that decide, or are declared unknown."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fairlearn_plugin import PlugInClassifier
from fairlearn_plugin.postprocessing import PlugInOptimizer
from tests.samples import people

pytestmark = pytest.mark.filterwarnings("ignore::fairlearn_plugin.FairnessWarning")


def test_a_booster_that_starts_from_another_model_is_cross_fitted():
    (X, y, groups), (new, truth, _) = people(3000), people(5000, seed=1)
    booster = GradientBoostingClassifier(init=RandomForestClassifier(10), n_estimators=5)
    model = PlugInClassifier(booster, tol=0.1, random_state=0).fit(X, y, sensitive_features=groups)
    assert model.rule_.objective_value == pytest.approx(model.score(new, truth), abs=0.04)


@pytest.mark.parametrize("prefit", [False, True])
def test_a_group_model_that_may_know_its_rows_by_heart_claims_nothing(data, prefit):
    X, y, groups = data
    model = PlugInClassifier(LogisticRegression().fit(X, y), tol=0.02, cv=None, prefit=prefit)
    assert model.fit(X, y, sensitive_features=groups).gap_interval_[1] < 0.1
    model.set_params(group_estimator=RandomForestClassifier(10))
    assert model.fit(X, y, sensitive_features=groups).gap_interval_ == (0, 1)
    assert model.checks_[["low", "high"]].isna().all(axis=None)


def test_without_lots_estimator_is_the_model_that_decides(data):
    X, y, groups = data
    model = PlugInClassifier(DecisionTreeClassifier(max_depth=4), aware=True, randomized=False)
    model.set_params(tol=0.1).fit(X, y, sensitive_features=groups)
    table = pd.DataFrame({"score": model.estimator_.predict_proba(X)[:, 1], "group": groups})
    table["decision"] = model.predict(X, sensitive_features=groups)
    assert (table.groupby(["score", "group"])["decision"].nunique() == 1).all()


def test_rare_positives_are_selected_as_by_threshold_optimizer():
    rng, n_rows = np.random.default_rng(0), 30_000
    groups = rng.integers(2, size=n_rows)
    y = (rng.random(n_rows) < np.where(groups, 0.003, 0.007)).astype(int)
    X = rng.normal(size=(n_rows, 2)) + np.c_[2.6 * y, groups]
    gains = []
    for kind in (PlugInOptimizer, ThresholdOptimizer):
        model = kind(estimator=LogisticRegression(), constraints="true_positive_rate_parity")
        model.fit(X, y, sensitive_features=groups)
        gains.append((2 * y - 1) @ model.predict(X, sensitive_features=groups, random_state=0))
    assert gains[0] > 0.5 * gains[1] > 0


def test_a_dict_is_a_row(data):
    X, y, groups = data
    table = pd.DataFrame(X).add_prefix("x").assign(job=np.where(X[:, 1] > 0, "cook", "nurse"))
    model = PlugInClassifier(tol=0.1).fit(table, y, sensitive_features=groups)
    expected, rows = model.decision_function(table[:5]), table[:5].to_dict("records")
    singly = [model.decision_function(dict(reversed(row.items()))).item() for row in rows]
    np.testing.assert_allclose(singly, expected)
    for many in (rows, table[:5].to_dict("list")):
        np.testing.assert_allclose(model.decision_function(many), expected)
    with pytest.raises(ValueError, match=r"lacks the columns \['job'\]") as caught:
        model.predict({name: rows[0][name] for name in table.columns[:-1]})
    assert f"{rows[0]['x0']:.9f}"[:6] not in str(caught.value)
