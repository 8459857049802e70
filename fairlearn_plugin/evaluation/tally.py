"""The count table of some decisions, with the names that let it be summed by any columns."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..counts.arrays import Bools, Floats, Ints
from ..counts.groups import Groups, encode_groups, label_text, read_groups, sort_key, split_columns
from ..counts.rates import Rate
from ..counts.source import TrueCounts
from ..measure.intervals import Shares
from ..metrics.decisions import by_class
from ..storage.state import stored

# Positions among the sensitive columns. None of them means everyone together.
Columns = tuple[int, ...]


@stored("tally")
@dataclass(frozen=True, eq=False)
class Tally:
    """`table` is N[cell, label, decision], and `cells` gives each cell's value in each column.

    A missing value is None, and the last row of each table is for rows of no cell. `plain` is the
    table of the rule that these decisions replace. `moved` counts those who get a decision that
    it would not have given them. `labels` holds the classes in the order of their codes.
    Without `knows_positive`, neither of two is known to be the positive one.
    """

    cells: tuple[tuple[Hashable, ...], ...]
    names: tuple[Any, ...]
    table: Floats
    plain: Floats | None = None
    moved: Floats | None = None
    labels: tuple[Any, ...] = (0, 1)
    knows_positive: bool = True

    @classmethod
    def count(
        cls,
        groups: Groups,
        labels: tuple[Any, ...],
        codes: np.ndarray,
        chance: np.ndarray,
        plain: Floats | None = None,
    ) -> Self:
        """`chance` and `plain` hold each row's chance of the positive decision, or of each."""
        counts = TrueCounts(groups.codes, len(groups.labels), codes, n_labels=len(labels))
        cells = as_cells(groups.labels, len(groups.names))
        tally = cls(cells, groups.names, counts.table(chance), labels=labels)
        if plain is None:
            return tally
        moved = counts.table((by_class(chance) - by_class(plain)).clip(0))
        return replace(tally, plain=counts.table(plain), moved=moved)

    @classmethod
    def mean(cls, tallies: Sequence[Self]) -> Self:
        return tallies[0]._with(lambda name: np.mean([getattr(t, name) for t in tallies], axis=0))

    def _with(self, table_for: Callable[[str], Any], **changes: Any) -> Self:
        tables = {name: table_for(name) for name in _TABLES if getattr(self, name) is not None}
        return replace(self, **tables, **changes)

    def only(self, cells: Bools) -> Self:
        """With the other rows of each table emptied."""
        return self._with(lambda name: getattr(self, name) * cells[:, None, None])

    def less(self, other: Self) -> Self:
        return self._with(lambda name: getattr(self, name) - getattr(other, name))

    def keeping(self, cells: Ints) -> Self:
        kept = tuple(self.cells[at] for at in cells)
        return self._with(lambda name: getattr(self, name)[[*cells, -1]], cells=kept)

    @property
    def benefit(self) -> Any:
        """The label that is taken to be one, if any is."""
        return self.pos_label if self.knows_positive else None

    @property
    def pos_label(self) -> Any:
        """None with more than two classes."""
        return self.labels[1] if len(self.labels) == 2 else None

    @property
    def all_columns(self) -> Columns:
        return tuple(range(len(self.names)))

    @property
    def groups(self) -> list[str]:
        return [label_text(cell) if cell else "everyone" for cell in self.cells]

    @property
    def rows(self) -> Floats:
        return self.table[:-1].sum(axis=(1, 2))

    @property
    def title(self) -> str:
        return columns_title(self.names, self.all_columns)

    @property
    def kind(self) -> str:
        """What to call one cell."""
        return "group" if self.title == "group" else f"group by {self.title}"

    def by(self, columns: Columns) -> Self:
        """Summed into the groups of these columns. A row with a gap in one is in no group."""
        keys = [tuple(cell[at] for at in columns) for cell in self.cells]
        keys.append((None,) * len(columns))
        cells = sorted({key for key in keys if None not in key}, key=sort_key)
        places = {cell: place for place, cell in enumerate(cells)}
        member = np.eye(len(cells) + 1)[[places.get(key, -1) for key in keys]].T
        names = tuple(column_name(self.names, at) for at in columns)
        return self._with(
            lambda name: np.tensordot(member, getattr(self, name), 1),
            cells=tuple(cells),
            names=names,
        )

    def shares(self, rate: Rate, table: Floats | None = None) -> Shares:
        """The rate's counts in each cell, by default under these decisions."""
        return Shares.of(rate, (self.table if table is None else table)[:-1])


_TABLES = ("table", "plain", "moved")


def as_cells(labels: Sequence[Any], n_columns: int) -> tuple[tuple[Hashable, ...], ...]:
    return tuple(label if n_columns > 1 else (label,) for label in labels)


def column_name(names: Sequence[Any], at: int) -> str:
    if names[at] is not None:
        return str(names[at])
    return f"column {at}" if len(names) > 1 else "group"


def columns_title(names: Sequence[Any], columns: Columns) -> str:
    return " and ".join(column_name(names, at) for at in columns)


def read_combinations(sensitive_features: Any, n_rows: int) -> Groups:
    """Each combination of values, gaps included: a row still counts for the columns it has."""
    for _, column in split_columns(sensitive_features, "sensitive_features", n_rows):
        read_groups(column, "sensitive_features", n_rows, least=1)
    read_groups(sensitive_features, "sensitive_features", n_rows)
    return encode_groups(sensitive_features, "sensitive_features", n_rows, keep_missing=True)
