"""Errors and warnings about the tuning rows and the rule found on them."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..exceptions import FairnessWarning, warn_user
from .arrays import Floats
from .cells import Layout
from .criteria import Criterion
from .mixture import Mixture
from .problem import Problem
from .solver import DETERMINISM_ALLOWANCE
from .tally import CountedTally

_SMALL_GROUP = 50
_EVENTS = {(1, 1): "rows", (0, 1): "positive rows", (1, 0): "negative rows"}


def warn(concerns: Iterable[str]) -> None:
    for concern in concerns:
        warn_user(concern, FairnessWarning)


def require_every_group(criterion: Criterion, layout: Layout, mass: Floats) -> None:
    by_group = mass.reshape(len(criterion.rates), -1, len(layout.groups))
    for rate, group in np.argwhere(by_group.sum(axis=1) == 0)[:1]:
        empty = criterion.rates[rate]
        raise ValueError(
            f"Group {layout.groups[group]!r} of sensitive_features has no {_EVENTS[empty.event]} "
            f"of any weight, so its {empty.name.replace('_', ' ')} is undefined; merge it with "
            "another group, add rows, or choose other constraints."
        )
    if ((by_group > 0).sum(axis=2) < 2).all():
        raise ValueError(
            "No stratum of control_features holds two groups, so there is nothing to compare; "
            "use coarser control_features."
        )


def row_concerns(criterion: Criterion, layout: Layout, tally: CountedTally) -> Iterator[str]:
    if tally.n_missing:
        yield (
            f"{tally.n_missing} rows have a missing group or stratum. They count for the outcome "
            "but are left out of the rates; give them a label to make them a group."
        )
    sizes = tally.effective_rows()
    small = np.flatnonzero((sizes > 0) & (sizes < _SMALL_GROUP))
    if len(small):
        worst = small[sizes[small].argmin()]
        rate, cell = divmod(int(worst), layout.n_cells)
        others = f" {len(small) - 1} more rates rest on few rows." if len(small) > 1 else ""
        yield (
            f"Group {layout.describe(cell)} has only {sizes[worst]:.0f} "
            f"{_EVENTS[criterion.rates[rate].event]}, so its rate on new rows is uncertain by "
            f"about ±{min(0.98 / np.sqrt(sizes[worst]), 1):.2f} (95%).{others} Merge small "
            "groups or add rows."
        )


def rule_concerns(problem: Problem, chosen: Mixture, best: Mixture) -> Iterator[str]:
    loss = problem.objective.scale * (best.gain - chosen.gain)
    if loss > DETERMINISM_ALLOWANCE:
        yield (
            f"The best deterministic rule found loses {loss:.4f} of the objective against a "
            "mixture; use randomized='auto' or loosen the bound."
        )
    ways_out = "Loosen the bound, use aware=True, or improve the features or the group model."
    free = problem.unconstrained
    floor = max(rule.gain for rule in problem.constants)
    rarer, rarer_if_free = (min(rule.selected, 1 - rule.selected) for rule in (chosen, free))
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
    elif problem.objective.scale * (free.gain - floor) > 0.01:
        lost = (free.gain - chosen.gain) / (free.gain - floor)
        if lost > 0.5:
            yield (
                f"The rule gives up {min(lost, 1):.0%} of the model's gain over a constant "
                "decision, as happens when X says little about the group or the groups' outcomes "
                f"differ widely. {ways_out}"
            )
