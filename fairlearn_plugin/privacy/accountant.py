"""One privacy budget, shared by every call that is given it."""

import math
import os
import threading
from typing import Any, NoReturn, Self

import pandas as pd

from ..rules.arrays import check_number
from ..state import PlainState
from .library import BudgetAccountant, BudgetError

_LOCK = threading.RLock()


def check_epsilon(epsilon: Any) -> float:
    """Beyond these limits the samplers' arithmetic fails."""
    return check_number(epsilon, "epsilon", 1e-9, 1e9)


class PrivacyAccountant(PlainState, BudgetAccountant):
    """A ceiling on total privacy loss, and a ledger of what was spent.

    `clone` and `copy` give the same accountant, so each cross-validated fit is charged. A pickled
    or forked copy can be read but refuses to spend, since its spending would go unrecorded.

    Parameters
    ----------
    epsilon, delta : float
        The ceiling.
    slack : float
        0 adds the epsilons up. A positive value, at most `delta`, is spent on advanced
        composition, which charges less for many small calls.

    Examples
    --------
    >>> PrivacyAccountant(1.0).spend(0.25).spend(0.5).total()
    (0.75, 0.0)
    """

    def __init__(self, epsilon: float, delta: float = 0.0, slack: float = 0.0) -> None:
        delta = check_number(delta, "delta", 0, 1, ends="[)")
        slack = check_number(slack, "slack, which is paid out of delta,", 0, delta)
        self._purposes: list[str] = []
        self._process: int | None = os.getpid()
        super().__init__(check_epsilon(epsilon), delta, slack)

    def total(self, spent_budget: Any = None, slack: float | None = None) -> tuple[float, float]:
        """The (epsilon, delta) spent so far."""
        epsilon, delta = super().total(spent_budget, slack)
        # Twenty spends of 0.05 add up to a hair over 1 in floating point.
        at_ceiling = math.isclose(epsilon, self.epsilon, rel_tol=1e-12)
        return float(self.epsilon if at_ceiling else epsilon), float(delta)

    def remaining(self, k: int = 1) -> tuple[float, float]:
        """The (epsilon, delta) that each of `k` more calls may spend."""
        epsilon, delta = super().remaining(k)
        return float(epsilon), float(delta)

    def check(self, epsilon: float, delta: float = 0.0) -> bool:
        """Raise `BudgetError` unless this much can be spent."""
        if self._process != os.getpid():
            raise BudgetError(
                "This accountant is a copy, from a pickle or another process, so its spending "
                "would not reach the original's ledger. Use n_jobs=1 or joblib's threading "
                "backend, or pass the original accountant."
            )
        try:
            return bool(super().check(check_epsilon(epsilon), delta))
        except BudgetError:
            raise BudgetError(
                f"Spending epsilon={epsilon:g} would exceed the accountant's budget of "
                f"{self.epsilon:g}, of which {self.total()[0]:g} is spent; use a smaller epsilon."
            ) from None

    def spend(self, epsilon: float, delta: float = 0.0, purpose: str = "other") -> Self:
        with _LOCK:
            super().spend(epsilon, delta)
            self._purposes.append(purpose)
        return self

    @property
    def ledger(self) -> pd.DataFrame:
        """A row for each charge: its purpose, epsilon and delta."""
        with _LOCK:
            charges = zip(self._purposes, self.spent_budget, strict=True)
            rows = [(purpose, *spent) for purpose, spent in charges]
        return pd.DataFrame(rows, columns=["purpose", "epsilon", "delta"])

    def set_default(self) -> NoReturn:
        raise TypeError(
            "A PrivacyAccountant cannot be a default or a context, since worker processes would "
            "miss it; pass it to each call as accountant=."
        )

    def __enter__(self) -> NoReturn:
        self.set_default()

    def __bool__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def _stored(self) -> dict[str, Any]:
        """The ceiling and the ledger, so that no file depends on diffprivlib's attributes."""
        built_in = vars(PrivacyAccountant(1.0))
        return {
            "ceiling": {"epsilon": self.epsilon, "delta": self.delta, "slack": self.slack},
            "charges": self.ledger.to_dict("records"),
            "added": {name: value for name, value in vars(self).items() if name not in built_in},
        }

    def _restored(self, stored: dict[str, Any]) -> dict[str, Any]:
        twin = PrivacyAccountant(**stored["ceiling"])
        for charge in stored["charges"]:
            twin.spend(**charge)
        return {**vars(twin), **stored["added"], "_process": None}

    def __repr__(self) -> str:
        return f"PrivacyAccountant(epsilon={self.epsilon}, delta={self.delta}, slack={self.slack})"
