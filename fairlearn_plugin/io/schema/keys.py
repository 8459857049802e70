"""The column that identifies each person, so that saving it another way changes no key."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal

import pandas as pd

from ...features.kinds import names_people
from ...text.spelling import ALWAYS_MISSING, MISSING_WORDS, fold, plain_integer, tidy
from ..formats.table import Column
from ..messages import InputError, Note, quoted

# "Nat" is somebody's name.
_MISSING = ALWAYS_MISSING | MISSING_WORDS - {"nat"}
_IN_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:,[0-9]{3})+")
_SCIENTIFIC = re.compile(r"-?[0-9](?:[.,][0-9]+)?[eE]\+[0-9]{1,3}")


def read_key_column(column: Column) -> tuple[pd.Series, pd.Series]:
    """The keys as they are hashed, and as the file writes them."""
    hashed = {each: _key(column, each) for each in column.spellings}
    written = {
        each: key if column.decimal and _SCIENTIFIC.fullmatch(each) else each.strip()
        for each, key in hashed.items()
    }
    return column.translate(hashed, object), column.translate(written, object)


def _key(column: Column, spelling: str) -> str:
    if spelling.isascii() and spelling.isdigit():
        return spelling
    text = tidy(spelling)
    if fold(text) in _MISSING:
        raise _refusal(column, spelling, "is missing. Give every row a key.")
    if _SCIENTIFIC.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        # A stored number is exact up to here, but a spreadsheet's 1.23457E+11 has lost digits.
        if not column.decimal or abs(number) >= 2**53:
            raise _refusal(column, spelling, "may have been rounded. Store the keys as text.")
        return str(int(number))
    narrow = unicodedata.normalize("NFKC", text)
    if narrow.isdecimal() or _IN_THOUSANDS.fullmatch(narrow):
        return narrow.replace(",", "")
    return plain_integer(text)


def _refusal(column: Column, spelling: str, fault: str) -> InputError:
    return InputError(f"Column {quoted(column.name)}: the key on {column.where(spelling)} {fault}")


def find_people(
    columns: Mapping[str, Column], key: str | None, note: Note
) -> tuple[str | None, pd.Series | None]:
    """The column `key`, or one that is named for people, if someone has several rows; its keys."""
    if key is not None:
        return key, read_key_column(columns[key])[0]
    for name, column in columns.items():
        if not names_people(name, len(column.spellings)):
            continue
        texts = column.translate({each: fold(tidy(each)) for each in column.spellings}, object)
        # A row with no key is a person of its own.
        keys = texts.mask(texts.isin(_MISSING), "row " + texts.index.to_series().astype(str))
        if (n_people := keys.nunique()) < len(keys):
            note(
                f"Column {quoted(name)} is the identifier of {n_people:,} people in {len(keys):,} "
                "rows, and each is counted once. --key names another column."
            )
            return name, keys
    return None, None
