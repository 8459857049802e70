"""The count table, N[cell, label, decision], and where it comes from.

Every rate, objective and constraint is a function of this table. Its last cell holds the rows of
no known cell, which count for the objective and for no group.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from ..storage.state import stored
from .arrays import Floats, Ints, reciprocal
from .probabilities import Probabilities
from .rates import Rate


class Counts(ABC):
    """Gives the table of any decisions on the tuning rows."""

    is_estimate: ClassVar[bool]
    weights: Floats | None
    # Whether a weight is a number of rows, and not a row's importance.
    weights_are_rows: bool = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def sums(self, values: np.ndarray | None) -> Floats:
        """The sum of the rows' values in each [cell, label]. None counts the rows."""

    @abstractmethod
    def lookup(self, values: Floats, rows: Ints | slice) -> Floats:
        """Each row's entry in `values[cell, label]`."""

    @abstractmethod
    def take(self, rows: Ints) -> "Counts": ...

    @abstractmethod
    def _count_choices(self, choices: Ints) -> Floats: ...

    @cached_property
    def totals(self) -> Floats:
        """The weight in each [cell, label]."""
        return self.sums(self.weights)

    @cached_property
    def rows(self) -> Floats:
        """The number of rows of any weight in each [cell, label]."""
        if self.weights is None or self.weights_are_rows:
            return self.totals
        return self.sums(self.weights > 0)

    @property
    def label_shares(self) -> Floats:
        return self.totals.sum(axis=0) / self.totals.sum()

    def table(self, decisions: np.ndarray) -> Floats:
        """`decisions` holds each row's chance of 1, or with more labels its label or chances."""
        if decisions.ndim == 2:
            return np.stack([self.sums(self.weighted(each)) for each in decisions.T], axis=-1)
        if self.totals.shape[1] > 2:
            return self._count_choices(decisions)
        selected = self.sums(self.weighted(decisions))
        return np.stack([self.totals - selected, selected], axis=-1)

    def sizes(self, rates: Iterable[Rate]) -> Floats:
        """The weight of each rate's event (rows) in each cell but the last (columns)."""
        return np.array([self.totals[:-1] @ rate.event for rate in rates])

    def weighted(self, values: np.ndarray, rows: Ints | slice = slice(None)) -> np.ndarray:
        return values if self.weights is None else values * self.weights[rows]

    def effective_rows(self, events: Floats, cells: Floats) -> Floats:
        """How many equally weighted rows would be as precise, for each event in a sum of cells."""
        mass = (cells @ self.totals * events).sum(axis=1)
        if self.weights is None:
            return mass
        return mass**2 * reciprocal((cells @ self.sums(self.weights**2) * events).sum(axis=1))

    def _weights_of(self, rows: Ints) -> Floats | None:
        return None if self.weights is None else self.weights[rows]


@stored("true counts")
@dataclass(frozen=True, eq=False)
class TrueCounts(Counts):
    """Counts of the true cells and labels. A cell of -1 is the last one."""

    cells: Ints
    n_cells: int
    labels: np.ndarray
    weights: Floats | None = None
    n_labels: int = 2
    is_estimate = False

    @property
    def _shape(self) -> tuple[int, int]:
        return self.n_cells + 1, self.n_labels

    @cached_property
    def _codes(self) -> Ints:
        return np.where(self.cells < 0, self.n_cells, self.cells) * self.n_labels + self.labels

    def __len__(self) -> int:
        return len(self.cells)

    def sums(self, values: np.ndarray | None) -> Floats:
        flat = np.bincount(self._codes, values, np.prod(self._shape))
        return flat.astype(float).reshape(self._shape)

    def lookup(self, values: Floats, rows: Ints | slice) -> Floats:
        return values.ravel()[self._codes[rows]]

    def take(self, rows: Ints) -> "TrueCounts":
        weights = self._weights_of(rows)
        return replace(self, cells=self.cells[rows], labels=self.labels[rows], weights=weights)

    def _count_choices(self, choices: Ints) -> Floats:
        shape = (*self._shape, self._shape[1])
        flat = np.bincount(self._codes * shape[2] + choices, self.weights, np.prod(shape))
        return flat.astype(float).reshape(shape)


@stored("estimated counts")
@dataclass(frozen=True, eq=False)
class EstimatedCounts(Counts):
    """Expected counts, where a row's cell, or its label too, is only a probability."""

    beliefs: Probabilities
    weights: Floats | None = None
    weights_are_rows: bool = True
    is_estimate = True

    def __len__(self) -> int:
        return len(self.beliefs.outcome)

    @cached_property
    def _joint(self) -> Floats:
        """P(cell, label | x), with a column for each entry of `totals`."""
        labels = self.beliefs.by_label
        joint = np.empty((len(self), self.beliefs.n_cells + 1, labels.shape[1]))
        for label, cells in enumerate(self.beliefs.given):
            joint[:, :-1, label] = labels[:, [label]] * cells
            joint[:, -1, label] = labels[:, label] * (1 - cells.sum(axis=1))
        return joint.reshape(len(self), -1)

    def sums(self, values: np.ndarray | None) -> Floats:
        values = np.ones(len(self)) if values is None else values.astype(float, copy=False)
        return (values @ self._joint).reshape(-1, len(self.beliefs.given))

    def lookup(self, values: Floats, rows: Ints | slice) -> Floats:
        return self._joint[rows] @ values.ravel()

    def take(self, rows: Ints) -> "EstimatedCounts":
        return replace(self, beliefs=self.beliefs.take(rows), weights=self._weights_of(rows))

    def _count_choices(self, choices: Ints) -> Floats:
        n_labels, entries = self.totals.shape[1], (choices, np.arange(len(self)))
        chosen = sparse.csr_array(
            (self.weighted(np.ones(len(self))), entries), (n_labels, len(self))
        )
        return (chosen @ self._joint).T.reshape(-1, n_labels, n_labels)
