"""Read a sheet of an Excel workbook into the same table of text as CSV."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any

from ...text.spelling import fold
from .. import limits
from ..messages import InputError, Note, Quoting, counted, listed, quoted
from ..schema.names import Wanted, by_name
from .archives import unpacked
from .escapes import name_key
from .header import LINES_SEARCHED, Header, likeliest_header, unlike_columns
from .rows import are_blank, data_rows, to_columns
from .table import Table

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_LITERAL_TEXT = re.compile(r'"[^"]*"|\\.')


def read_workbook(
    content: bytes, name: str | None, given: Sequence[str], wanted: Wanted, note: Note
) -> Table:
    try:
        with warnings.catch_warnings():
            # They are about styles and extensions that would be lost on saving.
            warnings.filterwarnings("ignore", module="openpyxl")
            limit, remedy = limits.MAX_WORKBOOK_BYTES, "Save the sheet as CSV."
            plain = unpacked(content, limit, "The workbook", remedy).getvalue()
            sheet = _choose_sheet(_open(plain), name, wanted, note)
            if _FORMULA.search(plain):
                _refuse_bare_formulas(sheet, _open(plain, values=False)[sheet.title])
            rows, fractional = _read_cells(sheet)
    except InputError:
        raise
    except Exception:  # Damage surfaces as any error of the XML parser or of openpyxl.
        raise InputError(
            "The Excel workbook is damaged or cut short. Save it again, or as CSV."
        ) from None
    return _to_table(rows, fractional, given, wanted, note)


def _open(content: bytes, values: bool = True) -> Any:
    try:
        import openpyxl
    except ImportError:
        raise InputError(
            'Reading Excel workbooks needs the excel extra: run pip install ".[excel]" in the '
            "project's folder, or save the table as CSV."
        ) from None
    return openpyxl.load_workbook(
        io.BytesIO(content), read_only=True, data_only=values, keep_links=False
    )


def _choose_sheet(workbook: Any, name: str | None, wanted: Wanted, note: Note) -> Any:
    sheets = workbook.worksheets
    titles = listed([sheet.title for sheet in sheets], at_most=20)
    if name is not None:
        for sheet in sheets:
            if fold(sheet.title) == fold(name):
                return sheet
        raise InputError(f"--sheet {quoted(name)} is not in the workbook. Choose from {titles}.")
    if len(sheets) == 1:
        return sheets[0]
    found = [(_names_found(s, wanted), s) for s in sheets if s.sheet_state == "visible"]
    most = max(count for count, _ in found)
    chosen, *rivals = (sheet for count, sheet in found if count == most)
    if rivals:
        raise InputError(f"The workbook has the sheets {titles}. Choose one with --sheet.")
    note(f"Read the sheet {quoted(chosen.title)}, of {titles}; --sheet names another.")
    return chosen


def _names_found(sheet: Any, wanted: Wanted) -> int:
    keys = set(map(name_key, wanted.names))
    head = islice(_rows(sheet), LINES_SEARCHED)
    return max((len(keys & {name_key(_text(cell)) for cell in row}) for row in head), default=0)


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs state too small a size, which would hide rows.
    n_cells = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        n_cells += len(row)
        limits.check_shape(rows=number)
        if n_cells > limits.MAX_SHEET_CELLS:
            raise _too_many_cells()
        yield row


def _too_many_cells() -> InputError:
    return InputError(
        f"The sheet is over the limit of {limits.MAX_SHEET_CELLS:,} cells, empty ones included. "
        "Save the table as CSV."
    )


def _refuse_bare_formulas(values: Any, formulas: Any) -> None:
    """A program other than a spreadsheet writes formulas without results, which read as empty."""
    for results, sources in zip(_rows(values), _rows(formulas), strict=True):
        for result, source in zip(results, sources, strict=True):
            if source.data_type == "f" and result.value is None and result.data_type == "n":
                raise InputError(
                    f"Cell {source.coordinate} has a formula that was never calculated. Open the "
                    "workbook in a spreadsheet and save it again."
                )


def _read_cells(sheet: Any) -> tuple[list[list[str]], set[int]]:
    """The rows as text, and the columns in which the sheet stores fractions as numbers."""
    rows, fractional = [], set[int]()
    for row in _rows(sheet):
        texts = list(map(_text, row))
        fractional.update(at for at, t in enumerate(texts) if "." in t and row[at].data_type == "n")
        while texts and not texts[-1].strip():
            texts.pop()
        limits.check_shape(columns=len(texts))
        rows.append(texts)
    return rows, fractional


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    # A sheet shows 0.12 as 12%, and saves it so in CSV.
    if "%" in cell.number_format and "%" in _LITERAL_TEXT.sub("", cell.number_format):
        return f"{100 * value:.15g}%"
    return repr(value).removesuffix(".0")


def _to_table(
    rows: list[list[str]], fractional: set[int], given: Sequence[str], wanted: Wanted, note: Note
) -> Table:
    head = [
        Header(cells, "", at, at + 1) for at, cells in enumerate(rows[:LINES_SEARCHED]) if cells
    ]
    if not head:
        raise InputError(
            f"The sheet's first {LINES_SEARCHED} rows are empty. Choose another with --sheet."
        )
    header = Header(list(given), "", 0, 0) if given else likeliest_header(head, wanted.names)
    body = [(number, cells) for number, cells in enumerate(rows, 1) if number > header.end]
    width = max(map(len, rows[header.start :]))
    if given and width > len(given):
        raise unlike_columns(len(given), width)
    width = max(width, len(header.cells))
    if width * len(body) > limits.MAX_SHEET_CELLS:
        raise _too_many_cells()
    header = replace(header, cells=_padded(header.cells, width))
    names = wanted.read_header(header.cells)
    if title := " ".join(cell for cells in rows[: header.start] for cell in cells).strip():
        note(Quoting(f"Dropped {counted(header.start, 'row')} above the header: {quoted(title)}."))
    while body and are_blank(body[-1][1]):  # Formatting alone leaves these below a table.
        body.pop()
    padded = ((number, _padded(cells, width)) for number, cells in body)
    columns = to_columns(data_rows(padded, header, wanted.private, note), names, "row")
    marked = [replace(c, decimal=".") if at in fractional else c for at, c in enumerate(columns)]
    return Table(by_name(marked, wanted, note), usual_decimal=None)


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))
