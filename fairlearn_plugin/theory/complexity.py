"""An empirical estimate of the sample complexity of Definition 3.4."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..counts.arrays import Floats, check_number
from ..storage.state import PlainState
from .population import Population
from .repeats import check_population, draw_seeds, read_sizes

_SIZES = tuple(250 * 2**step for step in range(9))


@dataclass(frozen=True, eq=False)
class SampleComplexity(PlainState):
    """How many rows a model needed, as `sample_complexity` returns it.

    Attributes
    ----------
    n_rows : int or None
        The smallest size tried from which every size succeeds, or None if the largest fails.
    table : DataFrame
        A row for each fit: `n_rows`, `seed`, the `error_mass` on which the model is off by the
        radius or more, and whether that is `accurate` enough.
    """

    __module__ = "fairlearn_plugin.theory"

    n_rows: int | None
    table: pd.DataFrame


def sample_complexity(
    estimator: Any,
    population: Population,
    *,
    radius: float,
    delta_prime: float,
    delta: float,
    target: str = "eta",
    sizes: Iterable[int] = _SIZES,
    n_repeats: int = 40,
    random_state: Any = 0,
) -> SampleComplexity:
    """Estimate how many rows a model needs to learn a probability.

    This is m((ε, δ′), δ) of the paper's Definition 3.4. A size succeeds if, in a share 1 − δ of its
    training sets, the model is off by `radius` or more on at most δ′ of the population.

    Parameters
    ----------
    estimator : classifier
        The model, which needs `predict_proba`. It is cloned for each fit.
    population : Population
        The population that the rows are drawn from.
    radius : float
        ε, the error allowed in the probability, between 0 and 1.
    delta_prime : float
        δ′, the share of the population on which the error may be larger, between 0 and 1.
    delta : float
        δ, the share of training sets that may fail, between 0 and 1.
    target : {"eta", "eta_bar"}, default="eta"
        What to learn: P(y=1 | x), or P(a=1 | x, y=1). The second is fitted on the positive rows,
        but sizes count all rows.
    sizes : list of int, default=(250, 500, 1000, 2000, 4000, 8000, 16000, 32000, 64000)
        The numbers of training rows, each at least 50.
    n_repeats : int, default=40
        How many training sets of each size to draw, at least 1/δ.
    random_state : int or generator, default=0
        Seeds the sampling.

    Returns
    -------
    SampleComplexity
        The smallest size that is enough, and every fit's error.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from fairlearn_plugin.theory import Population, sample_complexity
    >>> sample_complexity(
    ...     LogisticRegression(), Population(), radius=0.05, delta_prime=0.05, delta=0.2,
    ...     sizes=[100, 10_000], n_repeats=5,
    ... ).n_rows
    10000
    """
    check_population(population)
    radius = check_number(radius, "radius", 0, 1, ends="()")
    delta_prime = check_number(delta_prime, "delta_prime", 0, 1, ends="()")
    seeds = draw_seeds(n_repeats, random_state)
    _check_repeats(len(seeds), check_number(delta, "delta", 0, 1, ends="()"))
    _check_model(estimator, target)
    nodes = population.nodes
    truth = population.eta(nodes) if target == "eta" else population.eta_bar(nodes)

    def error_mass(size: int, seed: int) -> float:
        estimate = _estimate(estimator, target, population.sample(size, seed), nodes)
        return float(np.mean(np.abs(estimate - truth) >= radius))

    runs = [(size, seed, error_mass(size, seed)) for size in read_sizes(sizes) for seed in seeds]
    table = pd.DataFrame(runs, columns=["n_rows", "seed", "error_mass"])
    table["accurate"] = table["error_mass"] <= delta_prime
    return SampleComplexity(_smallest_size(table, delta), table)


def _check_repeats(n_repeats: int, delta: float) -> None:
    if n_repeats < 1 / delta:
        raise ValueError(
            f"n_repeats={n_repeats} cannot show a failure rate of delta={delta:g}; pass "
            f"n_repeats={np.ceil(1 / delta):.0f} or more."
        )


def _check_model(estimator: Any, target: Any) -> None:
    if target not in ("eta", "eta_bar"):
        raise ValueError(f"target must be 'eta' or 'eta_bar'; got {target!r}.")
    if not hasattr(estimator, "predict_proba"):
        raise ValueError("estimator has no predict_proba; wrap it in CalibratedClassifierCV.")


def _estimate(estimator: Any, target: str, sample: tuple, nodes: Floats) -> Floats:
    X, y, group = sample
    X, labels = (X, y) if target == "eta" else (X[y == 1], group[y == 1])
    if len(np.unique(labels)) < 2:
        return np.full(len(nodes), float(labels.any()))
    return clone(estimator).fit(X, labels).predict_proba(nodes)[:, 1]


def _smallest_size(table: pd.DataFrame, delta: float) -> int | None:
    failures = (~table["accurate"]).groupby(table["n_rows"]).mean()
    # A lucky small size must not count when a larger one fails.
    enough = failures.index[failures[::-1].cummax()[::-1] <= delta]
    return int(enough[0]) if len(enough) else None
