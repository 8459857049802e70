"""Lengths of time, and times of day, as days."""

import re

from ...text.spelling import fold

# As spreadsheets write them, "26:30", and as Python and pandas do, "1 day, 2:30:00".
_DURATION = re.compile(
    r"(?:(?P<days>-?\d{1,9}) days?,? ?\+?)?"
    r"(?:(?P<minus>-)?(?P<hours>\d{1,9}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?)?"
)


def in_days(spelling: str) -> float | None:
    found = _DURATION.fullmatch(fold(spelling))
    if found is None or not found[0]:
        return None
    days, hours, minutes, seconds = (
        float((found[part] or "0").replace(",", "."))
        for part in ("days", "hours", "minutes", "seconds")
    )
    whole = 86_400 * days + (-1 if found["minus"] else 1) * (3600 * hours + 60 * minutes + seconds)
    return whole / 86_400
