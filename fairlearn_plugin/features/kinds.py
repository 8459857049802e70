"""Whether a column in Python holds numbers, dates, categories, free text or names of rows."""

import re
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from ..counts.arrays import Floats
from ..text.spelling import MISSING_AMONG_NUMBERS, fold
from .categories import MAX_CATEGORIES, count_texts, shared_values
from .values import as_categories, as_numbers, holds_times, read_texts

# Text serves as categories if those that many rows share cover this much of the column.
_COVERED = 0.8
# Most columns of text show in their first rows that they hold no numbers.
_GLANCE = 100
# A name, even with a title, has fewer words than this.
_WORDS_IN_FREE_TEXT = 4
# Categories may have long names too, but not this many.
_FEW_TEXTS = 60
_FEW_CATEGORIES = 30
# A shorter run of whole numbers may be ages or years. Dropped rows leave gaps in a run.
_LONG_RUN, _MEAN_STEP = 200, 4
# "Paid" and "lipid" end in "id" too, so a joined "id" needs a known noun or camel case.
_ID_NAME = re.compile(
    r"(?:^|[\W_])(?:id|uid|uuid|guid|identifier|ssn)(?:$|[\W_])"
    r"|(?:account|applicant|case|client|customer|employee|invoice|loan|member|order|passenger"
    r"|patient|person|phone|record|row|serial|student|subject|user)[\W_]?(?:id|key|no|nr|number)\.?$"
    r"|^(?:#|index|idx|key|no\.?|nr\.?|row|unnamed: 0|__index_level_\d+__|\(column 1\))$"
)
_PERSON_ID = re.compile(
    r"(?:account|applicant|borrower|candidate|client|customer|employee|member|participant|passenger"
    r"|patient|person|respondent|student|subject|user)[\W_]?(?:id|key|no|nr|number)\.?$"
    r"|^(?:id|uid|ssn|mrn)$"
)
_CAMEL_CASE_ID = re.compile(r"[a-z]I[Dd]$")


def read_measurements(column: pd.Series) -> tuple[Floats | None, bool]:
    """The column's numbers, or None if it holds categories, and whether they are dates.

    Numerals that are all text may be codes, so they stay categories if those serve. One mark such
    as "?" makes pandas read a whole column of numbers as text, so then they are numbers.
    """
    numbers = as_numbers(column)
    if numbers is not None or isinstance(column.dtype, pd.CategoricalDtype):
        return numbers, holds_times(column)
    first = set(map(str, column.iloc[:_GLANCE].dropna().tolist()))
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


def why_numbers_identify(name: str, values: Floats, rows_in_file: int = 0) -> str | None:
    """The reason to leave out a numeric column, given its filled cells in the order of the rows.

    A short run counts as well if it spans most of the `rows_in_file`.
    """
    if len(values) < 3 or (values != values.round()).any():
        return None
    if _is_id_name(name) and _are_mostly_distinct(len(np.unique(values)), len(values)):
        return "its name and its distinct whole numbers make it an identifier"
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    spans_file = 0 <= values.min() <= values.max() <= rows_in_file < 2 * len(values)
    is_run = steps.min() > 0 and steps.mean() <= _MEAN_STEP
    if is_run and (len(values) >= _LONG_RUN or spans_file):
        return "it numbers the rows, like an identifier"
    return None


def why_text_identifies(name: str, distinct: int, filled: int) -> str | None:
    """The reason to drop a text column with `distinct` values in `filled` cells."""
    if distinct == filled > 2:
        return "every value is different, like an identifier"
    if distinct > _FEW_CATEGORIES and (_is_id_name(name) or 2 * distinct > filled):
        return f"with {distinct:,} different values it is an identifier or free text"
    if distinct > MAX_CATEGORIES:
        return f"its {distinct:,} categories are over the limit of {MAX_CATEGORIES:,}"
    return None


def names_people(name: str, distinct: int) -> bool:
    """Whether a column of this name, with so many different values, says whose each row is."""
    return distinct > _FEW_CATEGORIES and bool(_PERSON_ID.search(fold(name)))


def _is_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(fold(name)) or _CAMEL_CASE_ID.search(name))


def _are_mostly_distinct(distinct: int, filled: int) -> bool:
    # One person may have several rows.
    return 2 * distinct > filled or distinct > MAX_CATEGORIES
