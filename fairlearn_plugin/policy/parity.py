"""Constraints that compare groups with each other."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import permutations
from typing import Any, Self

import numpy as np

from ..counts.arrays import Floats, check_number
from ..counts.layout import By
from ..counts.rates import (
    ERROR,
    FALSE_POSITIVE,
    PARITIES,
    SELECTION,
    TRUE_POSITIVE,
    Rate,
    read_criterion,
)
from ..solver.system import GroupRate, Inequality, Level
from ..storage.state import stored
from .bounds import Bound, largest_gap, read_bound, smallest_ratio
from .constraints import Constraint, Reach, at_most, rounded_up, someone_selected
from .panels import Context, Panel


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
    def bound(self) -> Bound | None:
        """For the package's own use: the bound, or None if it has none of its own."""
        if self.tol is None and self.min_ratio is None:
            return None
        return read_bound(self.criterion, self.tol, self.min_ratio)

    def with_bound(self, bound: Bound | None) -> Self:
        """For the package's own use: the same parity with another bound."""
        is_ratio = bound is not None and bound.ratio < 1
        tol, min_ratio = (None, None) if bound is None else (bound.slack, bound.ratio)
        return replace(
            self, tol=None if is_ratio else tol, min_ratio=min_ratio if is_ratio else None
        )

    def rates_for(self, labels: Sequence[Any]) -> tuple[Rate, ...]:
        return PARITIES[self.criterion].rates_for(len(labels))

    @property
    def needs_positive(self) -> bool:
        is_gap = self.bound is None or self.bound.ratio == 1
        with_the_same_gap = ((SELECTION,), (TRUE_POSITIVE, FALSE_POSITIVE)) if is_gap else ()
        return self.rates not in ((ERROR,), *with_the_same_gap)

    def panels(self, context: Context) -> list[Panel]:
        return [panel for panel in super().panels(context) if len(panel.groups) > 1]

    def inequalities(self, context: Context) -> Iterator[Inequality]:
        if self.bound is None:
            return
        bound = self.bound.scaled(context.room)
        for panel in self.panels(context):
            if panel.rate.is_linear:
                yield from _compare(panel.members, bound)
            elif panel in context.precisions:
                yield from _gather(panel, context, bound)

    def values(self, table: Floats, context: Context) -> list[Floats]:
        """For the package's own use: the groups' rates in each panel."""
        return [panel.values(table) for panel in self.panels(context)]

    def reach(self, table: Floats, context: Context) -> Reach:
        bound, values = self.bound or Bound(slack=1), self.values(table, context)
        if not values or np.isnan(np.concatenate(values)).any():
            asked = bound.slack if bound.ratio == 1 else bound.ratio
            return Reach(self._measure, asked, np.nan, np.inf if values else -np.inf)
        excess = max(bound.ratio * each.max() - each.min() for each in values) - bound.slack
        if bound.ratio == 1:
            return Reach(self._measure, bound.slack, gap_of(values), excess)
        return Reach(self._measure, bound.ratio, ratio_of(values), excess)

    @property
    def _measure(self) -> str:
        return "gap at most" if (self.min_ratio or 1) == 1 else "ratio at least"

    def loosened(self, table: Floats, context: Context, spare: float) -> Self:
        values = self.values(table, context)
        if self.bound is None or not values:
            return self
        if self.min_ratio is None:
            tol = rounded_up(max(gap_of(values), self.bound.slack) + spare)
            return replace(self, tol=min(tol, 1.0))
        ratio = -rounded_up(spare - min(ratio_of(values), self.min_ratio))
        return replace(self, min_ratio=ratio) if ratio > 0 else self.with_bound(Bound(slack=1.0))


def gap_of(values: list[Floats]) -> float:
    return max((largest_gap(each[None]) for each in values), default=np.nan)


def ratio_of(values: list[Floats]) -> float:
    return min((smallest_ratio(each[None]) for each in values), default=np.nan)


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
    def bound(self) -> Bound:
        return Bound(self.ratio, self.slack, to_overall=True)

    def with_bound(self, bound: Bound | None) -> Self:
        return self if bound is None else replace(self, ratio=bound.ratio, slack=bound.slack)

    def reach(self, table: Floats, context: Context) -> Reach:
        reached = -np.inf
        for panel in self.panels(context):
            values, overall = panel.values(table), panel.rate.of(panel.tables(table).sum(axis=0))
            sides = self.ratio * values.max() - overall, self.ratio * overall - values.min()
            reached = max(reached, *map(float, sides))
        return Reach(
            "distance from the overall rate at most", self.slack, reached, reached - self.slack
        )

    def loosened(self, table: Floats, context: Context, spare: float) -> Self:
        reached = self.reach(table, context).reached
        return replace(self, slack=rounded_up(max(reached, self.slack) + spare))

    def as_written(self) -> Any:
        """The Moment itself."""
        return PARITIES[self.criterion].moment(**self._arguments)  # type: ignore[misc]

    @property
    def _arguments(self) -> dict[str, float]:
        if self.ratio == 1:
            return {"difference_bound": self.slack}
        return {"ratio_bound": self.ratio, "ratio_bound_slack": self.slack}

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value}" for name, value in self._arguments.items())
        return f"{type(self.as_written()).__name__}({arguments})"


def _compare(groups: list[GroupRate], bound: Bound) -> Iterator[Inequality]:
    def row(high: GroupRate, low: GroupRate | Level) -> Inequality:
        by_ratio = bound.ratio < 1 and not bound.to_overall
        return Inequality(
            {high: bound.ratio, low: -1}, bound.slack, scaled_by=high if by_ratio else None
        )

    if bound.to_overall:
        cells = tuple(cell for group in groups for cell in group.cells or ())
        overall = GroupRate(groups[0].rate, cells)
        yield from (row(*pair) for group in groups for pair in permutations((group, overall)))
    elif len(groups) == 2:
        yield from (row(*pair) for pair in permutations(groups))
    else:
        lowest = Level((tuple(groups), bound))
        for group in groups:
            yield Inequality({lowest: 1, group: -1}, fixed=True)
            yield row(group, lowest)


def _gather(panel: Panel, context: Context, bound: Bound) -> Iterator[Inequality]:
    """Precisions are ratios, so their parity is linear only once their middle is fixed."""
    middle = context.precisions[panel]
    half = (bound.slack + (1 - bound.ratio) * middle) / (1 + bound.ratio)
    for member in panel.members:
        yield at_most(member, middle + half)
        yield at_most(member, middle - half, sign=-1)
    yield from someone_selected(panel, context)
