"""One declared column: a range of numbers, or a list of categories.

What a cell becomes depends on that cell alone, and never on its column's dtype or on other rows.
No cell's value can cause an error or a warning. Without `any_spelling`, a stored column reads its
cells as strictly as it did when its model was fitted.
"""

import contextlib
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...counts.arrays import Floats
from ...counts.groups import value_key
from ...storage.state import stored
from ...text import spelling
from ..cell_values import FLAGS, cell_value

OTHER = "other"
_STRICT_FLAGS = {"True": "1", "False": "0"}
# NumPy writes a gap as one of these among text, and Arrow reads them as gaps only among numbers.
_GAPS = {
    "", "nan", "NaN", "-nan", "-NaN", "None", "NaT", "<NA>", "NA", "N/A", "n/a", "NULL", "null",
    "#N/A", "#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN",
}  # fmt: skip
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
    any_spelling: bool = False

    def _numbers(self, column: Any) -> Floats:
        if isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype.kind in "biuf":
            with np.errstate(all="ignore"):
                return np.asarray(column, dtype=float)
        return _by_cell(column, _number if self.any_spelling else _strict_number, np.nan)

    def misses(self, column: Any) -> bool:
        """Whether no cell lies in the range."""
        values = self._numbers(column)
        return not ((self.low <= values) & (values <= self.high)).any()

    def read(self, column: Any) -> Floats:
        """Clipped, with the middle of the range for a cell that is no number."""
        values = self._numbers(column)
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
    any_spelling: bool = False

    def misses(self, column: Any) -> bool:
        """Whether no cell is declared. Beside a single category, "other" may be nearly everyone."""
        return len(self.values) > 1 and bool((self.read(column) == len(self.values)).all())

    def read(self, column: Any) -> Floats:
        """Each cell's place among the values. One place further is "other"."""
        value_of = category_value if self.any_spelling else _strict_value
        exact = {value_of(value): place for place, value in enumerate(self.values)}
        alike = {_spelled(value): at for value, at in exact.items()} if self.any_spelling else {}
        other = exact.get(OTHER, len(self.values))

        def place(cell: Any) -> int:
            value = value_of(cell)
            return exact[value] if value in exact else alike.get(_spelled(value), other)

        return _by_cell(column, place, other)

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


def category_value(cell: Any) -> Hashable:
    value = cell_value(cell)
    return None if value in _GAPS else value


def _spelled(value: Hashable) -> Hashable:
    return spelling.label_key(value) if isinstance(value, str) else value


def _number(cell: Any) -> float:
    text = cell.decode() if isinstance(cell, bytes) else cell
    return _strict_number(FLAGS.get(text.strip().lower(), text) if isinstance(text, str) else text)


def _strict_number(cell: Any) -> float:
    if isinstance(cell, np.timedelta64):
        return np.nan
    if isinstance(cell, str):
        return float(_STRICT_FLAGS.get(cell, cell))
    return float(cell) if isinstance(cell, Real | Decimal | np.bool_) else np.nan


def _strict_value(cell: Any) -> Hashable:
    key = value_key(cell)
    if key in ("nan", "None"):
        return None
    return _STRICT_FLAGS.get(key, key) if isinstance(key, str) else key


def _by_cell(column: Any, read: Callable[[Any], float], unreadable: float) -> Floats:
    """Only these types are looked up again: other cells can be equal and yet read differently."""
    known: dict[Hashable, float] = {}

    def safely(cell: Any) -> float:
        with contextlib.suppress(Exception):
            return read(cell)
        return unreadable

    def once(cell: Any) -> float:
        if type(cell) not in (str, int):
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
