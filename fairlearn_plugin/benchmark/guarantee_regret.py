"""Regret curves, the margin argument and sample complexity, on the default population."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tqdm import tqdm

from ..counts.arrays import Floats
from ..estimators.classifier import PlugInClassifier
from ..fit.models.default_model import unpenalised_logistic
from ..privacy import PrivatePlugInClassifier
from ..theory import BayesRule, Population, regret_curve, sample_complexity

POPULATION = Population()
COSTS = {
    "demographic_parity": {"trade_off": 0.5, "group_cost": 0.5},
    "equal_opportunity": {"trade_off": 0.2, "group_cost": 0.7},
}
MODELS = ("well specified", "private, epsilon 1", "misspecified")
_RADIUS = 0.05


def _plan(quick: bool) -> tuple[list[int], int]:
    return ([500, 5000], 2) if quick else ([500, 1500, 5000, 15_000, 50_000], 20)


def _logistic() -> LogisticRegression:
    # A penalty would inflate the regret of small samples, and so flatter its fall.
    return unpenalised_logistic()


def _skew(X: Floats) -> Floats:
    """Loses no information, but the log-odds are no longer linear in the columns."""
    return np.exp(3 * X)


def _classifier(model: str, constraints: str, aware: bool) -> Any:
    settings: dict[str, Any] = {"aware": aware, **COSTS[constraints]}
    if model == "misspecified":
        skewed = make_pipeline(FunctionTransformer(_skew), _logistic())
        return PlugInClassifier(skewed, constraints, **settings)
    if model == "well specified":
        return PlugInClassifier(_logistic(), constraints, **settings)
    return PrivatePlugInClassifier(
        _logistic(), constraints, epsilon=1.0, groups=[0, 1], noise_seed=0, **settings
    )


def regret_runs(quick: bool) -> pd.DataFrame:
    """A row for each score, model, size and training set."""
    sizes, n_repeats = _plan(quick)
    tables = [
        regret_curve(
            _classifier(model, constraints, aware), POPULATION, sizes=sizes, n_repeats=n_repeats
        ).assign(constraints=constraints, aware=aware, model=model)
        for constraints, aware, model in tqdm(list(product(COSTS, (False, True), MODELS)), "regret")
    ]
    return pd.concat(tables, ignore_index=True)


def summarize_regret(runs: pd.DataFrame) -> pd.DataFrame:
    """Mean regret at each size, and the factor by which it falls from the first to the last."""
    means = runs.pivot_table("regret", ["constraints", "aware", "model"], "n_rows", sort=False)
    return means.assign(fall=means.iloc[:, 0] / means.iloc[:, -1]).reset_index()


def summarize_bound(runs: pd.DataFrame) -> pd.DataFrame:
    columns = ["regret", "radius", "delta_prime", "margin_mass", "bound", "worst_regret"]
    covered = runs[runs["bound"].notna() & (runs["model"] == MODELS[0])]
    return covered.groupby("n_rows", as_index=False)[columns].mean()


def best_blind_opportunity() -> BayesRule:
    return POPULATION.bayes_rule_for(_classifier(MODELS[0], "equal_opportunity", aware=False))


def margin_runs(quick: bool) -> pd.DataFrame:
    """Why each node is decided unlike the Bayes rule, for blind equal opportunity with true π."""
    sizes, n_repeats = _plan(quick)
    runs = list(product(sizes, range(n_repeats)))
    best = best_blind_opportunity()
    return pd.DataFrame([_explain(best, *run) for run in tqdm(runs, "margin")])


def _explain(best: BayesRule, n_rows: int, seed: int) -> dict[str, Any]:
    X, y, group = POPULATION.sample(n_rows, seed)
    fitted = _classifier(MODELS[0], "equal_opportunity", aware=False)
    nodes, score = POPULATION.nodes, best.plane_score
    eta, by_group = fitted.fit(X, y, sensitive_features=group).estimate_probabilities(nodes)
    truth, estimate = np.array(best.probabilities(nodes)), np.array([eta, by_group[:, 1]])
    differs = (score(*truth) > 0) != (score(*estimate) > 0)
    outside = differs & ~score.in_margin(truth[0], truth[1], _RADIUS)
    accurate = np.abs(estimate - truth).max(axis=0) < _RADIUS
    return {
        "n_rows": n_rows,
        "seed": seed,
        "radius": _RADIUS,
        "regret": np.mean(differs * np.abs(score(*truth))),
        "disagreements": differs.sum(),
        "outside_margin": outside.sum(),
        "unexplained": (outside & accurate).sum(),
    }


def summarize_margin(runs: pd.DataFrame) -> pd.DataFrame:
    counts = dict.fromkeys(["disagreements", "outside_margin", "unexplained"], "sum")
    return runs.groupby(["n_rows", "radius"], as_index=False).agg({"regret": "mean", **counts})


def complexity_runs(quick: bool) -> pd.DataFrame:
    """Definition 3.4 for both models, at δ′ = 0.05 and δ = 0.1."""
    radii = (0.1,) if quick else (0.1, 0.05, 0.025)
    plan: dict[str, Any] = {"sizes": [500, 5000], "n_repeats": 10} if quick else {"n_repeats": 30}
    tables = []
    for target, radius in tqdm(list(product(("eta", "eta_bar"), radii)), "sample complexity"):
        found = sample_complexity(
            _logistic(),
            POPULATION,
            radius=radius,
            delta_prime=0.05,
            delta=0.1,
            target=target,
            **plan,
        )
        tables.append(found.table.assign(target=target, radius=radius, rows_needed=found.n_rows))
    return pd.concat(tables, ignore_index=True)


def summarize_complexity(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.groupby(["target", "radius"], sort=False, as_index=False)["rows_needed"].first()
