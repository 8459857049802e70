"""A synthetic sensitive column, by rounds of choosing, measuring and updating."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from ...counts.arrays import Floats, Ints, check_count, in_one_row_order
from ...counts.labels import read_labels
from ...features.containers import count_rows
from ...features.values import as_categories, as_frame, as_numbers
from ...fit.models.default_model import numeric_encoder
from ..column.correction import NoisyCounts
from ..curator import TABLE_SENSITIVITY, Curator, count_variance
from ..declared import SensitiveColumn
from ..exposure import refuse_groups_in

_NUMERIC_BINS, _CATEGORY_BINS = 8, 16
_LABEL_SHARE, _CHOICE_SHARE = 0.05, 0.15
_PASSES = 3


@in_one_row_order
def synthesize_sensitive_features(
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    groups: Any,
    epsilon: float,
    n_rounds: int = 10,
    accountant: Any = None,
    noise_seed: int | None = None,
) -> Any:
    """Draw an ε-differentially private stand-in for the sensitive column of these rows.

    It can be published, or given to any fairlearn tool, at no further cost. It keeps the groups'
    counts against the label and against up to `n_rounds` binned columns of X, alone or crossed with
    the label, chosen where they are matched worst. Other statistics may be off.

    Parameters
    ----------
    X : array-like or DataFrame of n rows
        A table of features, which are not protected. A model's public decisions can be added as a
        column, to make their rates one of the choices.
    y : array-like of shape (n,)
        The labels, of two classes. They are not protected.
    sensitive_features : array-like or DataFrame of n rows
        Each row's group, which is the value that is protected.
    groups : list
        Every possible group, with tuples for several columns. It is required, since reading the
        groups from the data would reveal which occur. Include None if values can be missing.
    epsilon : float
        The privacy loss ε of this call. Smaller is more private, and noisier.
    n_rounds : int, default=10
        How many tables of counts to choose and measure. They share `epsilon`, so more rounds make
        each noisier.
    accountant : PrivacyAccountant, default=None
        A budget that is charged `epsilon` each time.
    noise_seed : int, default=None
        Seeds the noise, for tests and benchmarks only. It voids the privacy promise.

    Returns
    -------
    ndarray, Series or DataFrame
        The synthetic groups: a Series for a Series, a DataFrame for named columns, and otherwise an
        array.

    Raises
    ------
    BudgetError
        If `accountant` cannot pay `epsilon`.

    Examples
    --------
    >>> import numpy as np
    >>> from fairlearn_plugin.privacy import synthesize_sensitive_features
    >>> X, y = np.arange(1000)[:, None], np.arange(1000) % 2
    >>> sex = np.where(X[:, 0] < 500, "f", "m")
    >>> synthesize_sensitive_features(
    ...     X, y, sensitive_features=sex, groups=["f", "m"], epsilon=1.0
    ... ).shape
    (1000,)
    """
    n_rounds = check_count(n_rounds, "n_rounds", 1)
    label = read_labels(y, count_rows(X)).positive.astype(int)
    column = SensitiveColumn.declare(sensitive_features, groups, len(label))
    refuse_groups_in(X, column.layout)
    statistics = _statistics(X, label)
    curator = Curator("synthesize_sensitive_features", column, epsilon, accountant, noise_seed)

    n_rounds = min(n_rounds, len(statistics))
    choice_share = _CHOICE_SHARE / n_rounds
    count_share = (1 - _LABEL_SHARE - _CHOICE_SHARE) / n_rounds
    measured = [_measure(curator, "counts by label and group", _LABEL_SHARE, label)]
    beliefs = measured[0].correct(np.full((len(label), column.n_groups), 1 / column.n_groups))
    noise = np.sqrt(count_variance(count_share * curator.epsilon) / 2)
    for number in range(1, n_rounds + 1):
        utility = partial(mismatch, statistics, beliefs, noise)
        worst = curator.choose(f"round {number}: choice", choice_share, utility, TABLE_SENSITIVITY)
        measured.append(
            _measure(curator, f"round {number}: counts", count_share, statistics[worst])
        )
        for table in measured * (_PASSES if number == n_rounds else 1):
            beliefs = table.correct(beliefs)
    return column.like_input(_draw(beliefs, measured))


def mismatch(statistics: list[Ints], beliefs: Floats, noise: float, codes: Ints) -> Floats:
    """Each table's L1 error, less the public error that measuring it would leave.

    One changed value moves two cells of a table by 1, and so its L1 error by at most 2.
    """
    errors = np.eye(beliefs.shape[1])[codes] - beliefs
    tables = (np.array([np.bincount(bins, column) for column in errors.T]) for bins in statistics)
    return np.array([np.abs(table).sum() - noise * table.size for table in tables])


def _measure(curator: Curator, name: str, share: float, bins: Ints) -> NoisyCounts:
    noisy = curator.counts(name, share, bins, int(bins.max()) + 1)
    return NoisyCounts.with_known_sizes(bins, noisy, count_variance(share * curator.epsilon))


def _statistics(X: Any, label: Ints) -> list[Ints]:
    """Public bins of the rows: each column alone, and crossed with the label."""
    if isinstance(numeric_encoder(X), TfidfVectorizer):
        raise ValueError("X must be a table; turn raw text into a few columns first.")
    if sparse.issparse(X):
        columns: Any = (pd.Series(column.toarray().ravel()) for column in sparse.csr_matrix(X.T))
    else:
        columns = (values for _, values in as_frame(X).items())
    binned = [_bin(values) for values in columns]
    crossed = [2 * bins + label for bins in binned]
    return [np.unique(bins, return_inverse=True)[1] for bins in [label, *binned, *crossed]]


def _bin(column: pd.Series) -> Ints:
    numbers = as_numbers(column)
    if numbers is None or column.nunique() <= _CATEGORY_BINS:
        codes, _ = as_categories(column)
        rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
        return np.minimum(rank[codes], _CATEGORY_BINS - 1)
    edges = np.nanquantile(numbers, np.arange(1, _NUMERIC_BINS) / _NUMERIC_BINS)
    return np.where(np.isnan(numbers), _NUMERIC_BINS, np.searchsorted(edges, numbers))


def _draw(beliefs: Floats, measured: list[NoisyCounts]) -> Ints:
    """This draw protects nothing. Seeding it from the releases makes the result theirs alone."""
    released = np.concatenate([table.counts.ravel() for table in measured])
    uniform = np.random.default_rng(released.view(np.uint32)).random((len(beliefs), 1))
    return (uniform > beliefs.cumsum(axis=1)[:, :-1]).sum(axis=1)
