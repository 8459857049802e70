"""Turn a raw table, with strings, dates and gaps, into numbers."""

from collections.abc import Collection, Hashable, Mapping
from itertools import chain
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .counts.arrays import Floats, Ints
from .features.categories import count_texts, match, shared_values
from .features.kinds import read_measurements, why_numbers_identify
from .features.matrices import column_scales, standardised
from .features.shift import Spread, accept_shift, check_categories, is_checked
from .features.target_means import MANY_CATEGORIES, held_out_means, target_columns, target_means
from .features.values import as_categories, as_frame, finite, number_columns
from .storage.state import PlainState

__all__ = ["TableEncoder", "accept_shift"]

# Histogram boosting takes 255 levels in a column, and one of them stands for "any other".
_LEVELS = 254
_SPARSE_BELOW = 0.3
_FEW_ROWS = 20


class TableEncoder(PlainState, TransformerMixin, BaseEstimator):
    """A transformer that turns a raw table, with text, dates and gaps, into model input.

    It standardises numbers and dates, and encodes the other columns as categories. A column keeps
    its 1,000 commonest values among those that ten rows share, so that no person's name is stored,
    and the rest share one code. Later values are matched whatever their case or spacing, and "1"
    matches 1.0, unless `fit` saw both spellings. A column that numbers the rows is left out. A
    sparse matrix is only scaled, and stays sparse.

    Parameters
    ----------
    one_hot : bool, default=True
        True gives a matrix, sparse if mostly zeros, where gaps take the mean and get a flag. False
        gives a data frame with NaN and categorical columns, for trees. There a column with over 254
        categories is spread over several, and one with over 50 also gives each category's mean of
        y, which `fit_transform` computes without the row's own label.
    ordinal : bool, default=False
        With `one_hot=False`, True gives an array in which each category is its rank by frequency.
        Trees learn as well from that, and decide a single row several times as fast.
    keep : list of str or int, default=()
        The names or positions of numeric columns to use although they look like identifiers.

    Attributes
    ----------
    scales_ : dict
        By the position of each numeric column: its mean, its standard deviation, and whether it had
        gaps.
    categories_ : dict
        By the position of each other column: the values that it keeps, as text.
    left_out_ : dict
        By the name of each column that gives the model nothing: the reason.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of str
        The names of those columns, if they have names.

    Examples
    --------
    >>> import pandas as pd
    >>> from fairlearn_plugin.preprocessing import TableEncoder
    >>> encoder = TableEncoder().fit(pd.DataFrame({"job": ["Nurse", "Nurse", "Cook", "Cook"]}))
    >>> encoder.transform(pd.DataFrame({"job": [" nurse", "COOK"]}))
    array([[0., 1., 0.],
           [1., 0., 0.]])
    """

    # The defaults serve a stored encoder that was fitted without them.
    keep: Collection[Hashable] = ()
    ordinal: bool = False
    _spreads: Mapping[int, Spread] = MappingProxyType({})
    _sparse_scales: tuple[Floats, Floats] | None = None

    def __init__(
        self, one_hot: bool = True, *, ordinal: bool = False, keep: Collection[Hashable] = ()
    ) -> None:
        self.one_hot = one_hot
        self.ordinal = ordinal
        self.keep = keep

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's scale or categories.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, n_features)
            The raw table.
        y : array-like of shape (n,), default=None
            The labels. They are used only with `one_hot=False`, for the means of categories.

        Returns
        -------
        self
            The fitted encoder.
        """
        frame = pd.DataFrame() if sparse.issparse(X) else as_frame(X)
        validate_data(self, X, skip_check_array=True)
        self._sparse_scales = column_scales(sparse.csr_array(X)) if sparse.issparse(X) else None
        self.scales_: dict[int, tuple[float, float, bool]] = {}
        self.categories_: dict[int, list[str]] = {}
        self.counts_: dict[int, Ints] = {}
        self.target_means_: dict[int, Floats] = {}
        self.left_out_: dict[Hashable, str] = {}
        spreads = {}
        for at, (name, column) in enumerate(frame.items()):
            numbers, is_date = read_measurements(column)
            if numbers is None:
                self._fit_categories(at, column, y)
            elif len(known := numbers[~np.isnan(numbers)]):
                is_kept = is_date or name in self.keep or at in self.keep
                if not is_kept and (reason := why_numbers_identify(str(name), known)):
                    self.left_out_[name] = reason
                    continue
                self.scales_[at] = (known.mean(), known.std() or 1, len(known) < len(column))
                spreads[at] = Spread.of(numbers, is_date)
        self._spreads = spreads
        return self

    def _fit_categories(self, at: int, column: pd.Series, y: Any) -> None:
        codes, texts = as_categories(column)
        rows = count_texts(codes, texts)
        kept = self.categories_[at] = shared_values(rows)
        sizes = [rows[text] for text in kept]
        self.counts_[at] = np.array([*sizes, len(column) - sum(sizes)])
        if not any(kept):
            self.left_out_[column.name] = "too few rows share any of its values"
        if y is not None and not self.one_hot and len(kept) > MANY_CATEGORIES:
            matched = match(texts, kept, self.counts_[at])[codes]
            self.target_means_[at] = target_means(matched, target_columns(y), len(kept) + 1)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and encode the same rows without letting a row's own label into its features.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, n_features)
            The raw table.
        y : array-like of shape (n,), default=None
            The labels. They are used only with `one_hot=False`, for the means of categories.

        Returns
        -------
        ndarray, sparse matrix or DataFrame
            The encoded rows, in the form that `one_hot` chooses.
        """
        with accept_shift():
            return self.fit(X, y)._encode(X, y)

    def transform(self, X: Any) -> Any:
        """Encode new rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n, n_features)
            A table with the columns that `fit` was given.

        Returns
        -------
        ndarray, sparse matrix or DataFrame
            The encoded rows, in the form that `one_hot` chooses.

        Raises
        ------
        ShiftError
            If, in a batch of 20 rows or more, a column has left its range, gone missing, or far
            more values that `fit` did not see than were to be expected.
        """
        check_is_fitted(self)
        table = X if sparse.issparse(X) else as_frame(X)
        names = X.columns.tolist() if isinstance(X, pd.DataFrame) else []
        # scikit-learn's check of the names takes as long as encoding a row.
        if not names or names != list(getattr(self, "feature_names_in_", ())):
            validate_data(self, X, skip_check_array=True, reset=False)
        return self._encode(table)

    def _encode(self, X: Any, y: Any = None) -> Any:
        """`y` is given for the rows of the fit."""
        if self._sparse_scales is not None:
            return sparse.csr_matrix(standardised(sparse.csr_array(X), *self._sparse_scales))
        frame = as_frame(X)
        means, deviations, had_gaps = np.array([*self.scales_.values()]).reshape(-1, 3).T
        numbers, codes = self._read_if_usual(frame) or (self._numbers(frame), self._codes(frame))
        numbers = (numbers - means) / deviations
        if not (self.scales_ or codes):
            # A constant column keeps a table with nothing usable in it fit for a model.
            numbers, had_gaps = np.zeros((len(frame), 1)), np.zeros(1)
        if not self.one_hot:
            return self._for_trees(numbers, codes, y)
        plain = np.hstack([np.nan_to_num(numbers), np.isnan(numbers[:, had_gaps > 0])])
        return self._one_hot(plain, codes) if codes else np.asfortranarray(plain)

    def _read_if_usual(self, frame: pd.DataFrame) -> tuple[Floats, dict[int, Ints]] | None:
        """A few rows with plain numbers, cell by cell. pandas is slow to hand out columns."""
        is_few = len(frame) <= _FEW_ROWS and not is_checked(len(frame))
        if not is_few or any(each.is_date for each in self._spreads.values()):
            return None
        cells = frame.to_numpy(dtype=object)
        numbers, codes = cells[:, [*self.scales_]], {}
        if not all(type(each) in (int, float, bool) for each in numbers.flat):
            return None
        for at, categories in self.categories_.items():
            if not all(type(each) is str and each in categories for each in cells[:, at]):
                codes[at] = self._code(cells[:, at], at, frame.columns[at])
            else:
                codes[at] = np.array([*map(categories.index, cells[:, at])], dtype=int)
        return finite(numbers.astype(float)), codes

    def _numbers(self, frame: pd.DataFrame) -> Floats:
        dates = {at for at, spread in self._spreads.items() if spread.is_date}
        numbers = number_columns(frame, [*self.scales_], dates)
        if is_checked(len(frame)):
            for column, (at, spread) in zip(numbers.T, self._spreads.items(), strict=False):
                spread.check(frame.columns[at], column)
        return numbers

    def _for_trees(self, numbers: Floats, codes: dict[int, Ints], y: Any) -> Any:
        means: list[Any] = []
        for at, known in self.target_means_.items():
            by_row = known[codes[at]] if y is None else held_out_means(codes[at], target_columns(y))
            means += list(by_row.T)
        if self.ordinal:
            ranks = [_ranks(self.counts_[at])[codes[at]] for at in codes]
            return np.column_stack([numbers, *ranks, *means])
        levels = (_categoricals(codes[at], len(self.categories_[at])) for at in codes)
        others = [*chain.from_iterable(levels), *means]
        table = pd.DataFrame(numbers)
        if others:
            table = pd.concat([table, pd.DataFrame(dict(enumerate(others)))], axis="columns")
        table.columns = [f"x{at}" for at in range(table.shape[1])]
        return table

    def _one_hot(self, plain: Floats, codes: dict[int, Ints]) -> Any:
        widths = [1] * plain.shape[1] + [len(self.categories_[at]) + 1 for at in codes]
        # Every row has one entry in each block of columns, which gives the CSR arrays directly.
        entries = np.hstack([plain, np.ones((len(plain), len(codes)))])
        offsets = np.column_stack([np.zeros(plain.shape, int), *codes.values()])
        indices = offsets + np.cumsum(widths) - widths
        starts = np.arange(len(plain) + 1) * len(widths)
        matrix = sparse.csr_matrix(
            (entries.ravel(), indices.ravel(), starts), (len(plain), sum(widths))
        )
        return matrix if len(widths) < _SPARSE_BELOW * sum(widths) else matrix.toarray()

    def _codes(self, frame: pd.DataFrame) -> dict[int, Ints]:
        return {at: self._code(frame.iloc[:, at], at, frame.columns[at]) for at in self.categories_}

    def _code(self, column: Any, position: int, name: Hashable) -> Ints:
        """Rare and new values share the last code."""
        categories, counts = self.categories_[position], self.counts_.get(position)
        codes, texts = as_categories(column)
        used = texts[: codes.max(initial=0) + 1]  # The last is for gaps, which may not occur.
        matched = match(used, categories, counts)[codes]
        if counts is not None and is_checked(len(codes)) and any(categories):
            check_categories(name, categories, counts, np.array(texts, object)[codes], matched)
        return matched


def _ranks(counts: Ints) -> Ints:
    return (-counts).argsort(kind="stable").argsort()


def _categoricals(codes: Ints, n_categories: int) -> list[pd.Categorical]:
    """Each category has a level of its own in one of the columns, and is "other" in the rest."""
    columns = []
    for first in range(0, max(n_categories, 1), _LEVELS):
        other = min(_LEVELS, n_categories - first)
        levels = np.where(codes < first, other, np.minimum(codes - first, other))
        columns.append(pd.Categorical.from_codes(levels, range(other + 1)))
    return columns
