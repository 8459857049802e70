"""Tell columns that name rows from columns that describe them."""

import re

import numpy as np

from ..counts.arrays import Floats
from ..text.spelling import fold
from .categories import MAX_CATEGORIES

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
_CAMEL_CASE_ID = re.compile(r"[a-z]I[Dd]$")


def why_numbers_identify(name: str, values: Floats, rows_in_file: int = 0) -> str | None:
    """The reason to leave out a numeric column, given its filled cells in the order of the rows.

    A short run counts as well if it spans most of the `rows_in_file`.
    """
    if len(values) < 3 or (values % 1).any():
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


def _is_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(fold(name)) or _CAMEL_CASE_ID.search(name))


def _are_mostly_distinct(distinct: int, filled: int) -> bool:
    # One person may have several rows.
    return 2 * distinct > filled or distinct > MAX_CATEGORIES
