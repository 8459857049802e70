"""What every constraint has: its rates, its inequalities, and how near a rule comes to it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import MISSING, dataclass, fields
from typing import Any, Self

import numpy as np

from ..counts.arrays import Floats, check_count
from ..counts.layout import By
from ..counts.rates import METRICS, Rate
from ..solver.system import GroupRate, Inequality
from .panels import Context, Panel


class Written:
    """A frozen dataclass that prints as it is written."""

    def __repr__(self) -> str:
        parts = []
        for each in fields(self):  # type: ignore[arg-type]
            value = getattr(self, each.name)
            text = repr(list(value) if isinstance(value, tuple) else value)
            if each.default is MISSING:
                parts.append(text)
            elif value != each.default:
                parts.append(f"{each.name}={text}")
        return f"{type(self).__name__}({', '.join(parts)})"

    def __post_init__(self) -> None:
        """Hold Python's own values only, so that it is hashable and can be stored anywhere."""
        for each in fields(self):  # type: ignore[arg-type]
            value = getattr(self, each.name)
            value = _read_by(value) if each.name == "by" else _builtin(value)
            object.__setattr__(self, each.name, value)


def _builtin(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _read_by(by: Any) -> By:
    several = isinstance(by, list | tuple)
    columns = [_builtin(each) for each in (by if several else [by])]
    is_valid = all(type(each) in (str, int) for each in columns) and len(set(columns)) == len(
        columns
    )
    if by is not None and not (columns and is_valid):
        raise ValueError(
            "by must be the name or position of a column of sensitive_features, or a list of "
            f"different ones, such as by='sex'; got {by if len(repr(by)) < 60 else type(by)!r}."
        )
    return tuple(columns) if several else columns[0]


def check_metric(metric: Any, owner: str, allowed: tuple[str, ...] = METRICS) -> None:
    if not isinstance(metric, str) or metric not in allowed:
        raise ValueError(f"{owner}'s metric must be one of {', '.join(allowed)}; got {metric!r}.")


@dataclass(frozen=True)
class Reach:
    """What a rule reaches on a constraint's `measure`. Above 0, `excess` breaks it."""

    measure: str
    asked: float
    reached: float
    excess: float


class Constraint(Written, ABC):
    by: By = None
    min_rows: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count(self.min_rows, "min_rows", 0)

    @abstractmethod
    def rates_for(self, labels: Sequence[Any]) -> tuple[Rate, ...]:
        """For the package's own use: the rates that it bounds, for classes in order of code."""

    @property
    def rates(self) -> tuple[Rate, ...]:
        """For the package's own use: `rates_for` two classes that need no names."""
        return self.rates_for((None, None))

    @property
    def needs_positive(self) -> bool:
        """For the package's own use: whether it matters which of two labels is the positive one."""
        return True

    def panels(self, context: Context) -> list[Panel]:
        """For the package's own use: each rate and stratum, with the groups that it covers.

        Where `min_rows` leaves out a combination of columns, each column's own groups are covered.
        """
        panels = []
        for rate in self.rates_for(context.layout.labels):
            kept = context.panels(rate, self.by, self.min_rows)
            is_whole = not self.min_rows or kept == context.panels(rate, self.by)
            columns = [] if is_whole else context.layout.columns(self.by)
            panels += kept + [p for at in columns for p in context.panels(rate, at, self.min_rows)]
        return panels

    @abstractmethod
    def inequalities(self, context: Context) -> Iterator[Inequality]:
        """For the package's own use: the constraint as linear inequalities on rates."""

    @abstractmethod
    def reach(self, table: Floats, context: Context) -> Reach:
        """For the package's own use: what a count table reaches, and by how much it falls short."""

    @abstractmethod
    def loosened(self, table: Floats, context: Context, spare: float) -> Self:
        """For the package's own use: the nearest such constraint that `table` meets by `spare`."""


def rounded_up(value: float) -> float:
    return float(np.ceil(round(value * 1000, 6)) / 1000)


def at_most(member: GroupRate, limit: float, sign: int = 1) -> Inequality:
    """`sign * rate <= sign * limit`. For a precision that is linear in its two counts."""
    if member.rate.is_linear:
        return Inequality({member: sign}, sign * limit)
    hits, selected = (GroupRate(part, member.cells) for part in member.rate.parts)
    return Inequality({hits: sign, selected: -sign * limit}, scaled_by=selected)


def someone_selected(panel: Panel, context: Context) -> Iterator[Inequality]:
    """A precision needs a row's worth of selection in each group, or the plain rule's if less."""
    least = np.full(len(panel.cells), context.one_row)
    if context.plain is not None:
        plain = panel.rate.size(panel.tables(context.plain))
        least = np.where(plain > 0, np.minimum(least, plain), least)
    shares = (least / panel.tables(context.counts.totals).sum(axis=1)).clip(max=1)
    selection = panel.rate.parts[1]
    for cells, share in zip(panel.cells, shares, strict=True):
        yield Inequality({GroupRate(selection, cells): -1}, -share, fixed=True)
