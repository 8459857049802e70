"""The declared values of each column, onto which every row is mapped.

What a cell becomes depends on that cell alone, and never on its column's dtype or on other rows.
No cell's value can cause an error or a warning.
"""

import contextlib
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...estimators.columns import Names, column_names
from ...estimators.rows import count_rows
from ...rules.arrays import Floats
from ...rules.groups import label_key, plain_label, sort_key, split_columns
from ...state import stored

OTHER = "other"
_FLAGS = {"True": "1", "False": "0"}
_EXAMPLE = "domain={'age': (18, 90), 'job': ['clerk', 'nurse']}, or domain=(0, 1) for an array"
# A number becomes four ramps between these shares of its range, so that a linear model can bend.
# The first is short, because amounts such as income crowd the bottom of their range.
_KNOTS = np.array([0, 0.1, 0.4, 0.7, 1])
# Ramps run from minus this to this, which gives a number about the weight of a category.
_RAMP = 0.6


@stored("number range")
@dataclass(frozen=True)
class Range:
    low: float
    high: float

    def read(self, column: Any) -> Floats:
        """Clipped, with the middle of the range for a cell that is no number."""
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            with np.errstate(all="ignore"):
                values = np.asarray(column, dtype=float)
        else:
            values = _by_cell(column, _number, np.nan)
        middle = self.low / 2 + self.high / 2
        return np.where(np.isnan(values), middle, values).clip(self.low, self.high)

    def features(self, values: Floats) -> sparse.csr_array:
        share = (values[:, None] - self.low) / (self.high - self.low)
        return sparse.csr_array(
            _RAMP * (2 * ((share - _KNOTS[:-1]) / np.diff(_KNOTS)).clip(0, 1) - 1)
        )

    def examples(self) -> Floats:
        return np.linspace(self.low, self.high, 7)


@stored("categories")
@dataclass(frozen=True)
class Categories:
    values: tuple[Hashable, ...]

    def read(self, column: Any) -> Floats:
        """Each cell's place among the values. One place further is "other"."""
        places = {_key(value): place for place, value in enumerate(self.values)}
        other = places.get(OTHER, len(self.values))
        return _by_cell(column, lambda cell: places.get(_key(cell), other), other)

    def features(self, places: Floats) -> sparse.csr_array:
        return sparse.eye_array(len(self.values) + 1, format="csr")[places.astype(int)]

    def examples(self) -> Floats:
        return np.arange(len(self.values) + (OTHER not in self.values), dtype=float)

    def cells(self, places: Floats, says_other: bool, as_category: bool) -> Any:
        """Declared values again, with a dtype that the declaration alone decides."""
        values = [np.nan if value is None else value for value in self.values]
        choices = pd.Series([*values, OTHER if says_other else values[0]])
        if as_category:
            choices = choices.astype("category")
        return choices.iloc[places.astype(int)].reset_index(drop=True)


def _number(cell: Any) -> float:
    if isinstance(cell, np.timedelta64):
        return np.nan
    if isinstance(cell, str):
        return float(_FLAGS.get(cell, cell))
    return float(cell) if isinstance(cell, Real | Decimal | np.bool_) else np.nan


def _key(cell: Any) -> Hashable:
    """One odd cell can turn a column's 1 into "1", its True into "True", its NaN into "nan"."""
    key = label_key(cell)
    if key in ("nan", "None"):
        return None
    return _FLAGS.get(key, key) if isinstance(key, str) else key


def _by_cell(column: Any, read: Callable[[Any], float], unreadable: float) -> Floats:
    """Only text is looked up again: other cells can be equal and yet read differently."""
    known: dict[str, float] = {}

    def safely(cell: Any) -> float:
        with contextlib.suppress(Exception):
            return read(cell)
        return unreadable

    def once(cell: Any) -> float:
        if type(cell) is not str:
            return safely(cell)
        if cell not in known:
            known[cell] = safely(cell)
        return known[cell]

    with np.errstate(all="ignore"):
        return np.fromiter(map(once, _cells(column)), float, len(column))


def _cells(column: Any) -> Iterable[Any]:
    """Converting a whole column can go through floats for one gap, or fail for one wild date."""
    if isinstance(getattr(column, "dtype", None), pd.ArrowDtype):
        column = column.array.__arrow_array__()
    if hasattr(column, "to_pylist"):
        return map(_from_arrow, column)
    if isinstance(column, pd.Series):
        return column.astype(object)
    if hasattr(column, "to_list") and not column.dtype.is_temporal():  # polars
        return column.to_list()
    return np.asarray(column, dtype=object)


def _from_arrow(cell: Any) -> Any:
    with contextlib.suppress(Exception):
        return cell.as_py()
    return None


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
        parts = (declared[key] for key in keys)
        columns = (Range(*p) if isinstance(p, tuple) else Categories(tuple(p)) for p in parts)
        return cls(tuple(columns), names)

    def read(self, X: Any) -> Floats:
        """The mapped rows."""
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
        pairs = zip(self.columns, given, strict=True)
        return np.column_stack([column.read(cells) for column, cells in pairs])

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
        if len(set(map(_key, labels))) == len(labels) > 0:
            return sorted(labels, key=sort_key)
    raise ValueError(f"{name} must be a (low, high) tuple, or a list of categories, each once.")
