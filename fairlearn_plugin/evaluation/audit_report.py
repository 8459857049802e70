"""An audit in words: for a terminal, a notebook and a web page."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ..rules.bounds import smallest_ratio
from ..rules.criteria import SELECTION, Rate
from ..rules.notebook import notebook_html
from . import sections
from .audit_findings import AuditFindings, group_rates
from .glossary import glossary
from .page import Page, Part, items, paragraph, table
from .tally import Tally
from .wording import (
    aligned,
    capital,
    headline,
    percent,
    printable,
    rate_words,
    readable_checks,
    subject,
)

_WHO = "this decision process"


def _headline(result: AuditFindings) -> str:
    return headline(_WHO, result.measured, result.tally.names)


def _readable_rates(tally: Tally, rate: Rate, confidence: float) -> pd.DataFrame:
    rates = group_rates(tally, rate, confidence)
    ranges = [f"{percent(a)} to {percent(b)}" for a, b in rates[["low", "high"]].to_numpy()]
    counts = [f"{a:,.0f} of {b:,.0f}" for a, b in rates[["count", "rows"]].to_numpy()]
    return pd.DataFrame(
        {
            "By": rates["by"],
            "Group": rates["group"],
            "Measure": rate_words(rate, tally.labels),
            "People": counts,
            "Rate": rates["rate"].map(percent),
            "Likely range": np.where(rates["rate"].isna(), "–", ranges),
            "Ratio to highest": rates["ratio"].map(lambda r: "–" if np.isnan(r) else f"{r:.3f}"),
        }
    )


def _tables(result: AuditFindings) -> list[pd.DataFrame]:
    rates = [
        _readable_rates(result.tally.by(by), rate, result.confidence)
        for by in result.groupings
        for rate in result.rates
    ]
    return [readable_checks(result.measured, result.tally.names), pd.concat(rates)]


def _footer(result: AuditFindings) -> list[str]:
    labels = f"The positive decision is {result.pos_label!r}."
    if result.pos_label is None:
        labels = f"There are {len(result.tally.labels)} classes."
    return [
        f"{labels} Each end of a likely range holds with "
        f"at least {100 * result.confidence:g}% confidence.",
        *sections.doubts(result.measured, result.tally),
        *_other_decision(result),
    ]


def audit_text(result: AuditFindings) -> str:
    blocks = [[_headline(result)], *map(aligned, _tables(result)), _footer(result)]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks)


def audit_html(result: AuditFindings) -> str:
    return notebook_html(_headline(result), [*_tables(result), *_footer(result)])


def audit_page(result: AuditFindings, source: str, notes: list[str]) -> Page:
    tally, checks, notes = result.tally, result.measured, [*result.warnings, *notes]
    unknowns = [
        *sections.doubts(checks, tally),
        *_other_decision(result),
        *sections.standing_doubts(result.pos_label, result.has_labels),
    ]
    return Page(
        "Fairness audit",
        " · ".join(filter(None, [source, f"{tally.table.sum():,.0f} decisions"])),
        result.verdict,
        _headline(result),
        sections.evidence(checks, tally, len(notes)),
        {
            sections.GAINS: list(_gains(result)),
            sections.COST: _cost(result),
            sections.UNKNOWNS: [items(unknowns)],
            sections.NOTES: [items(notes)] if notes else [],
            "Every group's figures": list(_details(result)),
        },
        glossary(result.pos_label, result.confidence),
    )


def _gains(result: AuditFindings) -> Iterator[Part]:
    for by, rates in sections.shown_rates(result.measured, result.tally).items():
        tally = result.tally.by(by)
        yield from sections.class_shares(tally, rates) if len(tally.labels) > 2 else [_who(tally)]
        yield from (sections.rate_bars(tally, rate, result.confidence) for rate in rates)


def _who(tally: Tally) -> Part:
    overall = float(SELECTION.of(tally.table[:-1].sum(axis=0)))
    against = f"Overall, {percent(overall)} are selected. Here is each {tally.kind} beside that."
    change = SELECTION.of(tally.table[:-1]) - overall
    return paragraph(sections.winners(against, tally.groups, change))


def _cost(result: AuditFindings) -> list[Part]:
    unseen = (
        "An audit sees only the decisions made, so it cannot set an unmitigated model beside them."
    )
    if not result.has_labels:
        blind = "No true outcomes were given, so we cannot say how often the decisions are right"
        return [paragraph(f"{blind}, or whether they beat a constant rule.", unseen)]
    constant = sections.constant_table(result.tally.table)
    is_useful = sections.beats_constant(result.tally, constant)
    caution = "" if is_useful else "By that measure it is no better than a constant rule."
    return [*sections.cost(_WHO, result.tally, constant), paragraph(caution, unseen)]


def _other_decision(result: AuditFindings) -> Iterator[str]:
    """A ratio, unlike a gap, depends on which decision is counted."""
    for check in result.measured:
        if check.figure != "ratio" or check.rate != SELECTION or np.isnan(check.reached):
            continue
        tally = result.tally.by(check.by)
        judged = ~np.isin(tally.groups, check.exempt)
        other = smallest_ratio(replace(SELECTION, label=0).of(tally.table[:-1])[None, judged])
        if other < check.asked <= check.reached:
            yield (
                f"Counting the other decision instead, the ratio for the "
                f"{subject(check, result.tally.names)} is {other:.3f}, which is under the bound. "
                f"Check that “{result.pos_label}” is the benefit."
            )


def _details(result: AuditFindings) -> Iterator[Part]:
    for by in result.groupings:
        for rate in result.rates:
            yield _rates_table(result.tally.by(by), rate, result.confidence)


def _rates_table(tally: Tally, rate: Rate, confidence: float) -> Part:
    rates = _readable_rates(tally, rate, confidence).drop(columns=["By", "Measure"])
    return table(rates, capital(f"{rate_words(rate, tally.labels)} by {tally.title}"))
