"""`PlugInClassifier` with more than two classes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from fairlearn.reductions import DemographicParity
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

from fairlearn_plugin import Limit, PlugInClassifier, Profit
from tests.samples import jobs

X, y, groups = jobs(3000)
new_X, new_y, new_groups = jobs(20_000, seed=1)


def gap(model, criterion):
    chance = pd.DataFrame(model.predict_proba(new_X, sensitive_features=new_groups))
    if criterion == "demographic_parity":
        return np.ptp(chance.groupby(new_groups).mean(), axis=0).max()
    by_label = chance.groupby([new_y, new_groups]).mean().to_numpy().reshape(3, 2, 3)
    gaps = np.ptp(by_label, axis=1)
    return (gaps.diagonal() if criterion == "equal_opportunity" else gaps).max()


@pytest.mark.parametrize("aware", [False, True])
@pytest.mark.parametrize("criterion", ["demographic_parity", "equal_opportunity", "equalized_odds"])
def test_gap_on_new_rows(criterion, aware):
    model = PlugInClassifier(LogisticRegression(), criterion, tol=0.02, aware=aware)
    model.fit(X, y, sensitive_features=groups)
    free = PlugInClassifier(LogisticRegression(), []).fit(X, y, sensitive_features=groups)
    assert model.gap_ <= 0.02 + 1e-9 and gap(model, criterion) < 0.09 < gap(free, criterion)
    assert model.score(new_X, new_y, sensitive_features=new_groups) > free.score(new_X, new_y) - 0.1
    assert "There are 3 classes" in model.summary()


@pytest.mark.parametrize(
    "estimator",
    [
        LinearSVC(),
        RandomForestClassifier(10, random_state=0),
        LogisticRegression(class_weight={"care": 9}),
    ],
    ids=str,
)
def test_any_classifier(estimator):
    model = PlugInClassifier(estimator, tol=0.02).fit(X, y, sensitive_features=groups)
    assert gap(model, "demographic_parity") < 0.07 and model.score(new_X, new_y) > 0.6
    scores, proba = model.estimate_probabilities(new_X[:5])
    assert model.rule_.decision_probability(scores, proba).shape == (5, 3)


def test_lots_follow_the_chances_and_keys_fix_them():
    model = PlugInClassifier(LogisticRegression(), tol=0, randomized=True)
    model = pickle.loads(pickle.dumps(model.fit(X.round(), y, sensitive_features=groups)))
    rows, keys = new_X.round(), np.arange(20_000)
    decided, chance = model.predict(rows, keys=keys), model.predict_proba(rows)
    drawn = decided[:, None] == model.classes_
    assert model.randomized_ and (chance[drawn] > 0).all()
    np.testing.assert_allclose(drawn.mean(axis=0), chance.mean(axis=0), atol=0.005)
    np.testing.assert_array_equal(model.predict(rows[::-1], keys=keys[::-1])[::-1], decided)


def test_a_class_that_a_fold_lacks():
    rare = np.where(np.arange(3000) == 0, "pilot", y)
    model = PlugInClassifier(LogisticRegression(), tol=0.05).fit(X, rare, sensitive_features=groups)
    assert model.predict_proba(X).shape == (3000, 4) and model.score(new_X, new_y) > 0.6
    with pytest.raises(ValueError, match="has no rows of the class 'pilot'"):
        model.set_params(constraints="equal_opportunity").fit(X, rare, sensitive_features=groups)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trade_off": 0.5}, "trade_off"),
        ({"objective": Profit(1, 1)}, "Profit"),
        ({"objective": "f1_score"}, "f1_score"),
        ({"pos_label": "care"}, "pos_label"),
        ({"confidence": 0.9, "tol": 0.1}, "confidence"),
        ({"constraints": "error_rate_parity"}, "error_rate_parity"),
        ({"constraints": DemographicParity()}, "Moment"),
        ({"constraints": Limit("selection_rate", at_most=0.2)}, "needs a label"),
        ({"constraints": Limit("precision", at_least=0.2, label="chef")}, "not among the classes"),
        ({"estimator": LinearRegression()}, "regressor"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        PlugInClassifier(**options).fit(X, y, sensitive_features=groups)


def test_limits_and_methods_for_two_classes():
    model = PlugInClassifier(LogisticRegression()).fit(X, y, sensitive_features=groups)
    for name, arguments in {"predict_top": (X, 5), "explain": (X,)}.items():
        with pytest.raises(ValueError, match=name):
            getattr(model, name)(*arguments)
    targets = {"continuous": X[:, 0], "limit is 50": np.arange(3000) % 51}
    for message, target in {**targets, "limit is 600": np.arange(3000) % 20}.items():
        with pytest.raises(ValueError, match=message):
            PlugInClassifier(constraints="equalized_odds").fit(X, target, sensitive_features=groups)
