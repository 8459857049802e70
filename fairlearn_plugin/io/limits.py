"""How large a file may be. Each limit is checked before the work that it bounds."""

from .messages import InputError

MAX_BYTES = 250_000_000
# These two are after decompression. A workbook's XML takes about a second for every 3 MB.
MAX_WORKBOOK_BYTES = 100_000_000
MAX_MODEL_BYTES = 500_000_000
MAX_COLUMNS = 2_000
MAX_ROWS = 5_000_000
MAX_CELLS = 50_000_000
MAX_SHEET_CELLS = 10_000_000

_USE_LESS = "Use a sample of the rows, or call the library from Python."


def check_size(size: int, subject: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{subject} is over the limit of {MAX_BYTES / 1e6:g} MB. {_USE_LESS}")


def check_shape(*, rows: int = 1, columns: int = 1) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The file is over the limit of {MAX_COLUMNS:,} columns. Save it with fewer."
        )
    if rows > MAX_ROWS:
        raise InputError(f"The file is over the limit of {MAX_ROWS:,} rows. {_USE_LESS}")
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"The file, with {rows:,} rows of {columns:,} columns, is over the limit of "
            f"{MAX_CELLS:,} cells. {_USE_LESS}"
        )
