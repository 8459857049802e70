"""The default model uses a column as its owner meant it, or refuses it by name."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fairlearn_plugin import PlugInClassifier, audit
from fairlearn_plugin.preprocessing import TableEncoder
from tests.samples import people, raw_frame


def fitted(X, y, groups, **options):
    return PlugInClassifier(tol=0.05, **options).fit(X, y, sensitive_features=groups)


@pytest.mark.parametrize("n_rows", [2000, 10_000])
@pytest.mark.parametrize("rows_each", [2, 5, 9])
def test_no_name_is_stored(n_rows, rows_each):
    X, y, groups = raw_frame(n_rows)
    names = [f"applicant{row // rows_each}@example.org" for row in range(n_rows)]
    employer = np.where(np.arange(n_rows) % 4, "the council", names)
    model = fitted(X.assign(email=names, employer=employer), y, groups, cv=None)
    saved = pickle.dumps(model)
    assert b"example.org" not in saved and b"the council" in saved


def test_no_rare_word_is_stored():
    X, y, groups = people(1000)
    texts = [f"surname{at // 4} income{int(2 * row[1]) + 20}" for at, row in enumerate(X)]
    saved = pickle.dumps(fitted(texts, y, groups))
    assert b"surname" not in saved and b"income20" in saved


@pytest.mark.parametrize("mark", ["?", "NA", "-", " n/a "])
@pytest.mark.parametrize("cell", [str, float])
def test_a_mark_among_numbers_is_a_gap(mark, cell):
    X, y, groups = raw_frame()
    marked = X.assign(income=[mark if np.isnan(each) else cell(each) for each in X["income"]])
    found, expected = (fitted(table, y, groups).predict(table) for table in (marked, X))
    np.testing.assert_array_equal(found, expected)


def test_a_word_among_numbers_is_refused():
    X, y, groups = raw_frame()
    with pytest.raises(ValueError, match="'hours' of X holds numbers, but also text such as 'all'"):
        fitted(X.assign(hours=["all", *X["hours"][1:]]), y, groups)


def test_codes_that_are_text_stay_categories():
    codes = pd.DataFrame({"zip": ["02139", "94110", "2A"] * 50, "area": ["7", "12", "3"] * 50})
    assert TableEncoder().fit(codes).categories_[1] == ["12", "3", "7"]


def test_free_text_is_refused():
    X, y, groups = raw_frame()
    words = np.random.default_rng(0).choice(["paid", "late", "again", "on", "time"], (len(X), 8))
    with pytest.raises(ValueError, match="'notes' of X is free text.*TfidfVectorizer"):
        fitted(X.assign(notes=list(map(" ".join, words))), y, groups)


def test_dates_may_be_iso_text_at_either_time():
    X, y, groups = raw_frame()
    text = X.astype({"start": str})
    expected = fitted(X, y, groups).decision_function(X)
    for first, later in ((X, text), (text, X), (text, text)):
        np.testing.assert_allclose(fitted(first, y, groups).decision_function(later), expected)


@pytest.mark.parametrize("start", ["01/02/2024", 19_000])
def test_other_dates_are_refused(start):
    X, y, groups = raw_frame()
    with pytest.raises(ValueError, match="'start' of X held dates in fit"):
        fitted(X, y, groups).predict(X.assign(start=start))


@pytest.mark.parametrize("fault", ["gaps", "timestamp"])
def test_sparse_is_as_good_as_dense(fault):
    X, y, groups = people(3000)
    if fault == "gaps":
        X[::9, 1] = np.nan
    else:
        X[:, 1] = 1.7e9 + 1e6 * X[:, 1]
    found, dense = (fitted(each, y, groups).score(each, y) for each in (sparse.csr_array(X), X))
    assert found > dense - 0.005


@pytest.mark.parametrize("name", ["id", "position"])
@pytest.mark.parametrize("n_rows", [4000, 10_000])
def test_a_row_number_teaches_nothing(name, n_rows):
    def table(seed, first):
        X, y, groups = people(n_rows, seed=seed)
        order = np.argsort(groups) if seed == 0 else slice(None)
        frame = pd.DataFrame(X[order], columns=list("pqrs"))
        return frame.assign(**{name: first + np.arange(n_rows)}), y[order], groups[order]

    model = fitted(*table(0, 1))
    X, _, groups = table(1, n_rows)
    rates = audit(model.predict(X, random_state=0), sensitive_features=groups).table["rate"]
    assert np.ptp(rates) < 0.09


def test_a_rank_is_kept():
    rank = pd.DataFrame({"rank": np.random.default_rng(0).permutation(500)})
    assert not TableEncoder().fit(rank).left_out_
    in_order = rank.sort_values("rank")
    assert "numbers the rows" in TableEncoder().fit(in_order).left_out_["rank"]
    assert not TableEncoder(keep=["rank"]).fit(in_order).left_out_


def test_long_names_of_categories_are_no_free_text():
    X, y, groups = raw_frame(100)
    degrees = [f"a degree of the kind {row % 17}" for row in range(100)]
    assert fitted(X.assign(degree=degrees), y, groups).gap_ <= 0.05 + 1e-9
