"""Every category counts, however it is spelled."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fairlearn_plugin import PlugInClassifier, ShiftError
from fairlearn_plugin.preprocessing import TableEncoder


def column(values):
    return pd.DataFrame({"code": pd.Series(values, dtype=object)})


def codes(trained, given):
    return TableEncoder(one_hot=False).fit(column(trained)).transform(column(given))["x0"].tolist()


def many_categories(n_rows, n_categories, seed):
    rng = np.random.default_rng(seed)
    town = rng.integers(n_categories, size=n_rows)
    X = pd.DataFrame({"town": [f"t{each}" for each in town], "noise": rng.normal(size=n_rows)})
    return (
        X,
        np.random.default_rng(9).integers(2, size=n_categories)[town],
        rng.random(n_rows) < 0.5,
    )


@pytest.mark.parametrize(("n_rows", "n_categories"), [(7500, 300), (9000, 360), (25_000, 1000)])
def test_every_category_counts_in_the_default_model(n_rows, n_categories):
    X, y, groups = many_categories(n_rows, n_categories, 0)
    model = PlugInClassifier(tol=0.1, aware=True).fit(X, y, sensitive_features=groups)
    X, y, groups = many_categories(2000, n_categories, 1)
    assert model.score(X, y, sensitive_features=groups) > 0.98


def test_many_categories_stay_small_and_distinct():
    X = column([f"t{each}" for each in range(1000)] * 10)
    matrix, frame = TableEncoder().fit_transform(X), TableEncoder(one_hot=False).fit_transform(X)
    assert sparse.issparse(matrix) and matrix.nnz == len(X) and len(set(matrix.indices)) == 1000
    assert len(frame.drop_duplicates()) == 1000 and frame.nunique().max() <= 255


def test_a_categorys_mean_leaves_out_the_rows_own_label():
    X, y = column([f"t{each}" for each in range(100)] * 10), np.random.default_rng(0).random(1000)
    means = TableEncoder(one_hot=False).fit_transform(X, y < 0.5).iloc[:, -1]
    assert abs(np.corrcoef(means, y < 0.5)[0, 1]) < 0.15


@pytest.mark.parametrize(
    ("trained", "given", "expected"),
    [
        (["A11", "A12"], ["a11", " A12", "a12\N{NO-BREAK SPACE}"], [0, 1, 1]),
        (["01", "2", "x"], [1, 2.0, "2.0", " 1"], [0, 1, 1, 0]),
        (["Ab", "aB", "aB"], ["Ab", "aB", " Ab", "AB"], [0, 1, 0, 1]),
    ],
)
def test_spellings_match_unless_fit_told_them_apart(trained, given, expected):
    assert codes(trained * 2, given) == expected


def test_numbers_may_come_as_text():
    encoder = TableEncoder().fit(column([1, 3]))
    np.testing.assert_array_equal(encoder.transform(column(["1", " 3.0", None])), [[-1], [1], [0]])
    with pytest.raises(ValueError, match="'code'.*now holds text"):
        encoder.transform(column(["one"]))


def test_only_a_largely_unseen_column_is_refused():
    trained, names = ["A11", "A12"] * 100, [f"person {each}" for each in range(400)]
    with pytest.raises(ShiftError, match="'code'.*unseen"):
        codes(trained, ["B11"] * 30 + ["A11"] * 20)
    with warnings.catch_warnings(action="error"):
        assert codes(trained, ["B11"] + ["a11"] * 49).count(2) == 1
        assert set(codes(names[:200], names[200:])) == {0}


@pytest.mark.parametrize("one_hot", [True, False])
def test_a_short_batch_is_encoded_as_a_long_one(one_hot):
    steps = np.arange(300)
    table = pd.DataFrame(
        {
            "whole": steps,
            "flag": steps % 2 == 0,
            "gappy": pd.array(np.where(steps % 5, steps, None), dtype="Int64"),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(steps, "D"),
            "text": np.where(steps % 3, "a", None),
            "code": pd.Categorical(np.where(steps % 4, steps % 4, None)),
        }
    )
    encoder = TableEncoder(one_hot, keep=["whole"]).fit(table)
    long, short = (np.asarray(encoder.transform(rows), float) for rows in (table, table[:7]))
    np.testing.assert_array_equal(short, long[:7])
    np.testing.assert_allclose(long[:, 0], (steps - steps.mean()) / steps.std())
