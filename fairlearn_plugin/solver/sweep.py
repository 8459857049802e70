"""Exact searches along one direction, in which each row's decision flips at one point."""

from collections.abc import Callable, Iterator

import numpy as np

from ..counts.arrays import Floats, Ints
from ..policy.bounds import ROUNDING
from ..rule.scores import decide
from .system import Problem
from .tuning_set import Candidate, TuningSet

# Flip points this close are one tie: a model's rounding could reorder them in another batch.
_SAME_FLIP = 1e-9
_SAMPLE_SIZE = 4096


def sweep(problem: Problem, unit: Floats, excess: float) -> tuple[float, list[float]]:
    """The multiple of the prices `unit` that removes `excess`, and those just before and after.

    If none removes it, it is the point that comes closest.
    """
    multipliers, source = problem.multipliers(unit), problem.tuning.source
    rows, flips, steps = _flipping_rows(problem, multipliers)
    added = np.diff(problem.system.charges(multipliers))[..., 0]
    closest, crossing, found = np.inf, 0.0, []
    for order, following in _sorted_prefixes(flips):
        points = np.append(flips[order], following)
        ends = np.flatnonzero(points[1:] > points[:-1] * (1 + _SAME_FLIP) + _SAME_FLIP)
        changes = source.weighted(source.lookup(added, rows[order]), rows[order]) * steps[order]
        left = np.maximum(excess + np.cumsum(changes)[ends], ROUNDING / 2)
        if len(ends):
            best = int(left.argmin())
            around = ends[max(best - 1, 0) : best + 1]
            closest, found = left[best], list((points[around] + points[around + 1]) / 2)
            crossing = float(points[ends[best]])
        if closest < ROUNDING:
            break
    return crossing, found


def _flipping_rows(problem: Problem, multipliers: Floats) -> tuple[Ints, Floats, np.ndarray]:
    """The rows whose decision ever changes, the multiple at which it does, and +1 or -1."""
    gain = problem.tuning.score(problem.unpriced)
    price = problem.tuning.score(-problem.direction(multipliers))
    selected = decide(gain)
    rows = np.flatnonzero((selected & (price > _SAME_FLIP)) | (~selected & (price < -_SAME_FLIP)))
    flips = gain[rows]
    flips /= price[rows]
    return rows, flips, 1 - 2 * selected[rows].astype(np.int8)


def _sorted_prefixes(flips: Floats) -> Iterator[tuple[Ints, float]]:
    """Ever longer runs of the earliest flips, each with a point that no later flip precedes.

    Most bounds are met early, so most rows are never sorted, and none is sorted twice.
    """
    cutoffs = [2 * flips.max() + 1] if len(flips) else []
    if len(flips) > _SAMPLE_SIZE:
        cutoffs[:0] = np.quantile(flips[:: len(flips) // _SAMPLE_SIZE], [0.1, 0.35, 0.65])
    order, start = np.zeros(0, dtype=int), -np.inf
    for cutoff in cutoffs:
        added = np.flatnonzero((flips >= start) & (flips < cutoff))
        order, start = np.r_[order, added[np.argsort(flips[added])]], cutoff
        yield order, cutoff


def best_cost(tuning: TuningSet, curve: Callable[..., Floats]) -> float:
    """The threshold at which a function of the hits and the share selected is highest."""
    source, order = tuning.source, np.argsort(-tuning.probabilities.outcome)
    risks = np.r_[tuning.probabilities.outcome[order], -0.01]
    ends = np.flatnonzero(risks[:-1] - risks[1:] > _SAME_FLIP)
    labels = np.indices(source.totals.shape)[1].astype(float)
    hits, selected = (
        np.cumsum(source.weighted(source.lookup(values, order), order))[ends] / source.totals.sum()
        for values in (labels, np.ones_like(labels))
    )
    end = ends[curve(hits, selected, source.label_shares[1]).argmax()]
    return float(risks[end] + risks[end + 1]) / 2


class LineSearch:
    """Improve a rule on the true groups and labels, one rate's multiplier at a time.

    A small group's true rates are far from what the models expect. Prices alone then miss the
    cheap ways to meet the bound, and it drags every other group down. For an aware rule, where
    each multiplier moves one group, this search finds the best thresholds exactly.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self._moves = problem, []
        # Smallest groups first, since their multipliers have furthest to go.
        for unit in np.eye(len(problem.system.rates))[np.argsort(problem.system.effective_rows)]:
            direction = problem.direction(unit)
            direction /= np.abs(direction).max() or 1
            effects = problem.tuning.score(-direction)
            # A row that the multiplier hardly moves would flip only at absurd values.
            rows = np.flatnonzero(np.abs(effects) > 1e-4)
            self._moves.append((direction, rows, effects[rows]))
        self.n_rows_sorted = sum(len(rows) for _, rows, _ in self._moves) + len(problem.tuning)

    def improve(self, start: Candidate, prices: Floats) -> Candidate:
        """Raise the Lagrangian at these prices."""
        problem, source = self._problem, self._problem.tuning.source
        gains = problem.objective.worth / (problem.scale * source.totals.sum())
        added = np.diff(gains - problem.system.charges(problem.multipliers(prices)))[..., 0]
        worth = source.weighted(source.lookup(added))
        if problem.tuning.row_profits is not None:
            worth += problem.tuning.row_profits / problem.scale
        coefficients, score = start.coefficients.copy(), problem.tuning.score(start.coefficients)
        for direction, rows, effects in self._moves:
            step = _best_step(score[rows] / effects, worth[rows] * np.sign(effects))
            coefficients += step * direction
            score[rows] -= step * effects
        return problem.tuning.evaluate(coefficients)


def _best_step(flips: Floats, worth: Floats) -> float:
    """The step that maximises the total worth of the rows whose flip point lies above it."""
    if not len(flips):
        return 0.0
    order = np.argsort(-flips)
    points = np.r_[flips[order[0]] + 0.01, flips[order], flips[order[-1]] - 0.01]
    is_gap = points[:-1] - points[1:] > 100 * _SAME_FLIP * (1 + np.abs(points[1:]))
    best = np.where(is_gap, np.r_[0, np.cumsum(worth[order])], -np.inf).argmax()
    return float(points[best] + points[best + 1]) / 2
