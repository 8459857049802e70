"""Numbers as they are written: either decimal mark, grouped thousands, a unit."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from ...text.spelling import MISSING_AMONG_NUMBERS, fold
from .units import may_be_left_out, split_unit, unit_of_column

DECIMAL_MARKS = {".": "point", ",": "comma"}

# Beside other than three digits, a point cannot be grouping thousands.
_PLAIN_FRACTION = re.compile(r"-?[0-9]{1,20}\.(?:[0-9]{1,2}|[0-9]{4,})")
_PLAIN_WHOLE = re.compile(r"-?[0-9]{1,20}")
_NOT_PART_OF_A_FLOAT = re.compile(r"[^0-9e.+-]")


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    in_threes = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}})+"
    in_lakhs = rf"[1-9][0-9]?(?:[{thousands}][0-9]{{2}})+,[0-9]{{3}}"
    whole = f"[0-9]+|{in_threes}" + (f"|{in_lakhs}" if thousands == "," else "")
    unsigned = rf"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"[+-]?(?:{unsigned})(?:e[+-]?[0-9]+)?")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


@dataclass(frozen=True)
class Numerals:
    """A column's spellings, other than missing ones, and their values under each decimal mark.

    `units` has the unit of each spelling that shows one, and `unit` is the column's, or "".
    """

    present: list[str]
    values: dict[str, dict[str, float]]
    unit: str
    units: dict[str, str]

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

    def bare_fractions(self, mark: str) -> list[str]:
        """In a column of percentages, cells such as 0.68 that may have lost their format."""
        values = self.values[mark]
        bare = {each: abs(v) for each, v in values.items() if v and each not in self.units}
        signed = [abs(v) for each, v in values.items() if v and each in self.units]
        if self.unit != "%" or max(bare.values(), default=2) > 1 or max(signed, default=2) <= 1:
            return []
        return [each for each, value in bare.items() if value < 1]

    def fault(self, spelling: str, unit_of: str = "the others") -> str:
        """Why a spelling is not among the numbers."""
        if self.is_number(spelling):
            return "has the other decimal mark"
        is_bare_number = bool(read_numerals([spelling], "").numbers)
        if is_bare_number or self.units.get(spelling, self.unit) != self.unit:
            return f"is not in the unit of {unit_of}"
        return "is not a finite number"


def read_numerals(spellings: list[str], unit: str | None = None) -> Numerals:
    """The numbers in `unit`, which by default is found from the spellings."""
    # Measurements have as many spellings as rows, so their usual forms skip the general route.
    wholes = _floats(filter(_PLAIN_WHOLE.fullmatch, spellings))
    plain = wholes | _floats(filter(_PLAIN_FRACTION.fullmatch, spellings))
    folded = {each: fold(each) for each in spellings if each not in plain}
    parts = {
        each: split_unit(text.replace("\N{MINUS SIGN}", "-"))
        for each, text in folded.items()
        if text not in MISSING_AMONG_NUMBERS
    }
    present = [each for each in spellings if each in plain or each in parts]
    units = {each: its_unit for each, (_, its_unit) in parts.items() if its_unit}
    if unit is None:
        unit = unit_of_column([units.get(each, "") for each in present]) if units else ""
    texts = {each: text for each, (text, its_unit) in parts.items() if its_unit in ("", unit)}
    values = {".": plain | _values(texts, "."), ",": wholes | _values(texts, ",")}
    if not may_be_left_out(unit):
        values = {
            mark: {each: value for each, value in found.items() if each in units or value == 0}
            for mark, found in values.items()
        }
    return Numerals(present, values, unit, units)


def _floats(spellings: Iterable[str]) -> dict[str, float]:
    return {each: float(each) for each in spellings}


def _values(texts: dict[str, str], mark: str) -> dict[str, float]:
    values = {each: _value(text, mark) for each, text in texts.items()}
    return {each: value for each, value in values.items() if math.isfinite(value)}


def _value(text: str, mark: str) -> float:
    if not _GRAMMARS[mark].fullmatch(text):
        return math.nan
    if mark == ",":
        text = text.replace(".", "").replace(",", ".")
    return float(_NOT_PART_OF_A_FLOAT.sub("", text))
