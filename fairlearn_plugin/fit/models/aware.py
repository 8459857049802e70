"""The groups that an aware rule is given at prediction."""

from typing import Any

import numpy as np

from ...counts.arrays import Floats, Ints
from ...counts.groups import MISSING, encode_groups, in_column_order
from ...counts.layout import Layout
from ...features.containers import count_rows


def read_known_groups(sensitive_features: Any, layout: Layout, X: Any) -> Ints:
    if sensitive_features is None:
        raise ValueError(
            "An aware rule needs sensitive_features to predict: pass them, or fit with "
            "aware=False. In cross-validation, grid search or a Pipeline, call "
            "sklearn.set_config(enable_metadata_routing=True) and use the classifier's own score "
            "or make_fairness_scorer; string scorers never pass the groups."
        )
    ordered = in_column_order(sensitive_features, layout.names)
    found = encode_groups(ordered, "sensitive_features", count_rows(X))
    codes = found.recode(layout.groups)
    for row in np.flatnonzero(codes == MISSING)[:1]:
        label = found.labels[found.codes[row]]
        what = "a missing value" if label is None else f"the group {label!r}"
        raise ValueError(
            f"sensitive_features has {what}, for which fit made no rule; the groups are "
            f"{list(layout.groups)}. Map it to one of them, or fit with aware=False."
        )
    return codes


def indicators(groups: Ints, n_groups: int) -> Floats:
    """One-hot rows; a MISSING group gives a row of zeros."""
    return np.eye(n_groups + 1, n_groups)[groups]


def given_group(cell_proba: Floats, groups: Ints, n_groups: int) -> Floats:
    """P(stratum, group | x) once the group is known."""
    n_strata = cell_proba.shape[1] // n_groups
    known = (cell_proba + 1e-9) * np.tile(indicators(groups, n_groups), n_strata)
    return known / np.maximum(known.sum(axis=1, keepdims=True), 1e-300)
