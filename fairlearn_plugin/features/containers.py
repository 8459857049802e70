"""Count and take the rows of X, in whatever container it came."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..counts.arrays import Ints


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


def with_dicts_read(X: Any) -> Any:
    """A dict of values is one row, a dict of columns a table, and a list of dicts its rows."""
    if isinstance(X, Mapping):
        return pd.DataFrame(X if all(map(pd.api.types.is_list_like, X.values())) else [dict(X)])
    is_records = isinstance(X, list | tuple) and len(X) and isinstance(X[0], Mapping)
    return pd.DataFrame(list(X)) if is_records else X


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
    if type(values) is np.ndarray and values.flags.f_contiguous:  # This reads it in its own order.
        return values.T.take(rows, axis=-1).T
    return values[rows] if hasattr(values, "__getitem__") else np.asarray(values)[rows]


def sample_places(n_rows: int) -> Ints:
    """Up to 1,000 rows, evenly spaced and in order."""
    return np.arange(0, n_rows, -(-n_rows // 1000))


def sample_rows(X: Any) -> Any:
    return take_rows(X, sample_places(count_rows(X)))
