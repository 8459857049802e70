"""From numbered rows of text, of a CSV file or a sheet, to columns."""

import sys
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..messages import Note, counted
from .escapes import name_key
from .header import Header
from .table import Column

NumberedRows = Iterator[tuple[int, list[str]]]


def data_rows(
    rows: NumberedRows, header: Header, private: Sequence[str], note: Note
) -> NumberedRows:
    """Whether a row is empty does not depend on its `private` cells."""
    empty = repeated = 0
    keys = list(map(name_key, header.cells))
    hidden = {at for at, key in enumerate(keys) if key in map(name_key, private)}
    # A file whose names were given may start with the same ones.
    own_header = header.end + 1 if header.start == header.end else None
    for line, cells in rows:
        public = [cell for at, cell in enumerate(cells) if at not in hidden] if hidden else cells
        # In a table of one column, a quoted empty cell is a row with a missing value.
        if are_blank(public) and not len(cells) == len(header.cells) == 1:
            empty += 1
        elif cells == header.cells or (line == own_header and [*map(name_key, cells)] == keys):
            repeated += 1
        else:
            yield line, cells
    if empty:
        note(f"Dropped {counted(empty, 'empty row')}.")
    if repeated:
        note(f"Dropped {counted(repeated, 'repeat')} of the header.")


def are_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def to_columns(rows: NumberedRows, names: list[str], position_unit: str) -> list[Column]:
    lines: list[int] = []
    cells: list[str] = []
    for line, row in rows:
        lines.append(line)
        # Interning keeps one copy of each repeated value in memory.
        cells.extend(map(sys.intern, row))
    grid = np.array(cells, dtype=object).reshape(len(lines), len(names))
    positions = np.array(lines)
    columns = []
    for name, texts in zip(names, grid.T, strict=True):
        codes, spellings = pd.factorize(texts)
        columns.append(Column(name, spellings.tolist(), codes, positions, position_unit))
    return columns
