"""Numbers as they are written: either decimal mark, grouped thousands, a currency sign."""

import math
import re
from dataclasses import dataclass

from .spelling import MISSING_AMONG_NUMBERS, fold
from .table import Column

DECIMAL_MARKS = {".": "point", ",": "comma"}

# Beside other than three digits, a point cannot be grouping thousands.
_PLAIN_FRACTION = re.compile(r"-?[0-9]{1,20}\.(?:[0-9]{1,2}|[0-9]{4,})")
_UNIT = re.compile(r"[$€£¥₹%]")
_NOT_PART_OF_A_FLOAT = re.compile(r"[^0-9e.+-]")


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}})+"
    unsigned = rf"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"[+-]?(?:{unsigned})(?:e[+-]?[0-9]+)?")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


@dataclass(frozen=True)
class Numerals:
    """A column's spellings, other than missing ones, and their values under each decimal mark."""

    present: list[str]
    values: dict[str, dict[str, float]]
    unit: str | None

    @property
    def likeliest_mark(self) -> str:
        return max(DECIMAL_MARKS, key=lambda mark: len(self.values[mark]))

    @property
    def numbers(self) -> dict[str, float]:
        return self.values[self.likeliest_mark]

    @property
    def strays(self) -> list[str]:
        numbers = self.numbers
        return [spelling for spelling in self.present if spelling not in numbers]

    @property
    def fitting_marks(self) -> list[str]:
        """The decimal marks under which every spelling is a number."""
        return [mark for mark in DECIMAL_MARKS if len(self.values[mark]) == len(self.present)]

    @property
    def mixes_marks(self) -> bool:
        return not self.fitting_marks and all(map(self.is_number, self.present))

    def is_number(self, spelling: str) -> bool:
        return any(spelling in values for values in self.values.values())

    def first_ambiguous(self) -> str | None:
        """A spelling such as 1.234, if nothing else in the column says what it means."""
        point, comma = self.values["."], self.values[","]
        if len(self.fitting_marks) < 2:
            return None
        return next((each for each in self.present if point[each] != comma[each]), None)


def read_numerals(column: Column) -> Numerals:
    # Measurements have as many spellings as rows, so their usual form skips the general route.
    plain = {each: float(each) for each in filter(_PLAIN_FRACTION.fullmatch, column.spellings)}
    folded = {each: fold(each) for each in column.spellings if each not in plain}
    texts = {each: text for each, text in folded.items() if text not in MISSING_AMONG_NUMBERS}
    # Amounts in two currencies are not on one scale, so only a lone sign is set aside.
    units = set(_UNIT.findall("".join(texts.values())))
    unit = units.pop() if len(units) == 1 else None
    if unit:
        texts = {each: text.replace(unit, "").strip() for each, text in texts.items()}
    present = [each for each in column.spellings if each in plain or each in texts]
    return Numerals(present, {".": plain | _values(texts, "."), ",": _values(texts, ",")}, unit)


def _values(texts: dict[str, str], mark: str) -> dict[str, float]:
    values = {each: _value(text, mark) for each, text in texts.items()}
    return {each: value for each, value in values.items() if math.isfinite(value)}


def _value(text: str, mark: str) -> float:
    text = text.replace("\N{MINUS SIGN}", "-")
    if not _GRAMMARS[mark].fullmatch(text):
        return math.nan
    if mark == ",":
        text = text.replace(".", "").replace(",", ".")
    return float(_NOT_PART_OF_A_FLOAT.sub("", text))
