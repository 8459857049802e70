"""Audit anyone's decisions against a bound."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...counts.arrays import check_length, check_number, in_one_row_order
from ...counts.groups import Groups
from ...counts.layout import Layout
from ...counts.source import CountSource
from ...counts.table import CountTable
from ...exceptions import warn
from ...measure.checks import Check
from ...measure.measurement import measure
from ...policy.constraints import Constraint
from ...policy.limits import NoHarm
from ...policy.parity import Parity
from ...policy.policy import read_constraints, read_policy
from ...text.rendering import as_html, as_text, write_page
from ..reports.wording import words
from .decided import decision_column, read_decided
from .findings import AuditFindings
from .obstacles import require_benefit, with_obstacles
from .outcomes import needs_outcomes, require_even_outcomes, require_two_decisions
from .report import audit_page, describe_audit
from .unstated import read_stated

FOUR_FIFTHS = 0.8


@in_one_row_order
def audit(
    y_pred: Any,
    *,
    sensitive_features: Any,
    y_true: Any = None,
    constraints: Any = "demographic_parity",
    tol: float | None = None,
    min_ratio: float | None = None,
    pos_label: Any = None,
    target_positive: Any = None,
    unknown: Any = None,
    confidence: float = 0.95,
) -> "Audit":
    """Say whether decisions are within a fairness bound, outside it, or too few to tell.

    The decisions may come from any model, or from people. The verdict is about the population that
    the rows were drawn from. The rows must be independent, and not those that the model was fitted
    on. The true groups are read, so this is not private.

    Parameters
    ----------
    y_pred : array-like of shape (n,)
        The decisions, as labels of any type. With more than two and no `pos_label`, every class is
        judged.
    sensitive_features : array-like or DataFrame of n rows
        Each row's group. The verdict is on the combinations of the columns, unless `constraints`
        says otherwise. Every category of a pandas Categorical is a group, even if it has no rows.
    y_true : array-like of shape (n,), default=None
        The outcomes, in the same labels unless `target_positive` is given. Demographic parity does
        not need them. None may be missing, and the rows must be a sample of all the decisions, not
        only the approved cases.
    constraints : str, constraint or list, default="demographic_parity"
        What to check, as for `PlugInClassifier`, but without `NoHarm`.
    tol : float, default=None
        The largest gap allowed between groups.
    min_ratio : float, default=None
        In place of `tol`, the least ratio allowed of the lowest group's rate to the highest. With
        neither it is 0.8, the four-fifths rule.
    pos_label : label or list, default=None
        The decision that is the benefit, or several that count as one. It is required unless the
        labels are a conventional pair, such as 1 and 0 or "yes" and "no", and even then if only one
        of the two decisions is within a ratio.
    target_positive : label or list, default=None
        The outcomes that call for a positive decision, where `y_true` has labels of its own.
    unknown : value or list, default=None
        The values of `sensitive_features` that mean "not stated". None is the usual spellings, such
        as "Unknown" and "Prefer not to say". They and blanks are counted, and are never judged.
    confidence : float, default=0.95
        Between 0.5 and 1. The chance of a wrong "within", or of a wrong "outside", is held to 1 −
        `confidence`, by an approximation whose errors were measured to stay below that.

    Returns
    -------
    Audit
        The verdict and the figures behind it.

    Examples
    --------
    >>> from fairlearn_plugin import audit
    >>> sex = ["f"] * 400 + ["m"] * 400
    >>> hired = [1] * 100 + [0] * 300 + [1] * 200 + [0] * 200
    >>> result = audit(hired, sensitive_features=sex)
    >>> result.verdict, result.table["ratio"].tolist()
    ('outside', [0.5, 1.0])
    """
    confidence = check_number(confidence, "confidence", 0.5, 1, ends="()")
    policy = _read_policy(constraints, tol, min_ratio)
    decisions = decision_column(y_pred)
    groups, unstated = read_stated(sensitive_features, len(decisions), unknown)
    if y_true is not None:
        _require_every_outcome(policy, decisions, y_true, groups)
    decided = read_decided(decisions, y_true, pos_label, target_positive)
    has_labels = decided.outcomes is not None
    codes = np.zeros_like(decided.decisions) if decided.outcomes is None else decided.outcomes
    layout = Layout(groups.labels, names=groups.names, labels=decided.labels)
    counts = CountSource.known(layout, groups.codes, codes).count_decided(decided.decisions)
    found = measure(CountTable(layout, counts), policy, confidence)
    if not has_labels:
        _require_no_labels(found.checks)
    require_two_decisions(policy, counts.sum(axis=(0, 1)), layout.labels)
    found = with_obstacles(found, confidence)
    result = Audit(found, confidence, has_labels, decided.pos_outcome, unstated)
    if pos_label is None:
        require_benefit(found, confidence)
    warn(result.warnings)
    return result


def _read_policy(constraints: Any, tol: Any, min_ratio: Any) -> tuple[Constraint, ...]:
    listed = read_constraints(constraints)
    if not listed:
        raise ValueError("constraints is empty, so there is nothing to audit; name a criterion.")
    if any(isinstance(each, NoHarm) for each in listed):
        raise ValueError(
            "constraints holds a NoHarm, which compares with a plain rule that an audit does not "
            "have; state each group's least rate with GroupLimit."
        )
    lacks_bound = any(isinstance(each, Parity) and not each._bound for each in listed)
    if lacks_bound and tol is None and min_ratio is None:
        min_ratio = FOUR_FIFTHS
    return read_policy(constraints, None, tol, min_ratio, "auto", None).constraints


def _require_every_outcome(
    policy: tuple[Constraint, ...], decisions: np.ndarray, y_true: Any, groups: Groups
) -> None:
    """Dropping the rows is advised only where it is safe."""
    outcomes = np.asarray(y_true, dtype=object).ravel()
    if pd.notna(outcomes).all():
        return
    check_length(len(outcomes), "y_true", len(decisions))
    remedy = "leave y_true out, since these constraints need no outcomes, and keep every row"
    if needs_outcomes(policy):
        require_even_outcomes(policy, decisions, outcomes, groups)
        remedy = "drop those rows"
    raise ValueError(f"y_true contains NaN or missing labels; {remedy}.")


def _require_no_labels(checks: Iterable[Check]) -> None:
    for check in checks:
        if any((term != term[0]).any() for term in check.rate.terms):
            raise ValueError(
                f"constraints asks about the {words(check.rate.name)}, which needs each "
                "row's true outcome; pass y_true, or audit demographic parity."
            )


class Audit(AuditFindings):
    """The verdict on some decisions and the figures behind it, as `audit` returns them.

    Printing it gives tables, as does showing it in a notebook. It keeps counts, and no rows.

    Attributes
    ----------
    verdict : {"within", "outside", "undecided"}
        The verdict on all the bounds together.
    checks : DataFrame
        The figure, the verdict and its reason for each bound.
    table : DataFrame
        Each group's rates, with their intervals.
    metric_frame : MetricFrame
        The same counts as a fairlearn `MetricFrame`.
    warnings : list of str
        The warnings that the audit gave.
    confidence : float
        The confidence that was asked.
    pos_label : label or None
        The decision that was taken as the benefit, or None with more than two classes.
    """

    __module__ = "fairlearn_plugin"

    def to_html(self, path: str | Path, *, source: str = "", notes: Iterable[str] = ()) -> None:
        """Write a report as one self-contained HTML file.

        It is meant for sharing, so it hides figures that rest on fewer than ten people.

        Parameters
        ----------
        path : str or Path
            The file to write. If writing fails, a file that is already there is kept.
        source : str, default=""
            A name for the data, shown under the title.
        notes : list of str, default=()
            Lines of your own, listed with the warnings.
        """
        write_page(path, audit_page(self, source, list(notes)))

    def __repr__(self) -> str:
        return as_text(describe_audit(self))

    def _repr_html_(self) -> str:
        return as_html(describe_audit(self))
