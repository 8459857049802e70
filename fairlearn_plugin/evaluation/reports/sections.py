"""The sections that the reports share, each written from a tally and its checks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...counts.arrays import Floats
from ...counts.rates import ERROR, SELECTION, Rate, selections
from ...measure.intervals import Shares
from ...policy.bounds import ROUNDING
from ...policy.goals import WorstGroup
from ..measurements import UNDECIDED, Measurement, measure
from ..tally import Columns, Tally
from . import withholding
from .page import Bar, Part, paragraph, table
from .withholding import HIDDEN, are_few, shareable, without_few
from .wording import (
    amount,
    capital,
    describe_objective,
    listed,
    percent,
    points,
    rate_words,
    readable_checks,
    subject,
)

GAINS, COST, UNKNOWNS = "Who gains and who loses", "Cost", "What the data cannot tell"
NOTES = "Warnings and notes"
LEFT_OUT = " (left out)"
AT_THE_BOUND = (
    "A model is fitted to go right up to its bound, so “undecided” is the usual verdict. To "
    "show that it is within a bound, fit it to a stricter one."
)
# A gain in accuracy below this is not worth a model, however many rows confirm it.
LEAST_GAIN = 0.005
# A smaller change than this is left to the tables.
_NOTABLE = 0.005
_FEW_ROWS = 100


def evidence(
    checks: Sequence[Measurement], tally: Tally, n_notes: int, hidden: Sequence[Measurement] = ()
) -> list[Part]:
    parts = [table(readable_checks(checks, tally.names, hidden))] if checks else []
    if n_notes:
        parts.append(Part("link", f"Read the warnings and notes ({n_notes}) too.", data=NOTES))
    return parts


def shown_rates(checks: Sequence[Measurement], tally: Tally) -> dict[Columns, list[Rate]]:
    """The rates that the checks are about, for each set of columns that they name."""
    shown: dict[Columns, list[Rate]] = {}
    for by, rate in dict.fromkeys((c.by, c.rate) for c in checks if c.by):
        shown.setdefault(by, []).append(rate)
    return shown or {tally.all_columns: list(selections(len(tally.labels)))}


def rate_bars(
    whole: Tally,
    by: Columns,
    rate: Rate,
    checks: Sequence[Measurement],
    confidence: float | None = 0.95,
) -> Part:
    """Beside the plain rule's, if that is known. Estimated counts get no `confidence`."""
    grouped = whole.by(by)
    tally = shareable(whole, by, rate) if confidence else grouped
    tables = [tally.table] if tally.plain is None else [tally.plain, tally.table]
    rows = grouped.shares(rate).rows
    series = [_bars(tally.shares(rate, each), rows, confidence) for each in tables]
    caption = capital(f"{rate_words(rate, tally.labels)} by {tally.title}.")
    caption += " Each thin line is a likely range." if confidence else ""
    key = [] if tally.plain is None else ["unmitigated", "this model"]
    exempt = [each.exempt for each in checks if (each.by, each.rate) == (by, rate)] or [()]
    names = [name + LEFT_OUT * all(name in each for each in exempt) for name in tally.groups]
    return Part("bars", caption, key, bars=list(zip(names, zip(*series, strict=True), strict=True)))


def _bars(shares: Shares, all_rows: Floats, confidence: float | None) -> Iterator[Bar]:
    for at in range(len(shares.rows)):
        one = shares.take(at)
        if one.rows <= ROUNDING:
            yield Bar(0, HIDDEN if are_few(all_rows[at]) else "no rows")
        elif confidence is None:
            yield Bar(float(one.rate), percent(float(one.rate)))
        else:
            low, high = one.low((1 - confidence) / 2), one.high((1 - confidence) / 2)
            yield Bar(float(one.rate), percent(float(one.rate)), float(low), float(high))


def gains(
    checks: Sequence[Measurement], tally: Tally, confidence: float | None = 0.95
) -> list[Part]:
    """Against the plain rule, for each set of columns."""
    parts = []
    for by, rates in shown_rates(checks, tally).items():
        grouped = without_few(tally, by) if confidence else tally.by(by)
        if tally.benefit is None:
            parts += class_shares(grouped, rates)
        elif grouped.plain is not None:
            change = SELECTION.of(grouped.table[:-1]) - SELECTION.of(grouped.plain[:-1])
            against = f"Here is what changes from the unmitigated model for each {grouped.kind}."
            parts += [
                paragraph(winners(against, grouped.groups, change), *_worsened(grouped, rates))
            ]
            parts += [table(_changes(grouped, change))]
        parts += [rate_bars(tally, by, rate, checks, confidence) for rate in rates]
    return [*parts, withheld(checks, tally)] if confidence else parts


def withheld(checks: Sequence[Measurement], tally: Tally) -> Part:
    sizes = [tally.rows, *(each.rate.size(tally.table) for each in checks)]
    return paragraph(withholding.NOTE * any(are_few(each).any() for each in sizes))


def class_shares(tally: Tally, rates: list[Rate]) -> list[Part]:
    """Where no class is known to be the benefit, a change is neither gain nor loss."""
    rows, n_labels = [], len(tally.labels)
    for rate in (Rate(SELECTION.name, at, n_labels) for at in range(n_labels)):
        shares = rate.of(tally.table[:-1])
        cells = list(map(percent, shares))
        if tally.plain is not None:
            changes = shares - rate.of(tally.plain[:-1])
            cells = [f"{a} ({points(b, '+')})" for a, b in zip(cells, changes, strict=True)]
        rows.append(cells)
    shown = pd.DataFrame(np.transpose(rows), columns=[f"“{label}”" for label in tally.labels])
    shown.insert(0, "People", people(tally.rows))
    shown.insert(0, capital(tally.title) + " ", tally.groups)
    opening = f"Here is the share of each {tally.kind} that is given each class"
    beside = "." if tally.plain is None else ", with the change from the unmitigated model."
    return [paragraph(opening + beside, *_worsened(tally, rates)), table(shown)]


def winners(against: str, groups: list[str], change: Floats) -> str:
    """`change` is that in each group's selection rate."""
    change = np.nan_to_num(change)
    clauses = []
    for sign, verb, direction in ((1, "gain", "more"), (-1, "lose", "less")):
        order = [at for at in np.argsort(-sign * change) if sign * change[at] > _NOTABLE]
        if not order:
            clauses.append(f"no group {verb}s as much as half a point")
            continue
        size = points(abs(change[order[0]]))
        who = listed([groups[at] for at in order])
        verb, most = (verb, "up to ") if len(order) > 1 else (f"{verb}s", "")
        clauses.append(f"{who} {verb}, being selected {direction} often by {most}{size}")
    return " ".join([against, *(capital(f"{clause}.") for clause in clauses)])


def _worsened(tally: Tally, rates: list[Rate]) -> Iterator[str]:
    """A group can be selected more often and still be served worse."""
    for rate in rates:
        if rate.name == SELECTION.name or tally.plain is None:
            continue
        falls = np.nan_to_num(rate.sign * (rate.of(tally.plain[:-1]) - rate.of(tally.table[:-1])))
        names = [tally.groups[at] for at in np.argsort(-falls) if falls[at] > _NOTABLE]
        if names:
            size = f"{'up to ' if len(names) > 1 else ''}{points(falls.max())}"
            yield f"The {rate_words(rate, tally.labels)} gets worse for {listed(names)}, by {size}."


def _changes(tally: Tally, change: Floats) -> pd.DataFrame:
    columns = {capital(tally.title) + " ": tally.groups, "People": people(tally.rows)}
    if tally.moved is not None:
        losing, gaining = tally.moved[:-1].sum(axis=1).T / np.maximum(tally.rows, 1e-300)
        columns["Newly selected"] = list(map(percent, gaining))
        columns["No longer selected"] = list(map(percent, losing))
    return pd.DataFrame(columns | {"Net change": [points(each, "+") for each in change]})


def people(counts: Floats) -> list[str]:
    return [f"{count:z,.0f}" for count in counts]


def accuracy(table: Floats) -> float:
    return 1 - float(replace(ERROR, n_labels=table.shape[1]).of(table.sum(axis=0)))


def constant_table(table: Floats, decision: int | None = None) -> Floats:
    """The same people, all given one decision: by default their commoner label."""
    decision = int(table.sum(axis=(0, 2)).argmax()) if decision is None else decision
    return table.sum(axis=2, keepdims=True) * np.eye(table.shape[2])[decision]


def beats_constant(tally: Tally, constant: Floats) -> bool:
    """Whether it is more accurate by `LEAST_GAIN`, and by more than sampling explains."""
    moved = (tally.table - constant).clip(0)
    loss = _accuracy_loss(replace(tally, plain=constant, moved=moved))
    return loss.reached < -LEAST_GAIN and loss.high < 0


def does_better(objective: Any, value: float, rival: float) -> bool:
    """The worst group's false rate is the one objective that is better low."""
    sign = Rate(objective.metric).sign if isinstance(objective, WorstGroup) else 1
    return sign * (value - rival) > LEAST_GAIN * max(abs(rival), 1e-6)


def _accuracy_loss(tally: Tally) -> Measurement:
    error = replace(ERROR, n_labels=len(tally.labels))
    return measure([Measurement("fall", error, 0.0, ())], tally)[0]


def cost(who: str, tally: Tally, constant: Floats | None) -> list[Part]:
    """There is no `constant` under another objective, by which the two must be compared."""
    ours = accuracy(tally.table)
    sentences = [capital(f"{who} has an accuracy of {percent(ours)}.")]
    if tally.plain is not None:
        loss, spread = _accuracy_loss(tally), ""
        if tally.moved is not None:
            low, high = (-loss.high, -loss.low) if loss.reached < 0 else (loss.low, loss.high)
            spread = f" (likely range {points(low).removesuffix(' points')} to {points(high)})"
        side = "above" if loss.reached < 0 else "below"
        sentences.append(
            f"That is {points(abs(loss.reached))} {side} the unmitigated model{spread}."
        )
    if constant is not None:
        lead = ours - accuracy(constant)
        side = "above" if lead >= 0 else "below"
        sentences.append(f"It is {points(abs(lead))} {side} the best constant rule.")
    rules = {"unmitigated": tally.plain, who: tally.table, "best constant": constant}
    known = {name: each for name, each in rules.items() if each is not None}
    columns = {"Rule": list(known), "Accuracy": [percent(accuracy(t)) for t in known.values()]}
    if len(tally.labels) == 2:
        name = "Selected" if tally.knows_positive else f"Given “{tally.pos_label}”"
        columns[name] = [percent(float(SELECTION.of(t.sum(axis=0)))) for t in known.values()]
    return [paragraph(*sentences), table(pd.DataFrame(columns))]


def objective_cost(
    objective: Any, rows: str, ours: float, plain: float | None, constant: float
) -> Part:
    rival = "" if plain is None else f"{amount(plain)} unmitigated and "
    return paragraph(
        f"The objective is {describe_objective(objective)}. On the {rows} it is {amount(ours)}, "
        f"against {rival}{amount(constant)} for the best constant rule."
    )


def doubts(checks: Sequence[Measurement], tally: Tally, is_sampled: bool = True) -> list[str]:
    """What the rows leave open about each check."""
    found = []
    for check in checks:
        what = subject(check, tally.names)
        if check.empty:
            found.append(f"The {what} is unknown for {listed(check.empty)}, with no rows to count.")
        if check.obstacle:
            found.append(capital(f"{check.obstacle}."))
        if check.exempt:
            found.append(
                f"The bound on the {what} leaves out {listed(check.exempt)}, with fewer than "
                f"{check.min_rows:,} rows to count."
            )
        found += _small_groups(check, tally.by(check.by))
    if any(c.verdict == UNDECIDED and np.isfinite(c.low) and not c.is_blocked for c in checks):
        found.append(
            "“Undecided” is neither a pass nor a failure: the likely range has values on both "
            "sides of the bound."
            + " Four times the rows would about halve that range."
            * is_sampled
        )
    return list(dict.fromkeys(found))


def _small_groups(check: Measurement, tally: Tally) -> list[str]:
    rows = tally.shares(check.rate).rows
    small = [at for at in np.argsort(rows) if 0 < rows[at] < _FEW_ROWS]
    if not small:
        return []
    what = rate_words(check.rate, check.labels)
    return [
        f"The {what} of {listed([tally.groups[at] for at in small])} rests on fewer "
        f"than {_FEW_ROWS} people, so it is rough, and a gain or loss may be chance."
    ]


def standing_doubts(pos_label: object, has_labels: bool = True) -> list[str]:
    """What no number of rows could settle."""
    benefit = (
        f"Whether “{pos_label}” is a benefit. Gaining and losing assume that it is; if it is a "
        "harm, they swap."
    )
    return [
        "Which classes are benefits, and which are harms." if pos_label is None else benefit,
        "Whether the recorded outcomes are themselves fair. They are taken as the truth."
        * has_labels,
        "Why the groups differ, whether any one person was treated fairly, or what the law "
        "requires.",
        "How other people will fare. The figures hold for people like these, drawn independently, "
        "and say nothing of groups that were not named.",
    ]
