"""What stands in the way of "within" in an audit, whatever the groups' rates are."""

from dataclasses import replace

import numpy as np
from scipy.stats import fisher_exact

from ...counts.rates import SELECTION
from ...counts.table import CountTable
from ...measure.checks import WITHIN, Check
from ...measure.intervals import Shares
from ...measure.measurement import Measurement, measure_checks, with_interval
from ...policy.bounds import RATIO
from ...text.diagnostic import Diagnostic
from ..reports.wording import reached, subject
from .outcomes import FALSE_ALARM


def with_obstacles(found: Measurement, confidence: float) -> Measurement:
    counted, n_checks = found.table, len(found.checks)
    widened = (_with_missing(each, counted, 1 - confidence, n_checks) for each in found.checks)
    return replace(found, checks=tuple(_with_one_decision(each, counted) for each in widened))


def _with_one_decision(check: Check, counted: CountTable) -> Check:
    """The rows of the other decision may be absent. A precision does not need them."""
    by_decision = counted.counts.sum(axis=(0, 1))
    if np.count_nonzero(by_decision) > 1 or not check.rate.is_linear or check.obstacle:
        return check
    label = counted.layout.labels[by_decision.argmax()]
    return replace(check, obstacle=f"every row has the decision “{label}”")


def _with_missing(check: Check, counted: CountTable, miss: float, n_checks: int) -> Check:
    """Widen the range by what the rows of no group could hide, if they are no random sample.

    Rows that are missing in the same proportions as the known ones move no rate. The surplus over
    those is given to the group that it would take furthest from the rest.
    """
    grouped, (hits, among) = counted.by(check.by), check.rate.terms
    sides = np.array([hits, among - hits])
    known, missing = (
        (sides * each).sum(axis=(1, 2)) for each in (grouped.counts[:-1].sum(0), grouped.counts[-1])
    )
    if np.isnan(check.reached) or not missing.any():
        return check
    if fisher_exact([known.round(), missing.round()]).pvalue >= FALSE_ALARM / n_checks:
        return check
    shares = missing / np.maximum(known + missing, 1)
    more, less = shares.argmax(), shares.argmin()
    surplus = missing[more] - missing[less] * known[more] / known[less]
    own = Shares.of(check.rate, check.by_group(counted.counts))
    moved = Shares(own.hits + surplus * (more == 0), own.rows + surplus)
    furthest = moved.high(miss).argmax() if more == 0 else moved.low(miss).argmin()
    counts, cell = counted.counts.copy(), (check.cells[furthest] or (-1,))[0]
    counts[cell] += grouped.counts[-1] * sides[more] * surplus / missing[more]
    worst = with_interval(check, replace(counted, counts=counts), miss / n_checks, miss)
    if check.is_floor:
        widened = replace(check, low=min(check.low, worst.low))
    else:
        widened = replace(check, high=max(check.high, worst.high))
    if widened.verdict == check.verdict:
        return widened
    return replace(
        widened,
        obstacle=f"the {missing.sum():,.0f} people with no stated {grouped.title} fared "
        f"unlike the rest, and could take the {subject(check)} past the bound",
    )


def require_benefit(found: Measurement, confidence: float) -> None:
    """For a positive label that only custom named: a yes, or a 1, may be a yes to rejection.

    Only a label such as ">50K" says what it is.
    """
    negative, positive = found.table.layout.labels[:2]
    if found.verdict != WITHIN or str(positive).lstrip().startswith(">"):
        return
    ratios = [
        replace(each, rate=replace(SELECTION, label=0))
        for each in found.checks
        if each.rate == SELECTION and (each.figure == RATIO or each.scale < 1)
    ]
    for other in with_obstacles(measure_checks(found.table, ratios, confidence), confidence).checks:
        if other.verdict != WITHIN:
            raise ValueError(
                Diagnostic(
                    "unnamed benefit",
                    "The decision {positive!r} is within the bound, but {negative!r} is "
                    f"{other.verdict}, with the {other.figure} {reached(other)}. Which decision is "
                    "the benefit?",
                    "Pass it as pos_label.",
                    {"positive": positive, "negative": negative},
                )
            )
