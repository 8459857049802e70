"""Read the keys that identify people."""

from decimal import Decimal
from numbers import Integral
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from ..text.diagnostic import Diagnostic
from .arrays import check_length


def read_keys(keys: Any, n_rows: int) -> list[str]:
    """Each key as the text that is hashed."""
    # Left to itself, NumPy turns a list's NaN into "nan" and its long integers into floats.
    values = np.asarray(keys, dtype=object if isinstance(keys, list | tuple) else None)
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        raise ValueError(
            "keys must be one column with a value for each row, such as df['id'] or [17], and "
            "not a column's name. Join several columns into one text."
        )
    check_length(len(values), "keys", n_rows)
    for row in np.flatnonzero(pd.isna(values))[:1]:
        raise _missing(int(row))
    return [_key_text(key, row) for row, key in enumerate(values.ravel())]


def _key_text(key: Any, row: int) -> str:
    if isinstance(key, bytes):
        key = key.decode(errors="backslashreplace")
    if isinstance(key, str | UUID):
        if not str(key).strip():
            raise _missing(row)
        return str(key)
    if isinstance(key, float | np.floating) and not np.spacing(np.abs(key)) <= 1:
        raise bad_keys(
            f"{key} at position {row}, which is too large for a float to hold exactly; "
            "read the keys as text or as integers."
        )
    if isinstance(key, Integral | float | np.floating | Decimal):
        return str(int(key)) if int(key) == key else str(key)  # type: ignore[arg-type]
    raise ValueError(
        f"keys must be text or numbers, but has a {type(key).__name__} at position {row}; "
        "convert them to text."
    )


def _missing(row: int) -> ValueError:
    return bad_keys(f"a missing value at position {row}; give every person a key.")


def bad_keys(fault: str) -> ValueError:
    return ValueError(Diagnostic("bad keys", f"{{keys}} has {fault}", fields={"keys": "keys"}))
