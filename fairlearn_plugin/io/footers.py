"""Rows that sum a table up or say where it came from, and describe nobody."""

import re
from collections.abc import Collection
from itertools import islice

import numpy as np

from ..text.spelling import fold, label_key
from .messages import Note, counted, quoted
from .numerals import read_numerals
from .table import Table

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
# The word "Total" stands to the left of the sums.
_COLUMNS_SEARCHED = 3


def is_footer(cells: list[str]) -> bool:
    """Whether a row that has not the table's width is a total or a remark."""
    first = next(filter(str.strip, cells))
    return bool(_SUMMARY.match(first) or _REMARK.match(first))


def is_plain_footer(cells: list[str]) -> bool:
    """Whether a row is "Total" with nothing but sums, or a lone remark. No person looks so."""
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
        if fold(first) in categories or not is_plain_footer(cells):
            break
        n_kept, heading = n_kept - 1, first
    if n_kept == n_rows:
        return table
    note(
        f"Dropped {counted(n_rows - n_kept, 'row')} below the table, from "
        f"{columns[0].position_unit} {columns[0].positions[n_kept]}: {quoted(heading)}."
    )
    return table.select(np.arange(n_rows) < n_kept)
