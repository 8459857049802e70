"""The tuning rows' probabilities, with the models that gave them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..rules.arrays import Floats, Ints
from ..rules.probabilities import Probabilities
from .calibration import Calibration
from .columns import column_names
from .cross_fitting import CrossFitted, Folds
from .rows import take_rows
from .scoring import Models, Scoring

# A block of tied scores that holds this share of a fold can move a rate visibly when it flips.
_LARGE_TIE = 0.02


@dataclass(frozen=True)
class ScoredRows:
    """`folds` is None if the refit gave the probabilities.

    `refit_probabilities` are the refit's on the same rows, and are needed only for tied scores.
    """

    probabilities: Probabilities
    refit: Scoring
    folds: Scoring | None
    fold_of_row: Ints
    refit_probabilities: Probabilities | None = None
    n_model_fits: int = 0


def has_large_ties(scores: Floats, fold_of_row: Ints, among: Any = slice(None)) -> bool:
    fold_size = len(scores) / (fold_of_row.max() + 1)
    blocks = pd.Series(scores[among] + 1j * fold_of_row[among]).value_counts(sort=False)
    return bool(blocks.max() >= max(5, _LARGE_TIE * fold_size))


def score_tuning_rows(
    X: Any,
    folds: Folds,
    outcome: CrossFitted,
    groups: Mapping[int | None, CrossFitted],
    calibration: Calibration | None,
    n_groups: int,
    known: Ints | None,
) -> ScoredRows:
    """`known` holds an aware rule's groups. If it is longer, the rows repeat to match it."""
    rows = np.arange(len(outcome.scores))
    rows = rows if known is None else np.resize(rows, len(known))
    whole = Models(1.0, outcome.refit, {label: part.refit for label, part in groups.items()})
    refit = Scoring((whole,), calibration, n_groups, column_names(X))
    cells = {label: part.scores[rows] for label, part in groups.items()}
    probabilities = refit.combine(outcome.scores[rows], cells, known)
    n_fits = sum(part.n_fits for part in (outcome, *groups.values()))
    if all(model is part.refit for part in (outcome, *groups.values()) for model in part.folds):
        return ScoredRows(probabilities, refit, None, 0 * rows, None, n_fits)
    members = tuple(
        Models(
            size / sum(folds.sizes),
            outcome.folds[at],
            {label: part.folds[at] for label, part in groups.items()},
        )
        for at, size in enumerate(folds.sizes)
    )
    fold_of_row, in_sample = np.repeat(np.arange(len(members)), folds.sizes), None
    if has_large_ties(outcome.scores, fold_of_row):
        ((_, in_sample),) = refit.probabilities(take_rows(X, folds.tuning_rows[rows]), known)
    fold_models = replace(refit, members=members)
    return ScoredRows(probabilities, refit, fold_models, fold_of_row[rows], in_sample, n_fits)
