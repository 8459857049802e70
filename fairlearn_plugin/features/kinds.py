"""Whether a column of a table in Python holds numbers, dates, categories or free text."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from ..counts.arrays import Floats
from ..text.spelling import MISSING_AMONG_NUMBERS, fold
from .categories import count_texts, shared_values
from .values import as_categories, as_numbers, holds_times, read_texts

# Text serves as categories if those that many rows share cover this much of the column.
_COVERED = 0.8
# Most columns of text show in their first rows that they hold no numbers.
_GLANCE = 100
# A name, even with a title, has fewer words than this.
_WORDS_IN_FREE_TEXT = 4
# Categories may have long names too, but not this many.
_FEW_TEXTS = 60


def read_measurements(column: pd.Series) -> tuple[Floats | None, bool]:
    """The column's numbers, or None if it holds categories, and whether they are dates.

    Numerals that are all text may be codes, so they stay categories if those serve. One mark such
    as "?" makes pandas read a whole column of numbers as text, so then they are numbers.
    """
    numbers = as_numbers(column)
    if numbers is not None or isinstance(column.dtype, pd.CategoricalDtype):
        return numbers, holds_times(column)
    first = set(map(str, column.iloc[:_GLANCE].dropna()))
    words = {text for text in first if fold(text) not in MISSING_AMONG_NUMBERS}
    if len(words) > 1 and not any(map(str.isdigit, "".join(words))):
        return None, False
    codes, texts = as_categories(column)
    rows = count_texts(codes, texts)
    for as_dates in (False, True):
        values, strays = read_texts(texts, as_dates)
        n_read = np.count_nonzero(~np.isnan(values[codes]))
        if not strays and n_read:
            has_marks = n_read + rows[""] < len(column)
            is_text = pd.api.types.infer_dtype(column) == "string"
            if as_dates or has_marks or not is_text or not _serves(rows):
                return values[codes], as_dates
        elif 2 * n_read > len(column) and not _serves(rows):
            raise ValueError(
                f"Column {column.name!r} of X holds {'dates' if as_dates else 'numbers'}, but also "
                f"text such as {strays[0]!r}; correct or empty those cells, or drop the column."
            )
    return None, False


def _serves(rows: Mapping[str, int]) -> bool:
    filled = sum(rows.values()) - rows[""]
    return sum(rows[text] for text in shared_values(rows) if text) >= _COVERED * filled


def free_text(table: pd.DataFrame) -> list[Hashable]:
    """The columns in which most cells have several words, and many are unlike any other."""
    found = []
    for name, column in table.select_dtypes(exclude=["number", "bool", "category"]).items():
        rows = count_texts(*as_categories(column))
        words = [len(text.split()) for text in rows if text]
        is_varied = len(words) > _FEW_TEXTS and not _serves(rows)
        if is_varied and np.median(words) >= _WORDS_IN_FREE_TEXT:
            found.append(name)
    return found
