"""A bound on the ratio survives the frontier and the comparison."""

import html
import re

import numpy as np
import pytest
from fairlearn.metrics import demographic_parity_ratio
from fairlearn.reductions import DemographicParity
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import (
    FairnessWarning,
    PlugInClassifier,
    PrivatePlugInClassifier,
    compare,
    fit_frontier,
)
from fairlearn_plugin.evaluation.comparisons.peers import matched_ratio_moment
from fairlearn_plugin.postprocessing import PlugInOptimizer
from fairlearn_plugin.reductions import PlugInReduction
from tests.samples import people

X, y, groups = people(1500)
FOUR_FIFTHS = PlugInClassifier(LogisticRegression(), min_ratio=0.8)


def frontier_of(model, **options):
    return fit_frontier(model, X, y, sensitive_features=groups, **options)


def ratio_of(chance):
    rates = [chance[groups == group].mean() for group in "ab"]
    return min(rates) / max(rates)


def test_frontier_sweeps_the_ratio():
    frontier = frontier_of(FOUR_FIFTHS)
    table = frontier.table
    assert len(table) == 20 and {0.8, 1.0} <= set(table["min_ratio"]) and "tol" not in table
    assert (table["ratio"] >= table["min_ratio"] - 1e-9).all() and table["ratio"].min() < 0.7
    held_out = frontier.evaluate(X, y, sensitive_features=groups).set_index("min_ratio")
    for ratio in (0.87, 0.8):
        direct = clone(FOUR_FIFTHS).set_params(min_ratio=ratio).fit(X, y, sensitive_features=groups)
        alone = frontier_of(FOUR_FIFTHS, min_ratios=[ratio]).select(min_ratio=ratio)
        np.testing.assert_array_equal(alone.predict_proba(X), direct.predict_proba(X))
        # Among others, the rule of a tighter bound may prove better.
        selected = frontier.select(min_ratio=ratio)
        assert selected.score(X, y) >= direct.score(X, y)
        chance = selected.predict_proba(X)
    assert held_out.loc[0.8, "ratio"] == pytest.approx(ratio_of(chance[:, 1]))
    np.testing.assert_array_equal(frontier.plot().ax_.lines[0].get_xdata(), table["ratio"])


def test_a_frontier_of_gaps_can_select_a_ratio():
    frontier = frontier_of(PlugInClassifier(LogisticRegression(), cv=None), tols=[0.9])
    model = frontier.select(min_ratio=0.9)
    assert ratio_of(model.predict_proba(X)[:, 1]) == pytest.approx(0.905, abs=0.005)


def test_private_frontier_sweeps_the_ratio():
    model = PrivatePlugInClassifier(LogisticRegression(), groups=["a", "b"], min_ratio=0.8)
    frontier = frontier_of(model, min_ratios=[0.9])
    assert frontier.table["ratio"][0] >= 0.9 - 1e-9
    assert frontier.select(min_ratio=0.85).rule_.ratio >= 0.85 - 1e-9


def test_a_moments_ratio_is_swept_with_its_slack():
    moment = DemographicParity(ratio_bound=0.9, ratio_bound_slack=0.01)
    frontier = frontier_of(PlugInReduction(LogisticRegression(), moment, cv=None))
    chance = frontier.select(min_ratio=0.95).predict_proba(X)[:, 1]
    judge = DemographicParity(ratio_bound=0.95)
    judge.load_data(X, y, sensitive_features=groups)
    assert 0.005 < judge.gamma(lambda X: chance).max() <= 0.01 + 1e-9
    assert 0.9 in set(frontier.table["min_ratio"])


def test_a_gap_in_place_of_the_ratio_is_said_aloud():
    with pytest.warns(FairnessWarning, match="in place of the classifier's min_ratio=0.8"):
        frontier_of(FOUR_FIFTHS, tols=[0.1])
    with pytest.warns(FairnessWarning, match=r"select\(min_ratio="):
        frontier_of(FOUR_FIFTHS, min_ratios=[0.8]).select(0.8)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (FOUR_FIFTHS, {"tols": [0.1], "min_ratios": [0.8]}, "only one"),
        (FOUR_FIFTHS, {"min_ratios": [0]}, "min_ratios"),
        (PlugInClassifier(tol=0.1, min_ratio=0.8), {}, "only one"),
        (PlugInOptimizer(), {"min_ratios": [0.8]}, "use PlugInClassifier"),
        (PlugInClassifier(None, DemographicParity()), {"min_ratios": [0.8]}, "ratio_bound"),
    ],
)
def test_frontier_refusals(model, options, message):
    with pytest.raises(ValueError, match=message):
        frontier_of(model, **options)


@pytest.fixture(scope="module")
def result():
    methods = ["unmitigated", "plug-in", "threshold-optimizer", "exponentiated-gradient"]
    options = {"estimator": LogisticRegression(), "min_ratio": 0.8, "n_splits": 1}
    X, y, groups = people(5000)
    return compare(X, y, sensitive_features=groups, methods=[*methods, "grid-search"], **options)


def test_every_method_aims_at_the_ratio(result):
    ratios, split = result.table["ratio"], result.predictions[0]
    decisions, given = split["y_preds"]["unmitigated"], split["sensitive_features"]
    expected = demographic_parity_ratio(split["y_true"], decisions, sensitive_features=given)
    assert ratios["unmitigated"] == pytest.approx(expected) and expected < 0.65
    assert ratios.drop("unmitigated").between(0.73, 0.9).all()
    assert "a ratio of at least 0.8" in repr(result)


def test_private_methods_take_the_ratio_or_say_that_they_cannot():
    methods = ["private-plug-in", "dp-postprocessing"]
    table = compare(X, y, sensitive_features=groups, min_ratio=0.8, methods=methods).table
    assert "min_ratio=0.8" in table["setting"].iloc[0] and "no ratio" in table["setting"].iloc[1]


def test_report_and_its_code_keep_the_ratio(result, tmp_path):
    result.to_html(tmp_path / "report.html")
    page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    assert "ratio ≥ 0.8" in page and f"ratio {result.table.loc['plug-in', 'ratio']:.3f}" in page
    assert "min_ratio=0.8" in re.search("<code>(.*)</code>", page, re.DOTALL)[1]
    asked = result.frontier.set_index("min_ratio").loc[0.8]
    assert asked["ratio"] == pytest.approx(result.table.loc["plug-in", "ratio"])


def test_matched_moment_allows_no_lower_ratio(result):
    rows = result.task.rows
    rows = rows.take(np.flatnonzero((rows.cells == 0) | (np.arange(len(rows)) < 900)))
    moment = matched_ratio_moment(result.task.criterion, rows, 2, 0.8)
    moment.load_data(rows.X, rows.labels, sensitive_features=rows.cells)
    excess = [
        moment.gamma(lambda X, high=high: np.where(rows.cells == high, 0.5, 0.4)).max()
        for high in (0, 1)
    ]
    assert min(excess) == pytest.approx(0, abs=1e-12)


def test_compare_refuses_two_bounds():
    with pytest.raises(ValueError, match="tol and min_ratio"):
        compare(X, y, sensitive_features=groups, tol=0.02, min_ratio=0.8)
