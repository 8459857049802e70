"""Randomised response, and how to undo its law."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...counts.arrays import Floats, in_one_row_order
from ...features.containers import count_rows
from ...storage.state import stored
from ..curator import Curator
from ..declared import SensitiveColumn


@in_one_row_order
def randomize_sensitive_features(
    sensitive_features: Any,
    *,
    groups: Any,
    epsilon: float,
    accountant: Any = None,
    noise_seed: int | None = None,
) -> Any:
    """Randomise each person's group, so that the true one need never be stored.

    With K groups, each value is kept with chance e^ε / (e^ε + K − 1), and is otherwise replaced by
    another at random. Do this once for each person, and fit on the result with
    `PrivatePlugInClassifier(mechanism="local")` and the same `groups` and `epsilon`.

    Parameters
    ----------
    sensitive_features : array-like or DataFrame of n rows
        The true groups. Several columns count as one value.
    groups : list
        Every possible group, with tuples for several columns. It is required, since reading the
        groups from the data would reveal which occur. Include None if values can be missing.
    epsilon : float
        The privacy loss ε of this call. Smaller is more private, and noisier.
    accountant : PrivacyAccountant, default=None
        A budget that is charged `epsilon` each time.
    noise_seed : int, default=None
        Seeds the noise, for tests and benchmarks only. It voids the privacy promise.

    Returns
    -------
    ndarray, Series or DataFrame
        The randomised groups: a Series for a Series, a DataFrame for named columns, and otherwise
        an array.

    Raises
    ------
    BudgetError
        If `accountant` cannot pay `epsilon`.

    Examples
    --------
    >>> from fairlearn_plugin.privacy import randomize_sensitive_features
    >>> answers = randomize_sensitive_features(["f", "m", "f"], groups=["f", "m"], epsilon=1.0)
    >>> len(answers), set(answers) <= {"f", "m"}
    (3, True)
    """
    values = sensitive_features
    first = next(iter(values.values()), None) if isinstance(values, dict) else values
    if not np.iterable(first) or isinstance(first, str) or not count_rows(first):
        raise ValueError("sensitive_features must be a column with at least one row.")
    column = SensitiveColumn.declare(values, groups, count_rows(first))
    curator = Curator("randomize_sensitive_features", column, epsilon, accountant, noise_seed)
    return column.like_input(curator.responses("each row's group"))


@stored("response law")
@dataclass(frozen=True)
class ResponseLaw:
    epsilon: float
    n_groups: int

    @property
    def _keep(self) -> float:
        return float(1 / (1 + (self.n_groups - 1) * np.exp(-self.epsilon)))

    @property
    def _other(self) -> float:
        return float(self._keep * np.exp(-self.epsilon))

    @property
    def _contrast(self) -> float:
        return float(-self._keep * np.expm1(-self.epsilon))

    def undo(self, answered: Floats) -> Floats:
        """From chances, or indicators, of each answer to unbiased ones of each true group."""
        return (answered - self._other) / self._contrast

    @property
    def variance(self) -> float:
        """Of one undone indicator, averaged over the groups."""
        others = (self.n_groups - 1) * self._other * (1 - self._other)
        return (self._keep * (1 - self._keep) + others) / self.n_groups / self._contrast**2

    def probabilities(self, answered: Floats) -> Floats:
        clipped = self.undo(answered).clip(1e-6)
        return clipped / clipped.sum(axis=1, keepdims=True)


@stored("undone group model")
@dataclass(frozen=True)
class UndoneGroupModel:
    """A group model that learned the answers, turned into one for the true groups."""

    model: Any
    law: ResponseLaw

    def predict(self, X: Any, outcome: Floats) -> Floats:
        return self.law.probabilities(self.model.predict(X))
