"""Tell copied rows, as from oversampling, from different people who happen to look alike.

A model that trained on one copy of a row knows the others by heart, so copies must share a fold.
Natural ties must not: new rows will tie in the same way, and with few distinct rows a fold's
model would never see the kind of row that it has to score.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..counts.arrays import Ints
from ..features.containers import take_rows
from ..features.digests import as_table, row_digests
from .rows import Rows

# Fewer repeats than these cannot move a rate, or cannot be told from chance.
_LEAST_SHARE, _LEAST_SETS = 0.01, 20
# Twins by chance differ in label over half as often as strangers do, on the benchmark's data.
_COPIES_DISAGREE = 1 / 3
# Few values explain the ties if shuffling each column apart leaves this share of the repeats, and
# either makes few new kinds of row, or each kind has more rows than resampling usually gives it.
_REPEATS_BY_CHANCE, _FEW_NEW_KINDS, _MANY_ROWS = 0.5, 1.25, 10
# In Adult a person looks like two people, themselves included, and in COMPAS like eleven.
_CROWD = 4


def with_copies_marked(rows: Rows, left_out: Collection[int] = ()) -> Rows:
    """The `digests` do not depend on the columns at the places `left_out`."""
    if (digests := row_digests(rows.X)) is None:
        return rows
    kinds = pd.factorize(digests)[0]
    digests = row_digests(rows.X, None, left_out) if left_out else digests
    people = _find_copies(rows, kinds) if rows.people is None else rows.people
    return replace(rows, people=people, kinds=kinds, digests=digests)


def has_crowds(rows: Rows) -> bool:
    """Whether many different people have equal digests, as they do with coarse features."""
    if rows.digests is None:
        return False
    digests = rows.digests if rows.people is None else rows.digests[rows.firsts]
    sizes = np.bincount(pd.factorize(digests)[0])
    return bool(sizes @ sizes > _CROWD * len(digests) or 2 * len(sizes) <= len(digests))


def _find_copies(rows: Rows, kinds: Ints) -> Ints | None:
    """A number for each row, shared by its copies; None if the rows were not copied.

    A private fit gives every row the same cell, so there this reads X and y alone.
    """
    if _repeats(kinds) < _LEAST_SHARE * len(kinds):
        return None
    one, other = _twins(kinds)
    if len(one) < _LEAST_SETS:
        return None
    if (multiples := _whole_multiples(kinds, rows)) is not None:
        return multiples
    agree = all(_agree(values[one], values[other]) for values in (rows.codes, rows.cells))
    return kinds if agree and not _tie_by_chance(rows.X, kinds) else None


def _number_rows(table: pd.DataFrame) -> Ints:
    return pd.factorize(row_digests(table))[0]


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
    alike = (
        pd.Series(kinds).groupby([kinds, rows.codes, rows.cells], sort=False).ngroup().to_numpy()
    )
    sizes = np.bincount(alike)
    times = np.gcd.reduce(sizes)
    # Equal counts come from a balanced design just as well.
    if times == 1 or len(np.unique(sizes)) < 3:
        return None
    return np.argsort(np.argsort(alike, kind="stable")) // times


def _tie_by_chance(X: Any, kinds: Ints) -> bool:
    """Whether the columns have too few values to tell the rows apart.

    Measurements have enough, and so do text and sparse rows.
    """
    table = as_table(X)
    if sparse.issparse(table) or np.ndim(take_rows(X, np.zeros(1, int))) == 1:
        return False
    for _, column in table.select_dtypes("floating").items():
        if 2 * column[column % 1 > 0].nunique() > kinds.max():
            return False
    rng = np.random.default_rng(0)
    columns = (column.array.take(rng.permutation(len(table))) for _, column in table.items())
    shuffled = _number_rows(pd.DataFrame(dict(enumerate(columns))))
    n_kinds, n_shuffled = kinds.max() + 1, shuffled.max() + 1
    is_coarse = n_shuffled <= _FEW_NEW_KINDS * n_kinds or len(kinds) > _MANY_ROWS * n_kinds
    return bool(is_coarse and _repeats(shuffled) >= _REPEATS_BY_CHANCE * _repeats(kinds))
