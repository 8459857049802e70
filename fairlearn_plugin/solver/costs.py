"""What the constraints cost, found by solving again with one of them relaxed."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..exceptions import InfeasibleError
from ..policy.constraints import Constraint
from ..policy.panels import Context
from ..policy.parity import MomentParity
from ..policy.policy import RESIDUE
from .attempts import Mixture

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
    constraints: Constraints,
    found: Mixture,
    context: Context,
    values: Values,
    value_under: Callable[[Constraints], float],
) -> dict[Constraint, float]:
    """The solver's prices are slopes at one point, which can be far from what a step gains.

    On many rows, where a solve is dear, a price is trusted if it fits a smooth cost, which at first
    falls at about twice its mean slope.
    """
    assert context.plain is not None
    prices, binding = dict(found.prices), [each for each in constraints if found.prices.get(each)]
    for each in binding:
        excess = each.reach(context.plain, context).excess
        mean_slope = (values.plain - values.reached) / max(excess, STEP)
        is_smooth = len(binding) == 1 and mean_slope <= prices[each] <= 3 * mean_slope
        is_slight = max(prices[each], mean_slope) * STEP < _NOISE * values.unit
        if not is_slight and not (is_smooth and len(context.counts) >= _MANY_ROWS):
            looser = each.loosened(found.mean.table, context, STEP)
            gain = value_under(tuple(looser if c == each else c for c in constraints))
            prices[each] = max((gain - values.reached) / STEP, RESIDUE)
    return prices


def refuse_costly_handful(
    constraints: Constraints,
    context: Context,
    values: Values,
    value_under: Callable[[Constraints], float],
) -> None:
    """A few rows must not take away most of what the model does for everyone else."""
    kept = values.reached - values.constant
    if context.counts.is_estimate or 2 * kept >= values.plain - values.constant:
        return
    small = {each: found for each in constraints if (found := _handful(each, context))}
    relaxed = tuple(replace(c, min_rows=_HANDFUL) if c in small else c for c in constraints)  # type: ignore[type-var]
    gain = value_under(relaxed) - values.constant if small else 0
    if gain > max(2 * kept, _USEFUL * values.unit):
        rows, group = min(small.values())
        has_moment = any(isinstance(each, MomentParity) for each in constraints)
        raise InfeasibleError(
            f"The rate of group {group} rests on only {rows:.0f} of the rows, and meeting the "
            f"bound for so few would give up {min(1 - kept / gain, 1):.0%} of the model's gain "
            "over a constant decision. Check that group's spelling, merge it with another, add "
            "rows, or leave it out with Parity(..., min_rows=50).",
            None if has_moment else list(small),
            None if has_moment else list(relaxed),
        )


def _handful(constraint: Constraint, context: Context) -> tuple[float, str] | None:
    """The rows and the name of the smallest group that it covers, if those are a handful."""
    found = []
    for panel in constraint.panels(context):
        rows = panel.tables(context.counts.rows) @ panel.rate.event
        if rows.min() < min(_HANDFUL, rows.max() / _HANDFUL):
            found.append((float(rows.min()), panel.describe(int(rows.argmin()))))
    return min(found, default=None)
