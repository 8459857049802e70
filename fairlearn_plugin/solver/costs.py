"""What the constraints cost, found by solving again with one of them relaxed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..exceptions import InfeasibleError
from ..measure.checks import measurable
from ..measure.measurement import RESIDUE
from ..policy.constraints import Constraint
from ..policy.parity import MomentParity
from ..text.diagnostic import Diagnostic
from .advice import MIN_ROWS, loosened
from .attempts import Mixture
from .target import Target

Constraints = tuple[Constraint, ...]

# A price is what loosening a bound by this much gains, for each unit of it.
STEP = 0.01
# Two solves of nearly the same problem differ by about this much of the objective.
_NOISE = 0.002
_MANY_ROWS = 20_000
# A rate on fewer rows than this moves in steps of over 0.05. They are a handful only beside a group
# that has this many times as many.
_HANDFUL = 20
# A model that gains less than this over a constant decision has little to lose.
_USEFUL = 0.005


@dataclass(frozen=True)
class Values:
    """The objective of the best constant rule, of the rule found, and of the plain rule."""

    constant: float
    reached: float
    plain: float
    unit: float


def confirmed_prices(
    found: Mixture,
    target: Target,
    values: Values,
    value_under: Callable[[Constraints], float],
) -> dict[Constraint, float]:
    """The solver's prices are slopes at one point, which can be far from what a step gains.

    On many rows, where a solve is dear, a price is trusted if it fits a smooth cost, which at first
    falls at about twice its mean slope.
    """
    assert target.plain is not None
    prices, binding = (
        dict(found.prices),
        [each for each in target.constraints if found.prices.get(each)],
    )
    for each in binding:
        excess = target.measure(target.plain).of(each).excess
        mean_slope = (values.plain - values.reached) / max(excess, STEP)
        is_smooth = len(binding) == 1 and mean_slope <= prices[each] <= 3 * mean_slope
        is_slight = max(prices[each], mean_slope) * STEP < _NOISE * values.unit
        if not is_slight and not (is_smooth and len(target.source) >= _MANY_ROWS):
            looser = loosened(each, target.measure(found.mean.counts), STEP)
            gain = value_under(tuple(looser if c == each else c for c in target.constraints))
            prices[each] = max((gain - values.reached) / STEP, RESIDUE)
    return prices


def refuse_costly_handful(
    target: Target,
    values: Values,
    value_under: Callable[[Constraints], float],
) -> None:
    """A few rows must not take away most of what the model does for everyone else."""
    kept = values.reached - values.constant
    if target.source.is_estimate or 2 * kept >= values.plain - values.constant:
        return
    handfuls = list(_handfuls(target))
    small = dict.fromkeys(constraint for *_, constraint in handfuls)
    relaxed = tuple(replace(c, min_rows=_HANDFUL) if c in small else c for c in target.constraints)  # type: ignore[type-var]
    gain = value_under(relaxed) - values.constant if small else 0
    if gain > max(2 * kept, _USEFUL * values.unit):
        rows, group, _ = min(handfuls, key=lambda each: each[0])
        has_moment = any(isinstance(each, MomentParity) for each in target.constraints)
        raise InfeasibleError(
            Diagnostic(
                "costly handful",
                "The rate of group {group} rests on only {rows:.0f} of the rows, and meeting the "
                "bound for so few would give up {lost:.0%} of the model's gain over a constant "
                "decision.",
                "Check that group's spelling, merge it with another, add rows, or leave it out "
                "with {min_rows}.",
                {"group": group, "rows": rows, "lost": min(1 - kept / gain, 1)} | MIN_ROWS,
            ),
            None if has_moment else list(small),
            None if has_moment else list(relaxed),
        )


def _handfuls(target: Target) -> Iterator[tuple[float, str, Any]]:
    """The rows, the name and the constraint of each check's smallest group, if it is a handful."""
    for check in measurable(target.checks):
        rows = check.by_group(target.source.blank.rows_in(check.rate))
        if rows.min() < min(_HANDFUL, rows.max() / _HANDFUL):
            yield float(rows.min()), check.describe(check.groups[rows.argmin()]), check.constraint
