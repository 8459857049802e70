"""The user's methods are treated as ours are, and a comparison says only what it knows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairlearn_plugin import PlugInClassifier, Profit, compare
from fairlearn_plugin.evaluation.comparisons import report
from tests.evaluation.test_reports import text_of
from tests.samples import people

pytestmark = pytest.mark.filterwarnings("ignore::fairlearn_plugin.FairnessWarning")

X, y, groups = people(1000)
WORDS = np.array(["rejected", "hired"])[y]


def compared(methods, X=X, y=y, groups=groups, **options):
    options = {"estimator": LogisticRegression(), "n_splits": 1, **options}
    return compare(X, y, sensitive_features=groups, methods=methods, **options)


def page_of(result, path, monkeypatch):
    monkeypatch.setattr(report, "_plots", lambda *arguments: [])
    result.to_html(path / "report.html")
    return text_of((path / "report.html").read_text("utf-8"))


class Forwards(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, **kwargs):
        self.model_ = LogisticRegression().fit(X, y, **kwargs)
        return self

    def predict(self, X, **kwargs):
        return self.model_.predict(X, **kwargs)


class Scores(Forwards):
    def fit(self, X, y, **kwargs):
        assert len(kwargs["sensitive_features"]) == len(y)
        return super().fit(X, y)

    def predict(self, X):
        return self.model_.predict(X)

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


class Favours(Scores):
    def predict(self, X, **kwargs):
        return np.asarray(kwargs["sensitive_features"] == "a", dtype=int)


class Draws(Forwards):
    def predict(self, X, random_state=None):
        return np.random.default_rng(random_state).integers(2, size=len(X))


def test_own_methods_get_the_groups_and_the_seed():
    piped = make_pipeline(StandardScaler(), Favours())
    methods = ["unmitigated", Forwards(), Scores(), Favours(), piped, Draws()]
    table, again = (compared(methods).table for _ in range(2))
    assert (table["error"] == "").all() and table["gap"].equals(again["gap"])
    assert table["needs_group"].tolist() == [False, False, False, True, True, False]
    assert table["gap"].tolist()[1:5] == [table["gap"].iloc[0]] * 2 + [1, 1]


@pytest.mark.parametrize("loss", [4, "amount"])
def test_every_method_that_gives_scores_is_cut_for_the_objective(loss):
    frame = pd.DataFrame(X).rename(columns=str).assign(amount=4.0)
    chosen = FixedThresholdClassifier(LogisticRegression(), threshold=0.2)
    ours = PlugInClassifier(LogisticRegression(), tol=1)
    methods = ["unmitigated", LogisticRegression(), Scores(), ours, chosen, Favours()]
    result = compared(methods, frame, objective=Profit(1, loss))
    plain, same, told, loose, chosen, favoured = result.predictions[0]["y_preds"].values()
    assert (same == plain).all() and plain.mean() < y.mean() < chosen.mean()
    assert np.mean(told != plain) < 0.03 and np.mean(loose != plain) < 0.03
    assert (favoured == (result.predictions[0]["sensitive_features"] == "a")).all()


def test_a_report_compares_in_the_objectives_terms(tmp_path, monkeypatch):
    result = compared(["unmitigated", "plug-in"], objective=Profit(1, 4))
    page = page_of(result, tmp_path, monkeypatch)
    assert "and 0.000 for the best constant rule" in page and "above the best constant" not in page
    assert (result.table["constant_objective"] == 0).all()


def test_advice_can_be_followed_from_compare():
    common = np.where(X[:, 0] + X[:, 1] > -2, "yes", "no")
    methods = ["plug-in", PlugInClassifier(LogisticRegression(), min_ratio=0.8)]
    asked = "".join(compared(methods, y=common, min_ratio=0.8).warnings)
    assert asked.count("pos_label") == asked.count("positive label, 'yes'") == 2
    assert "pos_label" not in "".join(
        compared(methods, y=common, min_ratio=0.8, pos_label="yes").warnings
    )
    tied, nearly_group = X[:, :1].round(), X[:, 0] > 0
    said = "".join(
        w for each in (y, nearly_group) for w in compared(["plug-in"], tied, each, tol=0).warnings
    )
    assert "draws fresh lots" in said and "plug-in-aware" in said
    assert "=" not in said and "predict" not in said


def test_a_label_that_is_only_the_greater_is_named_and_is_no_benefit(tmp_path, monkeypatch):
    one_sided = {
        "ours": PlugInClassifier(LogisticRegression(), "equal_opportunity"),
        "theirs": ThresholdOptimizer(
            estimator=LogisticRegression(), constraints="true_positive_rate_parity"
        ),
    }
    result = compared({"unmitigated": "unmitigated", "plug-in": "plug-in", **one_sided}, y=WORDS)
    assert result.table.loc[list(one_sided), "error"].str.contains("pos_label").all()
    assert "“rejected”" in repr(result) and "“rejected”" in result.plot_rates().ax_.get_xlabel()
    assert {*result.group_rates("plug-in")["counted"], *result.checks["counted"]} == {"rejected"}
    page = page_of(result, tmp_path, monkeypatch)
    assert "being selected" not in page and "Newly selected" not in page and "“hired”" in page


def test_groups_that_were_declared_to_differ_stay_so():
    declared = pd.Categorical(np.where(groups == "a", "M", "male"))
    assert compared(["plug-in"], groups=declared).ran == ["plug-in"]


def test_a_report_hides_a_small_groups_figures(tmp_path, monkeypatch):
    result = compared(["unmitigated"], groups=np.where(np.arange(1000) < 9, "tiny", groups))
    page = page_of(result, tmp_path, monkeypatch)
    assert "tiny hidden" in page and page.count("hidden hidden hidden hidden") == 1


def test_a_pickle_holds_results_and_none_of_x(tmp_path):
    frame = pd.DataFrame(X).rename(columns=str).assign(amount=1 + np.abs(X[:, 0]))
    frozen = FrozenEstimator(KNeighborsClassifier(30).fit(frame, y))
    options = {"estimator": frozen, "objective": Profit(1, "amount")}
    result = compared(["unmitigated", "plug-in"], frame, **options)
    saved = pickle.dumps(result)
    assert not any(value.tobytes() in saved for value in frame.to_numpy()[:50].flat)
    copy = pickle.loads(pickle.dumps(pickle.loads(saved)))
    assert repr(copy) == repr(result) and copy.checks.equals(result.checks)
    copy.to_html(tmp_path / "report.html")
    assert "KNeighborsClassifier(n_neighbors=30)" in (tmp_path / "report.html").read_text("utf-8")
    for needs_rows in (lambda: copy.frontier, copy.by_epsilon, copy.plot_epsilon):
        with pytest.raises(ValueError, match="keeps none of X"):
            needs_rows()
