"""A sensitive column as group labels."""

import pandas as pd

from .labels import Labels, find_labels, report_labels, usual_spelling
from .messages import InputError, Note, listed, quoted
from .numerals import read_numerals
from .table import Column

MAX_NUMERIC_GROUPS = 30


def read_groups(column: Column, note: Note) -> pd.Series:
    labels = find_labels(_group_spellings(column))
    if not labels:
        raise InputError(
            f"The sensitive column {quoted(column.name)} is empty. Choose another --sensitive."
        )
    report_labels(column, labels, note)
    usual = [usual_spelling(column, spellings) for spellings in labels.values()]
    names = _in_order_of_keys(usual, labels)
    if respelled := [name for name, before in zip(names, usual, strict=True) if name != before]:
        note(
            f"Column {quoted(column.name)}: respelled groups as {listed(respelled)}, so that "
            "letter case does not decide their order."
        )
    named = zip(names, labels.values(), strict=True)
    return column.translate({each: name for name, spellings in named for each in spellings}, object)


def _group_spellings(column: Column) -> list[str]:
    numerals = read_numerals(column)
    distinct = len(set(numerals.numbers.values()))
    if distinct > max(MAX_NUMERIC_GROUPS, len(numerals.strays)):
        raise InputError(
            f"The sensitive column {quoted(column.name)} looks continuous: it has {distinct:,} "
            f"different numbers, and the limit is {MAX_NUMERIC_GROUPS}. Bin it into a few ranges, "
            "such as 'under 40' and '40 or over'."
        )
    # Among numeric codes, NA is a gap and not a group.
    return numerals.present if distinct > 1 and not numerals.strays else column.spellings


def _in_order_of_keys(usual: list[str], labels: Labels) -> list[str]:
    """Names that sort as the keys do, since the order of the groups can break ties in a fit."""
    capitalised = [name[:1].upper() + name[1:] for name in usual]
    for names in (usual, capitalised):
        if names == sorted(set(names)):
            return names
    return list(labels)
