"""How a column is read, as plain data, and reading by it. Nothing here guesses.

A cell's value depends on that cell and the format alone, and never on the other rows.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from ...text.spelling import ALWAYS_MISSING, MISSING_AMONG_NUMBERS, fold, label_key
from ..formats.durations import in_days
from ..formats.table import Column
from ..messages import InputError, quoted
from .dates import days_since_1970
from .numerals import read_numerals


@dataclass(frozen=True)
class ColumnFormat:
    """`dataclasses.asdict` gives a form that JSON holds.

    Numbers have a `unit` and a `decimal` mark, which is "" if the file did not show one. Dates have
    a `date_format` and a `usual_day`. A label is its key (see `label_key`) unless `meanings` gives
    the key another value, or None for missing. Among numbers, `meanings` are words that stand for
    one. `categories` are the values of a feature that many rows share.
    """

    kind: Literal["number", "date", "duration", "label"]
    decimal: str = "."
    unit: str = ""
    date_format: str = ""
    meanings: dict[str, Any] = field(default_factory=dict)
    categories: list[Any] = field(default_factory=list)
    usual_day: float | None = None


def read_column(column: Column, its_format: ColumnFormat) -> pd.Series:
    """Each cell's value, or NaN where it is missing. A cell that does not fit is an error."""
    if its_format.kind == "number":
        return column.translate(_numbers(column, its_format), float)
    if its_format.kind == "date":
        return column.translate(_days(column, its_format.date_format), float)
    if its_format.kind == "duration":
        return column.translate(_durations(column), float)
    keys = {
        each: key for each in column.spellings if (key := label_key(each)) not in ALWAYS_MISSING
    }
    labels = {each: its_format.meanings.get(key, key) for each, key in keys.items()}
    return column.translate({each: to for each, to in labels.items() if to is not None}, object)


def _numbers(column: Column, its_format: ColumnFormat) -> dict[str, float]:
    numerals = read_numerals(column.spellings, its_format.unit)
    values = numerals.values[column.decimal or its_format.decimal or "."]
    for spelling in numerals.present:
        if spelling in values:
            continue
        if label_key(spelling) not in its_format.meanings:
            raise _misfit(column, spelling, numerals.fault(spelling, unit_of="the fit"))
        values[spelling] = its_format.meanings[label_key(spelling)]
    return values


def _days(column: Column, date_format: str) -> dict[str, float]:
    present = [each for each in column.spellings if fold(each) not in MISSING_AMONG_NUMBERS]
    days = days_since_1970(present, date_format)
    if days is None:
        stray = next(each for each in present if days_since_1970([each], date_format) is None)
        raise _misfit(column, stray, f"is not a date in the format {date_format}")
    return dict(zip(present, days, strict=True))


def _durations(column: Column) -> dict[str, float | None]:
    days = {s: in_days(s) for s in column.spellings if fold(s) not in MISSING_AMONG_NUMBERS}
    for spelling, value in days.items():
        if value is None:
            raise _misfit(column, spelling, "is not a length of time, such as 26:30:00")
    return days


def _misfit(column: Column, spelling: str, fault: str) -> InputError:
    return InputError(
        f"Column {quoted(column.name)}: {quoted(spelling)} on {column.where(spelling)} {fault}. "
        "Correct or empty the cell."
    )
