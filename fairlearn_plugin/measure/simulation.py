"""An approximate 95% interval for the gap on new people. docs/guarantees.md has its coverage.

Tuning moves each group's rate on the tuning rows to where the bound wants it, so the noise in
that rate is left behind in the population. Any pair of groups may therefore be the furthest
apart, and both ends of the interval hold for all pairs at once.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from ..counts.arrays import Floats, reciprocal
from ..counts.rates import Rate
from ..policy.panels import Panel

_TAIL = 0.025
# The top of the interval is then within about 2% of where endless draws would put it.
_N_DRAWS = 4000
# Tuning stops a threshold just past a row that helps it, and the next row may be a whole row away.
_ROWS_LEARNED = 0.5


def gap_interval(panels: Sequence[Panel], table: Floats, squares: Floats) -> tuple[float, float]:
    """For the widest gap in any panel. `squares` is the count table with each weight squared."""
    rng, low, gaps = np.random.default_rng(0), 0.0, np.zeros(_N_DRAWS)
    n_pairs = sum(len(panel.groups) * (len(panel.groups) - 1) for panel in panels)
    for panel in panels:
        rates, errors, learned = _rates(panel, table, squares)
        # The low end must hold even where the true rates are equal, which draws never are.
        reach = -ndtri(2 * _TAIL / n_pairs) * np.hypot.outer(errors, errors)
        low = max(low, (np.subtract.outer(rates - learned, rates + learned) - reach).max())
        drawn = rates[:, None] + errors[:, None] * rng.standard_normal((len(rates), _N_DRAWS))
        highest = (drawn + learned[:, None]).max(axis=0).clip(max=1)
        gaps = np.maximum(gaps, highest - (drawn - learned[:, None]).min(axis=0).clip(min=0))
    return float(low), float(np.quantile(gaps, 1 - _TAIL))


def _rates(panel: Panel, table: Floats, squares: Floats) -> Floats:
    """Each group's rate, its standard error, and how much of it tuning may have learned."""
    counts = panel.tables(table)
    sizes = _effective_rows(panel.rate, counts, panel.tables(squares))
    # A hit and a miss are added, as by Agresti and Caffo, since a rate of 0 or 1 is not certain.
    rates = (np.nan_to_num(panel.rate.of(counts)) * sizes + 1) / (sizes + 2)
    found = np.array([rates, np.sqrt(rates * (1 - rates) / (sizes + 2)), _ROWS_LEARNED / sizes])
    # The groups' names must not decide which draws they get.
    return found[:, np.argsort(found[1] + found[0], kind="stable")]


def _effective_rows(rate: Rate, counts: Floats, squares: Floats) -> Floats:
    """How many equally weighted rows would be as precise.

    It is Kish's number, or fewer where the heavy rows are those with the rarer result.
    """
    rates, in_squares = np.nan_to_num([rate.of(counts), rate.of(squares)])
    spread = in_squares * (1 - rates) ** 2 + (1 - in_squares) * rates**2
    inflation = np.maximum(spread * reciprocal(rates * (1 - rates)), 1)
    return np.maximum(rate.size(counts) ** 2 * reciprocal(rate.size(squares)) / inflation, 1)
