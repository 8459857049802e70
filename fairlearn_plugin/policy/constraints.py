"""What every constraint has: its rates, and its requirements of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np

from ..counts.arrays import check_count
from ..counts.layout import By, Columns, Layout
from ..counts.rates import METRICS, Rate
from .bounds import Requirement


class Written:
    """A frozen dataclass that prints as it is written."""

    def _arguments(self) -> dict[str, str]:
        """Those that are not at their default, each as it is written."""
        given = {
            each.name: getattr(self, each.name)
            for each in fields(self)  # type: ignore[arg-type]
            if getattr(self, each.name) != each.default
        }
        return {name: repr(list(v) if isinstance(v, tuple) else v) for name, v in given.items()}

    def __repr__(self) -> str:
        (_, first), *others = self._arguments().items()
        return f"{type(self).__name__}({', '.join([first, *map('='.join, others)])})"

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


class Constraint(Written, ABC):
    """Users only construct constraints, so every method has an underscore."""

    by: By = None
    min_rows: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count(self.min_rows, "min_rows", 0)

    @abstractmethod
    def _rates(self, labels: Sequence[Any]) -> tuple[Rate, ...]:
        """The rates that it bounds, for classes in the order of their codes."""

    @abstractmethod
    def _requirements(self) -> list[Requirement]:
        """What it asks of each of those rates."""

    @abstractmethod
    def _asking(self, requirements: Sequence[Requirement]) -> Self:
        """The same constraint with other values for its requirements."""

    def _columns(self, layout: Layout) -> Columns:
        """The columns whose groups it is about."""
        return layout.columns(self.by)

    @property
    def _needs_positive(self) -> bool:
        """Whether it matters which of two labels is the positive one."""
        return True

    def _tightened(self, share: float, depth: float = 0.0) -> Self:
        """As `Requirement.tightened`. Rounding keeps a rule's description readable."""
        inside = (each.tightened(share, depth) for each in self._requirements())
        return self._asking(
            [replace(each, asked=round(each.asked, 12 if each.is_parity else 6)) for each in inside]
        )
