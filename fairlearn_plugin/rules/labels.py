"""Read binary labels of any type."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from .arrays import Bools, check_length


@dataclass(frozen=True)
class Labels:
    """The user's labels, their two sorted classes, and which rows have the positive one."""

    values: np.ndarray
    classes: np.ndarray
    positive_index: int
    positive: Bools


def label_column(y: Any, name: str = "y") -> np.ndarray:
    if y is None:
        raise ValueError(f"This call requires {name} to be passed, but the target {name} is None.")
    values = np.asarray(y)
    if values.ndim != 1:
        values = column_or_1d(values, warn=True)
    if len(values) == 0:
        raise ValueError(f"{name} has no rows (0 samples); pass at least one row of each class.")
    # NumPy turns the NaN in a list of strings into "nan", so a list is checked as it came.
    if pd.isna(np.asarray(y, dtype=object) if isinstance(y, list) else values).any():
        raise ValueError(f"{name} contains NaN or missing labels; drop those rows.")
    if values.dtype == object and not isinstance(values[0], str):
        return pd.Series(values).infer_objects().to_numpy()
    return values


def find_classes(values: np.ndarray, name: str = "y") -> np.ndarray:
    try:
        classes = np.sort(pd.unique(values)).astype(values.dtype)
    except TypeError:
        raise ValueError(f"{name} mixes labels of several types; give them one type.") from None
    if values.dtype.kind == "f" and not np.isfinite(classes).all():
        raise ValueError(f"{name} contains infinity; pass class labels.")
    if len(classes) > 2:
        continuous = values.dtype.kind == "f" and (classes != classes.round()).any()
        kind = "continuous values" if continuous else "classes"
        raise ValueError(
            f"Only binary classification is supported. {name} has {len(classes)} {kind}; "
            "merge them into two."
        )
    return classes


def find_positive(classes: np.ndarray, pos_label: Any) -> int:
    if pos_label is None:
        return 1
    if pos_label not in classes.tolist():
        raise ValueError(
            f"pos_label={pos_label!r} is not among the labels {classes.tolist()}; pass one of them."
        )
    return classes.tolist().index(pos_label)


def read_labels(y: Any, n_rows: int, pos_label: Any = None) -> Labels:
    values = label_column(y)
    check_length(len(values), "y", n_rows)
    classes = find_classes(values)
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}; pass rows of both classes."
        )
    index = find_positive(classes, pos_label)
    return Labels(values, classes, index, values == classes[index])


def match_labels(y: Any, classes: np.ndarray, positive_index: int, name: str = "y") -> Bools:
    """Which rows of `y` have the positive one of `classes`; any third label is an error."""
    values = label_column(y, name)
    unknown = [label for label in pd.unique(values).tolist() if label not in classes.tolist()]
    if unknown:
        raise ValueError(
            f"{name} has the label {unknown[0]!r}, but the classes are {classes.tolist()}; "
            "use the same labels throughout."
        )
    return values == classes[positive_index]
