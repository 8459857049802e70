"""What a fitted rule records about each of its constraints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..counts.arrays import as_tuples
from ..measure.checks import measurable
from ..measure.measurement import Measurement, measure_checks
from ..policy.constraints import Constraint
from ..policy.parity import Parity
from ..policy.requirements import EXCESS, FALL, GAP, HIGHEST, LOWEST, RATIO
from ..storage.state import stored

_MEASURES = {
    GAP: "gap at most",
    RATIO: "ratio at least",
    EXCESS: "distance from the overall rate at most",
    LOWEST: "at least",
    HIGHEST: "at most",
    FALL: "harm at most",
}


@stored("check")
@dataclass(frozen=True)
class ConstraintResult:
    """`price` is how fast the objective rises as the constraint is loosened; 0 unless it binds.

    `left_out` names the groups with too few rows. The gaps and ratios are for a parity alone:
    `other_ratio` is its ratio as it would be with the other label positive. For a constraint on
    some of the columns, `by_group` holds each rate and group, with its plain value and this rule's.
    """

    constraint: Constraint
    measure: str
    asked: float | None
    reached: float | None
    price: float | None = None
    left_out: tuple[str, ...] = ()
    gap: float | None = None
    ratio: float | None = None
    gap_to_overall: float | None = None
    other_ratio: float | None = None
    by_group: tuple[tuple[str, str, float | None, float | None], ...] = ()


def result_of(
    constraint: Constraint, found: Measurement, price: float, knows_both: bool
) -> ConstraintResult:
    """`found` holds its checks. `knows_both` says that the groups of both labels are known."""
    worst, columns = found.worst, constraint._columns(found.table.layout)
    is_unbounded = isinstance(constraint, Parity) and not constraint._bound
    left_out = [c.describe(group) for c in found.checks if c.by == columns for group in c.exempt]
    others = tuple(
        replace(check, rate=replace(check.rate, label=0)) for check in found.as_figure(RATIO)
    )
    figures = {
        "asked": np.nan if is_unbounded else worst.asked,
        "reached": worst.reached,
        "gap": found.gap,
        "ratio": found.ratio,
        "gap_to_overall": max(found.figures(EXCESS), default=np.nan),
        "other_ratio": measure_checks(found.table, others).ratio if knows_both else np.nan,
    }
    return ConstraintResult(
        constraint,
        _MEASURES[worst.figure],
        price=price,
        left_out=tuple(dict.fromkeys(left_out)),
        by_group=() if constraint.by is None else tuple(dict.fromkeys(_by_group(found))),
        **{name: as_tuples(value) for name, value in figures.items()},
    )


def _by_group(found: Measurement) -> Iterator[tuple]:
    assert found.table.plain is not None
    for check in measurable(found.checks):
        rates = np.c_[check.rates_in(found.table.plain), check.rates_in(found.table.counts)]
        for group, before_and_after in zip(check.groups, as_tuples(rates), strict=True):
            yield check.metric, check.describe(group), *before_and_after


def results_table(results: Sequence[ConstraintResult]) -> pd.DataFrame:
    rows = [
        (
            repr(r.constraint),
            r.measure,
            r.asked,
            r.reached,
            bool(r.price),
            r.price,
            ", ".join(r.left_out),
        )
        for r in results
    ]
    columns = ["constraint", "measure", "asked", "reached", "binds", "price", "left_out"]
    types = {"asked": float, "reached": float, "binds": bool, "price": float}
    return pd.DataFrame(rows, columns=columns).astype(types)
