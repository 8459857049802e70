"""An audit in words: for a terminal, a notebook and a web page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd

from ...counts.layout import Columns
from ...counts.rates import SELECTION, Rate
from ...counts.table import CountTable
from ...measure.checks import Check
from ...measure.measurement import Measurement, measure_checks
from ...text.document import Document, Part, items, paragraph, table
from ..reports import sections
from ..reports.glossary import glossary
from ..reports.withholding import HIDDEN, LEAST_SHOWN, are_few, shareable, without_few
from ..reports.wording import (
    capital,
    headline,
    kind_of,
    percent,
    rate_words,
    readable_checks,
    subject,
)
from .deciding_groups import reason, rests_on_few
from .findings import NOT_STATED, AuditFindings, group_rates, included, tabulated

_WHO = "this decision process"


def audit_headline(result: AuditFindings, to_share: bool = False) -> str:
    why = partial(
        reason, counted=result._found.table, confidence=result.confidence, to_share=to_share
    )
    return headline(_WHO, result._found, why)


def _readable_rates(rates: pd.DataFrame, measure: str) -> pd.DataFrame:
    ranges = [f"{percent(a)} to {percent(b)}" for a, b in rates[["low", "high"]].to_numpy()]
    counts = [f"{a:,.0f} of {b:,.0f}" for a, b in rates[["count", "rows"]].to_numpy()]
    return pd.DataFrame(
        {
            "By": rates["by"],
            "Group": rates["group"].where(
                rates["included"] | (rates["group"] == NOT_STATED),
                rates["group"] + sections.LEFT_OUT,
            ),
            "Measure": measure,
            "People": counts,
            "Rate": rates["rate"].map(percent),
            "Likely range": np.where(rates["rate"].isna(), "–", ranges),
            "Ratio to highest": rates["ratio"].map(lambda r: "–" if np.isnan(r) else f"{r:.3f}"),
        }
    )


def _footer(result: AuditFindings) -> list[str]:
    labels = f"The positive decision is {result.pos_label!r}."
    if result.pos_outcome is not None:
        labels += f" The positive outcome is {result.pos_outcome!r}."
    if result.pos_label is None:
        labels = f"There are {len(result._found.table.layout.labels)} classes."
    return [
        f"{labels} Each end of a likely range holds with "
        f"at least {100 * result.confidence:g}% confidence.",
        *sections.doubts(result._found),
        *_other_decision(result),
    ]


def describe_audit(result: AuditFindings) -> Document:
    """With every figure, for whoever ran it."""
    found, labels = result._found, result._found.table.layout.labels
    rates = [
        _readable_rates(group_rates(found, by, rate, result.confidence), rate_words(rate, labels))
        for by, rate in tabulated(found)
    ]
    tables = table(readable_checks(found.checks)), table(pd.concat(rates))
    return Document(audit_headline(result), [*tables, *map(paragraph, _footer(result))])


def audit_page(result: AuditFindings, source: str, notes: list[str]) -> Document:
    """For sharing, so without the figures that rest on a handful of people."""
    found, notes = result._found, [*result.warnings, *notes]
    hidden = [each for each in found.checks if rests_on_few(each, found.table)]
    unknowns = [
        *sections.doubts(found),
        *_other_decision(result, hidden),
        *sections.standing_doubts(result.pos_label, result.has_labels),
    ]
    return Document(
        audit_headline(result, to_share=True),
        sections.evidence(found, len(notes), hidden),
        "Fairness audit",
        " · ".join(filter(None, [source, f"{found.table.counts.sum():,.0f} decisions"])),
        result.verdict,
        {
            sections.GAINS: [*_gains(found, result.confidence), sections.withheld(found)],
            sections.COST: _cost(result),
            sections.UNKNOWNS: [items(unknowns)],
            sections.NOTES: [items(notes)] if notes else [],
            "Every group's figures": [_rates_table(result, *each) for each in tabulated(found)],
        },
        glossary(result.pos_label, result.confidence, result.pos_outcome),
    )


def _gains(found: Measurement, confidence: float) -> Iterator[Part]:
    for by, rates in sections.shown_rates(found).items():
        counted = without_few(found.table, by)
        judged = [*compress(found.table.by(by).layout.groups, included(found, by, rates[0]))]
        counted = counted.keeping(np.flatnonzero([g in judged for g in counted.layout.groups]))
        if counted.layout.groups:
            is_many = len(counted.layout.labels) > 2
            yield from sections.class_shares(counted, rates) if is_many else [_who(counted)]
        yield from (sections.rate_bars(found, by, rate, confidence) for rate in rates)


def _who(counted: CountTable) -> Part:
    overall = float(SELECTION.of(counted.counts[:-1].sum(axis=0)))
    against = (
        f"Of the groups that are compared, {percent(overall)} are selected. Here is each "
        f"{kind_of(counted)} beside that."
    )
    change = SELECTION.of(counted.counts[:-1]) - overall
    return paragraph(sections.winners(against, counted.group_names, change))


def _cost(result: AuditFindings) -> list[Part]:
    unseen = (
        "An audit sees only the decisions made, so it cannot set an unmitigated model beside them."
    )
    if not result.has_labels:
        blind = "No true outcomes were given, so we cannot say how often the decisions are right"
        return [paragraph(f"{blind}, or whether they beat a constant rule.", unseen)]
    counted = without_few(result._found.table, ())
    if not counted.layout.groups:
        return [paragraph(unseen)]
    constant = counted.constant().counts
    is_useful = sections.beats_constant(counted, constant)
    caution = "" if is_useful else "By that measure it is no better than a constant rule."
    return [*sections.cost(_WHO, counted, constant), paragraph(caution, unseen)]


def _other_decision(result: AuditFindings, hidden: Sequence[Check] = ()) -> Iterator[str]:
    """A ratio, unlike a gap, depends on which decision is counted."""
    for check in (each for each in result._found.checks if each not in hidden):
        if check.figure != "ratio" or check.rate != SELECTION or np.isnan(check.reached):
            continue
        reversed_check = replace(check, rate=replace(SELECTION, label=0))
        other = measure_checks(result._found.table, [reversed_check]).ratio
        if other < check.asked <= check.reached:
            yield (
                f"Counting the other decision instead, the ratio for the "
                f"{subject(check)} is {other:.3f}, which is under the bound. "
                f"Check that “{result.pos_label}” is the benefit."
            )


def _rates_table(result: AuditFindings, by: Columns, rate: Rate) -> Part:
    counted, measure = (
        result._found.table.by(by),
        rate_words(rate, result._found.table.layout.labels),
    )
    rates = group_rates(
        result._found, by, rate, result.confidence, shareable(result._found.table, by, rate)
    )
    shown = _readable_rates(rates, measure).drop(columns=["By", "Measure"])
    is_hidden = are_few(rate.size(counted.counts))[: len(shown)]
    shown.loc[is_hidden, "Rate":] = HIDDEN
    shown.loc[is_hidden, "People"] = f"under {LEAST_SHOWN}"
    return table(shown, capital(f"{measure} by {counted.title}"))
