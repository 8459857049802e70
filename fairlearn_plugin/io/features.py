"""Decide what each feature column is: numbers, dates, categories or nothing to learn from."""

from ..features.identifiers import why_numbers_identify, why_text_identifies
from ..text.answers import NO, YES
from ..text.spelling import label_key, tidy
from .dates import days_since_1970, find_date_format, look_like_dates
from .decimal_mark import Evidence, decimal_mark, mark_shown
from .formats import ColumnFormat
from .labels import (
    find_labels,
    key_of_each,
    merge_yes_and_no,
    report_labels,
    report_missing,
    spellings_of,
)
from .messages import InputError, Note, listed, quoted
from .numerals import DECIMAL_MARKS, Numerals, read_numerals
from .table import Column, Table
from .units import unit_as_written

# A scale such as 0, 1, 2, "3+" has few steps, and its text is too frequent to be a slip.
_MAX_SCALE_STEPS = 30
_MIN_SCALE_TEXT_SHARE = 0.05


class _UselessColumnError(Exception):
    """The column is dropped; the message is the reason."""


def describe_features(
    table: Table, rows_in_file: int, decimal: str | None, note: Note
) -> dict[str, ColumnFormat]:
    """The format of each column that is worth keeping."""
    numerals = [read_numerals(column.spellings) for column in table.columns.values()]
    evidence = Evidence(decimal, mark_shown(numerals, table.usual_decimal), table.usual_decimal)
    formats = {}
    for column, its_numerals in zip(table.columns.values(), numerals, strict=True):
        try:
            formats[column.name] = _describe(column, its_numerals, evidence, rows_in_file, note)
        except _UselessColumnError as reason:
            note(f"Dropped column {quoted(column.name)}: {reason}.")
    if not formats:
        raise InputError(
            "No feature is left beside the target, sensitive, dropped and identifier columns. "
            "Add a column to predict from."
        )
    return formats


def _describe(
    column: Column, numerals: Numerals, evidence: Evidence, rows_in_file: int, note: Note
) -> ColumnFormat:
    if not numerals.present and len(find_labels(column.spellings)) < 2:
        raise _UselessColumnError("it has no values")
    if numerals.present and not numerals.strays:
        mark = decimal_mark(column, numerals, evidence)
        if not numerals.unit:
            _drop_numeric_identifier(column, numerals.values[mark or "."], rows_in_file)
        _report_notation(column, numerals, mark or ".", note)
        report_missing(column, numerals.present, note)
        return ColumnFormat("number", decimal=mark, unit=numerals.unit)
    if look_like_dates(numerals.present):
        return _describe_dates(column, numerals.present, note)
    if _is_numeric_with_slips(column, numerals) and not _is_yes_or_no(numerals):
        _drop_numeric_identifier(column, numerals.numbers, rows_in_file)
        raise _stray_error(column, numerals)
    return _describe_categories(column, numerals, note)


def _report_notation(column: Column, numerals: Numerals, mark: str, note: Note) -> None:
    values = numerals.values[mark]
    signs = (",", ".") if mark == "," else (",",)
    marked = None if column.decimal else numerals.first_ambiguous()
    marked = marked or next((each for sign in signs for each in values if sign in each), None)
    with_unit = next(iter(numerals.units), None)
    if example := marked or with_unit:
        unit = f" in the unit {quoted(unit_as_written(tidy(with_unit)))}" if with_unit else ""
        decimal = f" with a decimal {DECIMAL_MARKS[mark]}" if marked else ""
        is_guess = numerals.first_ambiguous() and not column.decimal
        note(
            f"Column {quoted(column.name)}: read as numbers{unit}{decimal}, such as "
            f"{quoted(example)} for {values[example]:.15g}."
            + (" --decimal names the other mark." if is_guess else "")
        )


def _drop_numeric_identifier(column: Column, numbers: dict[str, float], rows_in_file: int) -> None:
    values = column.translate(numbers, float).dropna().to_numpy()
    counts_rows = (
        len(values) > rows_in_file / 2 and 0 <= values.min() <= values.max() <= rows_in_file
    )
    if reason := why_numbers_identify(column.name, values, *([3] if counts_rows else [])):
        raise _UselessColumnError(reason)


def _is_numeric_with_slips(column: Column, numerals: Numerals) -> bool:
    numbers, strays = numerals.numbers, numerals.strays
    if numerals.mixes_marks:
        return True
    amounts = len(numbers.keys() | numerals.units.keys()) if numerals.unit else len(numbers)
    if amounts > _MAX_SCALE_STEPS and 2 * amounts > len(numerals.present):
        return True
    if any(map(str.isalpha, numerals.unit)):  # A scale such as "1 year", "2 years", "10+ years".
        return False
    number_cells, stray_cells = column.count(numbers), column.count(strays)
    is_rare = stray_cells < _MIN_SCALE_TEXT_SHARE * (number_cells + stray_cells)
    never_repeats = stray_cells == len(strays)
    return number_cells > stray_cells and (is_rare or never_repeats)


def _is_yes_or_no(numerals: Numerals) -> bool:
    """Whether the text among 1 and 0 is only other ways to write them."""
    return all(label_key(each) in YES + NO for each in numerals.present)


def _stray_error(column: Column, numerals: Numerals) -> InputError:
    stray, *others = numerals.strays
    fault = numerals.fault(stray)
    also = f" (likewise {listed(others, at_most=2)})" if others else ""
    return InputError(
        f"Column {quoted(column.name)} holds numbers, but {quoted(stray)} on "
        f"{column.where(stray)} {fault}{also}. Correct or empty the cell, or pass --drop "
        f"{quoted(column.name)}."
    )


def _describe_dates(column: Column, present: list[str], note: Note) -> ColumnFormat:
    date_format, example = find_date_format(present), present[0]
    if date_format is None:
        raise _UselessColumnError(
            f"its dates, such as {quoted(example)}, do not fit exactly one format. Write them "
            "all as YYYY-MM-DD to use them"
        )
    (days,) = days_since_1970([example], date_format) or ()
    note(
        f"Column {quoted(column.name)}: read dates as days since 1970-01-01, such as "
        f"{quoted(example)} for {days:.10g}."
    )
    report_missing(column, present, note)
    return ColumnFormat("date", date_format=date_format)


def _describe_categories(column: Column, numerals: Numerals, note: Note) -> ColumnFormat:
    labels = merge_yes_and_no(find_labels(column.spellings))
    if reason := why_text_identifies(column.name, len(labels), column.count(spellings_of(labels))):
        raise _UselessColumnError(reason)
    if numerals.numbers:
        note(
            f"Column {quoted(column.name)}: read as categories, since it mixes numbers with text "
            f"such as {listed(numerals.strays, at_most=2)}."
        )
    report_labels(column, labels, note)
    # The key stands for the category, so that no choice of spelling can reorder the encoding.
    merged = {each: key for each, key in key_of_each(labels).items() if each != key}
    return ColumnFormat("label", meanings=merged, categories=list(labels))
