"""An approximate margin for new people, from the rows that a rule was tuned on.

Tuning moves each group's rate on those rows to where the bound wants it, so the noise in that rate
is left behind in the population. Any group may therefore lie furthest out, and the margin must
hold for all of them at once. docs/guarantees.md has its coverage.
"""

from collections.abc import Sequence

import numpy as np

from ..counts.arrays import Floats
from ..counts.table import CountTable
from ..policy.bounds import ROUNDING
from ..policy.requirements import RATIO
from .checks import Check

# The margin is then within about 2% of where endless draws would put it.
_N_DRAWS = 4000


def simulated_margin(checks: Sequence[Check], table: CountTable, miss: float = 0.05) -> float:
    """How far the figure of any of these checks may be off. They share their kind of figure."""
    if not checks:
        return np.nan
    rng = np.random.default_rng(0)
    moves = [_moves(check, table, _errors(check, table, rng)) for check in checks]
    return min(float(np.quantile(np.max(moves, axis=0), 1 - miss)), 1.0)


def _errors(check: Check, table: CountTable, rng: np.random.Generator) -> Floats:
    """Draws of the true rates less those in the table, with a column for each group."""
    assert table.noise is not None
    mean, covariance = table.noise.errors(check.rate, check.cells, table.counts)
    # The groups' names must not decide which draws they get, so the factor is by eigenvalue.
    variances, axes = np.linalg.eigh(covariance)
    axes *= (
        np.where(axes.T @ (1 + check.rates_in(table.counts)) < 0, -1, 1) * variances.clip(0) ** 0.5
    )
    return mean + rng.standard_normal((_N_DRAWS, len(mean))) @ axes.T


def _moves(check: Check, table: CountTable, errors: Floats) -> Floats:
    """The most that each draw could move the figure, whichever groups lie furthest out."""
    if not check.is_parity:
        return np.abs(errors).max(axis=1)
    if check.figure != RATIO:
        return check.figure_of(errors, table)
    rates = check.rates_in(table.counts)
    ratio, least, most = check.figure_of(rates, table), errors.min(axis=1), errors.max(axis=1)
    highest = (rates + errors).max(axis=1).clip(ROUNDING)
    return np.maximum(most - ratio * least, ratio * most - least) / highest
