"""The declared values of each column, onto which every row is mapped."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...counts.arrays import Floats
from ...counts.groups import plain_label, sort_key, split_columns
from ...exceptions import ShiftError
from ...features.containers import count_rows
from ...features.shift import is_checked
from ...fit.models.columns import Names, column_names
from ...storage.state import stored
from ..cell_values import require_distinct
from .columns import Categories, Range, category_value

_EXAMPLE = "domain={'age': (18, 90), 'job': ['clerk', 'nurse']}, or domain=(0, 1) for an array"
# What one person in fifteen has is absent from this many rows once in a million batches.
_LARGE_BATCH = 200


@stored("domain")
@dataclass(frozen=True)
class Domain:
    """`names` is None for an array. A mapped row holds clipped numbers and categories' places."""

    columns: tuple[Range | Categories, ...]
    names: Names | None

    @classmethod
    def declare(cls, domain: Any, X: Any) -> "Domain":
        """Of X, only the width and the columns' names are read."""
        declared, names = plain_domain(domain), column_names(X)
        keys = names or range(len(_split(X)))
        if isinstance(declared, tuple):
            declared = dict.fromkeys(keys, declared)
        if missing := [key for key in keys if key not in declared]:
            raise ValueError(
                f"domain lacks the columns {missing} of X; give each a (low, high) tuple or a list "
                "of categories, or drop it from X."
            )
        return cls(tuple(_column(declared[key], f"domain[{key!r}]") for key in keys), names)

    def read(self, X: Any) -> Floats:
        """The mapped rows."""
        return np.column_stack([column.read(cells) for column, cells in self._paired(X)])

    def read_new(self, X: Any) -> Floats:
        """As `read`, for prediction only: a refusal tells of the rows that were given."""
        if count_rows(X) >= _LARGE_BATCH and is_checked(count_rows(X)):
            for at, (column, cells) in enumerate(self._paired(X)):
                if column.misses(cells):
                    change = f"has no value of the declared domain in {len(cells):,} rows"
                    raise ShiftError(self.names[at] if self.names else at, change)
        return self.read(X)

    def _paired(self, X: Any) -> list[tuple[Range | Categories, Any]]:
        given, names = _split(X), column_names(X)
        if self.names and names:
            if missing := [name for name in self.names if name not in names]:
                raise ValueError(f"X lacks the columns {missing}; pass those that fit was given.")
            given = [given[names.index(name)] for name in self.names]
        if len(given) != len(self.columns):
            raise ValueError(
                f"X has {len(given)} features, but the model is expecting {len(self.columns)}; "
                "pass the columns that fit was given."
            )
        return list(zip(self.columns, given, strict=True))

    def features(self, rows: Floats) -> sparse.csr_array:
        """A constant and each column's features, with each row scaled to a norm just under 1."""
        blocks = [each.features(values) for each, values in zip(self.columns, rows.T, strict=True)]
        joined = sparse.hstack([sparse.csr_array(np.ones((len(rows), 1))), *blocks], format="csr")
        norms = np.sqrt(joined.power(2).sum(axis=1)) * (1 + 1e-12)
        return sparse.csr_array(sparse.diags_array(1 / norms) @ joined)

    def table(
        self, rows: Floats, saying_other: Collection[int], as_category: Collection[int]
    ) -> Any:
        """Mapped rows as a frame, or as an array if the fit was given one.

        Both collections hold places of columns. Those not in `saying_other` show their first
        category for "other", and those in `as_category` have pandas' category dtype.
        """
        cells = list(rows.T)
        for at, column in enumerate(self.columns):
            if isinstance(column, Categories):
                cells[at] = column.cells(cells[at], at in saying_other, at in as_category)
        frame = pd.DataFrame(dict(zip(self.names or range(len(cells)), cells, strict=True)))
        return frame if self.names else frame.to_numpy()

    def examples(self) -> Floats:
        """Made-up rows that hold every category and both ends of every range."""
        rng, values = np.random.default_rng(0), [column.examples() for column in self.columns]
        n_rows = max(32, *map(len, values))
        return np.column_stack([rng.permutation(np.resize(each, n_rows)) for each in values])


def _column(declared: Any, name: str) -> Range | Categories:
    if isinstance(declared, tuple):
        return Range(declared[0], declared[1], any_spelling=True)
    require_distinct(declared, [*map(category_value, declared)], name)
    return Categories(tuple(declared), any_spelling=True)


def _split(X: Any) -> list[Any]:
    table = X.toarray() if sparse.issparse(X) else X
    if isinstance(table, list | tuple):  # Left to itself, NumPy would cast by the values.
        table = np.array(table, dtype=object)
    if not count_rows(table):
        raise ValueError("X has no rows (0 samples); pass at least one.")
    if not isinstance(X, pd.DataFrame) and (names := column_names(X)):
        return [X[name] for name in names]  # polars or Arrow, left unconverted
    if column_names(table) is None and np.ndim(table) != 2:
        raise ValueError(
            "X must be a table, with the same columns in every row. Reshape your data with "
            "X.reshape(-1, 1) if it is one column."
        )
    return [column for _, column in split_columns(table, "X", count_rows(table))]


def plain_domain(domain: Any) -> Any:
    """The declaration in builtins, with categories in an order that owes nothing to the given."""
    if isinstance(domain, tuple):
        return _bounds(domain, "domain")
    if not isinstance(domain, Mapping):
        raise ValueError(
            f"domain must say what each column can hold, such as {_EXAMPLE}: reading ranges and "
            "categories from the data would leak them."
        )
    return {
        name: (_bounds if isinstance(part, tuple) else _categories)(part, f"domain[{name!r}]")
        for name, part in domain.items()
    }


def _bounds(pair: tuple[Any, ...], name: str) -> tuple[float, float]:
    if len(pair) == 2 and all(isinstance(end, Real) for end in pair):
        low, high = map(float, pair)
        if 0 < high - low < np.inf:
            return low, high
    raise ValueError(
        f"{name} is a tuple, so it must be two finite numbers (low, high) with low < high; give "
        "categories as a list."
    )


def _categories(values: Any, name: str) -> list[Hashable]:
    if isinstance(values, Collection) and not isinstance(values, str | bytes | Mapping):
        labels = [plain_label(value) for value in values]
        if len(set(labels)) == len(labels) > 0:
            return sorted(labels, key=sort_key)
    raise ValueError(f"{name} must be a (low, high) tuple, or a list of categories, each once.")
