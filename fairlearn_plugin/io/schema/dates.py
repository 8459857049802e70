"""Dates as days since 1970, where their text allows only one reading."""

import re
import warnings
from itertools import compress

import pandas as pd
from pandas.tseries.api import guess_datetime_format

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
_TRIAL_SIZE = 20


def look_like_dates(spellings: list[str]) -> bool:
    return 2 * sum(_DATE.fullmatch(spelling) is not None for spelling in spellings) > len(spellings)


def find_date_format(spellings: list[str]) -> str | None:
    """None if no format fits every date, or if two fit and disagree.

    pandas guesses no format with a year of two digits, whose century is unknown.
    """
    with warnings.catch_warnings(action="ignore"):  # pandas warns of each guess against dayfirst.
        guesses = [
            guess_datetime_format(tidy(each).title(), dayfirst=by_day and not each[:4].isdigit())
            for each in spellings[:: -(-len(spellings) // _TRIAL_SIZE)]
            for by_day in (True, False)
        ]
    formats = list(dict.fromkeys(["ISO8601", *filter(None, guesses)]))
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
