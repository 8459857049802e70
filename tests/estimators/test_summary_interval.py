"""A summary says once how sure the gap is, and does not let it pass for a ratio."""

from functools import partial

import pytest
from sklearn.linear_model import LogisticRegression

from fairlearn_plugin import PlugInClassifier, PrivatePlugInClassifier, RowPrivatePlugInClassifier
from tests.samples import people

X, y, groups = people(1500)
PRIVATE = {"groups": ["a", "b"], "noise_seed": 0}


@pytest.mark.parametrize("bound", [{"tol": 0.05}, {"min_ratio": 0.8}], ids=str)
@pytest.mark.parametrize(
    "make",
    [
        partial(PlugInClassifier, LogisticRegression()),
        partial(PrivatePlugInClassifier, LogisticRegression(), **PRIVATE),
        partial(RowPrivatePlugInClassifier, classes=[0, 1], domain=(-4, 4), **PRIVATE),
    ],
    ids=lambda make: make.func.__name__,
)
def test_one_line_gives_the_gaps_interval(make, bound):
    model = make(**bound).fit(X, y, sensitive_features=groups)
    lines = [line for line in model.summary().splitlines() if not line.startswith("Warning")]
    (line,) = (line for line in lines if "95%" in line)
    width = getattr(model, "gap_uncertainty_", model.gap_interval_[1])
    assert f"{model.gap_:.4f}" in line and f"{width:.4f}" in line
    assert ("not their ratio" in line) == ("min_ratio" in bound)
