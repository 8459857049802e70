"""A raw table with its declared domain, and frozen models from other people."""

import functools

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from fairlearn_plugin import RowPrivatePlugInClassifier
from tests.samples import people

DOMAIN = {"dose": (-4, 4), "pulse": (-3, 3), "ward": ["east", "west"], "floor": [0, 1, 2]}


def patients(n_rows=300, n_groups=2, seed=0):
    X, y, groups = people(n_rows, n_groups, seed)
    frame = pd.DataFrame({"dose": X[:, 0], "pulse": X[:, 1]})
    frame["ward"] = np.where(X[:, 2] > 0, "east", "west")
    frame["floor"] = np.digitize(X[:, 3], [0, 1.5])
    return frame, y, groups


@functools.cache
def frozen(target="label", unknown="ignore"):
    X, y, groups = patients(1000, seed=99)
    # With a dropped category, the encoder warns of each value that it does not know.
    encoder = OneHotEncoder(handle_unknown=unknown, drop="first")
    columns = make_column_transformer((encoder, ["ward"]), remainder="passthrough")
    model = make_pipeline(columns, LogisticRegression())
    return FrozenEstimator(model.fit(X, y if target == "label" else groups))


def private(n_groups=2, **options):
    declared = {"groups": list("abcde"[:n_groups]), "classes": [0, 1], "domain": DOMAIN}
    return RowPrivatePlugInClassifier(**(declared | options))
