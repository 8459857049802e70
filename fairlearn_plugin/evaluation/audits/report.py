"""An audit in words: for a terminal, a notebook and a web page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ...counts.rates import SELECTION, Rate
from ...policy.bounds import smallest_ratio
from ...text.notebook import notebook_html
from ...text.showing import printable
from ..measurements import Measurement
from ..reports import sections
from ..reports.glossary import glossary
from ..reports.page import Page, Part, items, paragraph, table
from ..reports.withholding import HIDDEN, LEAST_SHOWN, are_few, shareable, without_few
from ..reports.wording import (
    aligned,
    capital,
    headline,
    percent,
    rate_words,
    readable_checks,
    subject,
)
from ..tally import Columns, Tally
from .deciding_groups import reason, rests_on_few
from .findings import NOT_STATED, AuditFindings

_WHO = "this decision process"


def audit_headline(result: AuditFindings, to_share: bool = False) -> str:
    why = partial(reason, tally=result.tally, confidence=result.confidence, to_share=to_share)
    return headline(_WHO, result.measured, why)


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


def _tables(result: AuditFindings) -> list[pd.DataFrame]:
    rates = [
        _readable_rates(result.group_rates(by, rate), rate_words(rate, result.tally.labels))
        for by in result.groupings
        for rate in result.rates
    ]
    return [readable_checks(result.measured, result.tally.names), pd.concat(rates)]


def _footer(result: AuditFindings) -> list[str]:
    labels = f"The positive decision is {result.pos_label!r}."
    if result.pos_outcome is not None:
        labels += f" The positive outcome is {result.pos_outcome!r}."
    if result.pos_label is None:
        labels = f"There are {len(result.tally.labels)} classes."
    return [
        f"{labels} Each end of a likely range holds with "
        f"at least {100 * result.confidence:g}% confidence.",
        *sections.doubts(result.measured, result.tally),
        *_other_decision(result),
    ]


def audit_text(result: AuditFindings) -> str:
    blocks = [[audit_headline(result)], *map(aligned, _tables(result)), _footer(result)]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks)


def audit_html(result: AuditFindings) -> str:
    return notebook_html(audit_headline(result), [*_tables(result), *_footer(result)])


def audit_page(result: AuditFindings, source: str, notes: list[str]) -> Page:
    tally, checks, notes = result.tally, result.measured, [*result.warnings, *notes]
    hidden = [each for each in checks if rests_on_few(each, tally)]
    unknowns = [
        *sections.doubts(checks, tally),
        *_other_decision(result, hidden),
        *sections.standing_doubts(result.pos_label, result.has_labels),
    ]
    return Page(
        "Fairness audit",
        " · ".join(filter(None, [source, f"{tally.table.sum():,.0f} decisions"])),
        result.verdict,
        audit_headline(result, to_share=True),
        sections.evidence(checks, tally, len(notes), hidden),
        {
            sections.GAINS: [*_gains(result), sections.withheld(checks, tally)],
            sections.COST: _cost(result),
            sections.UNKNOWNS: [items(unknowns)],
            sections.NOTES: [items(notes)] if notes else [],
            "Every group's figures": list(_details(result)),
        },
        glossary(result.pos_label, result.confidence, result.pos_outcome),
    )


def _gains(result: AuditFindings) -> Iterator[Part]:
    for by, rates in sections.shown_rates(result.measured, result.tally).items():
        tally = without_few(result.tally, by)
        judged = np.array(result.tally.by(by).groups)[result.included(by, rates[0])]
        tally = tally.keeping(np.flatnonzero(np.isin(tally.groups, judged)))
        if tally.cells:
            is_many = len(tally.labels) > 2
            yield from sections.class_shares(tally, rates) if is_many else [_who(tally)]
        for rate in rates:
            yield sections.rate_bars(result.tally, by, rate, result.measured, result.confidence)


def _who(tally: Tally) -> Part:
    overall = float(SELECTION.of(tally.table[:-1].sum(axis=0)))
    against = (
        f"Of the groups that are compared, {percent(overall)} are selected. Here is each "
        f"{tally.kind} beside that."
    )
    change = SELECTION.of(tally.table[:-1]) - overall
    return paragraph(sections.winners(against, tally.groups, change))


def _cost(result: AuditFindings) -> list[Part]:
    unseen = (
        "An audit sees only the decisions made, so it cannot set an unmitigated model beside them."
    )
    if not result.has_labels:
        blind = "No true outcomes were given, so we cannot say how often the decisions are right"
        return [paragraph(f"{blind}, or whether they beat a constant rule.", unseen)]
    tally = without_few(result.tally, ())
    if not tally.cells:
        return [paragraph(unseen)]
    constant = sections.constant_table(tally.table)
    is_useful = sections.beats_constant(tally, constant)
    caution = "" if is_useful else "By that measure it is no better than a constant rule."
    return [*sections.cost(_WHO, tally, constant), paragraph(caution, unseen)]


def _other_decision(result: AuditFindings, hidden: Sequence[Measurement] = ()) -> Iterator[str]:
    """A ratio, unlike a gap, depends on which decision is counted."""
    for check in (each for each in result.measured if each not in hidden):
        if check.figure != "ratio" or check.rate != SELECTION or np.isnan(check.reached):
            continue
        tally = result.tally.by(check.by)
        judged = check.judged(tally)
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
            yield _rates_table(result, by, rate)


def _rates_table(result: AuditFindings, by: Columns, rate: Rate) -> Part:
    tally, measure = result.tally.by(by), rate_words(rate, result.tally.labels)
    rates = result.group_rates(by, rate, shareable(result.tally, by, rate))
    shown = _readable_rates(rates, measure).drop(columns=["By", "Measure"])
    is_hidden = are_few(rate.size(tally.table))[: len(shown)]
    shown.loc[is_hidden, "Rate":] = HIDDEN
    shown.loc[is_hidden, "People"] = f"under {LEAST_SHOWN}"
    return table(shown, capital(f"{measure} by {tally.title}"))
