"""Training rows in whatever container they came, aligned by position."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from ..counts.arrays import Bools, Floats, Ints
from ..counts.labels import Labels
from ..counts.layout import Layout
from ..storage.state import stored


def count_rows(X: Any) -> int:
    if getattr(X, "shape", None):
        if not isinstance(X.shape[0], Integral):
            raise TypeError(
                f"X is a lazy {type(X).__name__}, whose rows are not counted yet; pass X.compute()."
            )
        return int(X.shape[0])
    if hasattr(X, "__len__") and not isinstance(X, str | bytes | Mapping):
        return len(X)
    if hasattr(X, "__array__") and np.asarray(X).ndim:
        return len(np.asarray(X))
    raise TypeError(
        f"X must be an array, a data frame or a list of rows; got {type(X).__name__}. For one row "
        "or for columns in a dict, make a pandas.DataFrame."
    )


def require_rows(X: Any, n_columns: int | None) -> None:
    """scikit-learn's own message for a single row would print that person's values."""
    if not count_rows(X) or n_columns is None:
        return
    is_flat = getattr(X, "ndim", 2) == 1 and not hasattr(X, "columns")
    if is_flat or (
        isinstance(X, list | tuple) and (isinstance(X[0], Mapping) or not np.ndim(X[0]))
    ):
        raise ValueError(
            f"X must be a table of {n_columns} columns, and is a 1D {type(X).__name__}. Reshape "
            "your data: pass one row as pandas.DataFrame([row]) or as [row]."
        )


def take_rows(values: Any, rows: Ints) -> Any:
    if hasattr(values, "iloc"):
        return values.iloc[rows]
    if sparse.issparse(values):
        return values.tocsr()[rows]
    if isinstance(values, list | tuple):
        return [values[row] for row in rows]
    if hasattr(values, "num_rows"):  # an Arrow table, whose brackets select columns
        return values.take(rows)
    return values[rows] if hasattr(values, "__getitem__") else np.asarray(values)[rows]


def sample_places(n_rows: int) -> Ints:
    """Up to 1,000 rows, evenly spaced and in order."""
    return np.arange(0, n_rows, -(-n_rows // 1000))


def sample_rows(X: Any) -> Any:
    return take_rows(X, sample_places(count_rows(X)))


def _has_a_value_per_row(value: Any, n_rows: int) -> bool:
    try:
        return count_rows(value) == n_rows
    except TypeError:
        return False


@dataclass(frozen=True)
class Rows:
    """The data of a fit. `cells` is what remains of the sensitive and control features.

    A part of the rows has their `places` among all of them.
    """

    X: Any
    labels: np.ndarray
    codes: np.ndarray
    cells: Ints
    weights: Floats | None = None
    fit_params: dict[str, Any] = field(default_factory=dict)
    places: Ints | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def positive(self) -> Bools:
        """For code that covers two classes only."""
        assert self.codes.dtype == bool
        return self.codes

    def take(self, rows: Ints) -> "Rows":
        fit_params = {
            name: take_rows(value, rows) if _has_a_value_per_row(value, len(self)) else value
            for name, value in self.fit_params.items()
        }
        weights = None if self.weights is None else self.weights[rows]
        by_row = (self.labels[rows], self.codes[rows], self.cells[rows])
        places = rows if self.places is None else self.places[rows]
        return Rows(take_rows(self.X, rows), *by_row, weights, fit_params, places)


@stored("inputs")
@dataclass(frozen=True)
class Inputs:
    """What a fit saw of its arguments, apart from the rows themselves."""

    layout: Layout
    classes: np.ndarray
    positive_index: int
    n_features: int | None
    feature_names: np.ndarray | None
    n_rows: int = 0

    @classmethod
    def of(cls, X: Any, labels: Labels, layout: Layout) -> "Inputs":
        probe = BaseEstimator()
        validate_data(probe, X, skip_check_array=True)
        width, names = (vars(probe).get(name) for name in ("n_features_in_", "feature_names_in_"))
        layout = layout.with_labels(labels)
        return cls(layout, labels.classes, labels.positive_index, width, names, len(labels.values))
