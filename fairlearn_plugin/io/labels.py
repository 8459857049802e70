"""Merge the spellings of one label, in the target, the groups and the categories alike."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from .messages import Note, abridged, counted, listed, quoted
from .spelling import (
    ALWAYS_MISSING,
    MISSING_WORDS,
    label_key,
    plain_integer,
    tidy,
)
from .table import Column

# Each label's key with its spellings in the file.
Labels = dict[str, list[str]]

_MERGES_SHOWN = 5


def find_labels(spellings: Iterable[str]) -> Labels:
    labels = defaultdict(list)
    for spelling in spellings:
        labels[label_key(spelling)].append(spelling)
    return {key: labels[key] for key in sorted(labels) if key not in ALWAYS_MISSING}


def spellings_of(labels: Labels) -> list[str]:
    return [spelling for spellings in labels.values() for spelling in spellings]


def usual_spelling(column: Column, spellings: list[str]) -> str:
    counts: Counter[str] = Counter()
    for spelling in spellings:
        counts[plain_integer(tidy(spelling))] += column.counts[spelling]
    return min(counts, key=lambda text: (-counts[text], text))


def report_labels(column: Column, labels: Labels, note: Note) -> None:
    """Say what was merged, what became missing and what only looks missing."""
    report_merges(column, labels, note)
    report_missing(column, spellings_of(labels), note)
    if kept := [usual_spelling(column, labels[key]) for key in labels if key in MISSING_WORDS]:
        note(
            f"Column {quoted(column.name)}: kept {listed(kept)} as a value of its own. If it "
            "means missing, leave those cells empty."
        )


def report_merges(column: Column, labels: Labels, note: Note) -> None:
    merged = [spellings for spellings in labels.values() if len(spellings) > 1]
    merges = [
        f"{listed(spellings)} into {quoted(usual_spelling(column, spellings))}"
        for spellings in merged[:_MERGES_SHOWN]
    ]
    if merges:
        note(f"Column {quoted(column.name)}: merged {abridged(merges, len(merged), '; ')}.")


def report_missing(column: Column, present: Collection[str], note: Note) -> None:
    if len(present) == len(column.spellings):
        return
    markers = [each for each in sorted(set(column.spellings).difference(present)) if each.strip()]
    if markers:
        note(
            f"Column {quoted(column.name)}: read {listed(dict.fromkeys(map(tidy, markers)))} as "
            f"missing in {counted(column.count(markers), 'row')}."
        )
