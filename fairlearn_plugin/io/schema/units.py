"""The unit written beside a number: a currency on either side, or a measure after it."""

import re
from collections import Counter
from collections.abc import Collection

# Only these may come first, since "A11" and "zone 4" are codes and not amounts.
_CURRENCY = re.compile(
    r"[a-z]{0,3}[$£¥]|[¢฿\u20a0-\u20c0]|dm|dem|fr|ft|kč|kr|rp|rs|zł|aed|ars|aud|brl|cad|chf|clp|cny"
    r"|czk|dkk|egp|hkd|huf|idr|ils|inr|jpy|kes|krw|mxn|myr|ngn|nok|nzd|pkr|pln|rmb|ron|rub|sar|sek"
    r"|sgd|thb|try|twd|uah|vnd|zar"
)
_WRITTEN_WITH_A_DECIMAL_POINT = {"$", "£", "¥", "₹"}
_MULTIPLIERS = {"k", "m", "mn", "mio", "bn", "thousand", "million", "billion", "lakh", "crore"}
# Only these may touch the number, since "9th", "20s" and "4b" are labels.
_SHORT_MEASURES = _MULTIPLIERS | {
    "%", "‰", "°", "°c", "°f", "mg", "kg", "lb", "oz", "mm", "cm", "km", "mi", "m2", "sqft", "ml",
    "ms", "sec", "min", "hour", "day", "week", "month", "year", "mb", "gb", "kwh", "mph", "bpm",
}  # fmt: skip
_OTHER_NAMES = {
    "usd": "$", "us$": "$", "dollar": "$", "eur": "€", "euro": "€", "gbp": "£", "percent": "%",
    "h": "hour", "hr": "hour", "wk": "week", "mo": "month", "mth": "month", "y": "year",
    "yr": "year", "inche": "inch", "jahre": "jahr", "monate": "monat", "tage": "tag",
}  # fmt: skip
_NUMBER = re.compile(r"[+-]?(?:(?<![^\W\d])[.,])?\d(?:[\d.,'’ ]*\d)?(?:e[+-]?\d+)?")
_WORDS = re.compile(r"(?:[ /](?:[^\W\d_]|[°%/().])+[23]?){1,3}")


def split_unit(text: str) -> tuple[str, str]:
    """The number in folded text, and its unit in one standard spelling, or else (text, "")."""
    number = _NUMBER.search(text)
    if number is None or number[0] == text:
        return text, ""
    before, after = text[: number.start()], text[number.end() :]
    sign = before[0] if before.startswith(("+", "-")) else ""
    prefix, suffix = _standard(before.removeprefix(sign)), _standard(after)
    if (prefix and not _is_sign(prefix)) or not (prefix or suffix):
        return text, ""
    if suffix and not (_is_sign(suffix) or suffix in _SHORT_MEASURES or _WORDS.fullmatch(after)):
        return text, ""
    return sign + number[0], " ".join(dict.fromkeys(filter(None, (prefix, suffix))))


def _standard(unit: str) -> str:
    unit = unit.strip().removesuffix("(s)").removesuffix(".")
    if len(unit) > 2 and not _CURRENCY.fullmatch(unit):
        unit = unit.removesuffix("s")
    return _OTHER_NAMES.get(unit, unit)


def _is_sign(unit: str) -> bool:
    return unit == "%" or _CURRENCY.fullmatch(unit) is not None


def unit_of_column(units: Collection[str]) -> str:
    """The commonest of its spellings' units. A word must be on most: "3 or more" has no unit."""
    for unit, count in Counter(filter(None, units)).most_common(1):
        if _is_sign(unit) or 2 * count > len(units):
            return unit
    return ""


def is_money(unit: str) -> bool:
    return _CURRENCY.fullmatch(unit) is not None


def has_decimal_point(unit: str) -> bool:
    return unit in _WRITTEN_WITH_A_DECIMAL_POINT


def may_be_left_out(unit: str) -> bool:
    """36 beside "60 months" is in months, but 950 beside "35k" is not in thousands."""
    return _MULTIPLIERS.isdisjoint(unit.split())


def unit_as_written(text: str) -> str:
    return " ".join(_NUMBER.sub(" ", text, count=1).lstrip("+-\N{MINUS SIGN}").split())
