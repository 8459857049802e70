"""The held-out figures that every evaluation reports."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..metrics.scorer import measure_gap
from ..rules.arrays import Bools, Floats
from ..rules.criteria import Criterion

FIGURES = ("accuracy", "balanced_accuracy", "gap")
TEST_SHARE = 0.3


def held_out_figures(
    criterion: Criterion, positive: Bools, chance: Floats, sensitive_features: Any
) -> dict[str, float]:
    correct = np.where(positive, chance, 1 - chance)
    recalls = [correct[rows].mean() if rows.any() else np.nan for rows in (positive, ~positive)]
    return {
        "accuracy": float(correct.mean()),
        "balanced_accuracy": float(np.mean(recalls)),
        "gap": measure_gap(criterion, positive, chance, sensitive_features),
    }


def split_margin(values: pd.Series) -> float:
    """Half a 95% interval for the mean over splits.

    The splits share rows, so the usual variance is too small; this is Nadeau and Bengio's.
    """
    # A few splits can tie by chance, which is not certainty.
    if len(values) < 2 or np.isclose(values.std(), 0):
        return np.nan
    inflation = 1 / len(values) + TEST_SHARE / (1 - TEST_SHARE)
    return float(stats.t.ppf(0.975, len(values) - 1) * values.std() * np.sqrt(inflation))


def mean_figures(splits: pd.DataFrame) -> dict[str, float]:
    summary: dict[str, float] = {}
    for name in FIGURES:
        mean, margin = splits[name].mean(), split_margin(splits[name])
        low, high = np.clip([mean - margin, mean + margin], 0, 1)
        summary |= {name: mean, f"{name}_low": low, f"{name}_high": high}
    return summary
