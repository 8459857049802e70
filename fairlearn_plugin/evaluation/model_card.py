"""A page that says what a fitted model does to people."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..estimators.plug_in import BasePlugIn
from ..metrics.decisions import expected_decisions
from ..rules.arrays import Floats
from ..rules.criteria import Rate
from . import sections
from .asking import asked_by
from .glossary import glossary
from .measurements import UNDECIDED, Measurement, measure, verdict_of
from .page import Page, Part, code, items, paragraph, write_page
from .tally import Tally, as_cells, read_combinations
from .wording import headline, words

_WHO = "this model"
_WARNING = "Warning: "


def write_model_card(
    path: str | Path,
    model: Any,
    *,
    title: str,
    held_out: tuple[Any, Any, Any, Any] | None = None,
    notes: Iterable[str] = (),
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
    if held_out is None:
        tally = _tuning_tally(model)
        checks, constant = _tuning_checks(model, tally), sections.constant_table(tally.table)
    else:
        tally = _held_out_tally(model, *held_out)
        commoner = int(np.sum(held_out[0].rule_.table, axis=(0, 2)).argmax())
        checks = measure(_asked(model, tally), tally)
        constant = sections.constant_table(tally.table, commoner)
    write_page(path, _page(model, title, tally, checks, constant, held_out is not None, notes))


def _is_private(model: Any) -> bool:
    return hasattr(model, "privacy_")


def _asked(model: Any, tally: Tally) -> list[Measurement]:
    return asked_by(model.rule_.constraints, tally)


def _held_out_tally(model: Any, second: Any, X: Any, y: Any, sensitive_features: Any) -> Tally:
    if _is_private(model):
        raise ValueError(
            "held_out would put true groups on a private model's card; pass held_out=None."
        )
    if model.rule_.strata:
        raise ValueError(
            "held_out has no control_features, within which this model's bounds hold; pass "
            "held_out=None, and audit each stratum."
        )
    positive, chance, _ = expected_decisions(second, X, y, sensitive_features)
    plain = second.plain_chance(X, sensitive_features=sensitive_features)
    return Tally.count(read_combinations(sensitive_features, len(chance)), positive, chance, plain)


def _tuning_tally(model: Any) -> Tally:
    """From the rule's own tables, which under privacy are made of released values."""
    rule = model.rule_
    if not rule.table:
        raise ValueError("model was saved by version 0.1, and holds no counts; fit it again.")
    n_columns = len(rule.groups[0]) if isinstance(rule.groups[0], tuple) else 1
    cells = as_cells(rule.groups, n_columns) * max(len(rule.strata), 1)
    return Tally(
        cells,
        model.sensitive_names_ or (None,) * n_columns,
        np.array(rule.table),
        np.array(rule.plain_table),
    )


def _tuning_checks(model: Any, tally: Tally) -> tuple[Measurement, ...]:
    """The rule was fitted to these counts, so the usual limits do not hold for them."""
    checks = [replace(c, low=np.nan, high=np.nan) for c in measure(_asked(model, tally), tally)]
    margin = getattr(model, "gap_uncertainty_", np.nan)
    return tuple(_with_margin(check, tally, margin) for check in checks)


def _with_margin(check: Measurement, tally: Tally, margin: float) -> Measurement:
    """`margin` is how far the difference between any two groups' rates may be off."""
    if np.isnan(check.reached + margin) or check.figure not in ("gap", "ratio", "excess"):
        return check
    if check.figure == "ratio":
        highest = np.nanmax(Rate(check.rate).of(tally.by(check.by).table[:-1]))
        margin = margin / (highest - margin) if highest > margin else 1.0
    least = min(check.reached, 0) - margin if check.scale < 1 else 0.0
    return replace(
        check, low=max(check.reached - margin, least), high=min(check.reached + margin, 1.0)
    )


def _page(
    model: Any,
    title: str,
    tally: Tally,
    checks: Sequence[Measurement],
    constant: Floats,
    is_held_out: bool,
    notes: Iterable[str],
) -> Page:
    summary = model.summary().splitlines()
    warnings = [line.removeprefix(_WARNING) for line in summary if line.startswith(_WARNING)]
    notes = [*warnings, *notes]
    is_usual = is_held_out and checks and verdict_of(checks) == UNDECIDED
    unknowns = [
        *sections.doubts(checks, tally),
        sections.AT_THE_BOUND if is_usual else "",
        *sections.standing_doubts(model.pos_label_),
    ]
    return Page(
        "Model card",
        title,
        verdict_of(checks),
        headline(_WHO, checks, tally.names, sections.beats_constant(tally, constant)),
        [*sections.evidence(checks, tally, len(notes)), _basis(model, tally, is_held_out)],
        {
            sections.GAINS: sections.gains(checks, tally, 0.95 if is_held_out else None),
            sections.COST: [*sections.cost(_WHO, tally, constant), *_objective(model)],
            sections.UNKNOWNS: [items(unknowns)],
            sections.NOTES: [items(notes)] if notes else [],
            "Using the model": [items(_use(model))],
            "Technical summary": [code("\n".join(summary[: len(summary) - len(warnings)]))],
        },
        glossary(model.pos_label_),
    )


def _basis(model: Any, tally: Tally, is_held_out: bool) -> Part:
    if is_held_out:
        return paragraph(
            "The model learned from every row, so the figures are those of a second one with the "
            f"same settings, on {tally.table.sum():,.0f} held-out rows."
        )
    if _is_private(model):
        return paragraph(
            "To protect people, the figures for groups are estimates from deliberately blurred "
            "counts of the tuning rows. No row was set aside to test the model."
        )
    return paragraph("The figures are from the tuning rows. No row was set aside to test it.")


def _objective(model: Any) -> list[Part]:
    rule = model.rule_
    if rule.objective == "accuracy_score" or rule.constant_value is None:
        return []
    return [
        paragraph(
            f"Its objective is not accuracy, but {words(rule.objective.removesuffix('_score'))}.",
            f"On the tuning rows that is {rule.objective_value:,.3f}, against "
            f"{rule.unconstrained_value:,.3f} unmitigated and {rule.constant_value:,.3f} for the "
            "best constant rule.",
        )
    ]


def _use(model: Any) -> Iterable[str]:
    yield f"It {'must' if model.aware_ else 'need not'} be told a person's group to decide."
    if model.randomized_:
        yield (
            "It decides some people by lot. Give each person a key, such as an account number, so "
            "that they always get the same answer."
        )
    else:
        yield "It draws no lots: the same facts always give the same decision."
    if _is_private(model):
        record = model.privacy_
        if record.void:
            yield "Its privacy promise is void. The technical summary says why."
        else:
            yield f"It is private, with epsilon {record.epsilon:g}, for {record.protected}."
