"""From numbered rows of text, of a CSV file or a sheet, to columns."""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

from .header import Header
from .messages import Note, counted
from .table import Column

Rows = Iterator[tuple[int, list[str]]]


def data_rows(rows: Rows, header: Header, note: Note) -> Rows:
    empty = repeated = 0
    for line, cells in rows:
        # In a table of one column, a quoted empty cell is a row with a missing value.
        if are_blank(cells) and not len(cells) == len(header.cells) == 1:
            empty += 1
        elif cells == header.cells:
            repeated += 1
        else:
            yield line, cells
    if empty:
        note(f"Dropped {counted(empty, 'empty row')}.")
    if repeated:
        note(f"Dropped {counted(repeated, 'repeat')} of the header.")


def are_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def to_columns(rows: Rows, names: list[str], position_unit: str) -> dict[str, Column]:
    lines: list[int] = []
    cells: list[str] = []
    for line, row in rows:
        lines.append(line)
        # Interning keeps one copy of each repeated value in memory.
        cells.extend(map(sys.intern, row))
    grid = np.array(cells, dtype=object).reshape(len(lines), len(names))
    positions = np.array(lines)
    columns = {}
    for name, texts in zip(names, grid.T, strict=True):
        codes, spellings = pd.factorize(texts)
        columns[name] = Column(name, spellings.tolist(), codes, positions, position_unit)
    return columns
