"""The rates, each a row of one table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..storage.state import stored
from .arrays import Bools, Floats

# A rate is the share of `counted` among `among`. Each formula gives that pair from three facts
# about a row: it has the label, it is decided so, and its decision is right.
_FORMULAS: dict[str, Callable[[Bools, Bools, Bools], tuple[Any, Any]]] = {
    "selection_rate": lambda has, decided, right: (decided, True),
    "true_positive_rate": lambda has, decided, right: (decided, has),
    "false_negative_rate": lambda has, decided, right: (~decided, has),
    "false_positive_rate": lambda has, decided, right: (decided, ~has),
    "true_negative_rate": lambda has, decided, right: (~decided, ~has),
    "error_rate": lambda has, decided, right: (~right, True),
    "accuracy": lambda has, decided, right: (right, True),
    "precision": lambda has, decided, right: (has, decided),
    "true_positive_share": lambda has, decided, right: (has & decided, True),
}
# What a constraint may name. An error rate goes by accuracy, and the share is part of a precision.
METRICS = tuple(name for name in _FORMULAS if name not in ("error_rate", "true_positive_share"))
# Any other rate is better when it is higher, for `WorstGroup`, `NoHarm` and the warnings.
_LOWER_IS_BETTER = {"false_negative_rate", "false_positive_rate", "error_rate"}


@stored("rate")
@dataclass(frozen=True)
class Rate:
    """A rate of `label`, one of `n_labels`. Of two labels, 1 is always the positive one.

    `given` narrows it to the rows that have that label.
    """

    name: str
    label: int = 1
    n_labels: int = 2
    given: int | None = None

    @cached_property
    def terms(self) -> tuple[Floats, Floats]:
        """The numerator and the denominator, as weights on each [label, decision]."""
        labels, decisions = np.indices((self.n_labels, self.n_labels))
        facts = labels == self.label, decisions == self.label, labels == decisions
        counted, among = _FORMULAS[self.name](*facts)
        among = among * (
            np.ones(labels.shape) if self.given is None else 1.0 * (labels == self.given)
        )
        return counted * among, among

    @property
    def is_linear(self) -> bool:
        """Whether the denominator is the same whatever is decided."""
        return self.name != "precision"

    @property
    def parts(self) -> tuple["Rate", ...]:
        """The rate itself, or for a precision, the two linear rates whose ratio it is."""
        names = [self.name] if self.is_linear else ["true_positive_share", "selection_rate"]
        return tuple(replace(self, name=name) for name in names)

    @property
    def event(self) -> Floats:
        """1 for each label whose rows the rate is measured on."""
        return self.terms[1].max(axis=1)

    @property
    def base(self) -> Floats:
        """The numerator of a row of each label that is decided 0."""
        return self.terms[0][:, 0]

    @property
    def slope(self) -> Floats:
        """What deciding 1 instead adds to that."""
        return self.terms[0][:, 1] - self.base

    @property
    def sign(self) -> int:
        """1 if a higher rate is better for a group, and -1 if a lower one is."""
        return -1 if self.name in _LOWER_IS_BETTER else 1

    def title(self, labels: Sequence[Any]) -> str:
        """The name, with its class unless that is the positive one of two."""
        if self.name == "accuracy" or (self.n_labels == 2 and self.label == 1):
            return self.name
        among = "" if self.given is None else f" among {labels[self.given]}"
        return f"{self.name} of {labels[self.label]}{among}"

    def size(self, counts: Floats) -> Floats:
        """The denominator, for counts whose last two axes are [label, decision]."""
        return (counts * self.terms[1]).sum(axis=(-2, -1))

    def hits(self, counts: Floats) -> Floats:
        """The numerator."""
        return (counts * self.terms[0]).sum(axis=(-2, -1))

    def of(self, counts: Floats) -> Floats:
        """The rate, which is NaN where the denominator is empty."""
        size, hits = self.size(counts), self.hits(counts)
        return np.divide(hits, size, out=np.full(size.shape, np.nan), where=size > 0).clip(0, 1)


SELECTION = Rate("selection_rate")
TRUE_POSITIVE = Rate("true_positive_rate")
FALSE_NEGATIVE = Rate("false_negative_rate")
FALSE_POSITIVE = Rate("false_positive_rate")
TRUE_NEGATIVE = Rate("true_negative_rate")
ERROR = Rate("error_rate")


def selections(n_labels: int) -> tuple[Rate, ...]:
    """The share decided each class; of two, the positive one says it all."""
    return tuple(Rate(SELECTION.name, at, n_labels) for at in range(n_labels == 2, n_labels))


def accuracy(counts: Floats) -> float:
    """Of everyone in a count table."""
    return float(counts.sum(axis=0).trace() / counts.sum())
