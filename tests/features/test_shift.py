"""A batch whose column has changed its meaning is refused, and no ordinary batch is."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold

from fairlearn_plugin import PlugInClassifier, ShiftError
from fairlearn_plugin.preprocessing import TableEncoder, accept_shift
from tests.samples import people


def applicants(n_rows, seed=0):
    X, y, groups = people(n_rows, seed=seed)
    rng, later = np.random.default_rng(seed), 2000 * seed + np.arange(n_rows)
    columns = {
        "score": (50 + 20 * X[:, 1]).clip(0, 100).round(),
        "tenure": X[:, 0],
        "savings": np.where(X[:, 2] > 1, np.exp(8 + 2 * X[:, 3]), 0),
        "home": rng.choice(["Wife", "Husband", "Single"], n_rows, p=[0.05, 0.45, 0.5]),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(later), "D"),
        "year": 2020 + 5 * seed + rng.integers(5, size=n_rows),
        "seconds": 1.6e9 + 1e4 * rng.permutation(later),
        "ticket": 3 * rng.permutation(later),
        "month": 24 * seed + rng.integers(24, size=n_rows),
    }
    return pd.DataFrame(columns), y, groups


@pytest.fixture(scope="module")
def model():
    X, y, groups = applicants(2000)
    return PlugInClassifier(tol=0.05).fit(X, y, sensitive_features=groups)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("score", lambda column: column / 100),
        ("score", lambda column: column * 100),
        ("tenure", lambda column: column / 1000),
        ("tenure", lambda column: column + 50),
        ("savings", lambda column: column * 100),
        ("score", lambda column: column * np.nan),
        ("home", lambda column: None),
        ("home", lambda column: column.mask(column == "Wife")),
        ("home", lambda column: column.replace("Wife", "Spouse")),
    ],
)
def test_a_changed_column_is_refused(model, name, change):
    X = applicants(500, seed=1)[0]
    X[name] = change(X[name])
    with pytest.raises(ShiftError, match=f"Column '{name}' of X.*accept_shift") as caught:
        model.predict(X)
    assert pickle.loads(pickle.dumps(caught.value)).column == name
    assert len(model.predict(X[:1])) == 1
    with accept_shift():
        assert len(model.predict(X)) == 500


@pytest.mark.parametrize("n_rows", [20, 40, 1000])
def test_new_people_on_later_dates_are_decided(model, n_rows):
    for seed in range(1, 12):
        X, _, groups = applicants(n_rows, seed)
        for batch in (X, X[groups == "a"], X.nlargest(n_rows // 4, "score")):
            assert len(model.predict(batch)) == len(batch)


def test_other_spellings_decide_alike(model):
    X = applicants(500, seed=1)[0]
    respelled = X.assign(home=" " + X["home"].str.upper() + ".")
    np.testing.assert_array_equal(model.predict_proba(respelled), model.predict_proba(X))


def test_a_fold_may_hold_a_whole_town():
    X, y, groups = applicants(900)
    X["town"] = np.repeat(["Ayr", "Bath", "Cork"], 300)
    model = PlugInClassifier(tol=0.05, cv=GroupKFold(3))
    assert model.fit(X, y, sensitive_features=groups, groups=X["town"]).gap_ <= 0.05 + 1e-9


def test_the_encoder_refuses_in_any_pipeline():
    X = applicants(500)[0]
    with pytest.raises(ShiftError, match="ran from .* to .* in the fit"):
        TableEncoder().fit(X).transform(X.assign(score=X["score"] / 100))


def test_rare_values_may_gather_in_one_group():
    jobs = pd.DataFrame({"job": ["clerk", "driver"] * 997 + ["pilot"] * 6})
    batch = pd.DataFrame({"job": ["driver"] * 4920 + ["pilot"] * 80})
    assert TableEncoder().fit(jobs).transform(batch)[:, -1].sum() == 80


@pytest.mark.parametrize(
    ("fitted", "batch"),
    [
        (["a"] * 50 + ["b"] * 50, ["a"] * 480 + ["b"] * 480 + ["c"] * 40),
        (["a"] * 500 + ["b"] * 495 + ["c"] * 5, ["c"] * 100),
        (["a"] * 500 + ["b"] * 500, ["a"] * 480 + ["b"] * 480 + [None] * 40),
        (["2023Q1", "2023Q2"] * 500, ["2024Q3", "2024Q4"] * 50),
        (["06/01/2023", "07/01/2023"] * 500, ["06/01/2024", "07/01/2024"] * 50),
    ],
    ids=["a small fit", "one rare value", "a few gaps", "quarters", "days"],
)
def test_ordinary_categories_are_not_refused(fitted, batch):
    encoder = TableEncoder().fit(pd.DataFrame({"code": fitted}))
    assert encoder.transform(pd.DataFrame({"code": batch})).shape[0] == len(batch)
