"""The held-out figures that every evaluation reports."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ...counts.arrays import Bools, Floats
from ...counts.rates import Criterion
from ...metrics.rates import true_positive_rate
from ...metrics.scorer import measure_rates
from ...policy.bounds import largest_gap, smallest_ratio

TEST_SHARE = 0.3


def held_out_figures(
    criterion: Criterion,
    positive: Bools,
    chance: Floats,
    sensitive_features: Any,
    control_features: Any = None,
    weights: Floats | None = None,
    *,
    with_ratio: bool = False,
) -> dict[str, float]:
    correct = np.where(positive, chance, 1 - chance)
    recalls = [
        true_positive_rate(y, correct, weights) for y in np.array([positive, ~positive], float)
    ]
    rates = measure_rates(
        criterion, positive, chance, sensitive_features, control_features, weights
    )
    return {
        "accuracy": float(np.average(correct, weights=weights)),
        "balanced_accuracy": float(np.mean(recalls)),
        "gap": largest_gap(rates),
    } | ({"ratio": smallest_ratio(rates)} if with_ratio else {})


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
    for name in splits:
        mean, margin = splits[name].mean(), split_margin(splits[name])
        ends = (-np.inf, np.inf) if name == "objective" else (0, 1)
        low, high = np.clip([mean - margin, mean + margin], *ends)
        summary |= {name: mean, f"{name}_low": low, f"{name}_high": high}
    return summary
