"""Cells: each group within each control stratum."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..state import stored
from .arrays import Ints
from .groups import MISSING, Groups, read_groups

MAX_CELLS = 200


@stored("layout")
@dataclass(frozen=True)
class Layout:
    """Cells run stratum by stratum, and group by group within each."""

    groups: tuple[Hashable, ...]
    strata: tuple[Hashable, ...] = ()
    names: tuple[Any, ...] = ()

    @property
    def n_cells(self) -> int:
        return len(self.groups) * max(len(self.strata), 1)

    def describe(self, cell: int) -> str:
        stratum, group = divmod(cell, len(self.groups))
        where = f" in stratum {self.strata[stratum]!r}" if self.strata else ""
        return f"{self.groups[group]!r}{where}"


def read_cells(sensitive_features: Any, control_features: Any, n_rows: int) -> tuple[Layout, Ints]:
    """The layout and each row's cell, which is MISSING where a group or a stratum is."""
    groups = read_groups(sensitive_features, "sensitive_features", n_rows)
    if control_features is None:
        return Layout(groups.labels, names=groups.names), groups.codes
    strata = read_groups(control_features, "control_features", n_rows, least=1)
    layout = Layout(groups.labels, strata.labels, groups.names)
    if layout.n_cells > MAX_CELLS:
        raise ValueError(
            f"sensitive_features and control_features make {layout.n_cells} combinations, and "
            f"the limit is {MAX_CELLS}; bin or merge some of their values."
        )
    return layout, cell_codes(groups, strata)


def cell_codes(groups: Groups, strata: Groups) -> Ints:
    known = (groups.codes != MISSING) & (strata.codes != MISSING)
    return np.where(known, strata.codes * len(groups.labels) + groups.codes, MISSING)
