"""What a fitted rule records about each of its constraints."""

from dataclasses import dataclass, replace

import numpy as np

from ..counts.arrays import Floats, as_tuples
from ..counts.probabilities import Event
from ..policy.constraints import Constraint
from ..policy.panels import Context
from ..policy.parity import Parity, gap_of, ratio_of
from ..storage.state import stored


@stored("check")
@dataclass(frozen=True)
class Check:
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


def check(
    constraint: Constraint, table: Floats, context: Context, price: float, events: tuple[Event, ...]
) -> Check:
    reach = constraint.reach(table, context)
    asked, reached = as_tuples([reach.asked, reach.reached])
    found = Check(constraint, reach.measure, asked, reached, price, _left_out(constraint, context))
    if constraint.by is not None:
        found = replace(found, by_group=_by_group(constraint, table, context))
    if not isinstance(constraint, Parity):
        return found
    panels, values = constraint.panels(context), constraint.values(table, context)
    overall = [panel.rate.of(panel.tables(table).sum(axis=0)) for panel in panels]
    distances = [np.abs(each - mean).max() for each, mean in zip(values, overall, strict=True)]
    # Estimates of one label's groups say nothing of the other's.
    knows_both = not context.counts.is_estimate or np.abs(events).sum(axis=0).all()
    others = [replace(panel.rate, label=0).of(panel.tables(table)) for panel in panels]
    figures = {
        "gap": gap_of(values),
        "ratio": ratio_of(values),
        "gap_to_overall": max(distances, default=np.nan),
        "other_ratio": ratio_of(others) if knows_both and table.shape[1] == 2 else np.nan,
    }
    found = replace(found, **{name: as_tuples(value) for name, value in figures.items()})
    return found if constraint.bound else replace(found, asked=None)


def _by_group(constraint: Constraint, table: Floats, context: Context) -> tuple:
    assert context.plain is not None
    return as_tuples(
        [
            (panel.rate.title(context.layout.labels), panel.describe(at), before, after)
            for panel in constraint.panels(context)
            for at, (before, after) in enumerate(
                zip(panel.values(context.plain), panel.values(table), strict=True)
            )
        ]
    )


def _left_out(constraint: Constraint, context: Context) -> tuple[str, ...]:
    if not constraint.min_rows:
        return ()
    names = []
    for rate in constraint.rates_for(context.layout.labels):
        panels = context.panels(rate, constraint.by, constraint.min_rows)
        kept = {(panel.stratum, group) for panel in panels for group in panel.groups}
        for stratum, groups in context.layout.partition(constraint.by):
            where = "" if stratum is None else f" in stratum {stratum!r}"
            names += [f"{group!r}{where}" for group in groups if (stratum, group) not in kept]
    return tuple(dict.fromkeys(names))
