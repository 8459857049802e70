"""Decide what each feature column is: numbers, dates, categories or nothing to learn from."""

from dataclasses import dataclass

import pandas as pd

from .dates import days_since_1970, look_like_dates
from .identifiers import why_numbers_identify, why_text_identifies
from .labels import (
    find_labels,
    report_labels,
    report_missing,
    spellings_of,
)
from .messages import InputError, Note, listed, quoted
from .numerals import DECIMAL_MARKS, Numerals, read_numerals
from .table import Column

# A scale such as 0, 1, 2, "3+" has few steps, and its text is too frequent to be a slip.
_MAX_SCALE_STEPS = 30
_MIN_SCALE_TEXT_SHARE = 0.05


class _UselessColumnError(Exception):
    """The column is dropped; the message is the reason."""


@dataclass(frozen=True)
class FileFacts:
    """What typing one column needs to know about the rest of the file."""

    rows: int
    chosen_decimal: str | None
    usual_decimal: str | None


def read_features(columns: list[Column], facts: FileFacts, note: Note) -> pd.DataFrame:
    numerals = [read_numerals(column) for column in columns]
    decimal = facts.chosen_decimal or _decimal_of_file(numerals, facts.usual_decimal)
    features = {}
    for column, its_numerals in zip(columns, numerals, strict=True):
        try:
            features[column.name] = _read_feature(column, its_numerals, decimal, facts.rows, note)
        except _UselessColumnError as reason:
            note(f"Dropped column {quoted(column.name)}: {reason}.")
    if not features:
        raise InputError(
            "No feature is left beside the target, sensitive, dropped and identifier columns. "
            "Add a column to predict from."
        )
    return pd.DataFrame(features)


def _decimal_of_file(numerals: list[Numerals], usual: str | None) -> str | None:
    """The mark for columns that fit both: the one that the other columns agree on."""
    evident = {each.fitting_marks[0] for each in numerals if len(each.fitting_marks) == 1}
    ambiguous = "".join(each.first_ambiguous() or "" for each in numerals)
    # A comma-separated file suggests that 1.234 has a decimal point, but says nothing of "1,234".
    if usual and usual in ambiguous and (evident or "," not in ambiguous):
        evident.add(usual)
    return evident.pop() if len(evident) == 1 else None


def _read_feature(
    column: Column, numerals: Numerals, decimal: str | None, rows_in_file: int, note: Note
) -> pd.Series:
    if not numerals.present and len(find_labels(column.spellings)) < 2:
        raise _UselessColumnError("it has no values")
    if numerals.present and not numerals.strays:
        return _read_numbers(column, numerals, column.decimal or decimal, rows_in_file, note)
    if look_like_dates(numerals.present):
        return _read_dates(column, numerals.present, note)
    if _is_numeric_with_slips(column, numerals):
        _drop_numeric_identifier(column, numerals.numbers, rows_in_file)
        raise _stray_error(column, numerals)
    return _read_categories(column, numerals, note)


def _read_numbers(
    column: Column, numerals: Numerals, decimal: str | None, rows_in_file: int, note: Note
) -> pd.Series:
    mark = numerals.likeliest_mark
    if ambiguous := numerals.first_ambiguous():
        if decimal is None:
            raise InputError(
                f"Column {quoted(column.name)}, {column.where(ambiguous)}: the mark in "
                f"{quoted(ambiguous)} may set off decimals or thousands. Name the decimal mark "
                "with --decimal . or --decimal ,"
            )
        mark = decimal
    _drop_numeric_identifier(column, numerals.values[mark], rows_in_file)
    _report_notation(column.name, numerals, mark, note)
    report_missing(column, numerals.present, note)
    return column.translate(numerals.values[mark], float)


def _report_notation(name: str, numerals: Numerals, mark: str, note: Note) -> None:
    unusual = [sign for sign in (",", numerals.unit, "." if mark == "," else None) if sign]
    values = numerals.values[mark]
    if example := next((each for sign in unusual for each in values if sign in each), None):
        note(
            f"Column {quoted(name)}: read as numbers with a decimal {DECIMAL_MARKS[mark]}, such "
            f"as {quoted(example)} for {values[example]:.15g}."
        )


def _drop_numeric_identifier(column: Column, numbers: dict[str, float], rows_in_file: int) -> None:
    values, filled = set(numbers.values()), column.count(numbers)
    if reason := why_numbers_identify(column.name, values, filled, rows_in_file):
        raise _UselessColumnError(reason)


def _is_numeric_with_slips(column: Column, numerals: Numerals) -> bool:
    numbers, strays = numerals.numbers, numerals.strays
    if numerals.mixes_marks:
        return True
    if len(numbers) > _MAX_SCALE_STEPS and len(numbers) > len(strays):
        return True
    number_cells, stray_cells = column.count(numbers), column.count(strays)
    is_rare = stray_cells < _MIN_SCALE_TEXT_SHARE * (number_cells + stray_cells)
    never_repeats = stray_cells == len(strays)
    return number_cells > stray_cells and (is_rare or never_repeats)


def _stray_error(column: Column, numerals: Numerals) -> InputError:
    stray, *others = numerals.strays
    fault = "has the other decimal mark" if numerals.is_number(stray) else "is not a finite number"
    also = f" (likewise {listed(others, at_most=2)})" if others else ""
    return InputError(
        f"Column {quoted(column.name)} holds numbers, but {quoted(stray)} on "
        f"{column.where(stray)} {fault}{also}. Correct or empty the cell, or pass --drop "
        f"{quoted(column.name)}."
    )


def _read_dates(column: Column, present: list[str], note: Note) -> pd.Series:
    days = days_since_1970(present)
    if days is None:
        raise _UselessColumnError(
            f"its dates, such as {quoted(present[0])}, do not fit exactly one format. Write them "
            "all as YYYY-MM-DD to use them"
        )
    example = present[0]
    note(
        f"Column {quoted(column.name)}: read dates as days since 1970-01-01, such as "
        f"{quoted(example)} for {days[example]:.10g}."
    )
    report_missing(column, present, note)
    return column.translate(days, float)


def _read_categories(column: Column, numerals: Numerals, note: Note) -> pd.Series:
    labels = find_labels(column.spellings)
    if reason := why_text_identifies(column.name, len(labels), column.count(spellings_of(labels))):
        raise _UselessColumnError(reason)
    if numerals.numbers:
        note(
            f"Column {quoted(column.name)}: read as categories, since it mixes numbers with text "
            f"such as {listed(numerals.strays, at_most=2)}."
        )
    report_labels(column, labels, note)
    # The key stands for the category, so that no choice of spelling can reorder the encoding.
    return column.translate({each: key for key in labels for each in labels[key]}, object)
