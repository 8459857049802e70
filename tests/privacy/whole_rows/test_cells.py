"""What a cell becomes depends on that cell alone, in any container."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin.privacy.whole_rows.domain import Domain
from fairlearn_plugin.privacy.whole_rows.models import public_model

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


def test_a_frozen_model_must_score_one_row_alone():
    class Squeezing(LogisticRegression):
        def predict_proba(self, X):
            return super().predict_proba(np.squeeze(X))

    X = np.eye(2)
    model = FrozenEstimator(Squeezing().fit(X, [0, 1]))
    with pytest.raises(ValueError, match="or not alone"):
        public_model(model, "estimator", Domain.declare((0, 1), X), (0, 1))
