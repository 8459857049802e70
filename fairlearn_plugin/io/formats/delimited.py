"""Read CSV and its relatives into a table of text.

`csv` does the parsing because `pandas.read_csv` pads short rows silently and forgets line numbers.
"""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice

from .. import limits
from ..messages import InputError, Note, Quoting, counted, quoted
from ..schema.names import Wanted, by_name
from .header import SPACE, Header, find_header, given_header, trimmed
from .rows import NumberedRows, are_blank, data_rows, to_columns
from .table import Table


def read_delimited(text: str, given: Sequence[str], wanted: Wanted, note: Note) -> Table:
    lines = _split_lines(text)
    header = given_header(lines, given) if given else find_header(lines, wanted.names)
    limits.check_shape(rows=len(lines) - header.end, columns=len(header.cells))
    # A wrong name may mean a wrong header, so it goes before any complaint about the rows.
    names = wanted.read_header(header.cells)
    if title := "".join(lines[: header.start]).strip(header.separator + " \r\n"):
        note(Quoting(f"Dropped {counted(header.start, 'line')} above the header: {quoted(title)}."))
    # Leading spaces are otherwise kept, so that merging them is reported. A private cell must not
    # decide that.
    padded_quotes = re.search(f'{re.escape(header.separator)} +"', text) is not None
    is_padded = bool(wanted.private) or header.separator == SPACE or padded_quotes
    parsed = _parsed_rows(lines, header, is_padded)
    rows = _aligned_rows(data_rows(parsed, header, wanted.private, note), header, wanted, note)
    columns = by_name(to_columns(rows, names, "line"), wanted, note)
    return Table(columns, "." if header.separator == "," else None, header.separator)


def _split_lines(text: str) -> list[str]:
    if not text or text.isspace():
        raise InputError("The file is empty. Export the table again, with a header row.")
    limits.check_shape(rows=max(text.count("\n"), text.count("\r")) - 1)
    # Unlike str.splitlines, this breaks at line ends alone, and turns each kind into \n. A StringIO
    # would do the same, with four bytes for each character.
    encoded = io.BytesIO(text.encode(errors="surrogatepass"))
    return io.TextIOWrapper(encoded, "utf-8", "surrogatepass").readlines()


def _parsed_rows(lines: list[str], header: Header, is_padded: bool) -> NumberedRows:
    body = trimmed(islice(lines, header.end, None), header.separator)
    reader = csv.reader(body, delimiter=header.separator, skipinitialspace=is_padded)
    start = header.end
    try:
        for cells in reader:
            end = header.end + reader.line_num
            if end - start > 1:
                # A quote left open swallows the next rows; only strict parsing objects.
                list(csv.reader(lines[start:end], reader.dialect, strict=True))
            yield start + 1, cells
            start = end
    except csv.Error:
        raise InputError(
            f"Line {start + 1} has a quotation mark that is not closed, or a cell of more than "
            f"{csv.field_size_limit():,} characters. Correct that line."
        ) from None


def _aligned_rows(rows: NumberedRows, header: Header, wanted: Wanted, note: Note) -> NumberedRows:
    """Rows as wide as the header. A trailing separator on either side is no difference."""
    width = len(header.cells)
    usual_width = None
    footers: list[tuple[int, list[str]]] = []
    for line, cells in rows:
        usual_width = usual_width or len(cells)
        surplus = cells[width:] + header.cells[len(cells) :]
        # In one row alone, an empty surplus cell is more likely a shift by a stray separator.
        if surplus and (len(cells) != usual_width or not are_blank(surplus)):
            if not wanted.is_footer(cells, bool(footers)):
                raise _ragged(line, len(cells), header)
            footers.append((line, cells))
        elif footers:  # With rows below it, it was a damaged row and no footer.
            raise _ragged(footers[0][0], len(footers[0][1]), header)
        else:
            yield line, (cells + [""] * width)[:width] if surplus else cells
    if footers:
        text = header.separator.join(footers[0][1])
        note(Quoting(f"Dropped {counted(len(footers), 'line')} below the table: {quoted(text)}."))


def _ragged(line: int, width: int, header: Header) -> InputError:
    remedy = (
        f"Put quotation marks around values that contain {quoted(header.separator)}."
        if width > len(header.cells)
        else "Complete or remove that line."
    )
    return InputError(
        f"Line {line} has {counted(width, 'field')} but the header has {len(header.cells)}. "
        + remedy
    )
