"""Write a table of results, so that users' text stays text."""

import re
from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from ..atomic import replacing
from .messages import InputError

_PARQUET = {".parquet", ".pq"}
_OTHER_FORMATS = {".xls", ".xlsx", ".ods", ".json", ".html", ".gz", ".bz2", ".xz", ".zip", ".tsv"}
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
# Spreadsheets run a cell that starts like a formula, unless it is a number or only a sign.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?!(?:\d+(?:\.\d+)?)?\Z))")


def typed(texts: Collection[str]) -> np.ndarray:
    """Whole numbers as integers, if nothing is lost by that, as they would be in a data frame."""
    are_whole = all(map(_WHOLE_NUMBER.fullmatch, texts))
    return np.array(list(map(int, texts)), np.int64) if are_whole else np.array(texts, object)


def as_text_cell(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def write_csv(table: pd.DataFrame, stream: IO[str]) -> None:
    texts = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(**{name: column.map(as_text_cell) for name, column in texts.items()})
    safe.rename(columns=as_text_cell).to_csv(stream, index=False, lineterminator="\n")


def check_table_name(path: str) -> None:
    suffix = Path(path).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"--out cannot write {suffix} files. Name a .csv or .parquet file.")
    if suffix in _PARQUET and not find_spec("pyarrow"):
        raise InputError(
            'Writing Parquet needs the parquet extra: run pip install ".[parquet]" in the '
            "project's folder, or name a .csv file."
        )


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """CSV, or Parquet if the name says so."""
    with replacing(path) as draft:
        if Path(path).suffix.lower() in _PARQUET:
            table.to_parquet(draft, index=False)
        else:
            with draft.open("w", encoding="utf-8", newline="") as stream:
                write_csv(table, stream)
