"""A missing value is left out of the gap, and a tiny group draws a warning."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import FairnessWarning, PrivatePlugInClassifier, privacy
from fairlearn_plugin.baselines import DPPostProcessor
from tests import oracles
from tests.samples import people

X, Y, GROUPS = people(6000)
PLAIN = LogisticRegression().fit(X, Y)


class Cutoff:
    def __init__(self, column):
        self.column = column

    def predict(self, X):
        return (X[:, self.column] > 0).astype(int)


def with_missing(n_missing):
    """The missing rows are the best placed, so that a bound on them would be felt."""
    values = GROUPS.astype(object)
    values[np.argsort(-X[:, 1])[:n_missing]] = None
    return values


def known_gap(chance, values):
    known = pd.notna(values)
    return oracles.gap("demographic_parity", Y[known], chance[known], values[known])


def fitter(kind, **options):
    def fit(sensitive_features, **given):
        model = kind(LogisticRegression(), tol=0.02, **options, **given)
        return model.fit(X, Y, sensitive_features=sensitive_features)

    return fit


FITS = {
    "blind": fitter(PrivatePlugInClassifier, cv=None),
    "aware": fitter(PrivatePlugInClassifier, cv=None, aware=True),
    "responses": fitter(PrivatePlugInClassifier, cv=None, mechanism="randomized_response"),
    "post-processor": fitter(DPPostProcessor, slack=False),
}
CALLS = {
    **FITS,
    "audit": lambda **given: privacy.private_audit(Y, PLAIN.predict(X), **given),
    "select": lambda **given: privacy.private_select([PLAIN], X, Y, tol=1, **given),
}


@pytest.mark.parametrize("n_missing", [0, 5, 600])
@pytest.mark.parametrize("name", FITS)
def test_missing_is_left_out_of_a_fit(name, n_missing):
    values, shared = with_missing(n_missing), {"epsilon": 5, "noise_seed": 0}
    with warnings.catch_warnings():
        warnings.simplefilter("error", FairnessWarning)
        model = FITS[name](sensitive_features=values, groups=["a", "b", None], **shared)
    chance = model.predict_proba(X, sensitive_features=values)[:, 1]
    assert known_gap(chance, values) < 0.035
    assert chance[np.argsort(-X[:, 1])[:600]].mean() > 0.75
    if name != "post-processor":
        assert model.rule_.tuning_rates[0][2] is None and model.gap_uncertainty_ < 0.04
        assert "Gap between groups: 0.0" in model.summary()


@pytest.mark.parametrize("n_missing", [0, 5])
def test_missing_is_left_out_of_a_choice(n_missing):
    values, candidates = with_missing(n_missing), [PLAIN, Cutoff(1)]
    gaps = [known_gap(each.predict(X), values) for each in candidates]
    assert gaps[1] < 0.05 < 0.15 < gaps[0]
    given = {"sensitive_features": values, "groups": ["a", "b", None], "epsilon": 1, "tol": 0.07}
    assert all(privacy.private_select(candidates, X, Y, noise_seed=s, **given) for s in range(30))


@pytest.mark.parametrize("n_missing", [0, 5, 600])
def test_missing_in_any_column_is_left_out_of_an_audit(n_missing):
    values = with_missing(n_missing)
    audit = CALLS["audit"](
        sensitive_features=pd.DataFrame({"land": "x", "sex": values}),
        groups=[("x", "a"), ("x", "b"), ("x", None), (np.nan, "a")],
        epsilon=1,
        noise_seed=0,
    )
    low, high = audit.intervals.loc["selection_rate"]
    assert low <= known_gap(PLAIN.predict(X), values) <= high < low + 0.03
    assert len(audit.metric_frame.by_group) == 2


@pytest.mark.parametrize("n_rare", [0, 10])
@pytest.mark.parametrize("name", CALLS)
def test_tiny_group_is_named_at_the_users_line(name, n_rare):
    values = np.where(np.arange(len(Y)) < n_rare, "rare", GROUPS)
    with pytest.warns(FairnessWarning, match=r"too few rows of \['rare'\]") as caught:
        CALLS[name](sensitive_features=values, groups=["a", "b", "rare"], epsilon=3, noise_seed=0)
    assert {each.filename for each in caught} == {__file__}


@pytest.mark.parametrize("name", CALLS)
def test_one_group_and_missing_is_refused_before_the_charge(name):
    accountant, values = privacy.PrivacyAccountant(1), np.where(GROUPS == "a", "a", None)
    with pytest.raises(ValueError, match="two or more groups"):
        CALLS[name](sensitive_features=values, groups=["a", None], epsilon=1, accountant=accountant)
    assert accountant.total() == (0, 0)
