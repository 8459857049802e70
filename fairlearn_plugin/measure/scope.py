"""What a certificate covers: the rates that a policy constrains, and its claims about them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..counts.arrays import Floats, Ints
from ..counts.table import CountTable
from ..policy.bounds import EXCESS, FALL
from ..policy.constraints import Constraint
from ..policy.parity import Parity
from .certificate import Observed
from .checks import Check, checks_of, measurable
from .claims import NO_RATE, Claim, Claims, pairs_within

# Where no rule has shown how far inside a limit it can go, this much is assumed at most.
_UNKNOWN_MARGIN = 0.01


def check_covered(constraints: tuple[Constraint, ...]) -> None:
    """Refuse whatever the tests say nothing about, or could never show."""
    if not constraints:
        raise ValueError("confidence has nothing to certify; give constraints, or drop confidence.")
    for each in constraints:
        first, *_, last = each._requirements() * 2
        if first.figure == EXCESS or (isinstance(each, Parity) and each._bound is None):
            raise ValueError(
                "confidence certifies tol or min_ratio, not trade_off or a Moment's bound; pass "
                "constraints as a string or a Parity, with tol or min_ratio."
            )
        if first.figure == FALL:
            raise ValueError(
                f"confidence certifies Parity, Limit and GroupLimit, and not {each}; state the "
                "rate that each group must keep as a GroupLimit, or drop confidence."
            )
        if first.is_parity and first.bound.is_exact:
            raise ValueError(
                f"No finite sample can certify exact parity, as in {each}: confidence needs "
                "tol > 0 or min_ratio < 1."
            )
        low, high = first.asked * first.is_floor, 1 if last.is_floor else last.asked
        if not first.is_parity and low == high:
            raise ValueError(
                f"No finite sample can certify {each}, which allows one exact value; widen it, or "
                "drop confidence."
            )


@dataclass(frozen=True, eq=False)
class Scope:
    """Checks that can be measured. Their groups' rates are laid end to end."""

    checks: list[Check]

    @classmethod
    def of(cls, constraints: Iterable[Constraint], table: CountTable) -> "Scope":
        return cls(measurable(checks_of(constraints, table)))

    def _placed(self) -> Iterator[tuple[Check, Ints]]:
        start = 0
        for check in self.checks:
            yield check, start + np.arange(len(check.groups))
            start += len(check.groups)

    def observe(self, counts: Floats) -> Observed:
        rates, sizes = np.hstack([(c.rates_in(counts), c.sizes_in(counts)) for c in self.checks])
        return Observed(rates, sizes)

    @cached_property
    def claims(self) -> Claims:
        return Claims.of([claim for each, at in self._placed() for claim in _claims(each, at)])

    def safest_rates(self, seen: Observed, reached: Floats) -> Floats:
        """Where more rows would let the tightest rule put the rates that were `seen`.

        A parity's groups would agree. A limit keeps half of the margin that the rule `reached` on
        its tuning rows, since few rows flatter it; that is NaN if no rule was found.
        """
        safest = np.empty(len(reached))
        for check, at in self._placed():
            if check.is_parity:
                safest[at] = np.average(seen.rates[at], weights=seen.sizes[at]).clip(0.01, 0.99)
                continue
            # A margin that is finer than the steps between the rules tried does not show.
            least = np.minimum(_UNKNOWN_MARGIN, np.sqrt(0.25 / seen.sizes[at]) / 4)
            depths = np.fmax(-check.shortfall(reached[at]) / 2, least)
            safest[at] = [check.tightened(0, depth).asked for depth in depths]
        return safest


def _claims(check: Check, positions: Ints) -> list[Claim]:
    if check.is_parity:
        return pairs_within(positions, check.bound)
    if check.is_floor:
        return [(NO_RATE, at, 1.0, -check.asked) for at in positions if check.asked > 0]
    return [(at, NO_RATE, 1.0, check.asked) for at in positions if check.asked < 1]


def left_out(constraints: Iterable[Constraint], table: CountTable) -> tuple[str, ...]:
    """The rates that a `min_rows` leaves unconstrained, in words."""
    found = []
    for each in constraints:
        where = "sensitive_features" if each.by is None else f"column {each.by!r}"
        for check in checks_of([each], table):
            groups = (*check.exempt, *(() if check.is_measurable else check.groups))
            if groups and check.by == each._columns(table.layout):
                name = check.rate.name.replace("_", " ")
                found.append(f"the {name} of {', '.join(map(repr, groups))} in {where}")
    return tuple(dict.fromkeys(found))
