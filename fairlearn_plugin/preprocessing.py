"""Turn a raw table, with strings, dates and gaps, into numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtrc
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .exceptions import FairnessWarning, warn_user
from .rules.arrays import Floats, Ints
from .state import PlainState

__all__ = ["TableEncoder"]

MAX_CATEGORIES = 1_000
# Histogram boosting takes 255 levels in a column, and one of them stands for "any other".
_LEVELS = 254
# Boosting also ignores a level with under ten rows, which is common beyond this many levels.
_MANY_CATEGORIES = 50
_MAX_CLASSES, _N_FOLDS = 10, 5
# Unseen values draw a warning from this share of a batch, unless chance could explain them.
_LARGELY_UNSEEN, _BY_CHANCE = 0.25, 1e-3
_NUMERAL = re.compile(r"[+-]?(\d{1,50}(\.\d{0,50})?|\.\d{1,50})")
_SPARSE_BELOW = 0.3
# Up to here, making an object of every cell is quicker than asking pandas for each column.
_FEW_ROWS = 100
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
    if _is_plain_number(column.dtype):
        return _finite(column.to_numpy(dtype=float))
    kind = pd.api.types.infer_dtype(column)
    if kind in _TIMES:
        column, kind = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC"), "timedelta"
    if kind.startswith("timedelta"):
        column = pd.to_timedelta(column) / pd.Timedelta(days=1)
    elif kind not in _NUMERIC and column.notna().any():
        return None
    elif kind not in _NUMERIC:
        return np.full(len(column), np.nan)
    return _finite(pd.to_numeric(column).to_numpy(dtype=float, na_value=np.nan))


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


def as_categories(column: pd.Series | np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Codes and the text of each; a gap is the empty string, and 1.0 reads as 1."""
    codes, values = pd.factorize(column)
    texts = [str(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in values.tolist()]
    return codes % (len(texts) + 1), [*texts, ""]


class TableEncoder(PlainState, TransformerMixin, BaseEstimator):
    """A transformer that turns a raw table, with text, dates and gaps, into model input.

    It standardises numbers and dates, and encodes the other columns as categories. A column keeps
    its 1,000 commonest values that occur more than once, and the rest share one code. Later values
    are matched whatever their case or spacing, and "1" matches 1.0, unless `fit` saw both
    spellings. A column that is largely unseen values draws a warning.

    Parameters
    ----------
    one_hot : bool, default=True
        True gives a matrix, sparse if mostly zeros, where gaps take the mean and get a flag. False
        gives a data frame with NaN and categorical columns, for trees. There a column with over 254
        categories is spread over several, and one with over 50 also gives each category's mean of
        y, which `fit_transform` computes without the row's own label.

    Attributes
    ----------
    scales_ : dict
        By the position of each numeric column: its mean, its standard deviation, and whether it had
        gaps.
    categories_ : dict
        By the position of each other column: the values that it keeps, as text.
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

    def __init__(self, one_hot: bool = True) -> None:
        self.one_hot = one_hot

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
        frame = as_frame(X)
        validate_data(self, X, skip_check_array=True)
        self.scales_: dict[int, tuple[float, float, bool]] = {}
        self.categories_: dict[int, list[str]] = {}
        self.counts_: dict[int, Ints] = {}
        self.target_means_: dict[int, Floats] = {}
        for position, (_, column) in enumerate(frame.items()):
            numbers = as_numbers(column)
            if numbers is None:
                self.categories_[position], self.counts_[position] = _common_categories(column)
            elif len(known := numbers[~np.isnan(numbers)]):
                self.scales_[position] = (known.mean(), known.std() or 1, len(known) < len(column))
        for at, categories in self.categories_.items():
            if y is not None and not self.one_hot and len(categories) > _MANY_CATEGORIES:
                codes = self._codes(frame, [at])[at]
                self.target_means_[at] = _target_means(codes, _targets(y), len(categories) + 1)
        return self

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
        return self.fit(X, y)._encode(as_frame(X), y)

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
        """
        check_is_fitted(self)
        frame = as_frame(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return self._encode(frame)

    def _encode(self, frame: pd.DataFrame, y: Any = None) -> Any:
        """`y` is given for the rows of the fit."""
        means, deviations, had_gaps = np.array([*self.scales_.values()]).reshape(-1, 3).T
        numbers = (_number_columns(frame, [*self.scales_]) - means) / deviations
        codes = self._codes(frame, [*self.categories_])
        if not (self.scales_ or codes):
            # A constant column keeps a table with nothing usable in it fit for a model.
            numbers, had_gaps = np.zeros((len(frame), 1)), np.zeros(1)
        if not self.one_hot:
            return self._for_trees(numbers, codes, y)
        plain = np.hstack([np.nan_to_num(numbers), np.isnan(numbers[:, had_gaps > 0])])
        return self._one_hot(plain, codes) if codes else np.asfortranarray(plain)

    def _for_trees(self, numbers: Floats, codes: dict[int, Ints], y: Any) -> pd.DataFrame:
        others: list[Any] = []
        for at in codes:
            others += _categoricals(codes[at], len(self.categories_[at]))
        for at, means in self.target_means_.items():
            by_row = means[codes[at]] if y is None else _held_out_means(codes[at], _targets(y))
            others += list(by_row.T)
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

    def _codes(self, frame: pd.DataFrame, positions: list[int]) -> dict[int, Ints]:
        if positions and len(frame) <= _FEW_ROWS:
            columns = frame.take(positions, axis="columns").to_numpy(dtype=object).T
        else:
            columns = (frame.iloc[:, at] for at in positions)
        names, pairs = frame.columns.tolist(), zip(positions, columns, strict=True)
        return {at: self._code(column, at, names[at]) for at, column in pairs}

    def _code(self, column: Any, position: int, name: Hashable) -> Ints:
        """Rare and new values share the last code."""
        categories, counts = self.categories_[position], self.counts_.get(position)
        codes, texts = as_categories(column)
        used = texts[: codes.max(initial=0) + 1]  # The last is for gaps, which may not occur.
        codes = _match(used, categories, counts)[codes]
        if counts is not None and _is_largely_unseen(codes == len(categories), counts):
            warn_user(
                f"Column {name!r} of X is largely values unseen in fit, which the model "
                "treats all alike, so its decisions and the bound may be off. Use the codes that "
                "fit was given, or fit again on rows like these.",
                FairnessWarning,
            )
        return codes


def _number_columns(frame: pd.DataFrame, positions: list[int]) -> Floats:
    """Plain numbers are read as one block, since pandas is slow to hand out single columns."""
    table = frame.take(positions, axis="columns").infer_objects()
    is_plain = np.array([_is_plain_number(dtype) for dtype in table.dtypes], dtype=bool)
    if is_plain.all():
        return _finite(table.to_numpy(dtype=float))
    values = np.empty(table.shape, order="F")
    values[:, is_plain] = _finite(table.iloc[:, is_plain].to_numpy(dtype=float))
    for at in np.flatnonzero(~is_plain):
        numbers = as_numbers(column := frame.iloc[:, positions[at]])
        values[:, at] = _read_numerals(column) if numbers is None else numbers
    return values


def _read_numerals(column: pd.Series) -> Floats:
    codes, texts = as_categories(column)
    try:
        values = np.array([float(text.strip() or "nan") for text in texts])
    except ValueError:
        raise ValueError(
            f"Column {column.name!r} of X held numbers in fit and now holds text; convert it."
        ) from None
    return _finite(values)[codes]


def _common_categories(column: pd.Series) -> tuple[list[str], Ints]:
    """The categories and their counts, with the count of all other values last."""
    codes, texts = as_categories(column)
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes, minlength=len(texts)).tolist(), strict=True):
        counts[text] += count
    kept = sorted(text for text, count in counts.most_common(MAX_CATEGORIES) if count > 1)
    sizes = [counts[text] for text in kept]
    return kept, np.array([*sizes, len(column) - sum(sizes)])


def _plain_spelling(text: str) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return str(Decimal(plain).as_integer_ratio()) if _NUMERAL.fullmatch(plain) else plain


def _match(texts: list[str], categories: list[str], counts: Ints | None) -> Ints:
    """Each text's code, by the closest spelling that matches and then by the commonest."""
    other = len(categories)
    exact = {text: code for code, text in enumerate(categories)}
    codes = np.array([exact.get(text, other) for text in texts])
    unmatched = np.flatnonzero(codes == other).tolist()
    for spell in (str.strip, _plain_spelling):
        if not (unmatched := [at for at in unmatched if codes[at] == other]):
            break
        rarest_first = range(other) if counts is None else np.argsort(counts[:-1], kind="stable")
        known = {spell(categories[code]): code for code in rarest_first}
        codes[unmatched] = [known.get(spell(texts[at]), other) for at in unmatched]
    return codes


def _is_largely_unseen(unseen: np.ndarray, counts: Ints) -> bool:
    """The share of rare values in the fit is about the share of unseen ones to expect later."""
    if not unseen.any():
        return False
    expected = (counts[-1] + 1) / (counts.sum() + 1)
    if unseen.mean() < expected + _LARGELY_UNSEEN:
        return False
    return bool(bdtrc(unseen.sum() - 1, len(unseen), expected) < _BY_CHANCE)


def _categoricals(codes: Ints, n_categories: int) -> list[pd.Categorical]:
    """Each category has a level of its own in one of the columns, and is "other" in the rest."""
    columns = []
    for first in range(0, max(n_categories, 1), _LEVELS):
        other = min(_LEVELS, n_categories - first)
        levels = np.where(codes < first, other, np.minimum(codes - first, other))
        columns.append(pd.Categorical.from_codes(levels, range(other + 1)))
    return columns


def _targets(y: Any) -> Floats:
    """Indicators of the commonest classes; for two classes, one says it all."""
    labels, classes = pd.factorize(np.asarray(y).reshape(len(y), -1)[:, 0])
    commonest = np.argsort(-np.bincount(labels), kind="stable")
    return (labels[:, None] == commonest[: 1 if len(classes) == 2 else _MAX_CLASSES]).astype(float)


def _target_means(codes: Ints, targets: Floats, n_codes: int) -> Floats:
    """Each code's mean, as if it had one more row at the overall mean."""
    sums = np.column_stack([np.bincount(codes, target, n_codes) for target in targets.T])
    return (sums + targets.mean(axis=0)) / (np.bincount(codes, minlength=n_codes)[:, None] + 1)


def _held_out_means(codes: Ints, targets: Floats) -> Floats:
    """A mean that included the row's own label would teach the model to trust it too much."""
    fold = np.random.default_rng(0).permutation(len(codes)) % _N_FOLDS
    means, n_codes = np.empty_like(targets), int(codes.max()) + 1
    for test in (fold == at for at in range(_N_FOLDS)):
        means[test] = _target_means(codes[~test], targets[~test], n_codes)[codes[test]]
    return means
