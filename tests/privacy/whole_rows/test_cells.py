"""What a cell becomes depends on that cell alone, in any container."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import csv
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin.exceptions import ShiftError
from fairlearn_plugin.preprocessing import accept_shift
from fairlearn_plugin.privacy.declared import SensitiveColumn
from fairlearn_plugin.privacy.whole_rows.columns import Categories, Range
from fairlearn_plugin.privacy.whole_rows.domain import Domain
from fairlearn_plugin.privacy.whole_rows.models import public_model
from tests.privacy.whole_rows.clinic import DOMAIN, patients, private

CODE = 2**53 + 1


def read(declared, X):
    return Domain.declare(declared, X).read(X).ravel().tolist()


@pytest.mark.parametrize(
    "table",
    [
        lambda cells: pd.DataFrame({"code": pd.Categorical(cells, categories=[CODE])}),
        lambda cells: pl.DataFrame({"code": cells}),
        lambda cells: pa.table({"code": cells}),
    ],
)
def test_a_gap_does_not_round_the_other_cells(table):
    assert read({"code": [CODE]}, table([CODE, CODE, None])) == [0, 0, 1]


def test_a_wild_date_raises_nothing():
    table = pa.table({"day": pa.array([0, 10**8], pa.date32())})
    for X in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert read({"day": ["1970-01-01"]}, X) == [0, 1]


def test_one_word_does_not_change_what_the_gaps_are():
    clean, worded = (read({0: [1, None]}, np.array([[np.nan], [1], [last]])) for last in (1, "x"))
    assert clean[:2] == worded[:2] == [1, 0]


READERS = {
    "pandas": pd.read_csv,
    "text": lambda file: pd.read_csv(file, dtype=str, keep_default_na=False),
    "nullable": lambda file: pd.read_csv(file, dtype_backend="numpy_nullable"),
    "polars": pl.read_csv,
    "arrow": csv.read_csv,
}


def from_file(reader, cells):
    text = "".join(f"{cell},0\n" for cell in ["cell", *cells])
    return READERS[reader](io.BytesIO(text.encode()))


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("declared", "cells", "expected"),
    [
        ([False, True], ["TRUE", "FALSE", "true"], [1, 0, 1]),
        (["FALSE", "TRUE"], ["TRUE", "FALSE"], [1, 0]),
        ((0, 1), ["TRUE", "false"], [1, 0]),
        ((0, 9), ["01", "2.50", "1e0"], [1, 2.5, 1]),
        (["01", "02", "2A"], ["01", "02"], [0, 1]),
        ([0.5, 1000], ["0.50", "1e3", ".5"], [0, 1, 0]),
        ([1, None], ["1", "NA", "", "null"], [0, 1, 1, 1]),
        ([CODE], [CODE], [0]),
        (["2024-01-31T10:00"], ["2024-01-31T10:00"], [0]),
        (["10:30"], ["10:30"], [0]),
    ],
)
def test_one_cell_of_a_file_moves_no_other(reader, declared, cells, expected):
    for last in (cells[0], "refused", "2A", "", "0.25"):
        mapped = read({"cell": declared, "0": (0, 1)}, from_file(reader, [*cells, last]))
        assert mapped[:-2:2] == expected, last


@pytest.mark.parametrize("declared", [["01", "02", "2A"], [False, True, "refused"]])
def test_whether_the_groups_are_known_does_not_depend_on_one_cell(declared):
    cells = [str(each).upper() for each in declared[:2]]
    for last, code in ((cells[0], 0), (declared[2], 2)):
        values = from_file("pandas", [*cells, last])["cell"]
        assert SensitiveColumn.declare(values, declared, 3).read().tolist() == [0, 1, code]


@pytest.mark.parametrize("pair", [["1", "01"], ["250.0", "250.00"], ["TRUE", "true"]])
def test_values_that_only_a_dtype_tells_apart_cannot_be_declared(pair):
    with pytest.raises(ValueError, match="one value"):
        read({0: pair}, np.zeros((1, 1)))
    with pytest.raises(ValueError, match="one value"):
        SensitiveColumn.declare(pair, pair, 2)


def test_the_closest_spelling_is_matched():
    cells = np.array([["A"], ["a"], [" WIFE "], ["wife."], ["none"], [None], ["Spouse"]])
    assert read({0: ["A", "Wife", "a", "none"]}, cells) == [0, 2, 1, 1, 3, 4, 4]


def test_a_column_stored_without_any_spelling_reads_as_it_did():
    categories, numbers = pickle.loads(pickle.dumps((Categories(("01", "Wife")), Range(0, 4))))
    assert categories.read(pd.Series(["01", 1, "Wife", "wife"])).tolist() == [0, 2, 1, 2]
    assert numbers.read(pd.Series(["True", "TRUE"])).tolist() == [1, 2]


def test_an_arrow_table_and_other_spellings_give_the_same_model():
    X, y, groups = patients()
    tables = (X, pa.table(X.to_dict("list")), X.assign(ward=X["ward"].str.upper() + " "))
    models = [private(noise_seed=0).fit(each, y, sensitive_features=groups) for each in tables]
    scores = [model.decision_function(table) for model in models for table in tables]
    assert np.ptp(scores[0]) > 0 and not np.ptp(scores, axis=0).any()


@pytest.mark.parametrize("change", [{"ward": "E"}, {"dose": 900.0}, {"pulse": None}])
def test_a_column_that_misses_the_domain_is_refused_at_prediction_only(change):
    X, y, groups = patients()
    missed = X.assign(**change)
    model = private(noise_seed=0).fit(missed, y, sensitive_features=groups)
    with pytest.raises(ShiftError, match=next(iter(change))):
        model.predict(missed)
    with accept_shift():
        assert (model.decision_function(missed)[:50] == model.decision_function(missed[:50])).all()
    assert len(model.predict(missed[:50])) == 50 and len(model.predict(X)) == len(X)


def test_a_blind_rule_refuses_a_domain_that_names_the_groups():
    X, y, groups = patients()
    sex = np.where(groups == "a", "Female", "Male")
    model = private(groups=["Female", "Male"], domain=DOMAIN | {"sex": ["female", "male", None]})
    for column in (sex, None):
        with pytest.raises(ValueError, match="'sex'. names the declared groups"):
            model.fit(X.assign(sex=column), y, sensitive_features=sex)
    assert model.set_params(aware=True).fit(X.assign(sex=sex), y, sensitive_features=sex).aware_


def test_a_frozen_model_must_score_one_row_alone():
    class Squeezing(LogisticRegression):
        def predict_proba(self, X):
            return super().predict_proba(np.squeeze(X))

    X = np.eye(2)
    model = FrozenEstimator(Squeezing().fit(X, [0, 1]))
    with pytest.raises(ValueError, match="or not alone"):
        public_model(model, "estimator", Domain.declare((0, 1), X), (0, 1))
