"""What a count table is worth, by any objective."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..counts.arrays import Floats
from ..counts.source import CountSource
from ..policy.objectives import CURVES, Objective, Profit, WorstGroup, read_objective
from ..policy.policy import floor_of
from .checks import Check, checks_of, measurable


class Counted(Protocol):
    """A count table, or what the solver keeps of one."""

    @property
    def counts(self) -> Floats: ...

    @property
    def profit(self) -> float: ...


@dataclass(frozen=True)
class Goal:
    """An objective on given rows. `linear` is the objective itself if it is linear.

    Otherwise it is accuracy, which breaks ties, and the value is that of `curve`, or the worst
    rate in `floors`. `unit` is what the tolerances on the objective are multiplied by.
    """

    name: str
    linear: Objective
    curve: Callable[[Any, Any, float], Any] | None = None
    floors: tuple[Check, ...] = ()
    unit: float = 1.0

    def of(self, decisions: Counted) -> float:
        """Higher is better, so the worst of a false rate counts as one minus it."""
        counts = decisions.counts
        if self.curve is not None:
            return float(self.curve(*hits_and_selected(counts), counts[:, 1].sum() / counts.sum()))
        if self.floors:
            rates = np.concatenate([check.rates_in(counts) for check in self.floors])
            return float(np.min(rates if self.floors[0].rate.sign > 0 else 1 - rates))
        return self.linear.of(counts) + decisions.profit

    def shown(self, decisions: Counted) -> float:
        """The metric that the user named."""
        is_false_rate = self.floors and self.floors[0].rate.sign < 0
        return 1 - self.of(decisions) if is_false_rate else self.of(decisions)


def hits_and_selected(counts: Floats) -> tuple[float, float]:
    return float(counts[:, 1, 1].sum() / counts.sum()), float(counts[:, :, 1].sum() / counts.sum())


def read_goal(objective: Any, source: CountSource, stakes: Floats | None = None) -> Goal:
    accuracy = read_objective("accuracy_score", source.label_shares)
    if isinstance(objective, WorstGroup):
        floors = measurable(checks_of([floor_of(objective)], source.blank))
        return Goal(f"worst group's {objective.metric}", accuracy, floors=tuple(floors))
    if isinstance(objective, Profit) and stakes is not None:
        unit = float(np.average(stakes.sum(axis=1), weights=source.weights))
        if not unit > 0:
            raise ValueError(f"The gain and the loss of {objective} are 0 in every row.")
        return Goal("profit", Objective("profit", np.zeros((2, 2)), unit), unit=unit)
    if isinstance(objective, Profit):
        gain, loss = float(objective.gain), float(objective.loss)
        worth = np.array([[0, -loss], [0, gain]])
        return Goal("profit", Objective("profit", worth), unit=gain + loss)
    if isinstance(objective, str) and objective in CURVES:
        return Goal(objective, accuracy, CURVES[objective])
    linear = read_objective(objective, source.label_shares)
    return Goal(linear.name, linear)
