"""Rows that sum a table up or say where it came from, and describe nobody."""

import re
from collections.abc import Collection
from itertools import islice

import numpy as np

from ...text.spelling import fold, label_key
from ..formats.table import Column, Table
from ..messages import InputError, Note, Quoting, counted, quoted
from .numerals import read_numerals

_SUMMARY = re.compile(
    r"\W*(?:(?:grand|sub)\W?)?(?:totals?|totale|sum|summe|gesamt|insgesamt|average|mean|count)\b",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"\W*(?:grand\W?)?(?:totals?|totale|sum|summe|gesamt|insgesamt)\W*", re.IGNORECASE
)
_REMARK = re.compile(
    r"\s*(?:[#*©]|```|---|===|\(?[\d,.]+ (?:row|record)|(?:sources?|notes?|generated|exported"
    r"|printed|created|downloaded|page|end of|copyright|confidential|number of|rows|records)\b)",
    re.IGNORECASE,
)
# People have these names too.
_NAME = re.compile(r"(?i:sum|summe)|(?:Sum|Summe|Count|Mean|Page)(?: [^\W\d_]+)+")
# Below fewer rows than this, a person's numbers can be their sums by chance.
_ROWS_FOR_PROOF = 10
# The word "Total" stands to the left of the sums.
_COLUMNS_SEARCHED = 3


def is_footer(cells: list[str]) -> bool:
    """Whether a row that has not the table's width is a total or a remark."""
    first = next(filter(str.strip, cells))
    return bool(_SUMMARY.match(first) or _REMARK.match(first))


def is_plain_footer(cells: list[str]) -> bool:
    """Whether a row that has not the table's width closes it, and cannot be a person's."""
    return _looks_closing(cells) and not _NAME.fullmatch(next(filter(str.strip, cells)).strip())


def _looks_closing(cells: list[str]) -> bool:
    """Whether a row is "Total" with nothing but numbers, or a lone remark."""
    first, *others = [cell.strip() for cell in cells if cell.strip()] or [""]
    if _TOTAL.fullmatch(first):
        return not read_numerals(others).strays
    is_text = " " in first or not any(map(str.isalnum, first)) or first.startswith("```")
    return is_text and not others and is_footer([first or "-"])


def without_totals(table: Table, target: str, note: Note, unseen: Collection[str] = ()) -> Table:
    """Drop rows that are headed like a total, and have a sum where others have an outcome."""
    outcomes = table.columns[target]
    is_headed = np.zeros(len(outcomes.codes), bool)
    for column in islice(table.columns.values(), _COLUMNS_SEARCHED):
        if column.name not in unseen:
            is_headed |= column.holds(filter(_SUMMARY.match, column.spellings))
    if not is_headed.any() or is_headed.all():
        return table
    # "Average" may be a rating or an outcome too, so rows with a usual outcome stay.
    usual = set(map(label_key, outcomes.select(~is_headed).spellings))
    others = [each for each in outcomes.spellings if label_key(each) not in usual]
    sums = [each for each in others if read_numerals([each]).numbers]
    headings = [each for each in others if _SUMMARY.match(each) and outcomes.counts[each] == 1]
    is_total = is_headed & outcomes.holds(sums + headings)
    # A total has several rows above it, and leaves them two outcomes.
    if not is_total.any() or len(usual) < 2 or 3 * is_total.sum() > len(is_total):
        return table
    first = outcomes.positions[is_total][0]
    note(
        f"Dropped {counted(int(is_total.sum()), 'row')} of totals, with no outcome for "
        f"{quoted(target)}, first on {outcomes.position_unit} {first}."
    )
    return table.select(~is_total)


def without_closing_rows(table: Table, categories: Collection[str], note: Note) -> Table:
    """Drop totals and remarks at the end of a table that has no outcome to tell them by."""
    columns = list(table.columns.values())
    n_rows = n_kept = len(columns[0].codes)
    while n_kept > 1:
        cells = [column.spellings[column.codes[n_kept - 1]] for column in columns]
        first = next(filter(str.strip, cells), "")
        if (
            fold(first) in categories
            or not _looks_closing(cells)
            or _is_person(columns, n_kept - 1)
        ):
            break
        n_kept, heading = n_kept - 1, first
    if n_kept == n_rows:
        return table
    text = (
        f"Dropped {counted(n_rows - n_kept, 'row')} below the table, from "
        f"{columns[0].position_unit} {columns[0].positions[n_kept]}: {quoted(heading)}."
    )
    note(Quoting(text))
    return table.select(np.arange(n_rows) < n_kept)


def _is_person(columns: list[Column], row: int) -> bool:
    """For a row that looks like a closing one. It is refused if its numbers do not tell."""
    headed, *others = [each for each in columns if each.spellings[each.codes[row]].strip()]
    heading = headed.spellings[headed.codes[row]].strip()
    is_name = _NAME.fullmatch(heading) is not None
    sums = [_sums_up(column, row, is_name) for column in others]
    if not is_name and (any(sums) or not others):
        return False
    if is_name and others and not any(sums):
        return True
    if others and all(sums) and row >= _ROWS_FOR_PROOF:
        return False
    raise InputError(
        f"The row headed {quoted(heading)}, on {headed.position_unit} {headed.positions[row]}, may "
        "close the table or be a person's. Delete it, or move it up if it is a person's."
    )


def _sums_up(column: Column, row: int, only_sum: bool) -> bool:
    """Whether a cell is the sum of those above it, or else their mean or a count."""
    for numbers in read_numerals(column.spellings).values.values():
        *above, value = column.translate(numbers, float).to_numpy()[: row + 1]
        known = np.array(above)[~np.isnan(above)]
        if not len(known):  # A number below text or gaps counts them.
            figures = [] if only_sum else [value]
        else:
            figures = [known.sum()] if only_sum else [known.sum(), known.mean(), len(known), row]
        if value and np.isclose(figures, value, rtol=0.005).any():
            return True
    return False
