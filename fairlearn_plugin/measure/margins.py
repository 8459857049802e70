"""How far a figure on the tuning rows may be from the population's, found by simulation.

Tuning moves each group's rate on the tuning rows to where the bound wants it, so the noise in that
rate is left behind in the population. Any group may therefore lie furthest out, and the margin
holds for all of them at once. docs/guarantees.md has its coverage.
"""

from collections.abc import Sequence

import numpy as np

from ..counts.arrays import Floats
from ..counts.table import CountTable, Sampling
from ..policy.bounds import FALL, GAP, LOWEST, RATIO, ROUNDING
from .checks import Check

# The margin is then within about 2% of where endless draws would put it.
_N_DRAWS = 4000
# Among more groups than this, some are sure to have been lucky in the sample and some unlucky.
_MANY_GROUPS, _SURELY = 10, 0.01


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
        return _moves_of_the_worst(check, table, errors)
    if check.figure != RATIO:
        return check.figure_of(errors, table)
    rates = check.rates_in(table.counts)
    ratio, least, most = check.figure_of(rates, table), errors.min(axis=1), errors.max(axis=1)
    highest = (rates + errors).max(axis=1).clip(ROUNDING)
    return np.maximum(most - ratio * least, ratio * most - least) / highest


def _moves_of_the_worst(check: Check, table: CountTable, errors: Floats) -> Floats:
    """Another group must first catch up with the worst, though its distance is partly luck."""
    rates = check.rates_in(table.counts)
    own = -rates if check.figure == LOWEST else rates
    if check.figure == FALL:
        own = check.rate.sign * (check.plain_rates(table) - rates)
        errors = _of_changes(check, table, errors, own)
    return (np.abs(errors) - (own.max() - own) / 2).max(axis=1)


def _of_changes(check: Check, table: CountTable, errors: Floats, falls: Floats) -> Floats:
    """The same people are in both rates, so only those whose decision changes add any noise."""
    if table.moved is None or not check.rate.is_linear:
        return errors
    rates, sizes = check.rates_in(table.counts), check.sizes_in(table.counts)
    changed = (check.sizes_in(table.moved) / sizes).clip(0, 1)
    # The errors show how many rows a rate is worth, and two more of those are taken to change.
    spread = rates * (1 - rates) + errors.var(axis=0)
    variances = (changed - falls**2).clip(0) + 2 * errors.var(axis=0) / spread
    return errors * np.sqrt(variances / spread)


def least_gap(check: Check, table: CountTable) -> float:
    """The true rates are as far apart as their errors, less the gap that is seen.

    So with many groups, the gap among new people is surely wider than a small one that was tuned.
    """
    noise = table.noise
    if check.figure != GAP or len(check.groups) <= _MANY_GROUPS or not isinstance(noise, Sampling):
        return -np.inf
    errors = _errors(check, table, np.random.default_rng(0)) * noise.certainty**0.5
    seen = np.ptp(check.rates_in(table.counts))
    return float(np.quantile(np.ptp(errors, axis=1), _SURELY) - seen)
