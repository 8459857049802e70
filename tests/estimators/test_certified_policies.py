import pickle
import re

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, selection_rate, true_positive_rate
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import (
    CertificationError,
    GroupLimit,
    InfeasibleError,
    Limit,
    NoHarm,
    Parity,
    PlugInClassifier,
)
from fairlearn_plugin.measure.claims import Claims
from tests.samples import people


def rows(n_rows, seed=0):
    X, y, race = people(n_rows, seed=seed)
    race = np.where(np.arange(n_rows) % 100 == 0, "rare", race)
    return X, y, pd.DataFrame({"race": race, "sex": np.where(X[:, 2] > 0.3, "f", "m")})


def certified(constraints, n_rows, **options):
    X, y, groups = rows(n_rows)
    model = PlugInClassifier(LogisticRegression(), constraints, confidence=0.95, **options)
    return model.fit(X, y, sensitive_features=groups)


def test_every_constraint_of_a_policy_holds_on_new_people():
    policy = [
        Parity("demographic_parity", by="sex", tol=0.08),
        Limit("selection_rate", at_least=0.3, at_most=0.4),
        GroupLimit("true_positive_rate", by="race", at_least=0.55, min_rows=100),
    ]
    model = pickle.loads(pickle.dumps(certified(policy, 10_000)))
    certificate = model.certificate_
    assert (certificate.kind, certificate.bound, certificate.n_rows) == ("tol", 0.08, 5000)
    assert certificate.constraints == tuple(policy)
    assert str(policy[1]) in model.summary() and "of 'rare' in column 'race'" in model.summary()

    X, y, groups = rows(30_000, seed=1)
    frame = {"y_true": y, "y_pred": model.predict(X, 0)}
    by_sex = MetricFrame(metrics=selection_rate, sensitive_features=groups["sex"], **frame)
    recall = MetricFrame(metrics=true_positive_rate, sensitive_features=groups["race"], **frame)
    assert by_sex.difference() <= 0.08 and 0.3 <= by_sex.overall <= 0.4
    assert recall.by_group[["a", "b"]].min() >= 0.55


@pytest.mark.parametrize("randomized", [False, True])
def test_a_least_precision_is_certified(randomized):
    model = certified(Limit("precision", at_least=0.88), 6000, randomized=randomized)
    assert model.certificate_.bound is None and np.isnan(model.certificate_.held_out_gap)
    X, y, _ = rows(40_000, seed=1)
    assert 0.88 <= np.average(y, weights=model.predict_proba(X)[:, 1]) < 0.93


def test_chances_never_reach_the_exact_test(monkeypatch):
    exact, seen = Claims.pass_exactly, []

    def recording(self, rates, sizes, level):
        seen.extend([*rates * sizes, *sizes])
        return exact(self, rates, sizes, level)

    monkeypatch.setattr(Claims, "pass_exactly", recording)
    for constraint in (
        Parity("equal_opportunity", by="sex", tol=0.2),
        Limit("precision", at_least=0.8),
    ):
        certified([constraint, Limit("selection_rate", at_most=0.3001)], 2000, randomized=True)
    assert seen and np.allclose(seen, np.rint(seen))


@pytest.mark.parametrize(
    "policy",
    [
        [Limit("selection_rate", at_least=0.3, at_most=0.36)],
        [Parity("demographic_parity", by="race", tol=0.2, min_rows=400)],
    ],
    ids=str,
)
def test_one_retry_certifies_a_policy(policy):
    with pytest.raises(CertificationError, match=r"about \d+ rows would") as refusal:
        certified(policy, 400)
    assert refusal.value.rows_needed < 150_000
    assert certified(policy, refusal.value.rows_needed).certificate_.constraints == tuple(policy)


def test_a_policy_that_no_rule_meets_does_not_ask_for_rows():
    policy = [Limit("selection_rate", at_most=0.1), Limit("true_positive_rate", at_least=0.8)]
    with pytest.raises(InfeasibleError):
        certified(policy, 1000)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (["equal_opportunity", NoHarm("accuracy")], r"and not NoHarm\('accuracy'\)"),
        ([], "nothing to certify"),
        ([Limit("selection_rate", at_least=0.3, at_most=0.3)], "one exact value"),
        ([GroupLimit("true_positive_rate", at_least=1)], "one exact value"),
        (["equal_opportunity", Parity("demographic_parity", tol=0)], "exact parity"),
    ],
)
def test_what_is_not_covered_is_refused_by_name(policy, message):
    with pytest.raises(ValueError, match=message):
        certified(policy, 200)


def test_a_refusal_also_says_what_the_groups_that_are_constrained_today_would_need():
    X, y, groups = people(1000)
    groups[:4] = "c"

    def refusal(min_rows):
        parity = Parity("demographic_parity", tol=0.03, min_rows=min_rows)
        model = PlugInClassifier(LogisticRegression(), parity, confidence=0.9, random_state=0)
        with pytest.raises(CertificationError) as error:
            model.fit(X, y, sensitive_features=groups)
        return error.value

    error = refusal(20)
    fewer = int(re.search(r"keep them out, about (\d+) rows", str(error))[1])
    groups[:4] = "a"
    without = refusal(20)
    assert "keep them out" not in str(without)
    assert fewer == pytest.approx(without.rows_needed, rel=0.25) and fewer < error.rows_needed / 10
