"""What a cell says, whatever dtype its column was given.

A reader infers a dtype from the whole column, so one person's "refused" turns everyone else's True
into "TRUE", and their 1 into "01". If those were other values, one person would move every row.
"""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from datetime import time
from typing import Any

import pandas as pd

from ..counts.groups import value_key

FLAGS = {"true": "1", "false": "0"}
_NUMERAL = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII)
_DATE, _TIME = re.compile(r"\d{4}-\d\d-\d\d([ t]\d.*)?"), re.compile(r"\d\d:\d\d(:\d\d)?")


def cell_value(cell: Any) -> Hashable:
    """Flags, numbers, dates and times in one spelling each, and other text as it is."""
    if isinstance(cell, tuple) and len(cell) > 1:
        return tuple(map(cell_value, cell))
    key = value_key(cell)
    if not isinstance(key, str):
        return key
    text = key.strip().lower()
    if _NUMERAL.fullmatch(text):  # One gap makes floats of integers, which keeps 15 digits.
        return f"{float(text) + 0.0:.15g}"
    with suppress(ValueError):
        if _DATE.fullmatch(text):
            return str(pd.to_datetime(text.upper(), format="ISO8601", utc=True))
        if _TIME.fullmatch(text):
            return str(time.fromisoformat(text))
    return FLAGS.get(text, key)


def require_distinct(declared: Sequence[Any], values: Sequence[Hashable], name: str) -> None:
    """`values` holds what each of the `declared` is read as."""
    for place, value in enumerate(values):
        if (first := values.index(value)) < place:
            raise ValueError(
                f"{name} lists {declared[first]!r} and {declared[place]!r}, which are one value "
                "once a reader has guessed the column's type. List it once or, if they differ, put "
                "a letter before each of them, here and in the rows."
            )
