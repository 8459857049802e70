"""What stands in the way of "within" in an audit, whatever the groups' rates are."""

from dataclasses import replace

import numpy as np
from scipy.stats import fisher_exact

from ...counts.rates import SELECTION
from ...measure.intervals import Shares
from ..measurements import WITHIN, Measurement, measure, measure_groups
from ..reports.wording import reached, subject
from ..tally import Tally
from .findings import AuditFindings
from .outcomes import FALSE_ALARM


def with_obstacles(
    checks: tuple[Measurement, ...], tally: Tally, confidence: float
) -> tuple[Measurement, ...]:
    return tuple(
        _with_one_decision(_with_missing(each, tally, 1 - confidence, len(checks)), tally)
        for each in checks
    )


def _with_one_decision(check: Measurement, tally: Tally) -> Measurement:
    """The rows of the other decision may be absent. A precision does not need them."""
    by_decision = tally.table.sum(axis=(0, 1))
    if np.count_nonzero(by_decision) > 1 or not check.rate.is_linear or check.obstacle:
        return check
    label = tally.labels[by_decision.argmax()]
    return replace(check, obstacle=f"every row has the decision “{label}”")


def _with_missing(check: Measurement, tally: Tally, miss: float, n_checks: int) -> Measurement:
    """Widen the range by what the rows of no group could hide, if they are no random sample.

    Rows that are missing in the same proportions as the known ones move no rate. The surplus over
    those is given to the group that it would take furthest from the rest.
    """
    grouped, (counted, among) = tally.by(check.by), check.rate.terms
    sides = np.array([counted, among - counted])
    known, missing = (
        (sides * each).sum(axis=(1, 2)) for each in (grouped.table[:-1].sum(0), grouped.table[-1])
    )
    if np.isnan(check.reached) or not missing.any():
        return check
    if fisher_exact([known.round(), missing.round()]).pvalue >= FALSE_ALARM / n_checks:
        return check
    shares = missing / np.maximum(known + missing, 1)
    more, less = shares.argmax(), shares.argmin()
    surplus = missing[more] - missing[less] * known[more] / known[less]
    own, kept = grouped.shares(check.rate), check.judged(grouped)
    moved = Shares(own.hits + surplus * (more == 0), own.rows + surplus).take(kept)
    furthest = moved.high(miss).argmax() if more == 0 else moved.low(miss).argmin()
    table = grouped.table.copy()
    table[kept[furthest]] += table[-1] * sides[more] * surplus / missing[more]
    worst = measure_groups(check, replace(grouped, table=table), miss / n_checks, miss)
    if check.is_floor:
        widened = replace(check, low=min(check.low, worst.low))
    else:
        widened = replace(check, high=max(check.high, worst.high))
    if widened.verdict == check.verdict:
        return widened
    return replace(
        widened,
        obstacle=f"the {missing.sum():,.0f} people with no stated {grouped.title} fared "
        f"unlike the rest, and could take the {subject(check, tally.names)} past the bound",
    )


def require_benefit(result: AuditFindings) -> None:
    """For a positive label that only custom named: a yes, or a 1, may be a yes to rejection.

    Only a label such as ">50K" says what it is.
    """
    if result.verdict != WITHIN or str(result.pos_label).lstrip().startswith(">"):
        return
    ratios = [
        replace(each, rate=replace(SELECTION, label=0))
        for each in result.measured
        if each.rate == SELECTION and (each.figure == "ratio" or each.scale < 1)
    ]
    tally = result.tally
    for other in with_obstacles(
        measure(ratios, tally, result.confidence), tally, result.confidence
    ):
        if other.verdict != WITHIN:
            raise ValueError(
                f"The decision {tally.labels[1]!r} is within the bound, but {tally.labels[0]!r} is "
                f"{other.verdict}, with the {other.figure} {reached(other)}. Which decision is the "
                "benefit? Pass it as pos_label."
            )
