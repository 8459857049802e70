"""How often `gap_interval_` covers the population's gap, and how wide it is."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from ..counts.arrays import Floats, Ints
from ..estimators.classifier import PlugInClassifier
from ..exceptions import InfeasibleError
from ..policy.bounds import largest_gap
from ..policy.criteria import CRITERIA
from .five_groups import BASE_RATES, SHARES, centres, five_groups

TOL = 0.02
_POINTS = 2048


@dataclass(frozen=True)
class Case:
    n_groups: int
    aware: bool
    constraints: str
    n_rows: int


def sample(n_groups: int, n_rows: int, seed: int) -> tuple[Floats, Ints, Ints]:
    """People from the largest `n_groups` of the five groups."""
    rng, shares = np.random.default_rng(seed), SHARES[:n_groups]
    groups = rng.choice(n_groups, n_rows, p=shares / shares.sum())
    labels = (rng.random(n_rows) < BASE_RATES[groups]).astype(int)
    X = centres(groups, labels)
    return X + rng.normal(size=X.shape), labels, groups


@cache
def _points() -> Floats:
    """Evenly spread over each group and label in turn."""
    return five_groups(0, _POINTS).X.to_numpy()


def true_gap(fitted: Any, n_groups: int, constraints: str) -> float:
    groups = np.repeat(np.arange(n_groups), 2 * _POINTS)
    chances = fitted.predict_proba(_points()[: len(groups)], sensitive_features=groups)
    label_shares = np.c_[1 - BASE_RATES, BASE_RATES][:n_groups, :, None]
    table = label_shares * chances.reshape(n_groups, 2, _POINTS, 2).mean(axis=2)
    return largest_gap(np.array([rate.of(table) for rate in CRITERIA[constraints].rates]))


def interval_runs(quick: bool) -> pd.DataFrame:
    """A row for each case and training set, unless a group was too small to be fitted."""
    criteria = ("demographic_parity", "equal_opportunity", "equalized_odds")
    plan = product((2, 5), (False, True), criteria[: 1 if quick else 3], (2000, 8000))
    runs = list(product((Case(*each) for each in plan), range(1 if quick else 25)))
    found = []
    for run in tqdm(runs, "gap interval"):
        with suppress(InfeasibleError):
            found.append(_run(*run))
    return pd.DataFrame(found)


def _run(case: Case, seed: int) -> dict[str, Any]:
    X, y, groups = sample(case.n_groups, case.n_rows, seed)
    fitted = PlugInClassifier(LogisticRegression(), case.constraints, tol=TOL, aware=case.aware)
    low, high = fitted.fit(X, y, sensitive_features=groups).gap_interval_
    gap = true_gap(fitted, case.n_groups, case.constraints)
    figures = {"tuning_gap": fitted.gap_, "true_gap": gap, "low": low, "high": high}
    return asdict(case) | {"seed": seed, **figures, "covered": low <= gap <= high}


def summarize_interval(runs: pd.DataFrame) -> pd.DataFrame:
    """Over the criteria. `top_gap` is the true gap that one run in forty exceeds."""
    return runs.groupby(["n_groups", "aware", "n_rows"], sort=False, as_index=False).agg(
        runs=("seed", "size"),
        covered=("covered", "mean"),
        mean_low=("low", "mean"),
        mean_high=("high", "mean"),
        mean_gap=("true_gap", "mean"),
        top_gap=("true_gap", lambda gaps: gaps.quantile(0.975)),
    )
