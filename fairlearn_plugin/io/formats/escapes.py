"""Marks that get text safely through a spreadsheet, and are no part of the text."""

import re
from typing import Any

from ...text.spelling import fold

# Spreadsheets run a cell that starts like a formula, unless it is a number or only a sign.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?!(?:\d+(?:\.\d+)?)?\Z))")
# How a workbook stores a carriage return or the like. It survives in tables exported from one.
_STORED_SPACE = re.compile(r"_x000[9A-D]_", re.IGNORECASE)


def as_text_cell(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def unescaped(cell: str) -> str:
    if cell.startswith("'") and _FORMULA.match(cell, 1):
        cell = cell[1:]
    return _STORED_SPACE.sub(" ", cell) if "_" in cell else cell


def name_key(cell: str) -> str:
    """A column's name as it is compared."""
    return fold(unescaped(cell))
