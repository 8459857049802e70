"""The target column as 0 and 1."""

import pandas as pd

from .labels import (
    Labels,
    find_labels,
    report_merges,
    report_missing,
    spellings_of,
    usual_spelling,
)
from .messages import InputError, Note, counted, listed, quoted
from .spelling import MISSING_WORDS, label_key
from .table import Column

# Positive first. Pairs such as good/bad and 1/2 are absent because data sets use them both ways.
_CONVENTIONS = [
    ("1", "0"), ("1", "-1"), ("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"),
    ("positive", "negative"), ("pos", "neg"), ("+", "-"), (">50k", "<=50k"), ("ja", "nein"),
    ("wahr", "falsch"), ("oui", "non"), ("vrai", "faux"), ("sí", "no"), ("si", "no"),
]  # fmt: skip
# "Unknown" is absent: it may be a third outcome, which the user should decide about.
_MISSING_OUTCOMES = MISSING_WORDS | {".", "-"}


def read_target(column: Column, positive: str | None, note: Note) -> pd.Series:
    """1.0 for the positive label, 0.0 for the other, and NaN where the target is missing."""
    labels = _two_labels(column)
    shown = {key: usual_spelling(column, spellings) for key, spellings in labels.items()}
    positive_key = _positive_key(column.name, shown, positive)
    (negative_key,) = labels.keys() - {positive_key}
    report_merges(column, labels, note)
    report_missing(column, spellings_of(labels), note)
    note(
        f"Column {quoted(column.name)}: the positive label is {quoted(shown[positive_key])} and "
        f"the negative one is {quoted(shown[negative_key])}."
    )
    outcomes = {each: key == positive_key for key in labels for each in labels[key]}
    return column.translate(outcomes, float)


def _two_labels(column: Column) -> Labels:
    labels = find_labels(column.spellings)
    # Beside one other label, "None" is the second outcome. Beside two, it is a gap.
    if len(labels) > 2:
        labels = {key: each for key, each in labels.items() if key not in _MISSING_OUTCOMES}
    if len(labels) != 2:
        raise _not_binary(column, labels)
    return labels


def _not_binary(column: Column, labels: Labels) -> InputError:
    problem = f"The target {quoted(column.name)} needs exactly two values"
    if not labels:
        return InputError(f"{problem} but is empty. Choose another --target.")
    by_count = sorted(labels.values(), key=column.count, reverse=True)
    rarest = by_count[-1][0]
    place = f" ({quoted(rarest)} is on {column.where(rarest)})" if len(labels) > 2 else ""
    return InputError(
        f"{problem} but has {counted(len(labels), 'value')}: "
        f"{listed([spellings[0] for spellings in by_count])}{place}. Recode it, or choose "
        "another --target."
    )


def _positive_key(name: str, shown: dict[str, str], positive: str | None) -> str:
    first, second = map(quoted, shown.values())
    if positive is not None:
        if label_key(positive) in shown:
            return label_key(positive)
        raise InputError(
            f"--positive {quoted(positive)} is not a value of {quoted(name)}. Choose {first} or "
            f"{second}."
        )
    for pair in _CONVENTIONS:
        if shown.keys() == set(pair):
            return pair[0]
    raise InputError(
        f"The target {quoted(name)} has the values {first} and {second}, and either could be the "
        "positive one. Name it with --positive."
    )
