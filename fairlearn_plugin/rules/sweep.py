"""The exact solver for one violated inequality: each row flips at one multiplier."""

from collections.abc import Iterator

import numpy as np

from .arrays import Floats, Ints
from .bounds import ROUNDING
from .probabilities import decide
from .problem import Candidate, Problem

# Flip points this close are one tie: a model's rounding could reorder them in another batch.
_SAME_FLIP = 1e-9
_SAMPLE_SIZE = 4096


def sweep(problem: Problem, direction: Floats, excess: float) -> list[Candidate]:
    """The rules just before and just after `direction @ rates` has fallen by `excess`.

    If no multiplier lowers it that far, they are the rules around the point that comes closest.
    """
    rows, flips, steps = _flipping_rows(problem, direction)
    closest, multipliers = np.inf, []
    for order, following in _sorted_prefixes(flips):
        points = np.append(flips[order], following)
        ends = np.flatnonzero(points[1:] > points[:-1] * (1 + _SAME_FLIP) + _SAME_FLIP)
        changes = problem.tally.row_effects(direction, rows[order]) * steps[order]
        left = np.maximum(excess + np.cumsum(changes)[ends], ROUNDING / 2)
        if len(ends):
            best = int(left.argmin())
            around = ends[max(best - 1, 0) : best + 1]
            closest, multipliers = left[best], list((points[around] + points[around + 1]) / 2)
        if closest < ROUNDING:
            break
    return [problem.evaluate(problem.coefficients(value * direction)) for value in multipliers]


def _flipping_rows(problem: Problem, direction: Floats) -> tuple[Ints, Floats, np.ndarray]:
    """The rows whose decision ever changes, the multiplier at which it does, and +1 or -1."""
    gain = problem.objective.gain(problem.outcome)
    price = problem.effects @ (direction * problem.effect_scale)
    selected = decide(gain)
    rows = np.flatnonzero((selected & (price > _SAME_FLIP)) | (~selected & (price < -_SAME_FLIP)))
    flips = gain[rows]
    flips /= price[rows]
    return rows, flips, 1 - 2 * selected[rows].astype(np.int8)


def _sorted_prefixes(flips: Floats) -> Iterator[tuple[Ints, float]]:
    """Ever longer runs of the earliest flips, each with a point that no later flip precedes.

    Most bounds are met early, so most rows are never sorted.
    """
    if len(flips) > _SAMPLE_SIZE:
        for cutoff in np.quantile(flips[:: len(flips) // _SAMPLE_SIZE], [0.1, 0.35]):
            early = np.flatnonzero(flips < cutoff)
            yield early[np.argsort(flips[early])], cutoff
    if len(flips):
        yield np.argsort(flips), 2 * flips.max() + 1
