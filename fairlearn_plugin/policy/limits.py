"""Constraints that keep a rate within a range."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

from ..counts.arrays import check_number
from ..counts.layout import By, Columns, Layout
from ..counts.rates import Rate
from ..storage.state import stored
from .bounds import FALL, HIGHEST, LOWEST, Requirement
from .constraints import Constraint, check_metric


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

    def _rates(self, labels: Sequence[Any]) -> tuple[Rate, ...]:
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
    def _needs_positive(self) -> bool:
        return self.label is None and self.metric != "accuracy"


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

    def _requirements(self) -> list[Requirement]:
        low, high = self.at_least or 0.0, 1.0 if self.at_most is None else self.at_most
        deepest = (high - low) / (2 if low > 0 and high < 1 else 1)
        ends = (LOWEST, self.at_least, low > 0), (HIGHEST, self.at_most, high < 1)
        return [
            Requirement(figure, float(end), deepest=deepest * binds)
            for figure, end, binds in ends
            if end is not None
        ]

    def _asking(self, requirements: Sequence[Requirement]) -> Self:
        names = ("at_least" if each.is_floor else "at_most" for each in requirements)
        ends = sorted(each.asked for each in requirements)  # They can cross by a rounding error.
        return replace(self, **dict(zip(names, ends, strict=True)))  # type: ignore[type-var]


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

    def _columns(self, layout: Layout) -> Columns:
        return ()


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

    def _requirements(self) -> list[Requirement]:
        return [Requirement(FALL, self.margin)]

    def _asking(self, requirements: Sequence[Requirement]) -> Self:
        return replace(self, margin=requirements[0].asked)
