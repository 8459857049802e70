"""How many more rows a certificate would take."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..counts.arrays import Floats
from ..counts.table import CountTable
from ..exceptions import CertificationError
from ..policy.constraints import Constraint
from ..policy.policy import Policy
from .certificate import growth_needed
from .scope import Scope, left_out


@dataclass(frozen=True)
class Shortage:
    """`rows` are those in which `min_rows` is counted.

    `seen` and `tuned` are the tightest rule's counts, on the held-out and on the tuning rows.
    """

    n_rows: int
    rows: CountTable
    seen: Floats
    policy: Policy
    confidence: float
    tuned: Floats | None = None

    def require_groups(self) -> None:
        for each in self.policy.constraints:
            if not self._covers([each]):
                raise CertificationError(
                    f"{each} leaves nothing to certify: with confidence, min_rows counts the "
                    "tuning rows, which are half of all, and too few groups have that many. Lower "
                    f"min_rows, or add rows; about {self.rows_needed} rows would do.",
                    self.rows_needed,
                )

    def error(self) -> CertificationError:
        policy, constraints = self.policy, self.policy.constraints
        asked = policy.bound if policy.is_one_parity else ", ".join(map(str, constraints))
        message = (
            f"{self.n_rows} rows cannot certify a useful rule with {asked} at "
            f"confidence={self.confidence:g}; about {self.rows_needed} rows would, if the model is "
            "informative. Add rows, loosen the bound, lower confidence or merge small groups."
        )
        # A tiny group that `min_rows` leaves out today can make the rows needed look hopeless.
        if self._covers(constraints) and left_out(constraints, self.rows):
            fewer = self.n_rows * self._growth(constraints)
            if 2 * fewer <= self.rows_needed:
                message += (
                    " That figure allows for smaller groups reaching min_rows as rows are added. "
                    f"If you raise min_rows to keep them out, about {_about(fewer)} rows would do."
                )
        return CertificationError(message, self.rows_needed)

    @cached_property
    def rows_needed(self) -> int:
        growth, before = 1.0, 0.0
        # With more rows, smaller groups pass min_rows, and those may need more rows again.
        while before < growth < 1e15:
            before, grown = growth, [_grown(each, growth) for each in self.policy.constraints]
            growth = max(growth, self._growth(grown)) if self._covers(grown) else 2 * growth
        return _about(self.n_rows * growth)

    def _covers(self, constraints: Iterable[Constraint]) -> bool:
        return all(Scope.of([each], self.rows).checks for each in constraints)

    def _growth(self, constraints: Iterable[Constraint]) -> float:
        scope = Scope.of(constraints, self.rows)
        seen = scope.observe(self.seen).smoothed
        reached = seen.rates * np.nan if self.tuned is None else scope.observe(self.tuned).rates
        rates = scope.safest_rates(seen, reached)
        return growth_needed(scope.claims, rates, seen.sizes, 1 - self.confidence)


def _grown(constraint: Any, growth: float) -> Constraint:
    min_rows = int(constraint.min_rows / growth)
    return replace(constraint, min_rows=min_rows) if constraint.min_rows else constraint


def _about(n_rows: float) -> int:
    return int(float(f"{n_rows:.2g}"))
