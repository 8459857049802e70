"""A page that says what a fitted model does to people."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ...counts.groups import label_text
from ...counts.rates import selections
from ...estimators.plug_in import BasePlugIn, describe_sight
from ...rule.description import NO_COST
from ..asking import asked_by
from ..comparisons.task import ACCURACY
from ..measurements import UNDECIDED, verdict_of
from ..tally import Tally
from . import sections
from .assessment import Assessment, is_private, on_held_out_rows, on_tuning_rows
from .glossary import glossary
from .page import Page, Part, code, folded, items, paragraph, table, write_page
from .withholding import HIDDEN, are_few
from .wording import finding, headline, percent, requirement

_WHO = "this model"
_WARNING = "Warning: "


def write_model_card(
    path: str | Path,
    model: Any,
    *,
    title: str,
    held_out: tuple[Any, Any, Any, Any] | None = None,
    notes: Iterable[str] = (),
    reword: Callable[[str], str] = str,
) -> None:
    """Write a self-contained report on a fitted classifier. If that fails, an old file is kept.

    Parameters
    ----------
    model : fitted plug-in classifier
        The one that will be used, fitted on all rows.
    title : str
    held_out : (second_model, X_test, y_test, sensitive_test), optional
        A model with the same settings that never saw these rows, on which it is judged. A private
        model takes none, and its card uses released values alone.
    notes : list of str
        Listed with the warnings.
    reword : callable
        Applied to the model's summary and warnings, for a reader who does not use Python.

    Examples
    --------
    >>> import tempfile
    >>> from fairlearn_plugin import PlugInClassifier
    >>> from fairlearn_plugin.theory import Population
    >>> X, y, group = Population().sample(2000, random_state=0)
    >>> model = PlugInClassifier(tol=0.1).fit(X, y, sensitive_features=group)
    >>> second = PlugInClassifier(tol=0.1).fit(X[600:], y[600:], sensitive_features=group[600:])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     test = second, X[:600], y[:600], group[:600]
    ...     write_model_card(f"{folder}/card.html", model, title="Loans", held_out=test)
    """
    if not isinstance(model, BasePlugIn):
        raise TypeError(f"model must be a fitted plug-in classifier; got {type(model).__name__}.")
    check_is_fitted(model)
    if not model.rule_.table:
        raise ValueError("model was saved by version 0.1, and holds no counts; fit it again.")
    found = on_tuning_rows(model) if held_out is None else on_held_out_rows(model, *held_out)
    write_page(path, _page(model, title, found, list(notes), reword(model.summary())))


def _has_a_handful(model: Any) -> bool:
    """A private rule's counts are noisy already."""
    rule, cells = model.rule_, np.array(model.rule_.table)[:-1]
    return not rule.estimated and any(are_few(rate.size(cells)).any() for rate in rule.measured)


def _page(model: Any, title: str, found: Assessment, notes: list[str], text: str) -> Page:
    tally, checks, summary = found.tally, found.measured, text.splitlines()
    warnings = [line.removeprefix(_WARNING) for line in summary if line.startswith(_WARNING)]
    notes, rest = [*warnings, *notes], [line for line in summary if not line.startswith(_WARNING)]
    if _has_a_handful(model):
        rest = [rest[0], "The figures are left out, since some rest on a handful of people."]
    constant = found.constant if model.rule_.objective == ACCURACY else None
    return Page(
        "Model card",
        title,
        verdict_of(checks),
        headline(_WHO, checks, partial(finding, names=tally.names), found.is_useful),
        [*sections.evidence(checks, tally, len(notes)), _basis(model, found)],
        {
            sections.GAINS: _gains(model, found),
            sections.COST: [*_objective(model), *sections.cost(_WHO, tally, constant)],
            sections.UNKNOWNS: [items(_unknowns(model, found))],
            sections.NOTES: [items(notes)] if notes else [],
            "What each requirement does": _requirements(model, tally),
            "Using the model": [items(_use(model))],
            "Technical details": [
                *_impact(model, found),
                folded("Summary", [code("\n".join(rest))]),
            ],
        },
        glossary(model.pos_label_),
    )


def _basis(model: Any, found: Assessment) -> Part:
    if found.is_held_out:
        basis = (
            "The model learned from every row, so the figures are those of a second one with the "
            f"same settings, on {found.tally.table.sum():,.0f} held-out rows."
        )
    elif is_private(model):
        basis = (
            "To protect people, the figures for groups are estimates from deliberately blurred "
            "counts of the tuning rows. No row was set aside to test the model."
        )
    else:
        basis = (
            "The figures are from the tuning rows. No row was set aside to test the model, so any "
            "likely range is approximate."
        )
    strata = "Each bound on groups is judged in the worst stratum." * bool(model.rule_.strata)
    certified = "The model also passed a statistical test of its bound when it was fitted."
    return paragraph(basis, strata, certified * hasattr(model, "certificate_"))


def _gains(model: Any, found: Assessment) -> list[Part]:
    parts = sections.gains(found.measured, found.tally, 0.95 if found.is_held_out else None)
    if found.only_label is None:
        return parts
    outcome = f"{'is' if found.only_label else 'is not'} “{model.pos_label_}”"
    if model.pos_label_ is None:
        outcome = f"is “{found.tally.labels[found.only_label]}”"
    return [
        paragraph(
            f"The groups are known only for people whose true outcome {outcome}.",
            "The figures in this section are theirs.",
        ),
        *parts,
    ]


def _objective(model: Any) -> list[Part]:
    rule = model.rule_
    if rule.objective == ACCURACY:
        return []
    values = rule.objective_value, rule.plain_value, rule.constant_value
    return [sections.objective_cost(rule.goal or rule.objective, "tuning rows", *values)]


def _unknowns(model: Any, found: Assessment) -> list[str]:
    checks = found.measured
    is_usual = verdict_of(checks) == UNDECIDED and any(np.isfinite(c.low) for c in checks)
    is_untested = not found.is_held_out and any(np.isnan(c.low) for c in checks)
    how = "private_audit" if is_private(model) else "audit"
    return [
        *sections.doubts(checks, found.tally, is_sampled=found.is_held_out),
        sections.AT_THE_BOUND * is_usual,
        f"Whether each bound holds for new people. Check their decisions with {how}." * is_untested,
        *sections.standing_doubts(found.tally.benefit),
    ]


def _requirements(model: Any, tally: Tally) -> list[Part]:
    """From `checks_`, in words."""
    lines = []
    for constraint, row in zip(model.rule_.constraints, model.checks_.itertuples(), strict=True):
        asked = [requirement(each, tally.names) for each in asked_by([constraint], tally)]
        lines += [" ".join([*asked, _price(row, model.rule_.objective)])] if asked else []
    return [items(lines)] if lines else []


def _price(row: Any, objective: str) -> str:
    if not row.binds:
        return "This does not bind, and so costs nothing."
    if row.price < NO_COST:
        return "This changes some decisions, at no cost that could be measured."
    step = "0.01" if "ratio" in row.measure else "one point"
    gain = f"the objective by about {row.price / 100:.2g}"
    if objective == ACCURACY:
        gain = f"accuracy by about {row.price:.2f} points"
    return f"This binds: loosening it by {step} would improve {gain}."


def _impact(model: Any, found: Assessment) -> list[Part]:
    """From `impact_`, for every combination of the columns."""
    if found.only_label is not None:
        return []
    impact = model.impact_
    shares = {
        "plain_selection_rate": "Selected if unmitigated",
        "selection_rate": "Selected",
        "gain": "Newly selected",
        "lose": "No longer selected",
    }
    if model.pos_label_ is None:
        labels = found.tally.labels
        shares = {r.title(labels): f"Given “{labels[r.label]}”" for r in selections(len(labels))}
        shares["changed"] = "Decided otherwise than if unmitigated"
    shown = impact[list(shares)].map(percent).rename(columns=shares)
    shown.loc[are_few(impact["rows"].to_numpy())] = HIDDEN
    shown.insert(0, "People", sections.people(impact["rows"]))
    shown.insert(0, "Group", list(map(_group_text, impact.index)))
    return [folded("Every group, on the tuning rows", [table(shown)])]


def _group_text(group: Any) -> str:
    parts = group if isinstance(group, tuple) else (group,)
    return label_text(tuple("(missing)" if pd.isna(part) else part for part in parts))


def _use(model: Any) -> Iterable[str]:
    yield describe_sight(model)
    if model.randomized_:
        yield (
            "It decides some people by lot. Give each person a key, such as an account number, so "
            "that they always get the same answer."
        )
    else:
        yield "It draws no lots: the same facts always give the same decision."
    if is_private(model):
        record = model.privacy_
        if record.void:
            yield "Its privacy promise is void. The technical summary says why."
        else:
            yield f"It is private, with epsilon {record.epsilon:g}, for {record.protected}."
