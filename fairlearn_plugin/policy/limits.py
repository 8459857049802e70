"""Constraints that keep a rate within a range."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np

from ..counts.arrays import Floats, check_number
from ..counts.layout import By
from ..counts.rates import Rate
from ..solver.system import Inequality
from ..storage.state import stored
from .constraints import Constraint, Reach, at_most, check_metric, rounded_up, someone_selected
from .panels import Context, Panel

# How far inside a range the search for a deterministic rule aims at most: twice the default tol.
_INSIDE = 0.02


class _Range(Constraint):
    metric: str
    label: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        check_metric(self.metric, type(self).__name__)
        if not isinstance(self.label, str | int | float | None):
            raise ValueError(
                f"label must be one class, as text or a number; got {type(self.label)}."
            )
        if self.label is not None and self.metric == "accuracy":
            raise ValueError(
                "accuracy is over all classes, so it takes no label; for one class, use "
                "'true_positive_rate'."
            )

    def rates_for(self, labels: Sequence[Any]) -> tuple[Rate, ...]:
        if self.label is not None:
            if self.label not in labels:
                known = "" if None in labels else f", which are {list(labels)}"
                raise ValueError(
                    f"The label of {self} is not among the classes{known}; drop it, or name one."
                )
            return (Rate(self.metric, list(labels).index(self.label), len(labels)),)
        if len(labels) == 2 or self.metric == "accuracy":
            return (Rate(self.metric, 1, len(labels)),)
        if self.metric == "selection_rate":
            raise ValueError(
                f"{self} needs a label, since the shares of {len(labels)} classes add up to 1; "
                f"name the class, as in label={labels[0]!r}."
            )
        return tuple(Rate(self.metric, at, len(labels)) for at in range(len(labels)))

    @property
    def needs_positive(self) -> bool:
        return self.label is None and self.metric != "accuracy"

    @abstractmethod
    def _ends(self, panel: Panel, context: Context) -> tuple[Floats, Floats]:
        """The lowest and highest rate allowed to each group, which may be infinite."""

    def inequalities(self, context: Context) -> Iterator[Inequality]:
        for panel in self.panels(context):
            low, high = self._ends(panel, context)
            width = (np.minimum(high, 1) - np.maximum(low, 0)).clip(0)
            inside = (1 - context.room) * np.minimum(_INSIDE, width / 2)
            for member, least, most in zip(panel.members, low + inside, high - inside, strict=True):
                yield from [at_most(member, least, sign=-1)] if np.isfinite(least) else []
                yield from [at_most(member, most)] if np.isfinite(most) else []
            if not panel.rate.is_linear:
                yield from someone_selected(panel, context)


class _Stated(_Range):
    at_least: float | None
    at_most: float | None

    def __post_init__(self) -> None:
        super().__post_init__()
        ends = {"at_least": self.at_least, "at_most": self.at_most}
        given = [check_number(end, name, 0, 1) for name, end in ends.items() if end is not None]
        if not given or given != sorted(given):
            raise ValueError(
                f"{type(self).__name__} needs at_least, at_most, or both with at_least the lower; "
                f"got at_least={self.at_least!r} and at_most={self.at_most!r}."
            )

    @property
    def _range(self) -> tuple[float, float]:
        low, high = self.at_least, self.at_most
        return -np.inf if low is None else low, np.inf if high is None else high

    def _ends(self, panel: Panel, context: Context) -> tuple[Floats, Floats]:
        low, high = (np.full(len(panel.groups), float(end)) for end in self._range)
        return low, high

    def _values(self, table: Floats, context: Context) -> Floats:
        return np.concatenate([[], *(panel.values(table) for panel in self.panels(context))])

    def reach(self, table: Floats, context: Context) -> Reach:
        values, (low, high) = self._values(table, context), self._range
        lowest, highest = (values.min(), values.max()) if len(values) else (np.nan, np.nan)
        sides = [
            Reach("at least", low, float(lowest), float(low - lowest)),
            Reach("at most", high, float(highest), float(highest - high)),
        ]
        nearer = max((side for side in sides if np.isfinite(side.asked)), key=lambda s: s.excess)
        if np.isnan(nearer.excess):
            return replace(nearer, excess=np.inf if len(values) else -np.inf)
        return nearer

    def loosened(self, table: Floats, context: Context, spare: float) -> Self:
        values, (low, high) = np.nan_to_num(self._values(table, context)), self._range
        # A side that is met with room to spare stays as it is.
        least = min(low, max(-rounded_up(spare - values.min(initial=1)), 0.0))
        most = max(high, min(rounded_up(values.max(initial=0) + spare), 1.0))
        ends = {"at_least": least, "at_most": most}
        return replace(self, **{name: end for name, end in ends.items() if np.isfinite(end)})  # type: ignore[type-var]


@stored("limit")
@dataclass(frozen=True, repr=False)
class Limit(_Stated):
    """A constraint that keeps a metric over everyone in a range, such as a budget.

    Parameters
    ----------
    metric : str
        "selection_rate", "true_positive_rate", "false_positive_rate", "true_negative_rate",
        "false_negative_rate", "accuracy" or "precision".
    at_least : float, default=None
        The lowest value allowed, from 0 to 1.
    at_most : float, default=None
        The highest value allowed, from 0 to 1. Give this, `at_least` or both.
    label : str or number, default=None
        The class that the metric is about. None is the positive one of two. With more classes, None
        makes the limit hold for each of them, but "selection_rate" needs a label. "accuracy" takes
        none.

    Examples
    --------
    >>> from fairlearn_plugin import Limit
    >>> Limit("selection_rate", at_most=0.3)
    Limit('selection_rate', at_most=0.3)
    """

    __module__ = "fairlearn_plugin"

    metric: str
    _: KW_ONLY
    at_least: float | None = None
    at_most: float | None = None
    label: Any = None

    def panels(self, context: Context) -> list[Panel]:
        return [Panel(rate, (None,), (None,)) for rate in self.rates_for(context.layout.labels)]


@stored("group limit")
@dataclass(frozen=True, repr=False)
class GroupLimit(_Stated):
    """A constraint that keeps a metric in a range for every group.

    With `control_features` it holds within each stratum.

    Parameters
    ----------
    metric : str
        Any metric of `Limit`.
    by : str, int or list, default=None
        The columns of `sensitive_features` that define the groups, by name or position. None is the
        combination of all of them.
    at_least : float, default=None
        The lowest value allowed, from 0 to 1.
    at_most : float, default=None
        The highest value allowed, from 0 to 1. Give this, `at_least` or both.
    min_rows : int, default=0
        A group whose rate rests on fewer rows than this is reported and not constrained.
    label : str or number, default=None
        The class that the metric is about, as for `Limit`.

    Examples
    --------
    >>> from fairlearn_plugin import GroupLimit
    >>> GroupLimit("true_positive_rate", by="race", at_least=0.6, min_rows=50)
    GroupLimit('true_positive_rate', by='race', at_least=0.6, min_rows=50)
    """

    __module__ = "fairlearn_plugin"

    metric: str
    _: KW_ONLY
    by: By = None
    at_least: float | None = None
    at_most: float | None = None
    min_rows: int = 0
    label: Any = None


@stored("no harm")
@dataclass(frozen=True, repr=False)
class NoHarm(_Range):
    """A constraint that no group does worse than under the plain rule.

    Beside a `Parity`, it makes the rule reach equality by levelling up. The plain rule is the best
    one for the same objective, scores and blindness that keeps each `Limit` and drops every other
    constraint.

    Parameters
    ----------
    metric : str
        Any metric of `Limit`. Higher is better, except for the false positive and false negative
        rates.
    by : str, int or list, default=None
        The columns of `sensitive_features` that define the groups, by name or position. None is the
        combination of all of them.
    margin : float, default=0.0
        How much worse a group may do, from 0 to 1.
    min_rows : int, default=0
        A group whose rate rests on fewer rows than this is reported and not constrained.
    label : str or number, default=None
        The class that the metric is about, as for `Limit`.

    Examples
    --------
    >>> from fairlearn_plugin import NoHarm
    >>> NoHarm("true_positive_rate", by="sex")
    NoHarm('true_positive_rate', by='sex')
    """

    __module__ = "fairlearn_plugin"

    metric: str
    _: KW_ONLY
    by: By = None
    margin: float = 0.0
    min_rows: int = 0
    label: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self.margin, "margin", 0, 1)

    def _plain(self, panel: Panel, context: Context) -> Floats:
        """A group of whom the plain rule selects nobody has no precision to lose."""
        assert context.plain is not None
        return np.nan_to_num(panel.values(context.plain))

    def _ends(self, panel: Panel, context: Context) -> tuple[Floats, Floats]:
        plain, free = self._plain(panel, context), np.full(len(panel.groups), np.inf)
        return (plain - self.margin, free) if panel.rate.sign > 0 else (-free, plain + self.margin)

    def reach(self, table: Floats, context: Context) -> Reach:
        falls = [
            panel.rate.sign * (self._plain(panel, context) - panel.values(table))
            for panel in self.panels(context)
        ]
        worst = float(np.concatenate(falls).max()) if falls else np.nan
        excess = np.nan_to_num(worst - self.margin, nan=np.inf if falls else -np.inf)
        return Reach("harm at most", self.margin, worst, float(excess))

    def loosened(self, table: Floats, context: Context, spare: float) -> Self:
        worst = np.fmax(self.reach(table, context).reached, self.margin)
        return replace(self, margin=min(rounded_up(worst + spare), 1.0))
