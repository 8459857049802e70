"""Judge decisions against a policy, on rows that the rule never saw."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ..counts.arrays import Floats, Ints
from ..counts.groups import label_key
from ..counts.rates import SELECTION, Rate
from ..measure.intervals import (
    Shares,
    gap_limits,
    least_change,
    least_difference,
    least_sum,
    ratio_limits,
)
from ..policy.bounds import ROUNDING, largest_gap, smallest_ratio
from ..storage.state import stored
from .tally import Columns, Tally, columns_title

WITHIN, OUTSIDE, UNDECIDED = "within", "outside", "undecided"

# The figure, with its lower and upper limit.
Measured = tuple[float, float, float]


@stored("measurement")
@dataclass(frozen=True)
class Measurement:
    """One bound on one figure of a rate, and once it is measured, what was found.

    The `figure` is the "gap" or "ratio" between the groups of `by`; their "lowest" or "highest"
    rate; the largest "fall" from the plain rule; or a Moment's "excess", the most that `scale`
    times a group's or the overall rate lies above the other. `empty` names the groups that have
    no rate, and `exempt` those under `min_rows`. `labels` names the classes of the `rate`.
    An `obstacle` says why the figure cannot show that the bound holds.
    """

    figure: str
    rate: Rate
    asked: float
    by: Columns
    min_rows: int = 0
    scale: float = 1.0
    labels: tuple[Any, ...] = (0, 1)
    reached: float = np.nan
    low: float = np.nan
    high: float = np.nan
    empty: tuple[str, ...] = ()
    exempt: tuple[str, ...] = ()
    obstacle: str = ""

    @property
    def metric(self) -> str:
        return self.rate.title(self.labels)

    @property
    def is_floor(self) -> bool:
        """Whether the figure must be at least what was asked, and not at most."""
        return self.figure in ("ratio", "lowest")

    @property
    def is_parity(self) -> bool:
        """Whether it sets groups against each other."""
        return self.figure in ("gap", "ratio", "excess")

    def shortfall(self, value: float) -> float:
        return self.asked - value if self.is_floor else value - self.asked

    @property
    def verdict(self) -> str:
        shortfalls = np.array([self.shortfall(self.low), self.shortfall(self.high)])
        if (shortfalls > 0).all():
            return OUTSIDE
        is_clear = not (self.empty or self.obstacle)
        return WITHIN if (shortfalls <= 0).all() and is_clear else UNDECIDED

    @property
    def is_blocked(self) -> bool:
        """Whether it is undecided for a reason that more rows of the same kind would not mend."""
        return self.verdict == UNDECIDED and bool(self.empty or self.obstacle)

    def judged(self, tally: Tally) -> Ints:
        """The places of the groups that it compares, in a tally by its columns."""
        return np.flatnonzero([name not in self.exempt + self.empty for name in tally.groups])


def is_met(checks: Iterable[Measurement]) -> bool:
    """On the rows that were measured, whatever the population's figures are."""
    return all(check.shortfall(check.reached) <= ROUNDING for check in checks)


def verdict_of(checks: Iterable[Measurement]) -> str:
    verdicts = {check.verdict for check in checks}
    return OUTSIDE if OUTSIDE in verdicts else WITHIN if verdicts == {WITHIN} else UNDECIDED


def measure(
    checks: Sequence[Measurement],
    tally: Tally,
    confidence: float = 0.95,
    fitted: Tally | None = None,
) -> tuple[Measurement, ...]:
    """`min_rows` is counted in `fitted`, the rows that the rule was fitted on, if there are any."""
    miss = 1 - confidence
    marked = [with_exempt(each, tally, fitted or tally) for each in checks]
    # Any one can make the verdict "outside", so they share the chance of that mistake.
    return tuple(
        measure_groups(each, tally.by(each.by), miss / len(checks), miss) for each in marked
    )


def with_exempt(check: Measurement, tally: Tally, fitted: Tally) -> Measurement:
    if not check.min_rows:
        return check
    fitted = fitted.by(check.by)
    rows = fitted.table[:-1].sum(axis=2) @ check.rate.event
    sizes = dict(zip(map(label_key, fitted.cells), rows, strict=True))
    tally = tally.by(check.by)
    small = [sizes.get(label_key(cell), 0) < check.min_rows - 1e-9 for cell in tally.cells]
    return replace(check, exempt=tuple(compress(tally.groups, small)))


def measure_groups(
    check: Measurement, tally: Tally, miss_any: float, miss_all: float
) -> Measurement:
    """`tally` is by the check's columns."""
    shares = tally.shares(check.rate)
    empty = compress(tally.groups, shares.rows <= 0)
    check = replace(check, empty=tuple(name for name in empty if name not in check.exempt))
    kept = check.judged(tally)
    if len(kept) < (2 if check.is_parity else 1):
        return check
    if check.figure == "ratio" and shares.hits[kept].max() <= ROUNDING:
        why = "nobody was selected" if check.rate == SELECTION else f"every {check.metric} is 0"
        return replace(check, obstacle=f"there is no ratio: {why.replace('_', ' ')}")
    reached, low, high = _FIGURES[check.figure](check, tally, kept, miss_any, miss_all)
    if check.empty:  # Their rates could be anything.
        low, high = (0.0, high) if check.is_floor else (low, 1.0)
    return replace(check, reached=float(reached), low=float(low), high=float(high))


def _gap(check: Measurement, tally: Tally, kept: Ints, *misses: float) -> Measured:
    shares = tally.shares(check.rate).take(kept)
    low, high = gap_limits(shares, *misses)
    return largest_gap(shares.rate[None]), float(low), float(high)


def _ratio(check: Measurement, tally: Tally, kept: Ints, *misses: float) -> Measured:
    shares = tally.shares(check.rate).take(kept)
    low, high = ratio_limits(shares, *misses)
    return smallest_ratio(shares.rate[None]), float(low), float(high)


def _highest(
    check: Measurement, tally: Tally, kept: Ints, miss_any: float, miss_all: float
) -> Measured:
    shares = tally.shares(check.rate).take(kept)
    return shares.rate.max(), shares.low(miss_any / len(kept)).max(), shares.high(miss_all).max()


def _lowest(
    check: Measurement, tally: Tally, kept: Ints, miss_any: float, miss_all: float
) -> Measured:
    shares = tally.shares(check.rate).take(kept)
    return shares.rate.min(), shares.low(miss_all).min(), shares.high(miss_any / len(kept)).min()


def _excess(
    check: Measurement, tally: Tally, kept: Ints, miss_any: float, miss_all: float
) -> Measured:
    """The overall rate is split into the group's and the others', which are independent."""
    own = tally.shares(check.rate).take(kept)
    others = Shares(own.hits.sum() - own.hits, own.rows.sum() - own.rows)
    share, scale = own.rows / own.rows.sum(), check.scale
    of_own = np.array([scale - share, scale * share - 1])
    of_others = np.array([share - 1, scale * (1 - share)])
    low = least_sum([(of_own, own), (of_others, others)], miss_any / of_own.size)
    high = -least_sum([(-of_own, own), (-of_others, others)], miss_all)
    return (of_own * own.rate + of_others * others.rate).max(), low.max(), high.max()


def _fall(
    check: Measurement, tally: Tally, kept: Ints, miss_any: float, miss_all: float
) -> Measured:
    rate = check.rate
    if tally.plain is None:
        return np.nan, np.nan, np.nan
    kept = kept[tally.shares(rate, tally.plain).rows[kept] > 0]
    if not len(kept):
        return np.nan, np.nan, np.nan
    new, old = (tally.shares(rate, table).take(kept) for table in (tally.table, tally.plain))
    least: Callable[[Shares, Shares, float], Floats] = least_difference
    # The same people are in both rates, unless the rate is among those given some decision.
    if tally.moved is not None and rate.is_linear:
        moved = tally.shares(rate, tally.moved).take(kept)
        # Of many classes, a move between two that are both counted enters nothing.
        entering = np.minimum(moved.hits, new.hits - old.hits + moved.rows - moved.hits).clip(0)
        leaving = (old.hits + entering - new.hits).clip(0)
        new, old, least = Shares(entering, new.rows), Shares(leaving, new.rows), least_change
    worse, better = (old, new) if rate.sign > 0 else (new, old)
    low, high = least(worse, better, miss_any / len(kept)), -least(better, worse, miss_all)
    return (worse.rate - better.rate).max(), low.max(), high.max()


_FIGURES: dict[str, Callable[..., Measured]] = {
    "gap": _gap,
    "ratio": _ratio,
    "highest": _highest,
    "lowest": _lowest,
    "excess": _excess,
    "fall": _fall,
}


def mean_checks(runs: Sequence[Sequence[Measurement]]) -> tuple[Measurement, ...]:
    """Over splits. Their rows overlap, so the mean is given the precision of a single split."""
    return tuple(
        replace(
            same[0],
            reached=float(np.mean([each.reached for each in same])),
            low=float(np.mean([each.low for each in same])),
            high=float(np.mean([each.high for each in same])),
            empty=tuple(dict.fromkeys(name for each in same for name in each.empty)),
            exempt=tuple(dict.fromkeys(name for each in same for name in each.exempt)),
            obstacle=max(each.obstacle for each in same),
        )
        for same in zip(*runs, strict=True)
    )


def checks_frame(checks: Iterable[Measurement], names: Sequence[object]) -> pd.DataFrame:
    columns = ["by", "metric", "figure", "asked", "reached", "low", "high", "verdict"]
    rows = [
        [columns_title(names, c.by), *(getattr(c, name) for name in columns[1:])] for c in checks
    ]
    return pd.DataFrame(rows, columns=columns)
