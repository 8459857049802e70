"""Constraints that compare groups with each other."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

from ..counts.arrays import check_number
from ..counts.layout import By
from ..counts.rates import ERROR, FALSE_POSITIVE, SELECTION, TRUE_POSITIVE, Rate
from ..storage.state import stored
from .bounds import EXCESS, GAP, RATIO, Bound, Requirement, read_bound
from .constraints import Constraint
from .criteria import PARITIES, read_criterion


@stored("parity")
@dataclass(frozen=True, repr=False)
class Parity(Constraint):
    """A constraint that the groups' rates are close to each other.

    With `control_features` it holds within each stratum.

    Parameters
    ----------
    criterion : str
        Which rates must agree. "demographic_parity" (or "selection_rate_parity") is the share
        selected, and "equal_opportunity" (or "true_positive_rate_parity") is that share among
        positive rows. "equalized_odds" is both the true and the false positive rate, and
        "predictive_parity" is precision. The others are "false_positive_rate_parity",
        "false_negative_rate_parity", "true_negative_rate_parity" and "error_rate_parity". More than
        two classes take only the first three criteria.
    by : str, int or list, default=None
        The columns of `sensitive_features` that define the groups, by name or position. None is the
        combination of all of them.
    tol : float, default=None
        The largest gap allowed, which is the highest group's rate minus the lowest. With neither
        this nor `min_ratio`, the parity takes the classifier's bound, which is the one that a
        frontier varies.
    min_ratio : float, default=None
        In place of `tol`, the least ratio allowed of the lowest group's rate to the highest.
    min_rows : int, default=0
        A group whose rate rests on fewer rows than this is reported and not constrained. If that
        leaves out a combination of columns, each column's own groups are constrained as well.

    Examples
    --------
    >>> from fairlearn_plugin import Parity
    >>> Parity("equal_opportunity", by="race", tol=0.03)
    Parity('equal_opportunity', by='race', tol=0.03)
    """

    __module__ = "fairlearn_plugin"

    criterion: str
    _: KW_ONLY
    by: By = None
    tol: float | None = None
    min_ratio: float | None = None
    min_rows: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.criterion, str) or self.criterion not in PARITIES:
            raise ValueError(
                f"Parity's criterion must be one of {', '.join(PARITIES)}; got {self.criterion!r}."
            )
        read_bound(self.criterion, self.tol, self.min_ratio)

    @property
    def _bound(self) -> Bound | None:
        """None if it has none of its own."""
        if self.tol is None and self.min_ratio is None:
            return None
        return read_bound(self.criterion, self.tol, self.min_ratio)

    def _with_bound(self, bound: Bound | None) -> Self:
        is_ratio = bound is not None and bound.ratio < 1
        tol, min_ratio = (None, None) if bound is None else (bound.slack, bound.ratio)
        return replace(
            self, tol=None if is_ratio else tol, min_ratio=min_ratio if is_ratio else None
        )

    def _rates(self, labels: Sequence[Any]) -> tuple[Rate, ...]:
        return PARITIES[self.criterion].rates_for(len(labels))

    @property
    def _needs_positive(self) -> bool:
        is_gap = self._bound is None or self._bound.ratio == 1
        with_the_same_gap = ((SELECTION,), (TRUE_POSITIVE, FALSE_POSITIVE)) if is_gap else ()
        return PARITIES[self.criterion].rates not in ((ERROR,), *with_the_same_gap)

    def _requirements(self) -> list[Requirement]:
        """One with no bound is measured, and allows any gap."""
        bound = self._bound or Bound(slack=1.0)
        if bound.to_overall:
            return [Requirement(EXCESS, bound.slack, bound.ratio)]
        return [
            Requirement(GAP, bound.slack) if bound.ratio == 1 else Requirement(RATIO, bound.ratio)
        ]

    def _asking(self, requirements: Sequence[Requirement]) -> Self:
        bound = requirements[0].bound
        return self._with_bound(bound if bound.ratio else Bound(slack=1.0)) if self._bound else self


@stored("moment")
@dataclass(frozen=True, repr=False)
class MomentParity(Parity):
    """A fairlearn Moment's settings. It compares each group with the overall rate."""

    ratio: float = 1.0
    slack: float = 0.0

    @classmethod
    def of(cls, moment: Any) -> "MomentParity":
        name = "The Moment's difference_bound or ratio_bound_slack"
        return cls(
            read_criterion(moment).name, float(moment.ratio), check_number(moment.eps, name, 0)
        )

    @property
    def _bound(self) -> Bound:
        return Bound(self.ratio, self.slack, to_overall=True)

    def _with_bound(self, bound: Bound | None) -> Self:
        return self if bound is None else replace(self, ratio=bound.ratio, slack=bound.slack)

    def as_written(self) -> Any:
        """The Moment itself."""
        return PARITIES[self.criterion].moment(**self._moment_arguments)  # type: ignore[misc]

    @property
    def _moment_arguments(self) -> dict[str, float]:
        if self.ratio == 1:
            return {"difference_bound": self.slack}
        return {"ratio_bound": self.ratio, "ratio_bound_slack": self.slack}

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value}" for name, value in self._moment_arguments.items())
        return f"{type(self.as_written()).__name__}({arguments})"
