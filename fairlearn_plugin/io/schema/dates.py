"""Dates as days since 1970, where their text allows only one reading."""

import re
from itertools import compress

import pandas as pd

from ...text.spelling import tidy

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"\s*(?:\d{4}([-/.])\d\d?\1\d\d?"
    r"|\d\d?([-/.])\d\d?\2(?:\d{4}|\d\d)"
    rf"|\d\d?[ -]{_MONTH}[ -](?:\d{{4}}|\d\d)"
    rf"|{_MONTH} \d\d?,? \d{{4}})"
    r"(?:[ T]\d\d?:\d\d.*)?\s*",
    re.IGNORECASE,
)
# Two-digit years are absent on purpose: their century would be a guess.
_DAY_FORMATS = [
    "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y",
    "%m.%d.%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y",
]  # fmt: skip
_FORMATS = ["ISO8601"] + [
    day + time for day in _DAY_FORMATS for time in ("", " %H:%M", " %H:%M:%S")
]
_TRIAL_SIZE = 20


def look_like_dates(spellings: list[str]) -> bool:
    return 2 * sum(_DATE.fullmatch(spelling) is not None for spelling in spellings) > len(spellings)


def find_date_format(spellings: list[str]) -> str | None:
    """None if no format fits every date, or if two fit and disagree."""
    formats = [each for each in _FORMATS if days_since_1970(spellings[:_TRIAL_SIZE], each)]
    readings = {days: each for each in formats[::-1] if (days := days_since_1970(spellings, each))}
    return next(iter(readings.values())) if len(readings) == 1 else None


def fitting(spellings: list[str], date_format: str) -> list[str]:
    """Those that are dates in that format."""
    dates = [each for each in spellings if _DATE.fullmatch(tidy(each))]
    moments = pd.to_datetime([*map(tidy, dates)], format=date_format, utc=True, errors="coerce")
    return list(compress(dates, moments.notna()))


def days_since_1970(spellings: list[str], date_format: str) -> tuple[float, ...] | None:
    """None unless every spelling is a date in that format."""
    texts = [tidy(spelling) for spelling in spellings]
    # pandas reads "today" and "now" under every format.
    if not all(map(_DATE.fullmatch, texts)):
        return None
    try:
        moments = pd.to_datetime(texts, format=date_format, utc=True)
    except ValueError:
        return None
    microseconds = moments.tz_localize(None).to_numpy().astype("datetime64[us]").astype("int64")
    return tuple((microseconds / 86_400e6).tolist())
