"""How often `confidence=` refuses, and how often a returned rule breaks its bound."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from ..estimators.classifier import PlugInClassifier
from ..exceptions import CertificationError
from ..policy.bounds import largest_gap, smallest_ratio
from ..policy.criteria import CRITERIA
from ..policy.limits import GroupLimit, Limit
from ..theory import Population

TOL, MIN_RATIO, CONFIDENCE = 0.05, 0.8, 0.9
_POPULATIONS = {share: Population(share) for share in (0.5, 0.2)}
_BUDGET, _LEAST_RECALL = (0.2, 0.3), 0.5


@dataclass(frozen=True)
class Case:
    """`method` is "certified", "mixture", "policy", "uncertified" or "threshold-optimizer".

    A "policy" is certified with two limits beside the parity, and a "mixture" with lots allowed.
    """

    method: str = "certified"
    constraints: str = "demographic_parity"
    bound: str = "tol"
    aware: bool = False
    minority_share: float = 0.5
    n_rows: int = 20_000

    @property
    def limits(self) -> list[Limit | GroupLimit]:
        budget = Limit("selection_rate", at_least=_BUDGET[0], at_most=_BUDGET[1])
        recall = GroupLimit("true_positive_rate", at_least=_LEAST_RECALL)
        return [budget, recall] if self.method == "policy" else []

    def classifier(self) -> Any:
        if self.method == "threshold-optimizer":
            return ThresholdOptimizer(
                estimator=LogisticRegression(), constraints=self.constraints, tol=TOL
            )
        return PlugInClassifier(
            LogisticRegression(),
            [self.constraints, *self.limits],
            tol=TOL if self.bound == "tol" else None,
            min_ratio=MIN_RATIO if self.bound == "min_ratio" else None,
            confidence=None if self.method == "uncertified" else CONFIDENCE,
            randomized=True if self.method == "mixture" else "auto",
            aware=self.aware,
        )


_KEYS = list(asdict(Case()))
_MAIN_CASES = (
    Case(),
    Case("uncertified"),
    Case("threshold-optimizer", aware=True),
    Case(minority_share=0.2),
    Case(aware=True),
    Case(bound="min_ratio"),
    Case(constraints="equal_opportunity"),
    Case(constraints="false_positive_rate_parity"),
    Case(constraints="equalized_odds"),
    Case(constraints="error_rate_parity"),
)
# The case nearest to the edge of what can be certified gets more runs.
_RUNS = {Case(constraints="equal_opportunity"): 200}
# The remaining criteria, and the slower cases. They get fewer runs.
_FURTHER_CASES = (
    Case("mixture"),
    Case("policy"),
    Case(constraints="false_negative_rate_parity"),
    Case(constraints="true_negative_rate_parity"),
    Case(constraints="equal_opportunity", n_rows=40_000),
    Case(constraints="equalized_odds", n_rows=40_000),
)
_SMALL_CASES = tuple(
    replace(case, n_rows=1000) for case in _MAIN_CASES if case.method == "certified"
)


def certification_runs(quick: bool) -> pd.DataFrame:
    """A row for each case and training set."""
    if quick:
        runs = [(case, seed) for case in _MAIN_CASES for seed in range(2)]
    else:
        runs = [(case, seed) for case in _MAIN_CASES for seed in range(_RUNS.get(case, 100))]
        runs += [(case, seed) for case in _FURTHER_CASES for seed in range(20)]
    return pd.DataFrame([_run(*run) for run in tqdm(runs, "certification")])


def rows_needed_runs(quick: bool) -> pd.DataFrame:
    """Offer too few rows, then a fresh sample of the size that the refusal asks for."""
    cases, seeds = (_SMALL_CASES[:2], range(2)) if quick else (_SMALL_CASES, range(1000, 1020))
    rows = []
    for case, seed in tqdm([(case, seed) for case in cases for seed in seeds], "rows needed"):
        row = _run(case, seed)
        if row["refused"]:
            retry = _run(replace(case, n_rows=row["rows_needed"]), seed + 1000)
            row |= {"retry_seed": retry["seed"], "retry_certified": float(not retry["refused"])}
        rows.append({"retry_seed": np.nan, "retry_certified": np.nan} | row)
    return pd.DataFrame(rows)


def _run(case: Case, seed: int) -> dict[str, Any]:
    population = _POPULATIONS[case.minority_share]
    X, y, group = population.sample(case.n_rows, seed)
    row = asdict(case) | {"seed": seed, "refused": False, "exceeded": False}
    row |= dict.fromkeys(["gap", "ratio", "selection_rate", "rows_needed"], np.nan)
    try:
        fitted = case.classifier().fit(X, y, sensitive_features=group)
    except CertificationError as error:
        return row | {"refused": True, "rows_needed": error.rows_needed}
    cells = population.cells(fitted)
    rates = cells._rates(CRITERIA[case.constraints])
    gap, ratio = largest_gap(rates), smallest_ratio(rates)
    exceeded = gap > TOL if case.bound == "tol" else ratio < MIN_RATIO
    selected = float(cells.selected.sum())
    if case.limits:
        recall = float(cells._rates(CRITERIA["equal_opportunity"]).min())
        exceeded |= recall < _LEAST_RECALL or not _BUDGET[0] <= selected <= _BUDGET[1]
    return row | {"gap": gap, "ratio": ratio, "selection_rate": selected, "exceeded": exceeded}


def summarize_certification(runs: pd.DataFrame) -> pd.DataFrame:
    """`refused` and `exceeded` are shares of all runs; the means are over the rules returned."""
    return runs.groupby(_KEYS, sort=False, as_index=False).agg(
        runs=("seed", "size"),
        refused=("refused", "mean"),
        exceeded=("exceeded", "mean"),
        mean_gap=("gap", "mean"),
        mean_ratio=("ratio", "mean"),
    )


def summarize_rows_needed(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.groupby(_KEYS[1:], sort=False, as_index=False).agg(
        runs=("seed", "size"),
        refused=("refused", "mean"),
        median_rows_needed=("rows_needed", "median"),
        then_certified=("retry_certified", "mean"),
    )
