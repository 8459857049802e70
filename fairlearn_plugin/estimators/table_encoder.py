"""Turn a raw table, with strings, dates and gaps, into numbers."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ..rules.arrays import Floats

MAX_CATEGORIES = 50
_SPARSE_BELOW = 0.3
_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_TIMES = {"datetime64", "datetime", "date"}


def as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "columns"):
        names = getattr(X, "column_names", X.columns)
        return pd.DataFrame({name: np.asarray(X[name]) for name in names})
    rows = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
    return pd.DataFrame(check_array(rows, dtype=None, ensure_all_finite=False))


def as_numbers(column: pd.Series) -> Floats | None:
    """The column as floats, with dates in days; None if it holds categories."""
    kind = pd.api.types.infer_dtype(column)
    if kind in _TIMES:
        column, kind = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC"), "timedelta"
    if kind.startswith("timedelta"):
        column = pd.to_timedelta(column) / pd.Timedelta(days=1)
    elif kind not in _NUMERIC and column.notna().any():
        return None
    elif kind not in _NUMERIC:
        return np.full(len(column), np.nan)
    values = pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def as_categories(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Codes and the text of each; a gap is the empty string, and 1.0 reads as 1."""
    codes, values = pd.factorize(column)
    texts = [str(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in values.tolist()]
    return codes % (len(texts) + 1), [*texts, ""]


class TableEncoder(TransformerMixin, BaseEstimator):
    """Standardise numbers and encode each other column's commonest repeated values.

    With `one_hot` the result is a matrix, sparse if mostly zeros, where gaps take the mean and get
    a flag. Without, it is a data frame with NaN and categorical columns, for boosting.
    """

    def __init__(self, one_hot: bool = True) -> None:
        self.one_hot = one_hot

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = as_frame(X)
        validate_data(self, X, skip_check_array=True)
        self.scales_: dict[int, tuple[float, float, bool]] = {}
        self.categories_: dict[int, list[str]] = {}
        for position, (_, column) in enumerate(frame.items()):
            numbers = as_numbers(column)
            if numbers is None:
                self.categories_[position] = _common_categories(column)
            elif len(known := numbers[~np.isnan(numbers)]):
                self.scales_[position] = (known.mean(), known.std() or 1, len(known) < len(column))
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        frame = as_frame(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        numbers = {at: self._standardise(frame.iloc[:, at], at) for at in self.scales_}
        codes = {at: self._code(frame.iloc[:, at], at) for at in self.categories_}
        # A constant column keeps a table with nothing usable in it fit for a model.
        filler = [] if numbers or codes else [np.zeros(len(frame))]
        if not self.one_hot:
            levels = range(MAX_CATEGORIES + 1)
            columns = [*numbers.values(), *(pd.Categorical(c, levels) for c in codes.values())]
            return pd.DataFrame({f"x{at}": values for at, values in enumerate(columns + filler)})
        flags = [np.isnan(values) for at, values in numbers.items() if self.scales_[at][2]]
        plain = [np.nan_to_num(values) for values in numbers.values()] + flags + filler
        if not codes:
            return np.array(plain, dtype=float).T
        widths = [1] * len(plain) + [len(self.categories_[at]) + 1 for at in codes]
        # Every row has one entry in each block of columns, which gives the CSR arrays directly.
        entries = np.column_stack(plain + [np.ones(len(frame))] * len(codes))
        offsets = np.column_stack([np.zeros(len(frame), int)] * len(plain) + [*codes.values()])
        indices = offsets + np.cumsum(widths) - widths
        starts = np.arange(len(frame) + 1) * len(widths)
        matrix = sparse.csr_matrix(
            (entries.ravel(), indices.ravel(), starts), (len(frame), sum(widths))
        )
        return matrix if len(widths) < _SPARSE_BELOW * sum(widths) else matrix.toarray()

    def _standardise(self, column: pd.Series, position: int) -> Floats:
        numbers = as_numbers(column)
        if numbers is None:
            raise ValueError(
                f"Column {column.name!r} of X held numbers in fit and now holds text; convert it."
            )
        mean, deviation, _ = self.scales_[position]
        return (numbers - mean) / deviation

    def _code(self, column: pd.Series, position: int) -> np.ndarray:
        """Rare and new values share the last code."""
        known = {text: code for code, text in enumerate(self.categories_[position])}
        codes, texts = as_categories(column)
        return np.array([known.get(text, len(known)) for text in texts])[codes]


def _common_categories(column: pd.Series) -> list[str]:
    codes, texts = as_categories(column)
    counts = np.bincount(codes, minlength=len(texts))
    commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
    return sorted({texts[code] for code in commonest if counts[code] > 1})
