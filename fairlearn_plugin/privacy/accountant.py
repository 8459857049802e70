"""One privacy budget, shared by every call that is given it."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NoReturn, Self

import pandas as pd

from ..rules.arrays import check_number
from ..state import PlainState
from .ledger import Charge, LedgerFile
from .library import BudgetAccountant, BudgetError
from .record import SENSITIVE_COLUMN, WHOLE_ROW

_LOCK = threading.RLock()


def check_epsilon(epsilon: Any) -> float:
    """Beyond these limits the samplers' arithmetic fails."""
    return check_number(epsilon, "epsilon", 1e-9, 1e9)


class PrivacyAccountant(PlainState, BudgetAccountant):
    """A ceiling on the total privacy loss, and a ledger of what was spent.

    Pass it as `accountant` to each private call on the same people. A call that would go over the
    ceiling raises `BudgetError`, and releases nothing.

    `clone` and `copy` give the same accountant, so each cross-validated fit is charged. Without
    `path`, a pickled or forked copy can be read but refuses to spend, since its spending would go
    unrecorded.

    Parameters
    ----------
    epsilon : float
        The ceiling on ε.
    delta : float, default=0.0
        The ceiling on δ.
    slack : float, default=0.0
        0 adds the epsilons up. A positive value, at most `delta`, is spent on advanced composition,
        which charges less for many small calls.
    path : str or Path, default=None
        A file for the ledger, made if it is not there. Each charge is on disk before its release,
        so processes share the budget and it survives a restart. A file that is damaged, or has
        another ceiling, is an error.

    Examples
    --------
    >>> from fairlearn_plugin.privacy import PrivacyAccountant
    >>> PrivacyAccountant(1.0).spend(0.25).spend(0.5).total()
    (0.75, 0.0)
    """

    def __init__(
        self, epsilon: float, delta: float = 0.0, slack: float = 0.0, *, path: Any = None
    ) -> None:
        delta = check_number(delta, "delta", 0, 1, ends="[)")
        slack = check_number(slack, "slack, which is paid out of delta,", 0, delta)
        self._charges: list[Charge] = []
        self._file: LedgerFile | None = None
        self._process: int | None = os.getpid()
        super().__init__(check_epsilon(epsilon), delta, slack)
        if path is not None:
            self._file = LedgerFile.at(path)
            with self._file.lock():
                if not self._file.path.exists():
                    self._file.write(self._ceiling, [])
                self._charges = self._file.read(self._ceiling, [])

    @property
    def _ceiling(self) -> dict[str, float]:
        return {"epsilon": self.epsilon, "delta": self.delta, "slack": self.slack}

    @contextmanager
    def _latest(self) -> Iterator[list[Charge]]:
        """The charges so far, to which no other thread or process can add during the block."""
        with _LOCK:
            if self._file is None:
                yield self._charges
                return
            with self._file.lock():
                self._charges = self._file.read(self._ceiling, self._charges)
                yield self._charges

    @property
    def path(self) -> Path | None:
        """The path of the ledger's file, or None if it is kept in memory."""
        return None if self._file is None else self._file.path

    @property
    def spent_budget(self) -> list[tuple[float, float]]:
        """A list of the (epsilon, delta) of each charge."""
        with self._latest() as charges:
            return [(charge.epsilon, charge.delta) for charge in charges]

    @property
    def relation(self) -> str:
        """What `total` protects: "whole row" if every charge does, or else "sensitive column"."""
        with self._latest() as charges:
            is_whole = all(charge.relation == WHOLE_ROW for charge in charges)
        return WHOLE_ROW if is_whole else SENSITIVE_COLUMN

    def total(self, spent_budget: Any = None, slack: float | None = None) -> tuple[float, float]:
        """Give the privacy loss so far, for what `relation` says is protected.

        Parameters
        ----------
        spent_budget : list of (float, float), default=None
            Charges to add up in place of this accountant's own.
        slack : float, default=None
            A slack to use in place of this accountant's own.

        Returns
        -------
        (float, float)
            The total epsilon and delta.
        """
        epsilon, delta = super().total(spent_budget, slack)
        # Twenty spends of 0.05 add up to a hair over 1 in floating point.
        at_ceiling = math.isclose(epsilon, self.epsilon, rel_tol=1e-12)
        return float(self.epsilon if at_ceiling else epsilon), float(delta)

    def remaining(self, k: int = 1) -> tuple[float, float]:
        """Give what is left to spend.

        Parameters
        ----------
        k : int, default=1
            How many more calls are to share it.

        Returns
        -------
        (float, float)
            The epsilon and delta that each of them may spend.
        """
        with self._latest():  # The search reads the charges a hundred times, so not from disk.
            epsilon, delta = BudgetAccountant.remaining(self.without_path(), k)
        return float(epsilon), float(delta)

    def check(self, epsilon: float, delta: float = 0.0) -> bool:
        """Check that an amount can be spent, without spending it.

        Parameters
        ----------
        epsilon : float
            The ε to check.
        delta : float, default=0.0
            The δ to check.

        Returns
        -------
        bool
            Always True.

        Raises
        ------
        BudgetError
            If it would go over the ceiling, or this accountant is a copy that cannot spend.
        """
        with self._latest() as charges:
            self._require_room(charges, epsilon, delta)
        return True

    def _require_room(self, charges: list[Charge], epsilon: float, delta: float) -> None:
        if self._file is None and self._process != os.getpid():
            raise BudgetError(
                "This accountant is a copy, from a pickle or another process, so its spending "
                "would not reach the original's ledger. Use n_jobs=1 or joblib's threading "
                "backend, or pass the original accountant, or one with a path."
            )
        spent = [(charge.epsilon, charge.delta) for charge in charges]
        total = self.total([*spent, (check_epsilon(epsilon), delta)])
        if total[0] > self.epsilon or total[1] > self.delta:
            raise BudgetError(
                f"Spending epsilon={epsilon:g} would exceed the accountant's budget of "
                f"{self.epsilon:g}, of which {self.total(spent)[0]:g} is spent; use a smaller "
                "epsilon."
            )

    def spend(
        self,
        epsilon: float,
        delta: float = 0.0,
        purpose: str = "other",
        relation: str = SENSITIVE_COLUMN,
    ) -> Self:
        """Record a charge, such as for a release that you made with another library.

        Parameters
        ----------
        epsilon : float
            The ε to charge.
        delta : float, default=0.0
            The δ to charge.
        purpose : str, default="other"
            A description for the ledger.
        relation : {"sensitive column", "whole row"}, default="sensitive column"
            What the release protects.

        Returns
        -------
        self
            The accountant.

        Raises
        ------
        BudgetError
            If it would go over the ceiling, or this accountant is a copy that cannot spend.
        """
        if relation not in (SENSITIVE_COLUMN, WHOLE_ROW):
            raise ValueError(
                f"relation must be {SENSITIVE_COLUMN!r} or {WHOLE_ROW!r}; got {relation!r}."
            )
        with self._latest() as charges:
            self._require_room(charges, epsilon, delta)
            charges = [*charges, Charge(str(purpose), float(epsilon), float(delta), relation)]
            if self._file is not None:
                self._file.write(self._ceiling, charges)
            self._charges = charges
        return self

    @property
    def ledger(self) -> pd.DataFrame:
        """A DataFrame of the `purpose`, `epsilon`, `delta` and `relation` of each charge."""
        with self._latest() as charges:
            return pd.DataFrame(map(asdict, charges), columns=[f.name for f in fields(Charge)])

    def without_path(self) -> "PrivacyAccountant":
        """For the package's own use: what a model stores, which for a file is a read-only copy."""
        if self._file is None:
            return self
        twin = object.__new__(type(self))
        twin.__dict__ = {**vars(self), "_file": None, "_process": None}
        return twin

    def set_default(self) -> NoReturn:
        """Refuse to become diffprivlib's default accountant, which worker processes would miss.

        Raises
        ------
        TypeError
            Always. Pass the accountant to each call instead.
        """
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
            "ceiling": self._ceiling,
            "charges": [asdict(charge) for charge in self._charges],
            "added": {name: value for name, value in vars(self).items() if name not in built_in},
        } | ({} if self._file is None else {"path": str(self._file.path)})

    def _restored(self, stored: dict[str, Any]) -> dict[str, Any]:
        """No file is made here: on a machine without the ledger, that would be a fresh budget."""
        return {
            **vars(PrivacyAccountant(**stored["ceiling"], path=None)),
            **stored["added"],
            "_charges": [Charge(**charge) for charge in stored["charges"]],
            "_file": LedgerFile(Path(stored["path"])) if "path" in stored else None,
            "_process": None,
        }

    def __repr__(self) -> str:
        arguments = self._ceiling | ({} if self.path is None else {"path": str(self.path)})
        return f"PrivacyAccountant({', '.join(f'{k}={v!r}' for k, v in arguments.items())})"
