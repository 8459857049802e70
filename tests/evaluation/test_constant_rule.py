"""A rule that passes nearly everyone is not reported as a plain success."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import PlugInClassifier, compare, fit_frontier
from tests.samples import people

CAUTION = "no better than a constant rule"


def compared(X, y, groups, **options):
    methods = ["unmitigated", "plug-in", ("commoner", DummyClassifier())]
    options = {"estimator": LogisticRegression(), "methods": methods, "n_splits": 1, **options}
    return compare(X, y, sensitive_features=groups, **options)


@pytest.mark.parametrize("common", [0, 1])
def test_headline_says_when_ours_is_no_better(common, tmp_path):
    X, _, groups = people(3000, 8)
    is_common = X[:, 0] + 3 * np.random.default_rng(1).normal(size=3000) > -4.2
    result = compared(X, np.where(is_common, common, 1 - common), groups)
    assert result.constant["accuracy"] == pytest.approx(is_common.mean(), abs=0.003)
    assert CAUTION in repr(result).splitlines()[1]
    if common:
        result.to_html(tmp_path / "report.html")
        page = (tmp_path / "report.html").read_text("utf-8")
        assert page.index(CAUTION) < page.index("within the bound") < page.index("best constant<")


def test_constant_is_shown_beside_a_useful_rule(data):
    result = compared(*data, constraints="error_rate_parity")
    figures = ["accuracy", "balanced_accuracy", "gap"]
    assert result.constant[figures].tolist() == result.table.loc["commoner", figures].tolist()
    assert (result.table["constant_accuracy"] == result.constant["accuracy"]).all()
    assert result.beats_constant("plug-in") and not result.beats_constant("commoner")
    assert "\nbest constant " in repr(result) and CAUTION not in repr(result)


def test_frontier_shows_the_constants_objective(data):
    X, y, groups = data
    model = PlugInClassifier(LogisticRegression(), objective="balanced_accuracy_score")
    frontier = fit_frontier(model, X, y, sensitive_features=groups, tols=[0.1])
    table = frontier.evaluate(X, y, sensitive_features=groups)
    assert table["constant_objective"][0] == pytest.approx(0.5)
    ax = frontier.plot(held_out=table).ax_
    assert ax.get_ylabel() == "balanced accuracy"
    heights = [line.get_ydata()[0] for line in ax.lines]
    assert heights == pytest.approx([table["balanced_accuracy"][0], 0.5])
