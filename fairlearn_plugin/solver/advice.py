"""Tell someone whose policy cannot be met what conflicts, and what would work."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..exceptions import InfeasibleError
from ..policy.constraints import Constraint
from ..policy.limits import Limit
from ..policy.parity import MomentParity
from ..policy.policy import RESIDUE, Aim
from .optimiser import Unmet

# The search is not exact on true groups, so each suggestion is solved afresh, with ever more room.
_SPARE = (0.0005, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.3, 1.0)


def infeasible(aim: Aim, unmet: Unmet, solve: Callable[[Aim], Any]) -> InfeasibleError:
    """`solve` raises `Unmet` for an aim that it cannot meet."""
    involved = _broken(aim.constraints, unmet) + unmet.priced
    nearest = _nearest(aim, unmet, solve) if aim.advise else None
    if nearest is not None:
        involved += [old for old, new in zip(aim.constraints, nearest, strict=True) if old != new]
    conflict = [each for each in aim.constraints if each in involved] or list(aim.constraints)
    names = " and ".join(map(repr, conflict)) + (" together" if len(conflict) > 1 else "")
    if unmet.has_mixture:
        message = (
            f"No deterministic rule was found that meets {names}, though a mixture does; use "
            "randomized='auto' or loosen the bound."
        )
    else:
        message = f"No rule was found that meets {names} on the tuning rows."
    if nearest is None:
        return InfeasibleError(f"{message} Loosen or drop a constraint.", _written(conflict))
    own_bounds = ", with no tol or min_ratio beside them" if aim.swept else ""
    message += f" These nearby values work together{own_bounds}: constraints={list(nearest)}"
    return InfeasibleError(message, _written(conflict), _written(nearest))


def _written(constraints: Any) -> list[Any]:
    return [each.as_written() if isinstance(each, MomentParity) else each for each in constraints]


def _broken(constraints: tuple[Constraint, ...], unmet: Unmet) -> list[Constraint]:
    """Where the limits alone failed there is no plain rule, and nothing else was tried."""
    tried = [
        each for each in constraints if unmet.context.plain is not None or isinstance(each, Limit)
    ]
    return [each for each in tried if each.reach(unmet.table, unmet.context).excess > RESIDUE]


def _nearest(aim: Aim, unmet: Unmet, solve: Callable[[Aim], Any]) -> tuple[Constraint, ...] | None:
    constraints = aim.constraints
    for step, spare in enumerate(_SPARE):
        broken = _broken(constraints, unmet)
        loosen = broken if broken and step < 3 else broken + unmet.priced or list(constraints)
        constraints = tuple(
            each.loosened(unmet.table, unmet.context, spare) if each in loosen else each
            for each in constraints
        )
        try:
            solve(replace(aim, constraints=constraints))
        except Unmet as again:
            unmet = again
        else:
            return constraints
    return None
