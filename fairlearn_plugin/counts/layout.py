"""Cells: each group within each control stratum."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..storage.state import stored
from .arrays import Ints
from .groups import MISSING, Groups, encode_groups, read_groups
from .labels import Labels

MAX_CELLS = 200

# Columns of sensitive_features, by name or position. None is all of them.
By = str | int | tuple[str | int, ...] | None


@stored("layout")
@dataclass(frozen=True)
class Layout:
    """Cells run stratum by stratum, and group by group within each.

    `labels` names the table's other two axes. Of two, the positive one is the second. Without
    `knows_positive` neither is known to be, and their order must not matter.
    """

    groups: tuple[Hashable, ...]
    strata: tuple[Hashable, ...] = ()
    names: tuple[Any, ...] = ()
    labels: tuple[Hashable, ...] = (0, 1)
    knows_positive: bool = True

    def with_labels(self, labels: Labels) -> "Layout":
        return replace(self, labels=labels.by_code, knows_positive=labels.knows_positive)

    @property
    def n_cells(self) -> int:
        return len(self.groups) * max(len(self.strata), 1)

    def partition(self, by: By) -> list[tuple[Hashable, dict[Hashable, tuple[int, ...]]]]:
        """For each stratum, the cells of each group of those columns. None is no group."""
        positions, groups = self.positions(by), dict[Hashable, list[int]]()
        for at, label in enumerate(self.groups):
            parts = label if isinstance(label, tuple) else (label,)
            chosen = parts if positions is None else tuple(parts[each] for each in positions)
            if all(part is not None for part in chosen):
                name = label if positions is None else chosen if len(chosen) > 1 else chosen[0]
                groups.setdefault(name, []).append(at)
        starts = range(0, self.n_cells, len(self.groups))
        return [
            (stratum, {name: tuple(start + at for at in own) for name, own in groups.items()})
            for stratum, start in zip(self.strata or [None], starts, strict=True)
        ]

    def positions(self, by: By) -> list[int] | None:
        """The places of those columns, or None for all of them."""
        if by is None:
            return None
        widths = [len(label) for label in self.groups if isinstance(label, tuple)]
        width, names = max(widths, default=1), list(self.names)
        names = names if len(names) == width else []
        positions = []
        for column in by if isinstance(by, tuple) else (by,):
            if column not in names and not (isinstance(column, int) and -width <= column < width):
                named = [name for name in names if name is not None]
                raise ValueError(
                    f"by={column!r} is no column of sensitive_features, which has "
                    f"{named or f'{width} with no names'}; pass sensitive_features as a data frame "
                    "with that column, or give by a position from 0."
                )
            positions.append(names.index(column) if column in names else int(column))
        return positions

    def columns(self, by: By = None) -> list[int]:
        """The place of each column that `by` combines, or none if it is a single column."""
        width = max(len(label) if isinstance(label, tuple) else 1 for label in self.groups)
        positions = self.positions(by) or list(range(width))
        return [] if len(positions) == 1 else positions

    def named(self, by: By) -> By:
        """A position as its column's name, if it has one."""
        name = self.names[by] if isinstance(by, int) and by < len(self.names) else None
        return name if isinstance(name, str) else by

    def is_partial(self, cell: int) -> bool:
        label = self.groups[cell % len(self.groups)]
        return any(part is None for part in (label if isinstance(label, tuple) else (label,)))


def read_cells(
    sensitive_features: Any, control_features: Any, n_rows: int, *, keep_partial: bool = False
) -> tuple[Layout, Ints]:
    """The layout and each row's cell, which is MISSING where a group or a stratum is.

    With `keep_partial`, a row that lacks only some columns has a cell, with None for those, since
    it still counts for a constraint on the others.
    """
    groups = read_groups(sensitive_features, "sensitive_features", n_rows)
    if keep_partial and len(groups.names) > 1 and (groups.codes == MISSING).any():
        found = encode_groups(sensitive_features, "sensitive_features", n_rows, keep_missing=True)
        labels = tuple(label for label in found.labels if label != (None,) * len(found.names))
        groups = Groups(found.recode(labels), labels, found.names)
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
