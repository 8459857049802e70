"""What a rule is asked to do: its constraints, its objective, and whether it may draw lots."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np

from .bounds import Bound, read_bound
from .criteria import CRITERIA, Rate, read_criterion
from .objectives import read_objective
from .probabilities import Event, events_of
from .system import GroupRate, Inequality, Level, System
from .tuning_set import TuningSet


@dataclass(frozen=True)
class Parity:
    """The criterion's rates agree between groups, within each stratum. No bound asks nothing."""

    criterion: str
    bound: Bound | None

    @property
    def rates(self) -> tuple[Rate, ...]:
        return CRITERIA[self.criterion].rates

    def tightened(self, room: float) -> "Parity":
        return replace(self, bound=self.bound and self.bound.scaled(room))

    def inequalities(self, tuning: TuningSet) -> Iterator[Inequality]:
        if self.bound is None:
            return
        bound, totals = self.bound, tuning.counts.totals
        for rate in self.rates:
            for stratum in np.arange(tuning.layout.n_cells).reshape(-1, len(tuning.layout.groups)):
                cells = stratum[totals[stratum] @ rate.event > 0].tolist()
                yield from _compare([GroupRate(rate, (cell,)) for cell in cells], bound)


def _compare(groups: list[GroupRate], bound: Bound) -> Iterator[Inequality]:
    if len(groups) < 2:
        return
    if bound.to_overall:
        cells = tuple(cell for group in groups for cell in group.cells or ())
        overall = GroupRate(groups[0].rate, cells)
        pairs = [pair for group in groups for pair in permutations((group, overall))]
    elif len(groups) == 2:
        pairs = list(permutations(groups))
    else:
        lowest = Level(tuple(groups))
        for group in groups:
            yield Inequality({lowest: 1, group: -1}, fixed=True)
            yield Inequality({group: bound.ratio, lowest: -1}, bound.slack)
        return
    for high, low in pairs:
        yield Inequality({high: bound.ratio, low: -1}, bound.slack)


@dataclass(frozen=True)
class TradeOff:
    """The settings of the paper's Algorithm 1, which fix the rule in place of a bound."""

    trade_off: float
    group_cost: float | None
    tie_probability: float


@dataclass(frozen=True)
class Aim:
    """`names_benefit` says that the user chose the positive label."""

    constraints: tuple[Parity, ...]
    objective: Any
    randomized: bool | str
    names_benefit: bool = False
    trade_off: TradeOff | None = None

    @property
    def rates(self) -> tuple[Rate, ...]:
        return tuple(dict.fromkeys(rate for each in self.constraints for rate in each.rates))

    @property
    def events(self) -> tuple[Event, ...]:
        return events_of(self.rates)

    def tightened(self, room: float) -> "Aim":
        """With less `room`, from 1 down to 0, the bounds lie further inside those asked for."""
        return replace(self, constraints=tuple(each.tightened(room) for each in self.constraints))

    def system(self, tuning: TuningSet) -> System:
        return System(tuning, [each.inequalities(tuning) for each in self.constraints])


def read_aim(
    constraints: Any, objective: Any, tol: Any, min_ratio: Any, randomized: Any, pos_label: Any
) -> Aim:
    parity = Parity(read_criterion(constraints).name, read_bound(constraints, tol, min_ratio))
    read_objective(objective)
    return Aim((parity,), objective, read_randomized(randomized), pos_label is not None)


def read_randomized(randomized: Any) -> bool | str:
    if isinstance(randomized, bool | np.bool_):
        return bool(randomized)
    if isinstance(randomized, str) and randomized == "auto":
        return randomized
    raise ValueError(f"randomized must be True, False or 'auto'; got {randomized!r}.")
