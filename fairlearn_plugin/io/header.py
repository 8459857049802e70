"""Find the separator and the header row of delimited text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from ..text.spelling import fold
from . import limits
from .messages import InputError

_SEPARATORS = ",;\t|"
LINES_SEARCHED = 100
_CHARACTERS_SEARCHED = 500_000
_LETTER = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class Header:
    """A row of names that spans `lines[start:end]`."""

    cells: list[str]
    separator: str
    start: int
    end: int


def find_header(lines: Sequence[str], wanted: Sequence[str]) -> Header:
    """The first row, under any separator, that holds the most of the `wanted` names.

    Titles and decimal commas mislead `csv.Sniffer`; the names that the user typed do not.
    """
    rows = (row for separator in _SEPARATORS for row in _first_rows(lines, separator))
    alone = set(map(fold, wanted))  # A model may need a single column.
    candidates = [row for row in rows if len(row.cells) > 1 or {*map(fold, row.cells)} == alone]
    if not candidates:
        raise InputError(
            f"Found no row of column names in the first {LINES_SEARCHED} lines. Separate the "
            "columns with commas, semicolons or tabs, and close every quotation mark."
        )
    return likeliest_header(candidates, wanted)


def likeliest_header(candidates: Iterable[Header], wanted: Sequence[str]) -> Header:
    keys = set(map(fold, wanted))
    return max(candidates, key=lambda row: _resemblance(row, keys))


def _first_rows(lines: Sequence[str], separator: str) -> Iterator[Header]:
    head = (line[:_CHARACTERS_SEARCHED] for line in islice(lines, LINES_SEARCHED))
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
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
    return len(keys.intersection(map(fold, row.cells))), words, -row.start
