"""Read labels of any type."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from .arrays import Bools, check_length

MAX_CLASSES = 50


@dataclass(frozen=True)
class Labels:
    """The user's labels, their sorted classes, and each row's code.

    Of two classes the code is whether the row has the positive one. Of more, it is its place.
    """

    values: np.ndarray
    classes: np.ndarray
    positive_index: int
    codes: np.ndarray

    @property
    def positive(self) -> Bools:
        assert len(self.classes) == 2
        return self.codes

    @property
    def by_code(self) -> tuple[Any, ...]:
        """The classes in the order of their codes."""
        classes = self.classes.tolist()
        return tuple(classes if self.positive_index else classes[::-1])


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


def find_classes(values: np.ndarray, name: str = "y", *, many: bool = False) -> np.ndarray:
    try:
        classes = np.sort(pd.unique(values)).astype(values.dtype)
    except TypeError:
        raise ValueError(f"{name} mixes labels of several types; give them one type.") from None
    if values.dtype.kind == "f" and not np.isfinite(classes).all():
        raise ValueError(f"{name} contains infinity; pass class labels.")
    if len(classes) > 2 and values.dtype.kind == "f" and (classes != classes.round()).any():
        raise ValueError(
            f"{name} has {len(classes)} continuous values, and classes are needed; bin them, as "
            "with pandas.qcut."
        )
    if len(classes) > 2 and not many:
        raise ValueError(
            f"Only binary classification is supported here. {name} has {len(classes)} classes; "
            "merge them into two."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"{name} has {len(classes)} classes, and the limit is {MAX_CLASSES}; merge rare ones, "
            "or bin a continuous target."
        )
    return classes


def find_positive(classes: np.ndarray, pos_label: Any) -> int:
    if pos_label is None:
        return 1
    if len(classes) > 2:
        raise ValueError(
            f"pos_label has no meaning for {len(classes)} classes; drop it, and name a class with "
            "label= in a Limit, GroupLimit or NoHarm."
        )
    if pos_label not in classes.tolist():
        raise ValueError(
            f"pos_label={pos_label!r} is not among the labels {classes.tolist()}; pass one of them."
        )
    return classes.tolist().index(pos_label)


def read_labels(y: Any, n_rows: int, pos_label: Any = None, *, many: bool = False) -> Labels:
    values = label_column(y)
    check_length(len(values), "y", n_rows)
    classes = find_classes(values, many=many)
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}; pass rows of both classes."
        )
    index = find_positive(classes, pos_label)
    return Labels(values, classes, index, _codes(values, classes, index))


def match_labels(y: Any, classes: np.ndarray, positive_index: int, name: str = "y") -> np.ndarray:
    """Each row's code, as in `Labels`. A label that is not in `classes` is an error."""
    values = label_column(y, name)
    unknown = [label for label in pd.unique(values).tolist() if label not in classes.tolist()]
    if unknown:
        raise ValueError(
            f"{name} has the label {unknown[0]!r}, but the classes are {classes.tolist()}; "
            "use the same labels throughout."
        )
    return _codes(values, classes, positive_index)


def _codes(values: np.ndarray, classes: np.ndarray, positive_index: int) -> np.ndarray:
    if len(classes) == 2:
        return values == classes[positive_index]
    return pd.Index(classes.tolist()).get_indexer(values)
