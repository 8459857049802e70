"""Rows are paired by position, so the same index in two orders is refused."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.reductions import DemographicParity
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import fairlearn_plugin as plugin
from fairlearn_plugin import privacy, theory
from fairlearn_plugin.baselines import DPPostProcessor
from fairlearn_plugin.postprocessing import PlugInOptimizer
from fairlearn_plugin.reductions import PlugInReduction
from tests.samples import people

X, y, groups = (pd.DataFrame(part).squeeze() for part in people(400))
PRIVATE = {"groups": ["a", "b"], "epsilon": 5.0}
COSTS = {"constraints": "demographic_parity", "cost": 0.5, "group_cost": 0.5, "trade_off": 0.1}
SCORES, MEMBERS = X[1].rank(pct=True), pd.get_dummies(groups)


def aware():
    return PlugInOptimizer(estimator=LogisticRegression()).fit(X, y, sensitive_features=groups)


CALLS = {
    "fit": lambda given: plugin.PlugInClassifier().fit(X, y, **given),
    "optimizer": lambda given: PlugInOptimizer().fit(X, y, **given),
    "reduction": lambda given: PlugInReduction(None, DemographicParity()).fit(X, y, **given),
    "private": lambda given: plugin.PrivatePlugInClassifier(**PRIVATE).fit(X, y, **given),
    "post-processor": lambda given: DPPostProcessor(None, **PRIVATE).fit(X, y, **given),
    "predict": lambda given: aware().predict(X, **given),
    "predict_proba": lambda given: aware().predict_proba(X, **given),
    "explain": lambda given: aware().explain(X, **given),
    "score": lambda given: aware().score(X, y, **given),
    "fit_rule": lambda given: plugin.fit_rule(SCORES, MEMBERS, y, **given),
    "frontier": lambda given: plugin.fit_frontier(PlugInOptimizer(), X, y, **given, tols=[0.1]),
    "audit": lambda given: plugin.audit(y, **given),
    "compare": lambda given: plugin.compare(X, y, **given, methods=["unmitigated"], n_splits=1),
    "metric_frame": lambda given: plugin.metric_frame(aware(), X, y, **given),
    "scorer": lambda given: plugin.make_fairness_scorer()(aware(), X, y, **given),
    "private_audit": lambda given: privacy.private_audit(y, y, **given, **PRIVATE),
    "risk": lambda given: theory.fairness_aware_risk(y, y, **given, **COSTS),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_each_entry_point_refuses(call):
    with pytest.raises(ValueError, match=r"different orders.*\.loc\[.*to_numpy"):
        call({"sensitive_features": groups.sample(frac=1, random_state=0)})
    assert call({"sensitive_features": groups.set_axis(groups.index + 1000)}) is not None


@pytest.mark.parametrize("name", ["sample_weight", "control_features", "y", "groups"])
def test_every_argument_with_a_value_for_each_row_counts(name):
    arguments = {"y": y, "sensitive_features": groups, name: y[::-1]}
    with pytest.raises(ValueError, match=f"X and {name} have the same index"):
        plugin.PlugInClassifier().fit(X, **arguments)


def test_columns_in_a_dict_and_keys_count():
    with pytest.raises(ValueError, match=r"sensitive_features\['band'\]"):
        plugin.audit(y.to_numpy(), sensitive_features={"sex": groups, "band": y[::-1]})
    with pytest.raises(ValueError, match="X and keys"):
        aware().predict(X, sensitive_features=groups, keys=X.index.to_series()[::-1])


@pytest.mark.parametrize(
    ("odd", "n_rows", "remedy"),
    [("male", 1, "rename"), ("Male ", 150, "rename"), ("M", 50, "Categorical"), ("Mael", 2, "Cat")],
)
@pytest.mark.parametrize("name", ["fit", "fit_rule", "audit", "compare", "scorer"])
def test_a_group_has_one_spelling(name, odd, n_rows, remedy):
    sex = np.where(groups == "a", "Female", "Male").astype(object)
    sex[:n_rows] = odd
    call = CALLS[name]
    if name == "scorer":
        model = LogisticRegression().fit(X, y)
        call = lambda given: plugin.make_fairness_scorer()(model, X, y, **given)  # noqa: E731
    with pytest.raises(ValueError, match=f"one group in two ways.*{odd!r} in {n_rows}.*{remedy}"):
        call({"sensitive_features": sex})


def test_groups_that_only_look_alike_can_be_declared():
    countries = pd.Categorical(np.where(np.arange(400) < 15, "Iran", "Iraq"))
    assert len(CALLS["fit"]({"sensitive_features": countries}).groups_) == 2


def test_the_folds_of_a_cross_validation_are_refused_too():
    model, options = plugin.PlugInClassifier(), {"cv": 5, "error_score": "raise"}
    shuffled = {"sensitive_features": groups.sample(frac=1, random_state=0)}
    with pytest.raises(ValueError, match="different orders"):
        cross_val_score(model, X, y, params=shuffled, **options)


@pytest.mark.parametrize("shuffle", [False, True])
def test_an_index_that_was_reset_on_a_part_of_the_rows_is_no_fault(shuffle):
    kept = y.sample(frac=0.9, random_state=0).index
    kept = kept if shuffle else y.index.drop([3, 200])
    rows, given = X.loc[kept].reset_index(drop=True), {"sensitive_features": groups[kept]}
    scores = cross_val_score(plugin.PlugInClassifier(), rows, y[kept], params=given, cv=3)
    assert scores.min() > 0.6
