"""How often `gap_interval_` covers the population's gap, and how wide it is."""

from dataclasses import asdict, dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from ..estimators.classifier import PlugInClassifier
from ..progress import tracked
from ..rules.arrays import Floats, Ints
from ..rules.bounds import largest_gap
from ..rules.criteria import CRITERIA

TOL = 0.02
_SHARES = {2: (0.7, 0.3), 5: (0.6, 0.25, 0.1, 0.04, 0.01)}
# Each group's features are normal around its own centre, and have this effect on the log-odds.
_CENTRES = np.array([[0.5, 0, 0], [-0.5, 1, 0], [0, -1, 1], [-0.8, 0, -1], [0.2, 1, 1]])
_SLOPES = np.array([1.5, -0.3, 0.5])
# The population is finite, so that its rates are exact sums.
_PEOPLE_IN_GROUP = 4000


@dataclass(frozen=True)
class Case:
    n_groups: int
    aware: bool
    constraints: str
    n_rows: int


@cache
def _people(n_groups: int) -> tuple[Floats, Floats, Ints]:
    """Everyone's features, risk and group. Each group is equally many, and is drawn by share."""
    groups = np.repeat(np.arange(n_groups), _PEOPLE_IN_GROUP)
    X = _CENTRES[groups] + np.random.default_rng(0).normal(size=(len(groups), 3))
    return X, expit(X @ _SLOPES - 0.8 + 0.3 * (groups % 2)), groups


def sample(n_groups: int, n_rows: int, seed: int) -> tuple[Floats, Ints, Ints]:
    X, risk, groups = _people(n_groups)
    rng = np.random.default_rng(seed)
    drawn = rng.choice(len(X), n_rows, p=np.take(_SHARES[n_groups], groups) / _PEOPLE_IN_GROUP)
    return X[drawn], (rng.random(n_rows) < risk[drawn]).astype(int), groups[drawn]


def true_gap(fitted: Any, n_groups: int, constraints: str) -> float:
    X, risk, groups = _people(n_groups)
    chances = fitted.predict_proba(X, sensitive_features=groups)
    shares = np.c_[1 - risk, risk][:, :, None] * chances[:, None, :]
    table = shares.reshape(n_groups, -1, 2, 2).sum(axis=1)
    return largest_gap(np.array([rate.of(table) for rate in CRITERIA[constraints].rates]))


def interval_runs(quick: bool) -> pd.DataFrame:
    """A row for each case and training set."""
    criteria = ("demographic_parity", "equal_opportunity", "equalized_odds")
    plan = product(_SHARES, (False, True), criteria[: 1 if quick else 3], (3000, 20_000))
    runs = list(product((Case(*each) for each in plan), range(1 if quick else 50)))
    return pd.DataFrame([_run(*run) for run in tracked(runs, "gap interval")])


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
