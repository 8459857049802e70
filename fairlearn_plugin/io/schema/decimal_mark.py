"""Decide whether the mark in 1.234 or 1,234 sets off decimals or thousands."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..formats.table import Column
from ..messages import InputError, quoted
from .numerals import Numerals
from .units import has_decimal_point, is_money


@dataclass(frozen=True)
class MarkHints:
    """The decimal mark that --decimal names, that the columns show, and that the format has."""

    chosen: str | None
    shown: str | None
    usual: str | None


def mark_shown(numerals: Sequence[Numerals], usual: str | None) -> str | None:
    """The mark that the file's columns agree on."""
    evident = {each.fitting_marks[0] for each in numerals if len(each.fitting_marks) == 1}
    unsettled = (each for each in numerals if not is_money(each.unit))
    ambiguous = "".join(each.first_ambiguous() or "" for each in unsettled)
    # A comma-separated file suggests that 1.234 has a decimal point, but says nothing of "1,234".
    if usual and usual in ambiguous and (evident or "," not in ambiguous):
        evident.add(usual)
    return evident.pop() if len(evident) == 1 else None


def decimal_mark(column: Column, numerals: Numerals, hints: MarkHints) -> str:
    ambiguous = numerals.first_ambiguous()
    if ambiguous is None:
        # Whole numbers fit either mark. Later files are likeliest to have this one's.
        usual = column.decimal or hints.chosen or hints.shown or hints.usual
        return (usual or "") if len(numerals.fitting_marks) == 2 else numerals.likeliest_mark
    mark = column.decimal or hints.chosen or _inferred_mark(numerals, hints)
    if mark is None:
        raise InputError(
            f"Column {quoted(column.name)}, {column.where(ambiguous)}: the mark in "
            f"{quoted(ambiguous)} may set off decimals or thousands. Name the decimal mark "
            "with --decimal . or --decimal ,"
        )
    return mark


def _inferred_mark(numerals: Numerals, hints: MarkHints) -> str | None:
    point, comma = numerals.values["."], numerals.values[","]
    written = "." if any(abs(point[each]) < abs(comma[each]) for each in point) else ","
    mark = hints.shown
    if has_decimal_point(numerals.unit):
        mark = mark or "."
    elif is_money(numerals.unit) and written == ",":
        mark = mark or hints.usual
    # Fractions of exactly three digits do not occur beside 250, but thousands do. Hints from
    # outside the column are too weak to overrule that, as the readings order the rows differently.
    has_tens = any(value == comma[each] and abs(value) >= 10 for each, value in point.items())
    return None if mark == written and has_tens else mark
