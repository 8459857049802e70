"""One privacy budget, shared by every call that is given it."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NoReturn, Self

import pandas as pd

from ..counts.arrays import check_number
from ..storage.state import PlainState
from ..text.diagnostic import Diagnostic
from ..text.showing import printable
from .ledger import Charge, LedgerFile
from .library import BudgetAccountant, BudgetError
from .record import RELATIONS, SENSITIVE_COLUMN, VOID, WHOLE_ROW

# By process, since a forked one inherits a held lock without the thread that would free it.
_LOCKS: dict[int, threading.RLock] = {}
_LEAST_EPSILON = 1e-9


def check_epsilon(epsilon: Any) -> float:
    """Beyond these limits the samplers' arithmetic fails."""
    return check_number(epsilon, "epsilon", _LEAST_EPSILON, 1e9)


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
    label : str, default=""
        Your own note, such as the name of a release, which is written beside each charge. It is an
        attribute too, so you can change it between calls.
    allow_weaker : bool, default=False
        Whether to take a charge that protects less than all the earlier ones, and so weakens
        `relation` for good. It is an attribute too.

    Examples
    --------
    >>> from fairlearn_plugin.privacy import PrivacyAccountant
    >>> PrivacyAccountant(1.0).spend(0.25).spend(0.5).total()
    (0.75, 0.0)
    """

    __module__ = "fairlearn_plugin.privacy"

    def __init__(
        self,
        epsilon: float,
        delta: float = 0.0,
        slack: float = 0.0,
        *,
        path: Any = None,
        label: str = "",
        allow_weaker: bool = False,
    ) -> None:
        delta = check_number(delta, "delta", 0, 1, ends="[)")
        slack = check_number(slack, "slack, which is paid out of delta,", 0, delta)
        self.label, self.allow_weaker = label, allow_weaker
        self._charges: list[Charge] = []
        self._original: PrivacyAccountant | None = None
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
        with _LOCKS.setdefault(os.getpid(), threading.RLock()):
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
        """What `total` protects: the weakest relation of any charge, as `spend` lists them."""
        with self._latest() as charges:
            return _weakest(charges)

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
        return _rounded_to(self.epsilon, epsilon), _rounded_to(self.delta, delta)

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
            copy = self._without_path()
            (epsilon, _), (_, spent) = BudgetAccountant.remaining(copy, k), copy.total()
        # diffprivlib's δ goes through 1 - δ, whose rounding can put it over the ceiling.
        delta = -math.expm1(math.log1p((spent - self.delta) / (1 - spent)) / k)
        return float(epsilon) if epsilon >= _LEAST_EPSILON else 0.0, delta + 0.0

    def check(self, epsilon: float, delta: float = 0.0, relation: str = WHOLE_ROW) -> bool:
        """Check that an amount can be spent, without spending it.

        Parameters
        ----------
        epsilon : float
            The ε to check.
        delta : float, default=0.0
            The δ to check.
        relation : {"whole row", "sensitive column", "void"}, default="whole row"
            What the release would protect.

        Returns
        -------
        bool
            Always True.

        Raises
        ------
        BudgetError
            If `spend` would refuse it.
        """
        with self._latest() as charges:
            self._require(charges, epsilon, delta, relation)
        return True

    def _require(self, charges: list[Charge], epsilon: float, delta: float, relation: str) -> None:
        self._require_original()
        self._require_room(charges, epsilon, delta)
        self._require_relation(charges, relation)

    def _require_original(self) -> None:
        if self._file is not None:
            self._file.require_one_name()
        elif self._process != os.getpid():
            raise BudgetError(
                "This accountant is a copy, from a pickle or another process, so its spending "
                "would not reach the original's ledger. Use n_jobs=1 or joblib's threading "
                "backend, or pass the original accountant, or one with a path."
            )

    def _require_room(self, charges: list[Charge], epsilon: float, delta: float) -> None:
        spent = [(charge.epsilon, charge.delta) for charge in charges]
        before = self.total(spent)
        if before[0] >= self.epsilon:
            raise BudgetError(
                f"The accountant's budget of {self.epsilon:g} is all spent, so any charge would "
                "exceed it."
            )
        asked = check_epsilon(epsilon), check_number(delta, "delta", 0, 1)
        after, ceiling = self.total([*spent, asked]), (self.epsilon, self.delta)
        for at, name in enumerate(("epsilon", "delta")):
            if after[at] > ceiling[at]:
                problem = (
                    f"Spending {name}={asked[at]:g} would exceed the accountant's budget of "
                    f"{ceiling[at]:g}, of which {before[at]:g} is spent;"
                )
                remedy = f"use a smaller {{{name}}}."
                raise BudgetError(Diagnostic("over budget", problem, remedy, {name: name}))

    def _require_relation(self, charges: list[Charge], relation: str) -> None:
        if relation not in RELATIONS:
            raise ValueError(f"relation must be one of {RELATIONS}; got {relation!r}.")
        held = _weakest(charges)
        if charges and RELATIONS.index(relation) < RELATIONS.index(held) and not self.allow_weaker:
            offered = (
                "is void, as any call with noise_seed is"
                if relation == VOID
                else f"protects only the {relation}"
            )
            raise BudgetError(
                f"The ledger's total protects each person's {held}, and this charge {offered}. "
                "Use another accountant if it is about other people, or set allow_weaker=True on "
                "this one to give that promise up for good."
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
        relation : {"whole row", "sensitive column", "void"}, default="sensitive column"
            What the release protects, from the most to nothing.

        Returns
        -------
        self
            The accountant.

        Raises
        ------
        BudgetError
            If it would go over the ceiling, or weaken `relation` without `allow_weaker`, or this
            accountant is a copy that cannot spend.
        """
        with self._latest() as charges:
            self._require(charges, epsilon, delta, relation)
            now, label = datetime.now(UTC).isoformat(), printable(str(self.label or ""))
            charge = Charge(str(purpose), float(epsilon), float(delta), relation, now, label)
            if self._file is not None:
                self._file.write(self._ceiling, [*charges, charge])
            self._charges = [*charges, charge]
        return self

    @property
    def ledger(self) -> pd.DataFrame:
        """A DataFrame of each charge's `purpose`, `epsilon`, `delta`, `relation`, `time`, `label`.

        The time is in UTC, and is missing where it was not recorded.
        """
        with self._latest() as charges:
            table = pd.DataFrame(map(asdict, charges), columns=[f.name for f in fields(Charge)])
        return table.assign(time=pd.to_datetime(table["time"], utc=True, format="ISO8601"))

    def _without_path(self) -> "PrivacyAccountant":
        """This accountant, or a read-only copy if it has a file."""
        return self if self._file is None else self._for_release()

    def _for_release(self) -> "PrivacyAccountant":
        """The read-only copy that a model stores.

        It has no path, no label, and no times, which would tell how long each call took.
        """
        twin = object.__new__(type(self))
        twin.__dict__ = vars(self) | {
            "label": "",
            "_charges": [replace(charge, time=None, label="") for charge in self._charges],
            "_original": self if self._file is None else None,
            "_file": None,
            "_process": None,
        }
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

    def __deepcopy__(self, memo: Any) -> "PrivacyAccountant":
        """A model's deep copy goes through its stored state, and must still share the budget."""
        return self._original or self

    def _stored(self) -> dict[str, Any]:
        """The ceiling and the ledger, so that no file depends on diffprivlib's attributes."""
        built_in = vars(PrivacyAccountant(1.0))
        return {
            "ceiling": self._ceiling,
            "charges": [asdict(charge) for charge in self._charges],
            "label": self.label,
            "allow_weaker": self.allow_weaker,
            "added": {name: value for name, value in vars(self).items() if name not in built_in},
        } | ({} if self._file is None else {"path": str(self._file.path)})

    def _restored(self, stored: dict[str, Any]) -> dict[str, Any]:
        """No file is made here: on a machine without the ledger, that would be a fresh budget."""
        return {
            **vars(PrivacyAccountant(**stored["ceiling"], path=None)),
            **{name: stored[name] for name in ("label", "allow_weaker") if name in stored},
            **stored["added"],
            "_charges": [Charge(**charge) for charge in stored["charges"]],
            "_file": LedgerFile(Path(stored["path"])) if "path" in stored else None,
            "_process": None,
        }

    def __repr__(self) -> str:
        arguments = self._ceiling | ({} if self.path is None else {"path": str(self.path)})
        return f"PrivacyAccountant({', '.join(f'{k}={v!r}' for k, v in arguments.items())})"


def _weakest(charges: list[Charge]) -> str:
    return min((charge.relation for charge in charges), key=RELATIONS.index, default=WHOLE_ROW)


def _rounded_to(ceiling: float, total: float) -> float:
    """Twenty spends of 0.05 add up to a hair over 1 in floating point."""
    return float(ceiling if math.isclose(total, ceiling, rel_tol=1e-12) else total)
