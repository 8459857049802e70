"""Errors and warnings about the tuning rows and the rule found on them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ..counts.arrays import Floats
from ..counts.layout import Layout
from ..counts.rates import Rate
from ..counts.source import Counts
from ..exceptions import FairnessWarning, warn_user
from ..policy.constraints import Constraint
from ..policy.goals import WorstGroup
from ..policy.limits import NoHarm
from ..policy.panels import Context
from ..policy.parity import MomentParity, Parity
from ..policy.policy import Aim
from ..rule.rule import Rule
from ..solver.search import DETERMINISM_ALLOWANCE

MANY_LOTS = 0.01
_SMALL_GROUP = 50
_EVENTS = {(1, 1): "rows", (0, 1): "positive rows", (1, 0): "negative rows"}
# A group is clearly worse off if its rate falls by this much, and by more than two of its rows
# unless every other group's falls too.
_CLEAR_FALL = 0.02


def warn(concerns: Iterable[str]) -> None:
    for concern in concerns:
        warn_user(concern, FairnessWarning)


def _words(rate: Rate, layout: Layout) -> str:
    return rate.title(layout.labels).replace(rate.name, rate.name.replace("_", " "), 1)


def require_every_group(constraints: Sequence[Constraint], layout: Layout, counts: Counts) -> None:
    """`constraints` are those on groups. A `min_rows` excuses a group with no rows."""
    context = Context(layout, counts)
    for each in constraints:
        everyone = list(layout.partition(each.by)[0][1])
        for rate in () if each.min_rows else each.rates_for(layout.labels):
            found = {group for panel in context.panels(rate, each.by) for group in panel.groups}
            for group in [group for group in everyone if group not in found][:1]:
                raise ValueError(
                    f"Group {group!r} of sensitive_features has no {_rows_of(rate, layout)} of any "
                    f"weight{_their_label(rate, layout)}, so its {_words(rate, layout)} is "
                    "undefined; merge it with another group, add rows, leave it out with "
                    "Parity(..., min_rows=50), or choose other constraints."
                )
        if isinstance(each, Parity) and not each.min_rows and not each.panels(context):
            raise ValueError(
                "No stratum of control_features holds two groups, so there is nothing to compare; "
                "use coarser control_features."
                if layout.strata and len(everyone) > 1
                else f"{each} has only one group, so there is nothing to compare; drop it."
            )


def _rows_of(rate: Rate, layout: Layout) -> str:
    if rate.n_labels == 2 or rate.event.all():
        return _EVENTS.get(tuple(rate.event), "rows")
    if rate.event.sum() == 1:
        return f"rows of the class {layout.labels[rate.event.argmax()]!r}"
    return f"rows outside the class {layout.labels[rate.event.argmin()]!r}"


def _their_label(rate: Rate, layout: Layout) -> str:
    """With a `pos_label`, the positive rows may not be those that the reader expects."""
    if rate.n_labels > 2 or rate.event.all():
        return ""
    return f" (those whose label is {layout.labels[rate.event.argmax()]!r})"


def row_concerns(
    constraints: Sequence[Constraint], layout: Layout, counts: Counts
) -> Iterator[str]:
    if not constraints:
        return
    partial = [cell for cell in range(layout.n_cells) if layout.is_partial(cell)]
    if n_missing := int(counts.sums(None)[[*partial, -1]].sum()):
        yield (
            f"{n_missing} rows have a missing group or stratum. They count for the outcome "
            "but are left out of the rates; give them a label to make them a group."
        )
    context, small = Context(layout, counts), {}
    for panel in (panel for each in constraints for panel in each.panels(context)):
        members = panel.tables(np.eye(layout.n_cells + 1))
        for at, size in enumerate(counts.effective_rows(panel.rate.event, members)):
            if size < _SMALL_GROUP:
                small[panel.describe(at), panel.rate] = size
    if small:
        (group, rate), size = min(small.items(), key=lambda item: item[1])
        others = f" In all, {len(small)} rates rest on few rows." if len(small) > 1 else ""
        yield (
            f"Group {group} has only {size:.0f} {_rows_of(rate, layout)}, so its rate on new rows "
            f"is uncertain by about ±{min(0.98 / np.sqrt(size), 1):.2f} (95%).{others} Merge small "
            "groups, add rows, or leave them out with min_rows, as in Parity(..., min_rows=50)."
        )


def rule_concerns(rule: Rule, aim: Aim, context: Context) -> Iterator[str]:
    if aim.trade_off is not None:
        return
    if rule.determinism_loss > DETERMINISM_ALLOWANCE * rule.unit:
        yield (
            f"The best deterministic rule found loses {rule.determinism_loss:.4f} of the "
            "objective against a mixture; use randomized='auto' or loosen the bound."
        )
    yield from _lost_usefulness(rule, aim)
    yield from islice(_levelling_down(rule, aim, context), 2)
    for asked, check in zip(aim.constraints, rule.checks, strict=True):
        if check.reached is None:
            yield f"{asked} constrains nothing, as too few groups have min_rows rows; lower it."
        if not isinstance(asked, Parity) or isinstance(asked, MomentParity) or aim.names_benefit:
            continue
        if check.other_ratio is not None and check.other_ratio < (asked.min_ratio or 0) - 1e-9:
            yield (
                f"min_ratio={asked.min_ratio:g} is met for the positive label, "
                f"{rule.labels[1]!r}, but the ratio for the other decision is "
                f"{check.other_ratio:.2f}. Which decision is the benefit? Pass it as pos_label: if "
                "the positive label is a harm, such as a default, the bound now protects the wrong "
                "rate."
            )


def share_by_lot(chance: Floats, weights: Floats | None = None) -> float:
    chance = chance if chance.ndim == 1 else chance.max(axis=1)
    return float(np.average((chance > 1e-9) & (chance < 1 - 1e-9), weights=weights))


def lot_concerns(chance: Floats, weights: Floats | None) -> Iterator[str]:
    """`chance` is that of each decision, on some of the tuning rows."""
    if (share := share_by_lot(chance, weights)) > MANY_LOTS:
        yield (
            f"The rule draws lots for {share:.1%} of rows, whose decisions can change between "
            "calls. Pass keys to predict to give each person one answer, or random_state to repeat "
            "a batch, or fit with randomized=False or a looser bound. A wrapper that thresholds "
            "decision_function or predict_proba, such as OneVsRestClassifier, skips the draw and "
            "loses the bound."
        )


def _lost_usefulness(rule: Rule, aim: Aim) -> Iterator[str]:
    ways_out = "Loosen the bound, or improve the features."
    if aim.way_to_aware:
        ways_out = (
            f"Loosen the bound, {aim.way_to_aware}, or improve the features or the group model."
        )
    rarer, rarer_if_free = (
        1 - np.sum(table, axis=(0, 1)).max() / np.sum(table)
        for table in (rule.table, rule.plain_table)
    )
    useful = ((rule.plain_value or 0) - (rule.constant_value or 0)) / rule.unit
    lost = ((rule.plain_value or 0) - rule.objective_value) / rule.unit
    if (
        isinstance(rule.goal, WorstGroup)
        and rule.goal.metric != "accuracy"
        and rule.objective_value in (0, 1)
    ):
        yield (
            f"{rule.goal} is at its best for every group, as it would be with one decision for "
            "everyone, so nothing was weighed against it. Add a Limit, such as on selection_rate."
        )
    elif rarer_if_free < 1e-12 and rarer < 1e-12:
        yield (
            "The rule is constant, and is so even without the bound: everyone gets the same "
            "decision. Check the model and the objective; 'balanced_accuracy_score' suits a "
            "rare outcome."
        )
    elif rarer < min(0.02, rarer_if_free / 4):
        yield (
            f"The rule is nearly constant: {1 - rarer:.1%} of rows get the same decision. "
            + ways_out
        )
    elif rule.objective == "profit" and rule.objective_value < 0:
        yield (
            f"The rule loses money: its mean profit is {rule.objective_value:.4g}, and selecting "
            "nobody would earn 0. Loosen the constraints that bind, or check gain and loss."
        )
    elif useful > 0.01 and lost > useful / 2:
        yield (
            f"The rule gives up {min(lost / useful, 1):.0%} of the model's gain over a constant "
            "decision, as happens when X says little about the group or the groups' outcomes "
            f"differ widely. {ways_out}"
        )


def _levelling_down(rule: Rule, aim: Aim, context: Context) -> Iterator[str]:
    """The worst-off group is the one that fairness is meant to help."""
    for parity in aim.parities:
        by_column = (replace(parity, by=at) for at in context.layout.columns(parity.by))
        for compared, panel in (
            (p, each) for p in (*by_column, parity) for each in p.panels(context)
        ):
            has_benefit = panel.rate.n_labels == 2 and context.layout.knows_positive
            if panel.rate.name == "selection_rate" and not has_benefit:
                continue  # No class is known to be the benefit.
            rate, after = panel.rate, panel.tables(np.array(rule.table))
            old, new = np.nan_to_num(panel.values(np.array(rule.plain_table))), rate.of(after)
            worst, falls = int(np.argmin(rate.sign * old)), rate.sign * (old - new)
            if (
                falls[worst] > max(_CLEAR_FALL, 2 / rate.size(after)[worst])
                or falls.min() > _CLEAR_FALL
            ):
                name = _words(rate, context.layout)
                metric = "accuracy" if rate.name == "error_rate" else rate.name
                remedy = NoHarm(metric, by=context.layout.named(compared.by))
                yield (
                    f"The rule levels down: {panel.describe(worst)} was the worst-off group, "
                    f"and its {name} goes from {old[worst]:.2f} without the bound to "
                    f"{new[worst]:.2f} with it. To level up, add {remedy} to the constraints."
                )
