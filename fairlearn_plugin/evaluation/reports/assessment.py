"""Measure a fitted classifier against its own policy, for its model card."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...counts.arrays import Floats
from ...counts.groups import in_column_order
from ...metrics.decisions import expected_decisions
from ...policy.parity import Parity
from ...rule.rule import Rule
from ..asking import asked_by
from ..comparisons.task import ACCURACY
from ..measurements import Measurement, is_met, measure
from ..tally import Tally, as_cells, read_combinations
from . import sections


@dataclass(frozen=True)
class Assessment:
    """`constant` is the best constant rule's table. With `only_label`, the cells hold no other."""

    tally: Tally
    measured: tuple[Measurement, ...]
    constant: Floats
    is_useful: bool
    is_held_out: bool
    only_label: int | None = None


def is_private(model: Any) -> bool:
    return hasattr(model, "privacy_")


def on_held_out_rows(
    model: Any, second: Any, X: Any, y: Any, sensitive_features: Any
) -> Assessment:
    _check_held_out(model, second)
    fitted = _tuning_tally(model)
    sensitive_features = in_column_order(sensitive_features, fitted.names)
    codes, chance, labels = expected_decisions(second, X, y, sensitive_features, many=True)
    plain = second.plain_chance(X, sensitive_features=sensitive_features)
    groups = read_combinations(sensitive_features, len(chance))
    if len(groups.names) != len(fitted.names):
        raise ValueError(
            f"held_out has {len(groups.names)} sensitive columns, and the model was fitted with "
            f"{len(fitted.names)}; pass the same columns."
        )
    tally = Tally.count(replace(groups, names=fitted.names), labels, codes, chance, plain)
    tally = replace(tally, knows_positive=fitted.knows_positive)
    measured = measure(asked_by(model.rule_.constraints, tally), tally, fitted=fitted)
    constant = sections.constant_table(tally.table, _commoner_label(second.rule_))
    return Assessment(tally, measured, constant, _is_useful(model.rule_, tally, constant), True)


def _check_held_out(model: Any, second: Any) -> None:
    if is_private(model):
        raise ValueError(
            "held_out would put true groups on a private model's card; pass held_out=None."
        )
    if model.rule_.strata:
        raise ValueError(
            "held_out has no control_features, within which this model's bounds hold; pass "
            "held_out=None, and audit each stratum."
        )
    if type(second) is not type(model) or second.rule_.labels != model.rule_.labels:
        raise ValueError(
            "held_out must start with a second fit of the same classifier; make it with clone."
        )


def on_tuning_rows(model: Any) -> Assessment:
    """From the rule's own tables, which under privacy are made of released values."""
    tally, only_label = _tuning_tally(model), _only_known_label(model.rule_)
    asked = asked_by(model.rule_.constraints, tally)
    margin = getattr(model, "gap_uncertainty_", np.nan)
    measured = tuple(
        _with_margin(_in_worst_stratum(c, tally, model.rule_), tally, margin) for c in asked
    )
    if not is_private(model):
        measured = tuple(_with_interval(each, model) for each in measured)
    constant = sections.constant_table(tally.table)
    is_useful = _is_useful(model.rule_, tally, constant)
    if only_label is not None:
        table, plain = (_with_only(only_label, each) for each in (tally.table, tally.plain))
        tally = replace(tally, table=table, plain=plain)
    return Assessment(tally, measured, constant, is_useful, False, only_label)


def _tuning_tally(model: Any) -> Tally:
    rule = model.rule_
    width = len(rule.groups[0]) if isinstance(rule.groups[0], tuple) else 1
    names = model.sensitive_names_ if len(model.sensitive_names_) == width else (None,) * width
    labels = [(None,) * width if group is None and width > 1 else group for group in rule.groups]
    cells = as_cells(labels, width) * max(len(rule.strata), 1)
    tables = np.array(rule.table), np.array(rule.plain_table)
    return Tally(cells, names, *tables, labels=rule.labels, knows_positive=model.knows_positive_)


def _commoner_label(rule: Rule) -> int:
    return int(np.sum(rule.table, axis=(0, 2)).argmax())


def _only_known_label(rule: Rule) -> int | None:
    """Estimates of one label's groups say nothing of the other's."""
    known = np.flatnonzero(np.abs(rule.events).sum(axis=0))
    return int(known[0]) if rule.estimated and len(known) == 1 else None


def _with_only(label: int, table: Any) -> Floats:
    """The other labels' rows go to the last cell, which is no group."""
    kept = table * np.eye(table.shape[1])[label][:, None]
    kept[-1] += (table - kept).sum(axis=0)
    return kept


def _in_worst_stratum(check: Measurement, tally: Tally, rule: Rule) -> Measurement:
    if not (rule.strata and check.by):
        return measure([check], tally)[0]
    n_groups, found = len(rule.groups), list[Measurement]()
    for cells in np.arange(len(tally.cells)).reshape(-1, n_groups):
        table, plain = (np.array(each)[[*cells, -1]] for each in (rule.table, rule.plain_table))
        found += measure(
            [check], replace(tally, cells=tally.cells[:n_groups], table=table, plain=plain)
        )
    return max(found, key=lambda each: np.nan_to_num(each.shortfall(each.reached), nan=-np.inf))


def _with_margin(check: Measurement, tally: Tally, margin: float) -> Measurement:
    """The rule was fitted to these counts, so a sample's limits do not hold for them.

    `margin` is how far the difference between any two groups' rates may be off, if that is known.
    """
    if np.isnan(check.reached + margin) or not check.is_parity:
        return replace(check, low=np.nan, high=np.nan)
    if check.figure == "ratio":
        highest = np.nanmax(check.rate.of(tally.by(check.by).table[:-1]))
        margin = margin / (highest - margin) if highest > margin else 1.0
    low, high = check.reached - margin, min(check.reached + margin, 1.0)
    return replace(check, low=low if check.scale < 1 else max(low, 0.0), high=high)


def _with_interval(check: Measurement, model: Any) -> Measurement:
    """`gap_interval_` is for the widest gap: its top holds for each, and its foot for some one."""
    if check.figure != "gap" or np.isnan(check.reached):
        return check
    low, high = model.gap_interval_
    is_alone = sum(isinstance(each, Parity) for each in model.rule_.constraints) == 1
    is_widest = is_alone and np.isclose(check.reached, model.gap_)
    return replace(check, low=low if is_widest else 0.0, high=high)


def _is_useful(rule: Rule, tally: Tally, constant: Floats) -> bool:
    """Whether it beats the best constant rule, or that rule would break a limit or do harm."""
    everyone_alike = replace(tally, table=constant, moved=None)
    asked = [each for each in asked_by(rule.constraints, tally) if not each.is_parity]
    if not is_met(measure(asked, everyone_alike)):
        return True
    if rule.objective == ACCURACY:
        return sections.beats_constant(tally, constant)
    return sections.does_better(rule.goal, rule.objective_value, rule.constant_value or 0.0)
