"""The learned probabilities, and the score that a rule builds from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Floats, check_length, check_probabilities
from .criteria import ByLabel, Criterion

# A score this close to zero is a tie, whichever way rounding left it.
_TIE = 1e-13


@dataclass(frozen=True)
class Probabilities:
    """P(y=1 | x), and P(cell | x, y) for y=0 and y=1. A cell is a group within a stratum."""

    outcome: Floats
    given_negative: Floats
    given_positive: Floats

    @classmethod
    def of(cls, outcome: Floats, cells: Mapping[Any, Floats]) -> "Probabilities":
        """`cells` is keyed by label; a single entry serves for both."""
        either = next(iter(cells.values()))
        return cls(outcome, cells.get(0, either), cells.get(1, either))

    def joint(self, by_label: ByLabel) -> Floats:
        """The sum over labels of `by_label[y] * P(y, cell | x)`, with a column for each cell."""
        if by_label == (1, 1) and self.given_negative is self.given_positive:
            return self.given_positive
        outcome = self.outcome[:, None]
        if not by_label[0]:
            return by_label[1] * outcome * self.given_positive
        negative = by_label[0] * (1 - outcome) * self.given_negative
        return negative + by_label[1] * outcome * self.given_positive if by_label[1] else negative

    def effects(self, criterion: Criterion) -> Floats:
        """What deciding 1 adds to the numerator of each (rate, cell), in expectation."""
        blocks = [self.joint(rate.slope) for rate in criterion.rates]
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)


def linear_score(coefficients: Floats, outcome: Floats, effects: Floats) -> Floats:
    """`coefficients` holds the outcome's weight, the cost, and a multiplier for each effect."""
    score = coefficients[0] * outcome
    score -= coefficients[1]
    if coefficients[2:].any():
        score -= effects @ coefficients[2:]
    return score


def decide(score: Floats, tie_probability: float = 0.0) -> np.ndarray:
    if tie_probability:
        return (score > _TIE) + tie_probability * (np.abs(score) <= _TIE)
    return score > _TIE


def snap_ties(score: Floats) -> Floats:
    return np.where(np.abs(score) <= _TIE, 0.0, score)


def read_probabilities(scores: Any, group_proba: Any, criterion: Criterion) -> Probabilities:
    outcome = check_probabilities(scores, "scores")
    if outcome.ndim != 1:
        raise ValueError(
            f"scores must be one column of P(y=1 | x); got shape {outcome.shape}. "
            "From predict_proba, pass column 1."
        )
    if not isinstance(group_proba, Mapping):
        return Probabilities.of(outcome, {None: _read_cells(group_proba, len(outcome))})
    needed = (0, 1) if criterion.conditions == (None,) else criterion.conditions
    if not all(label in group_proba for label in needed):
        raise ValueError(
            f"group_proba must have the keys {list(needed)} for {criterion.name}, one array for "
            f"each label; got {list(group_proba)}."
        )
    cells = {label: _read_cells(group_proba[label], len(outcome)) for label in needed}
    if len({array.shape for array in cells.values()}) > 1:
        raise ValueError("group_proba's two arrays differ in shape; give each a column a group.")
    return Probabilities.of(outcome, cells)


def _read_cells(group_proba: Any, n_rows: int) -> Floats:
    cells = check_probabilities(group_proba, "group_proba")
    if cells.ndim != 2 or cells.shape[1] < 2:
        raise ValueError(
            "group_proba must have a column for each group, in sorted group order; "
            f"got shape {cells.shape}."
        )
    check_length(len(cells), "group_proba", n_rows)
    totals = cells @ np.ones(cells.shape[1])
    # Published proxy tables are rounded, so their rows miss 1 by a little.
    if totals.min() < 0.95 or totals.max() > 1.05:
        raise ValueError("Each row of group_proba must sum to 1; divide it by its sum.")
    return cells
