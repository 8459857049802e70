"""Find the separator and the header row of delimited text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from .. import limits
from ..messages import InputError, counted
from ..schema.names import NO_HEADER
from .escapes import name_key

_SEPARATORS = ",;\t|"
SPACE = " "
LINES_SEARCHED = 100
_CHARACTERS_SEARCHED = 500_000
_LETTER = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class Header:
    """A row of names that spans `lines[start:end]`, which is no line if the user gave them."""

    cells: list[str]
    separator: str
    start: int
    end: int


def find_header(lines: Sequence[str], wanted: Sequence[str]) -> Header:
    """The first row, under any separator, that holds the most of the `wanted` names.

    Titles and decimal commas mislead `csv.Sniffer`; the names that the user typed do not.
    """
    keys = set(map(name_key, wanted))
    rows = (row for separator in _SEPARATORS for row in _first_rows(lines, separator))
    # A model may need a single column.
    candidates = [row for row in rows if len(row.cells) > 1 or {*map(name_key, row.cells)} == keys]
    # Titles have spaces too, so these must find more of the names than any other separator.
    most = max((_resemblance(row, keys)[0] for row in candidates), default=0)
    candidates += [row for row in _first_rows(lines, SPACE) if _resemblance(row, keys)[0] > most]
    if not candidates:
        raise InputError(
            f"Found no row of column names in the first {LINES_SEARCHED} lines. Separate the "
            "columns with commas, semicolons, tabs or spaces and close every quotation mark, or "
            f"{NO_HEADER}."
        )
    return likeliest_header(candidates, wanted)


def given_header(lines: Sequence[str], names: Sequence[str]) -> Header:
    """For a file with no header: the separator is the one that gives a cell for each name."""

    def fits(row: Header) -> bool:
        return len(row.cells) >= len(names) and not "".join(row.cells[len(names) :]).strip()

    heads = [list(_first_rows(lines, separator)) for separator in _SEPARATORS + SPACE]
    head = max(heads, key=lambda rows: sum(map(fits, rows)))
    if not any(map(fits, head)):
        widths = (len(rows[len(rows) // 2].cells) for rows in heads if rows)
        raise unlike_columns(len(names), next((width for width in widths if width > 1), 1))
    # A title is one cell. A row that is wider is somebody's, even if it is too short.
    first = next(row for row in head if len(row.cells) > 1 or fits(row))
    return Header(list(names), first.separator, first.start, first.start)


def unlike_columns(n_names: int, width: int) -> InputError:
    return InputError(
        f"--columns has {counted(n_names, 'name')}, but the file has {counted(width, 'column')}. "
        "Name every column, in order."
    )


def likeliest_header(candidates: Iterable[Header], wanted: Sequence[str]) -> Header:
    keys = set(map(name_key, wanted))
    return max(candidates, key=lambda row: _resemblance(row, keys))


def trimmed(lines: Iterable[str], separator: str) -> Iterable[str]:
    """Where spaces separate, those that end a line are no cell."""
    return (line.rstrip(" \n") + "\n" for line in lines) if separator == SPACE else lines


def _first_rows(lines: Sequence[str], separator: str) -> Iterator[Header]:
    head = (line[:_CHARACTERS_SEARCHED] for line in islice(lines, LINES_SEARCHED))
    reader = csv.reader(trimmed(head, separator), delimiter=separator, skipinitialspace=True)
    start = 0
    # Under a wrong separator a quote may never close. Under the right one the body reports it.
    with suppress(csv.Error):
        for cells in reader:
            if cells:
                yield Header(cells, separator, start, reader.line_num)
            if len(cells) > limits.MAX_COLUMNS:
                return
            start = reader.line_num


def _resemblance(row: Header, keys: set[str]) -> tuple[int, int, int]:
    # Counting words still finds the header when every wanted name is mistyped.
    words = sum(_LETTER.search(cell) is not None for cell in row.cells)
    return len(keys.intersection(map(name_key, row.cells))), words, -row.start
