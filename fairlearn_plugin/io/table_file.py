"""A file in any of the formats, read into a table of text."""

from dataclasses import dataclass
from pathlib import Path

from .decoding import decode
from .delimited import read_delimited
from .messages import InputError, Note, quoted
from .names import Wanted
from .numerals import DECIMAL_MARKS
from .parquet import is_parquet, read_parquet
from .source import is_workbook, read_bytes
from .table import Table
from .workbook import read_workbook


@dataclass(frozen=True)
class TableFile:
    """A path, with what the user has said about the file."""

    path: str | Path
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None and self.decimal not in DECIMAL_MARKS:
            raise InputError(
                f"--decimal {quoted(self.decimal)} is not a decimal mark. Use '.' or ','."
            )

    def read(self, wanted: Wanted, note: Note, usual_encoding: str | None = None) -> Table:
        content = read_bytes(self.path)
        if is_workbook(content):
            return read_workbook(content, self.sheet, wanted, note)
        if self.sheet is not None:
            raise InputError("--sheet is for Excel workbooks, and this file is none. Leave it out.")
        if is_parquet(content):
            return read_parquet(content, wanted)
        text = decode(content, self.encoding, note, usual_encoding)
        del content  # It is as large as the text.
        return read_delimited(text, wanted, note)
