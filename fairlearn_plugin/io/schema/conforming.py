"""Read a later file's columns by their saved formats.

A file may be saved in another way than that of the fit. But a cell that could mean two things is
never guessed at, so a row that is accepted alone reads the same among any others.
"""

from dataclasses import replace

import pandas as pd

from ...exceptions import ShiftError
from ...text.diagnostic import Diagnostic
from ...text.spelling import (
    MISSING_AMONG_NUMBERS,
    MISSING_WORDS,
    NEGATIVE,
    NO,
    POSITIVE,
    YES,
    fold,
    label_key,
)
from ..formats.table import Column
from ..messages import CodedNote, InputError, Note, counted, listed, quoted
from .columns import ColumnFormat, read_column
from .dates import days_since_1970, find_date_format, fitting
from .numerals import read_numerals
from .units import is_money


def read_numbers(
    columns: list[tuple[Column, ColumnFormat]],
    decimal: str | None,
    separator: str,
    saved_separator: str,
) -> dict[str, pd.Series]:
    """The numeric columns are read together, since a file has one decimal mark."""
    marks = [_marks(column, saved) for column, saved in columns]
    shown = {fit[0] for fit, _ in marks if len(fit) == 1}
    found = {}
    for (column, saved), (fit, ambiguous) in zip(columns, marks, strict=True):
        usual = saved.decimal if separator == saved_separator else ""
        if separator == "," and saved.decimal != ",":
            usual = "."
        if column.decimal or decimal:
            mark = column.decimal or decimal
        elif ambiguous is None or not fit:
            mark = fit[0] if fit else saved.decimal
        else:
            mark = _settled(column, ambiguous, (set(fit) if len(fit) == 1 else shown), usual)
        found[column.name] = read_column(column, replace(saved, decimal=mark or ""))
    return found


def check_percentages(column: Column, saved: ColumnFormat) -> None:
    """Refuse fractions where the fit had percentages. One cell alone can be anything."""
    if saved.unit == "%":
        numerals = read_numerals(column.spellings, saved.unit)
        if column.count(bare := numerals.bare_fractions(numerals.likeliest_mark)) > 1:
            raise ShiftError(
                column.name,
                f"held percentages in the fit, and now has fractions with no %, such as "
                f"{quoted(bare[0])} on {column.where(bare[0])}",
            )


def with_currency(column: Column, saved: ColumnFormat, note: Note) -> ColumnFormat:
    """A currency sign changes no number, so it may appear where the fit had no unit."""
    unit = "" if saved.unit or column.decimal else read_numerals(column.spellings).unit
    if not is_money(unit):
        return saved
    note(f"Column {quoted(column.name)}: took {quoted(unit)} to be the unit of the fit's amounts.")
    return replace(saved, unit=unit)


def _marks(column: Column, saved: ColumnFormat) -> tuple[list[str], str | None]:
    """The marks that fit every cell, and a cell such as 1.234 that has a value under each."""
    if column.decimal:
        return [], None
    numerals = read_numerals(column.spellings, saved.unit)
    point, comma = numerals.values["."], numerals.values[","]
    differing = (each for each, value in comma.items() if point.get(each, value) != value)
    return numerals.fitting_marks, next(differing, None)


def _settled(column: Column, ambiguous: str, shown: set[str], usual: str) -> str:
    marks = shown | {usual} - {""}
    if len(marks) != 1:
        raise InputError(
            f"Column {quoted(column.name)}, {column.where(ambiguous)}: the mark in "
            f"{quoted(ambiguous)} may set off decimals or thousands, and this file is not written "
            "like that of the fit. Name the decimal mark with --decimal . or --decimal ,"
        )
    return marks.pop()


def read_dates(column: Column, saved: ColumnFormat) -> pd.Series:
    present = [each for each in column.spellings if fold(each) not in MISSING_AMONG_NUMBERS]
    usual = fitting(present, saved.date_format)
    others = sorted(set(present).difference(usual))
    other_format = find_date_format(others) if others else None
    if other_format is not None:
        # 31/01/2024 in a column saved as month first casts doubt on every 01/02/2024.
        both = fitting(usual, other_format)
        if days_since_1970(both, other_format) == days_since_1970(both, saved.date_format):
            days = _days(usual, saved.date_format) | _days(others, other_format)
            return column.translate(days, float)
    return read_column(column, saved)


def _days(spellings: list[str], date_format: str) -> dict[str, float]:
    return dict(zip(spellings, days_since_1970(spellings, date_format) or (), strict=True))


def read_categories(column: Column, saved: ColumnFormat, note: CodedNote) -> pd.Series:
    known = {label_key(str(each)): each for each in saved.categories} | saved.meanings
    gaps = dict.fromkeys(MISSING_AMONG_NUMBERS)
    values = read_column(column, replace(saved, meanings=gaps | _synonyms(known) | known))
    # A model fitted in Python may tell apart two spellings that have one key.
    exact = column.translate({each: each for each in saved.categories}, object)
    values = values.where(exact.isna(), exact)
    unseen = values[values.notna() & ~values.isin(saved.categories)]
    if len(unseen) and saved.categories:
        first = column.positions[unseen.index[0]]
        problem = (
            "Column {column}: {rows} with a category rare or unseen in the fit ({values}), first "
            "on {place}."
        )
        fields = {
            "column": quoted(column.name),
            "rows": counted(len(unseen), "row"),
            "values": listed(list(map(str, unseen.value_counts().index))),
            "place": f"{column.position_unit} {first}",
        }
        note(Diagnostic("unseen categories", problem, fields=fields))
    return values


def _synonyms(known: dict[str, object]) -> dict[str, object]:
    """In a column of yes and no, the ways to write them that the fit did not meet."""
    answers = known.keys() - MISSING_WORDS - {""}
    for yes, no in ((YES, NO), (POSITIVE, NEGATIVE)):
        meant = [{known[key] for key in answers.intersection(words)} for words in (yes, no)]
        if answers <= {*yes, *no} and list(map(len, meant)) == [1, 1]:
            return dict.fromkeys(yes, meant[0].pop()) | dict.fromkeys(no, meant[1].pop())
    return {}
