"""A column of any container as numbers, or as the text of its categories."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from ..counts.arrays import Floats
from ..text.spelling import MISSING_AMONG_NUMBERS, fold

_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_TIMES = {"datetime64", "datetime", "date"}
_ISO_DATE = r"\d{4}-\d\d-\d\d"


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
    if is_plain_number(column.dtype):
        return finite(column.to_numpy(dtype=float))
    kind = pd.api.types.infer_dtype(column)
    if kind in _TIMES:
        column, kind = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC"), "timedelta"
    if kind.startswith("timedelta"):
        column = pd.to_timedelta(column) / pd.Timedelta(days=1)
    elif kind not in _NUMERIC and column.notna().any():
        return None
    elif kind not in _NUMERIC:
        return np.full(len(column), np.nan)
    return finite(pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan))


def is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


def as_categories(column: pd.Series | np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Codes and the text of each; a gap is the empty string, and 1.0 reads as 1."""
    codes, values = pd.factorize(column)
    texts = [str(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in values.tolist()]
    return codes % (len(texts) + 1), [*texts, ""]


def holds_times(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in _TIMES


def read_texts(texts: list[str], as_dates: bool) -> tuple[Floats, list[str]]:
    """The number that each text writes, or its date in days, and the texts that write none.

    A mark such as "?" is a gap. Only ISO dates are read, since other forms are ambiguous.
    """
    cells = pd.Series(texts, dtype=object).str.strip()
    if as_dates:
        dated = cells.where(cells.str.match(_ISO_DATE))
        values = as_numbers(pd.to_datetime(dated, format="ISO8601", utc=True, errors="coerce"))
    else:
        values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float)
    assert values is not None
    unread = cells[np.isnan(values)]
    return finite(values), [text for text in unread if fold(text) not in MISSING_AMONG_NUMBERS]


def number_columns(frame: pd.DataFrame, positions: list[int], dates: Collection[int]) -> Floats:
    """Columns that held numbers in the fit, or `dates`.

    Plain numbers are read as one block, since pandas is slow to hand out single columns.
    """
    table = frame.take(positions, axis="columns").infer_objects()
    kinds = zip(positions, table.dtypes, strict=True)
    is_plain = np.array([is_plain_number(kind) and at not in dates for at, kind in kinds], bool)
    if is_plain.all():
        return finite(table.to_numpy(dtype=float))
    values = np.empty(table.shape, order="F")
    values[:, is_plain] = finite(table.iloc[:, is_plain].to_numpy(dtype=float))
    for at in np.flatnonzero(~is_plain):
        values[:, at] = _as_fitted(frame.iloc[:, positions[at]], positions[at] in dates)
    return values


def _as_fitted(column: pd.Series, was_date: bool) -> Floats:
    numbers = None if was_date and not holds_times(column) else as_numbers(column)
    if numbers is not None:
        return numbers
    codes, texts = as_categories(column)
    values, strays = read_texts(texts, was_date)
    if strays and was_date:
        raise ValueError(
            f"Column {column.name!r} of X held dates in fit and now holds something else; pass "
            "dates, or text such as 2024-01-31."
        )
    if strays:
        raise ValueError(
            f"Column {column.name!r} of X held numbers in fit and now holds text; convert it."
        )
    return values[codes]
