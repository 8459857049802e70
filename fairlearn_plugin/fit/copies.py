"""Tell copied rows, as from oversampling, from different people who happen to look alike.

A model that trained on one copy of a row knows the others by heart, so copies must share a fold.
Natural ties must not: new rows will tie in the same way, and with few distinct rows a fold's
model would never see the kind of row that it has to score.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..counts.arrays import Ints
from ..features.containers import sample_rows
from ..features.values import as_frame
from .rows import Rows

# Fewer repeats than these cannot move a rate, or cannot be told from chance.
_LEAST_SHARE, _LEAST_SETS = 0.01, 20
# Twins by chance differ in label over half as often as strangers do, on the benchmark's data.
_COPIES_DISAGREE = 1 / 3
# Few values explain the ties if shuffling each column apart leaves this share of the repeats, and
# either makes few new kinds of row, or each kind has more rows than resampling usually gives it.
_REPEATS_BY_CHANCE, _FEW_NEW_KINDS, _MANY_ROWS = 0.5, 1.25, 10


def with_copies_marked(rows: Rows) -> Rows:
    return replace(rows, originals=find_copies(rows))


def find_copies(rows: Rows) -> Ints | None:
    """A number for each row, shared by its copies; None if the rows were not copied.

    A private fit gives every row the same cell, so there this reads X and y alone.
    """
    table = _as_table(rows.X)
    if table is None or _number_rows(table.iloc[:, :1]).max() + 1 == len(table):
        return None
    kinds = _number_rows(table)
    one, other = _twins(kinds)
    if len(one) < _LEAST_SETS or _repeats(kinds) < _LEAST_SHARE * len(kinds):
        return None
    if (multiples := _whole_multiples(kinds, rows)) is not None:
        return multiples
    agree = all(_agree(values[one], values[other]) for values in (rows.codes, rows.cells))
    return kinds if agree and not _tie_by_chance(table, kinds) else None


def _as_table(X: Any) -> pd.DataFrame | None:
    """Text and sparse rows become one column of fractions, as distinct as the rows are."""
    try:
        if sparse.issparse(X):
            return pd.DataFrame(X.tocsr() @ np.random.default_rng(0).random(X.shape[1]))
        if hasattr(X, "columns"):
            table = as_frame(X)
        else:
            values = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
            if values.ndim == 1:
                return pd.DataFrame(pd.factorize(np.array([*map(str, values)], object))[0] + 0.5)
            table = pd.DataFrame(values.reshape(len(values), -1), copy=False).infer_objects()
    except (TypeError, ValueError, RuntimeError):
        return None  # Only the estimator can read this X.
    return table if table.shape[1] else None


def _number_rows(table: pd.DataFrame) -> Ints:
    if (table.dtypes == np.float64).all():  # One product is far quicker than a hash of each column.
        values = table.to_numpy()
        sizes = np.abs(sample_rows(values)).max(axis=0)
        with np.errstate(all="ignore"):
            mixed = values @ (np.random.default_rng(0).random(len(sizes)) / (sizes + (sizes == 0)))
        if np.isfinite(mixed).all():
            return pd.factorize(mixed.round(11))[0]  # The last digits depend on the row's place.
    try:
        hashes = pd.util.hash_pandas_object(table, index=False)
    except TypeError:  # cells that are lists, say
        hashes = pd.util.hash_pandas_object(table.map(str), index=False)
    return pd.factorize(hashes)[0]


def _repeats(kinds: Ints) -> int:
    return len(kinds) - int(kinds.max()) - 1


def _twins(kinds: Ints) -> tuple[Ints, Ints]:
    """Two rows, drawn at random, from each set of equal rows."""
    shuffled = np.random.default_rng(0).permutation(len(kinds))
    order, sizes = shuffled[np.argsort(kinds[shuffled], kind="stable")], np.bincount(kinds)
    starts = (np.cumsum(sizes) - sizes)[sizes > 1]
    return order[starts], order[starts + 1]


def _agree(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether twins differ far less often than strangers with the same mix of values."""
    shares = np.unique(np.r_[one, other], return_counts=True)[1] / (2 * len(one))
    return bool(np.mean(one != other) <= _COPIES_DISAGREE * (1 - shares @ shares))


def _whole_multiples(kinds: Ints, rows: Rows) -> Ints | None:
    """Among natural ties, a table repeated k times shows in counts that are all multiples of k."""
    alike = _number_rows(pd.DataFrame({"X": kinds, "y": rows.codes, "cell": rows.cells}))
    sizes = np.bincount(alike)
    times = np.gcd.reduce(sizes)
    # Equal counts come from a balanced design just as well.
    if times == 1 or len(np.unique(sizes)) < 3:
        return None
    return np.argsort(np.argsort(alike, kind="stable")) // times


def _tie_by_chance(table: pd.DataFrame, kinds: Ints) -> bool:
    """Whether the columns have too few values to tell the rows apart. Measurements have enough."""
    for _, column in table.select_dtypes("floating").items():
        if 2 * column[column % 1 > 0].nunique() > kinds.max():
            return False
    rng = np.random.default_rng(0)
    columns = (column.array.take(rng.permutation(len(table))) for _, column in table.items())
    shuffled = _number_rows(pd.DataFrame(dict(enumerate(columns))))
    n_kinds, n_shuffled = kinds.max() + 1, shuffled.max() + 1
    is_coarse = n_shuffled <= _FEW_NEW_KINDS * n_kinds or len(kinds) > _MANY_ROWS * n_kinds
    return bool(is_coarse and _repeats(shuffled) >= _REPEATS_BY_CHANCE * _repeats(kinds))
