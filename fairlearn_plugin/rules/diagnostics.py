"""Errors and warnings about the tuning rows and the rule found on them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..exceptions import FairnessWarning, warn_user
from .arrays import Floats
from .cells import Layout
from .counts import Counts
from .criteria import CRITERIA, Rate
from .policy import Aim
from .rule import Rule
from .search import DETERMINISM_ALLOWANCE

MANY_LOTS = 0.01
_SMALL_GROUP = 50
_EVENTS = {(1, 1): "rows", (0, 1): "positive rows", (1, 0): "negative rows"}
# A group is clearly worse off if its rate falls by this much, and by more than two of its rows
# unless every other group's falls too.
_CLEAR_FALL = 0.02


def warn(concerns: Iterable[str]) -> None:
    for concern in concerns:
        warn_user(concern, FairnessWarning)


def _words(rate: Rate) -> str:
    return rate.name.replace("_", " ")


def require_every_group(rates: Sequence[Rate], layout: Layout, counts: Counts) -> None:
    by_group = counts.sizes(rates).reshape(len(rates), -1, len(layout.groups))
    for at, group in np.argwhere(by_group.sum(axis=1) == 0)[:1]:
        raise ValueError(
            f"Group {layout.groups[group]!r} of sensitive_features has no "
            f"{_EVENTS[tuple(rates[at].event)]} of any weight, so its {_words(rates[at])} is "
            "undefined; merge it with another group, add rows, or choose other constraints."
        )
    if ((by_group > 0).sum(axis=2) < 2).all():
        raise ValueError(
            "No stratum of control_features holds two groups, so there is nothing to compare; "
            "use coarser control_features."
        )


def row_concerns(rates: Sequence[Rate], layout: Layout, counts: Counts) -> Iterator[str]:
    if n_missing := int(counts.sums(None)[-1].sum()):
        yield (
            f"{n_missing} rows have a missing group or stratum. They count for the outcome "
            "but are left out of the rates; give them a label to make them a group."
        )
    cells = np.eye(layout.n_cells, layout.n_cells + 1)
    sizes = np.concatenate([counts.effective_rows(rate.event, cells) for rate in rates])
    small = np.flatnonzero((sizes > 0) & (sizes < _SMALL_GROUP))
    if len(small):
        worst = small[sizes[small].argmin()]
        at, cell = divmod(int(worst), layout.n_cells)
        others = f" {len(small) - 1} more rates rest on few rows." if len(small) > 1 else ""
        yield (
            f"Group {layout.describe(cell)} has only {sizes[worst]:.0f} "
            f"{_EVENTS[tuple(rates[at].event)]}, so its rate on new rows is uncertain by "
            f"about ±{min(0.98 / np.sqrt(sizes[worst]), 1):.2f} (95%).{others} Merge small "
            "groups or add rows."
        )


def rule_concerns(rule: Rule, aim: Aim) -> Iterator[str]:
    bound = aim.constraints[0].bound
    if bound is None:
        return
    if rule.determinism_loss > DETERMINISM_ALLOWANCE:
        yield (
            f"The best deterministic rule found loses {rule.determinism_loss:.4f} of the "
            "objective against a mixture; use randomized='auto' or loosen the bound."
        )
    yield from _lost_usefulness(rule)
    yield from _levelling_down(rule)
    is_ratio = bound.ratio < 1 and not bound.to_overall
    if is_ratio and not aim.names_benefit and rule.other_ratio < bound.ratio - 1e-9:
        yield (
            f"min_ratio={bound.ratio:g} is met for the positive label, the greater of the "
            f"two, but the ratio for the other decision is {rule.other_ratio:.2f}. Which decision "
            "is the benefit? Pass it as pos_label: if the positive label is a harm, such as a "
            "default, the bound now protects the wrong rate."
        )


def share_by_lot(chance: Floats, weights: Floats | None = None) -> float:
    return float(np.average((chance > 1e-9) & (chance < 1 - 1e-9), weights=weights))


def lot_concerns(chance: Floats, weights: Floats | None) -> Iterator[str]:
    """`chance` is that of deciding 1, on some of the tuning rows."""
    if (share := share_by_lot(chance, weights)) > MANY_LOTS:
        yield (
            f"The rule draws lots for {share:.1%} of rows, whose decisions can change between "
            "calls. Pass keys to predict to give each person one answer, or random_state to repeat "
            "a batch, or fit with randomized=False or a looser bound. A wrapper that thresholds "
            "decision_function or predict_proba, such as OneVsRestClassifier, skips the draw and "
            "loses the bound."
        )


def _lost_usefulness(rule: Rule) -> Iterator[str]:
    ways_out = "Loosen the bound, use aware=True, or improve the features or the group model."
    rarer, rarer_if_free = (
        1 - np.sum(table, axis=(0, 1)).max() / np.sum(table)
        for table in (rule.table, rule.plain_table)
    )
    useful = rule.unconstrained_value - (rule.constant_value or 0)
    lost = rule.unconstrained_value - rule.objective_value
    if rarer_if_free < 1e-12 and rarer < 1e-12:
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
    elif useful > 0.01 and lost > useful / 2:
        yield (
            f"The rule gives up {min(lost / useful, 1):.0%} of the model's gain over a constant "
            "decision, as happens when X says little about the group or the groups' outcomes "
            f"differ widely. {ways_out}"
        )


def _levelling_down(rule: Rule) -> Iterator[str]:
    """The worst-off group is the one that fairness is meant to help."""
    shape = (-1, len(rule.groups), *np.shape(rule.table)[1:])
    before, after = (np.reshape(t[:-1], shape).sum(axis=0) for t in (rule.plain_table, rule.table))
    for rate in CRITERIA[rule.criterion].rates:
        old, new, sizes = rate.of(before), rate.of(after), rate.size(after)
        worst = int(np.nanargmin(rate.sign * old))
        falls = rate.sign * (old - new)
        if falls[worst] > max(_CLEAR_FALL, 2 / sizes[worst]) or np.nanmin(falls) > _CLEAR_FALL:
            yield (
                f"The rule levels down: {rule.groups[worst]!r} was the worst-off group, and its "
                f"{_words(rate)} goes from {old[worst]:.2f} without the bound to {new[worst]:.2f} "
                "with it. Loosen the bound, merge very small groups, or use aware=True."
            )
