"""What a certificate covers: the rates that a policy constrains, and its claims about them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..counts.arrays import Floats, Ints
from ..policy.bounds import Bound
from ..policy.constraints import Constraint
from ..policy.limits import GroupLimit, Limit
from ..policy.panels import Context, Panel
from ..policy.parity import MomentParity, Parity, gap_of
from .claims import NO_RATE, Claim, Claims, pairs_within

LIMITS = (Limit, GroupLimit)
# Where no rule has shown how far inside a limit it can go, this much is assumed at most.
_UNKNOWN_ROOM = 0.01


def check_covered(constraints: tuple[Constraint, ...]) -> None:
    """Refuse whatever the tests say nothing about, or could never show."""
    if not constraints:
        raise ValueError("confidence has nothing to certify; give constraints, or drop confidence.")
    for each in constraints:
        if isinstance(each, MomentParity) or (isinstance(each, Parity) and each.bound is None):
            raise ValueError(
                "confidence certifies tol or min_ratio, not trade_off or a Moment's bound; pass "
                "constraints as a string or a Parity, with tol or min_ratio."
            )
        if isinstance(each, Parity):
            if each.bound and each.bound.is_exact:
                raise ValueError(
                    f"No finite sample can certify exact parity, as in {each}: confidence needs "
                    "tol > 0 or min_ratio < 1."
                )
        elif not isinstance(each, LIMITS):
            raise ValueError(
                f"confidence certifies Parity, Limit and GroupLimit, and not {each}; state the "
                "rate that each group must keep as a GroupLimit, or drop confidence."
            )
        elif np.ptp(_ends(each)) == 0:
            raise ValueError(
                f"No finite sample can certify {each}, which allows one exact value; widen it, or "
                "drop confidence."
            )


def _ends(limit: Limit | GroupLimit) -> tuple[float, float]:
    return limit.at_least or 0.0, 1.0 if limit.at_most is None else limit.at_most


def _deepest(limit: Limit | GroupLimit) -> float:
    """How far inside its range a rate can lie."""
    low, high = _ends(limit)
    return (high - low) / (2 if low > 0 and high < 1 else 1)


def _inside(limit: Limit | GroupLimit, distance: float) -> tuple[float, float]:
    (low, high), distance = _ends(limit), min(distance, _deepest(limit))
    low, high = low + distance * (low > 0), high - distance * (high < 1)
    return min(low, high), max(low, high)  # They can cross by a rounding error.


def tightened(constraint: Constraint, room: float, depth: float) -> Constraint:
    """As it was asked at a `room` of 1. At 0, a parity is exact and a limit lies `depth` inside."""
    if room == 1:
        return constraint
    if isinstance(constraint, LIMITS):
        # Rounding keeps the rule's description readable.
        inside = np.round(_inside(constraint, (1 - room) * depth), 6)
        low, high = inside.clip(*_ends(constraint)).tolist()
        return replace(
            constraint,
            at_least=None if constraint.at_least is None else low,
            at_most=None if constraint.at_most is None else high,
        )
    assert isinstance(constraint, Parity) and constraint.bound is not None
    bound = constraint.bound.scaled(max(room, 0))
    return constraint.with_bound(Bound(round(bound.ratio, 12), round(bound.slack, 12)))


@dataclass(frozen=True, eq=False)
class Scope:
    """Each constraint with each of its panels. Their groups' rates are laid end to end."""

    parts: list[tuple[Constraint, Panel]]

    @classmethod
    def of(cls, constraints: Iterable[Constraint], context: Context) -> "Scope":
        return cls([(each, panel) for each in constraints for panel in each.panels(context)])

    def _placed(self) -> Iterator[tuple[Constraint, Ints]]:
        start = 0
        for constraint, panel in self.parts:
            yield constraint, start + np.arange(len(panel.groups))
            start += len(panel.groups)

    def measure(self, table: Floats) -> tuple[Floats, Floats]:
        """The rates, and the number of rows that each rests on."""
        counts = [(panel.rate, panel.tables(table)) for _, panel in self.parts]
        rates, sizes = np.hstack([(rate.of(part), rate.size(part)) for rate, part in counts])
        return rates, sizes

    def gap(self, table: Floats) -> float:
        return gap_of([p.values(table) for each, p in self.parts if isinstance(each, Parity)])

    @property
    def needs_decisions(self) -> bool:
        """A precision is no mean of chances, so a mixture must draw its lots to be tested."""
        return not all(panel.rate.is_linear for _, panel in self.parts)

    @cached_property
    def claims(self) -> Claims:
        return Claims.of([claim for each, at in self._placed() for claim in _claims(each, at)])

    def safest_rates(self, seen: Floats, reached: Floats, sizes: Floats) -> Floats:
        """Where more rows would let the tightest rule put the rates that were `seen`.

        A parity's groups would agree. A limit keeps half of the room that the rule `reached` on
        its tuning rows, since few rows flatter it; that is NaN if no rule was found.
        """
        safest = np.empty(len(seen))
        for each, at in self._placed():
            if isinstance(each, LIMITS):
                safest[at] = [_safest(each, reached[place], sizes[place]) for place in at]
            else:
                safest[at] = np.average(seen[at], weights=sizes[at]).clip(0.01, 0.99)
        return safest


def _safest(limit: Limit | GroupLimit, reached: float, size: float) -> float:
    low, high = _ends(limit)
    near_floor = high == 1 or (low > 0 and reached < (low + high) / 2)
    room = reached - low if near_floor else high - reached
    # A room that is finer than the steps between the rules tried does not show.
    least = min(_UNKNOWN_ROOM, np.sqrt(0.25 / size) / 4)
    return _inside(limit, np.fmax(room / 2, least))[0 if near_floor else 1]


def _claims(constraint: Constraint, positions: Ints) -> list[Claim]:
    if isinstance(constraint, Parity):
        assert constraint.bound is not None
        return pairs_within(positions, constraint.bound)
    assert isinstance(constraint, LIMITS)
    low, high = _ends(constraint)
    floors = [(NO_RATE, at, 1.0, -low) for at in positions if low > 0]
    return floors + [(at, NO_RATE, 1.0, high) for at in positions if high < 1]


def left_out(constraints: Iterable[Constraint], context: Context) -> tuple[str, ...]:
    """The rates that a `min_rows` leaves unconstrained, in words."""
    found = []
    for each in constraints:
        for rate in each.rates_for(context.layout.labels) if each.min_rows else ():
            panels = [panel for panel in each.panels(context) if panel.rate == rate]
            kept = {group for panel in panels for group in panel.groups}
            groups = [repr(g) for g in context.layout.partition(each.by)[0][1] if g not in kept]
            where = "sensitive_features" if each.by is None else f"column {each.by!r}"
            name = rate.name.replace("_", " ")
            found += [f"the {name} of {', '.join(groups)} in {where}"] if groups else []
    return tuple(dict.fromkeys(found))
