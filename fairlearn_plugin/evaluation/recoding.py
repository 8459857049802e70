"""A comparison fits on 0/1 labels, so settings that name the user's labels must follow."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator


def recode_labels(estimator: Any, classes: tuple[Any, Any]) -> Any:
    """Change `estimator` in place. `classes` holds the negative label, then the positive."""
    codes = {label: code for code, label in enumerate(classes)}
    settings = estimator.get_params()
    for name, value in {"": estimator, **settings}.items():
        key = name.rpartition("__")[2]
        if name.startswith("group_estimator") or "__group_estimator" in name:
            continue  # Its labels are the groups.
        if isinstance(value, FrozenEstimator):
            _refuse_reversed(value, classes)
        elif key in ("pos_label", "constant") and isinstance(value, Hashable) and value in codes:
            estimator.set_params(**{name: codes[value]})
        elif key == "class_weight" and isinstance(value, Mapping) and set(value) <= set(codes):
            estimator.set_params(**{name: {codes[label]: value[label] for label in value}})
    return estimator


def _refuse_reversed(frozen: FrozenEstimator, classes: tuple[Any, Any]) -> None:
    if np.asarray(getattr(frozen, "classes_", ())).tolist() == [classes[1], classes[0]]:
        raise ValueError(
            f"With pos_label={classes[1]!r}, a frozen model that scores {classes[0]!r} would be "
            "read backwards. Drop pos_label, or pass a y and a model in which 1 is positive."
        )
