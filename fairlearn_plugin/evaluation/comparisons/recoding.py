"""A comparison fits on the labels' codes, so settings that name the user's labels must follow."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from ...policy.limits import GroupLimit, Limit, NoHarm


def recode_labels(estimator: Any, classes: tuple[Any, ...]) -> Any:
    """Change `estimator` in place. `classes` holds the labels in the order of their codes."""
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
        elif key == "constraints":
            estimator.set_params(**{name: recode_constraints(value, classes)})
    return estimator


def recode_constraints(constraints: Any, classes: tuple[Any, ...]) -> Any:
    """One constraint or a list of them, with each `label` as its code."""
    if isinstance(constraints, list | tuple):
        return [recode_constraints(each, classes) for each in constraints]
    if not isinstance(constraints, Limit | GroupLimit | NoHarm) or constraints.label is None:
        return constraints
    return replace(constraints, label=constraints._rates(classes)[0].label)


def _refuse_reversed(frozen: FrozenEstimator, classes: tuple[Any, ...]) -> None:
    if np.asarray(getattr(frozen, "classes_", ())).tolist() == [classes[1], classes[0]]:
        raise ValueError(
            f"With pos_label={classes[1]!r}, a frozen model that scores {classes[0]!r} would be "
            "read backwards. Drop pos_label, or pass a y and a model in which 1 is positive."
        )
