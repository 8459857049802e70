"""The tools that measure, on more than two classes and on a limit that names its class."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, recall_score

from fairlearn_plugin import (
    GroupLimit,
    Limit,
    NoHarm,
    PlugInClassifier,
    audit,
    compare,
    fit_frontier,
    make_fairness_scorer,
    metric_frame,
)
from fairlearn_plugin.evaluation.reports.model_card import write_model_card
from fairlearn_plugin.postprocessing import plot_threshold_optimizer
from fairlearn_plugin.privacy import PrivatePlugInClassifier, private_audit, private_select
from fairlearn_plugin.reductions import PlugInReduction
from fairlearn_plugin.theory import ProbabilityPlaneDisplay
from fairlearn_plugin.theory.population import decision_chance
from tests.samples import jobs, people

pytestmark = pytest.mark.filterwarnings("ignore::fairlearn_plugin.FairnessWarning")

X, Y, GROUPS = jobs(1500)
X_TEST, Y_TEST, GROUPS_TEST = jobs(1500, seed=1)
CLASSES = ["care", "sales", "trade"]
TEST = {"sensitive_features": GROUPS_TEST}


def shares(model, among=slice(None)):
    """The expected share of each group (rows) that is given each class (columns)."""
    chances = pd.DataFrame(model.predict_proba(X_TEST), columns=model.classes_)
    return chances[among].groupby(np.asarray(GROUPS_TEST)[among]).mean()


@pytest.fixture(scope="module")
def mixture():
    model = PlugInClassifier(LogisticRegression(), tol=0, randomized=True)
    return model.fit(X, Y, sensitive_features=GROUPS)


@pytest.fixture(scope="module")
def plain():
    return LogisticRegression().fit(X, Y)


def test_the_frontier_is_judged_on_every_class():
    model = PlugInClassifier(LogisticRegression(), objective="balanced_accuracy_score")
    frontier = fit_frontier(model, X, Y, sensitive_features=GROUPS, tols=[0.02, 0.2])
    for row in frontier.evaluate(X_TEST, Y_TEST, **TEST).itertuples():
        chosen = frontier.select(row.tol)
        assert row.gap == pytest.approx(np.ptp(shares(chosen).to_numpy(), axis=0).max())
        assert row.accuracy == pytest.approx(chosen.score(X_TEST, Y_TEST))
        decided = chosen.predict(X_TEST, 0)
        assert row.objective == pytest.approx(balanced_accuracy_score(Y_TEST, decided), abs=0.005)
        assert row.constant_objective == pytest.approx(1 / 3)


def test_metric_frame_and_the_scorer_take_expected_decisions(mixture):
    by_group = metric_frame(mixture, X_TEST, Y_TEST, **TEST).by_group
    for label in CLASSES:
        assert np.allclose(by_group[f"selection_rate of {label}"], shares(mixture)[label])
        recalls = shares(mixture, label == Y_TEST)[label]
        assert np.allclose(by_group[f"true_positive_rate of {label}"], recalls)
    own = metric_frame(mixture, X_TEST, Y_TEST, **TEST, metrics=accuracy_score)
    assert np.allclose(own.by_group, by_group["accuracy"])
    gaps = [np.ptp(shares(mixture, label == Y_TEST).to_numpy(), axis=0) for label in CLASSES]
    score = make_fairness_scorer("equalized_odds")(mixture, X_TEST, Y_TEST, **TEST)
    assert score == pytest.approx(-np.max(gaps))


def test_your_own_metric_gets_your_own_labels(plain):
    recall = partial(recall_score, labels=["sales"], average="macro")
    own = metric_frame(plain, X_TEST, Y_TEST, **TEST, metrics=recall).by_group
    usual = metric_frame(plain, X_TEST, Y_TEST, **TEST, n_boot=2, ci_quantiles=[0.5]).by_group
    assert np.allclose(own, usual["true_positive_rate of sales"])


def test_an_audit_judges_every_class(plain, tmp_path):
    decided = plain.predict(X_TEST)
    result = audit(decided, **TEST, tol=0.05)
    table = pd.crosstab(np.asarray(GROUPS_TEST), decided, normalize="index")
    assert list(result.checks["metric"]) == [f"selection_rate of {label}" for label in CLASSES]
    assert np.allclose(result.checks["reached"], table.max() - table.min())
    assert np.allclose(result.metric_frame.by_group.iloc[:, :3], table)
    assert (result.verdict, result.pos_label) == ("outside", None)
    odds = audit(decided, **TEST, y_true=Y_TEST, constraints="equalized_odds", tol=0.05)
    score = make_fairness_scorer("equalized_odds")(plain, X_TEST, Y_TEST, **TEST)
    assert odds.checks["reached"].max() == pytest.approx(-score)
    assert "class “trade”" in repr(pickle.loads(pickle.dumps(odds)))
    odds.to_html(tmp_path / "audit.html")
    page = (tmp_path / "audit.html").read_text()
    assert "None" not in page and all(f"{share:.1%}" in page for share in table.to_numpy().flat)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pos_label": "care", "y_true": Y}, "name it with target_positive"),
        ({"y_true": np.arange(1500) % 3}, "the same labels"),
        ({"constraints": "equal_opportunity"}, "pass y_true"),
        ({"constraints": Limit("selection_rate", at_most=0.5)}, "needs a label"),
        ({"constraints": Limit("selection_rate", at_most=0.5, label="law")}, "not among"),
        ({"constraints": "error_rate_parity", "y_true": Y}, "Only binary"),
    ],
)
def test_an_audit_refuses_what_many_classes_lack(options, message):
    with pytest.raises(ValueError, match=message):
        audit(Y, sensitive_features=GROUPS, **options)


def test_compare_runs_the_plug_in_and_says_why_peers_do_not(tmp_path):
    peers = ["threshold-optimizer", "exponentiated-gradient", "grid-search", "dp-postprocessing"]
    result = compare(
        X,
        Y,
        sensitive_features=GROUPS,
        estimator=LogisticRegression(),
        methods=["unmitigated", ("ours", "plug-in"), *peers],
        n_splits=1,
    )
    table, drawn = result.table, result.predictions[0]
    assert table.loc[peers, "error"].str.contains("takes two classes, and y has 3").all()
    decided = drawn["y_preds"]["unmitigated"]
    given = pd.crosstab(np.asarray(drawn["sensitive_features"]), decided, normalize="index")
    assert table.loc["unmitigated", "gap"] == pytest.approx((given.max() - given.min()).max())
    assert table.loc["ours", "gap"] < table.loc["unmitigated", "gap"] / 2
    assert result.constant["accuracy"] == pytest.approx(
        np.bincount(drawn["y_true"]).max() / len(decided)
    )
    assert np.allclose(result.group_rates("unmitigated")["rate"], given.to_numpy().T.ravel())
    assert result.beats_constant("ours")
    pickle.loads(pickle.dumps(result)).to_html(tmp_path / "report.html")
    assert "Selection rate for the class “sales”" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("is_held_out", [False, True])
def test_the_card_shows_each_class_by_group(tmp_path, is_held_out):
    policy = ["demographic_parity", NoHarm("false_negative_rate", margin=0.5)]
    model = PlugInClassifier(LogisticRegression(), policy, tol=0.05)
    model.fit(X, Y, sensitive_features=GROUPS)
    held_out = (model, X_TEST, Y_TEST, GROUPS_TEST) if is_held_out else None
    write_model_card(tmp_path / "card.html", model, title="Jobs", held_out=held_out)
    page = (tmp_path / "card.html").read_text()
    expected = shares(model) if is_held_out else model.impact_.filter(regex="^selection_rate")
    assert "None" not in page and all(f"{s:.1%} (" in page for s in expected.to_numpy().flat)


def test_a_private_model_has_a_card(tmp_path):
    groups = np.unique(GROUPS).tolist()
    model = PrivatePlugInClassifier(LogisticRegression(), tol=0.1, epsilon=5, groups=groups)
    write_model_card(tmp_path / "card.html", model.fit(X, Y, sensitive_features=GROUPS), title="J")
    page, given = (tmp_path / "card.html").read_text(), model.impact_["selection_rate of care"]
    assert all(f"{share:.1%} (" in page for share in given)


def test_a_member_of_a_reduction_leans_to_the_class_that_it_decides():
    reduction = PlugInReduction(LogisticRegression(), "demographic_parity")
    member = reduction.fit(X, Y, sensitive_features=GROUPS).predictors_[0]
    leanings = member.predict_proba(X_TEST)
    assert np.allclose(leanings.sum(axis=1), 1)
    assert np.array_equal(member.classes_[leanings.argmax(axis=1)], member.predict(X_TEST))


def test_tools_for_two_classes_refuse_more(mixture, plain):
    private = {"sensitive_features": GROUPS, "groups": np.unique(GROUPS).tolist(), "epsilon": 1}
    with pytest.raises(AttributeError, match="3 classes"):
        plot_threshold_optimizer(mixture, show_plot=False)
    for call in (
        lambda: ProbabilityPlaneDisplay.from_estimator(mixture, X),
        lambda: private_audit(Y, Y, **private),
        lambda: private_select([plain], X, Y, **private),
        lambda: decision_chance(plain, X, GROUPS),
    ):
        with pytest.raises(ValueError, match="3 classes"):
            call()


@pytest.mark.parametrize(("label", "pos_label"), [(0, 1), (0, 0), (1, 0)])
def test_a_limit_may_name_either_of_two_classes(tmp_path, label, pos_label):
    X, y, groups = people(1000)
    y, given = np.asarray(y, dtype=int), {"sensitive_features": groups}
    limit = Limit("selection_rate", at_most=0.2, label=label)
    policy = [limit, GroupLimit("true_positive_rate", at_most=0.9, label=label)]
    checks = audit(y, **given, constraints=limit, pos_label=pos_label).checks
    assert checks["reached"].item() == pytest.approx(np.mean(y == label))

    model = PlugInClassifier(LogisticRegression(), policy, pos_label=pos_label)
    methods = ["unmitigated", "plug-in", ("own", clone(model))]
    settings = {"constraints": policy, "pos_label": pos_label, "methods": methods, "n_splits": 1}
    checks = compare(X, y, **given, estimator=LogisticRegression(), **settings).checks
    assert checks.query("figure == 'highest' and by == ''")["reached"].tolist() == pytest.approx(
        [0.2] * 3, abs=0.07
    )

    write_model_card(tmp_path / "card.html", model.fit(X, y, **given), title="Loans")
    page = (tmp_path / "card.html").read_text()
    assert "rate 20.0%" in page or "rate 19.9" in page
    assert (f"counting “{label}”" in page) == (label != pos_label)

    model.set_params(constraints=["demographic_parity", limit])
    frontier = fit_frontier(model, X, y, **given, tols=[0.05])
    assert frontier.select(0.05).predict_proba(X)[:, label].mean() == pytest.approx(0.2, abs=0.01)
    assert frontier.evaluate(X, y, **given)["gap"].item() <= 0.06
