"""The groups that a constraint is about, each a sum of cells."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..counts.arrays import Floats
from ..counts.layout import By, Layout
from ..counts.rates import Rate
from ..counts.source import Counts
from ..solver.system import GroupRate


@dataclass(frozen=True)
class Panel:
    """One rate of several groups, within one stratum. Everyone together is one group, None."""

    rate: Rate
    groups: tuple[Hashable, ...]
    cells: tuple[tuple[int, ...] | None, ...]
    stratum: Hashable = None

    @property
    def members(self) -> list[GroupRate]:
        return [GroupRate(self.rate, cells) for cells in self.cells]

    def tables(self, table: Floats) -> Floats:
        """Each group's part of anything that has a first axis of cells."""
        parts = [table[slice(None) if each is None else list(each)] for each in self.cells]
        return np.array([part.sum(axis=0) for part in parts])

    def values(self, table: Floats) -> Floats:
        return self.rate.of(self.tables(table))

    def describe(self, at: int) -> str:
        where = "" if self.stratum is None else f" in stratum {self.stratum!r}"
        return "everyone" if self.cells[at] is None else f"{self.groups[at]!r}{where}"


@dataclass(frozen=True)
class Context:
    """What turns a constraint into inequalities.

    `plain` is the plain rule's table. `room`, from 1 down to 0, aims further inside the bounds.
    `precisions` holds the precision that each panel under predictive parity is to gather round.
    """

    layout: Layout
    counts: Counts
    plain: Floats | None = None
    room: float = 1.0
    precisions: Mapping[Panel, float] = field(default_factory=dict)

    def panels(self, rate: Rate, by: By, min_rows: int = 0) -> list[Panel]:
        """For each stratum, the groups with any weight and `min_rows` rows in the event."""
        has_weight = self.counts.totals @ rate.event > 0
        rows = self.counts.rows @ rate.event if min_rows else np.zeros(len(has_weight))
        panels = []
        for stratum, groups in self.layout.partition(by):
            kept = {
                group: cells
                for group, cells in groups.items()
                if has_weight[list(cells)].any() and rows[list(cells)].sum() >= min_rows - 1e-9
            }
            panels += [Panel(rate, tuple(kept), tuple(kept.values()), stratum)] if kept else []
        return panels

    @cached_property
    def one_row(self) -> float:
        """The weight of the lightest row."""
        weights = self.counts.weights
        if weights is None or self.counts.weights_are_rows:
            return 1.0
        return float(weights[weights > 0].min())
