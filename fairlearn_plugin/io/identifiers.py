"""Tell columns that name rows from columns that describe them."""

import re
from collections.abc import Collection

from .spelling import fold

MAX_CATEGORIES = 1_000

_FEW_CATEGORIES = 30
# Fewer consecutive integers than this may be ages or years.
_LONG_RUN = 200
# "Paid" and "lipid" end in "id" too, so a joined "id" needs a known noun or camel case.
_ID_NAME = re.compile(
    r"(?:^|[\W_])(?:id|uid|uuid|guid|identifier|ssn)(?:$|[\W_])"
    r"|(?:account|applicant|case|client|customer|employee|invoice|loan|member|order|passenger"
    r"|patient|person|phone|record|row|serial|student|subject|user)[\W_]?(?:id|key|no|nr|number)\.?$"
    r"|^(?:#|index|idx|key|no\.?|nr\.?|row|unnamed: 0|__index_level_\d+__|\(column 1\))$"
)
_CAMEL_CASE_ID = re.compile(r"[a-z]I[Dd]$")


def why_numbers_identify(
    name: str, values: Collection[float], filled: int, rows_in_file: int
) -> str | None:
    """The reason to drop a numeric column with these distinct `values` in `filled` cells."""
    if len(values) < 3 or not all(value.is_integer() for value in values):
        return None
    if _is_id_name(name) and _are_mostly_distinct(len(values), filled):
        return "its name and its distinct whole numbers make it an identifier"
    low, high = min(values), max(values)
    # Rows dropped for a missing target leave gaps, hence the comparison with the whole file.
    is_run = len(values) == filled > rows_in_file / 2 and high - low < rows_in_file
    if is_run and ((low >= 0 and high <= rows_in_file) or filled >= _LONG_RUN):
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
