"""Find the sensitive column among public features, by the declared groups and never the true."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..counts.groups import MAX_GROUPS, table_names
from ..counts.layout import Layout
from ..text.spelling import MISSING_AMONG_NUMBERS, NO, YES, fold, label_key
from .cell_values import cell_value

# Columns about anything hold these words, as they do numbers.
_COMMON_WORDS = {*YES, *NO, *MISSING_AMONG_NUMBERS, "other"}
# The sensitive column may have a few values that nobody declared.
_COVERED = 0.9


def refuse_groups_in(X: Any, layout: Layout) -> None:
    _refuse_by_name(X, layout)
    table = _as_table(X)
    for position, name in enumerate(layout.names):
        # Numbered columns often share a label by chance, so the values must fit too.
        if isinstance(name, Integral) and name in table:
            found = {cell_value(value) for value in _commonest(table[name])}
            if found <= set(map(cell_value, levels(layout, position))):
                raise _exposed(name, "has its label and its values", "rename it")
    for name, rows in (*_text_columns(table), *_one_hot_columns(table)):
        if names_groups(rows, layout):
            raise _exposed(name, "names the declared groups", "give its categories other names")


def _exposed(name: object, sign: str, remedy: str) -> ValueError:
    return ValueError(
        f"X seems to have the sensitive column: {name!r} {sign}. X is not protected, so drop it. "
        f"If it is about something else, {remedy}."
    )


def _refuse_by_name(X: Any, layout: Layout) -> None:
    banned = set()
    for position, name in enumerate(layout.names):
        if isinstance(name, str) and name:
            banned |= {fold(name), *(fold(f"{name}_{each}") for each in levels(layout, position))}
    for column in (*table_names(X), *getattr(getattr(X, "index", None), "names", ())):
        if {fold(str(column)), fold(str(column)).rpartition("__")[2]} & banned:
            raise ValueError(
                f"X has the sensitive column {column!r}, and X is not protected; drop it."
            )


def levels(layout: Layout, position: int) -> list[Any]:
    """Each group's value in one of the sensitive columns."""
    labels: Any = layout.groups
    return [label[position] if len(layout.names) > 1 else label for label in labels]


def names_groups(rows: Mapping[Any, float], layout: Layout) -> bool:
    """Whether nearly all of these values, weighted by their rows, are names of declared groups."""
    spelled: Counter[str] = Counter()
    for value, count in rows.items():
        spelled[label_key(str(value))] += count  # type: ignore[assignment]
    filled = spelled.total() - sum(spelled[mark] for mark in MISSING_AMONG_NUMBERS)
    for position in range(len(layout.names)):
        shared = spelled.keys() & {label_key(str(each)) for each in levels(layout, position)}
        if _has_a_name(shared) and sum(spelled[each] for each in shared) >= _COVERED * filled:
            return True
    return False


def _has_a_name(texts: Collection[str]) -> bool:
    is_number = pd.to_numeric(pd.Series([*texts], dtype=object), errors="coerce").notna()
    return any(
        not n and text not in _COMMON_WORDS for text, n in zip(texts, is_number, strict=True)
    )


def _as_table(X: Any) -> pd.DataFrame:
    """Raw text, sparse matrices and the like have no column to look at."""
    if isinstance(X, list | tuple) and all(isinstance(row, list | tuple) for row in X):
        return pd.DataFrame(X)
    if isinstance(X, pd.DataFrame) or (isinstance(X, np.ndarray) and X.ndim == 2):
        return pd.DataFrame(X)
    columns = {name: np.asarray(X[name]) for name in table_names(X)}
    return pd.DataFrame({name: cells for name, cells in columns.items() if cells.ndim == 1})


def _commonest(column: pd.Series) -> dict[str, int]:
    return column.dropna().astype(str).value_counts().head(2 * MAX_GROUPS).to_dict()


def _text_columns(table: pd.DataFrame) -> Iterator[tuple[Hashable, Mapping[str, int]]]:
    for name, column in table.select_dtypes(exclude=["number", "bool", "datetime"]).items():
        yield name, _commonest(column)


def _one_hot_columns(table: pd.DataFrame) -> Iterator[tuple[Hashable, Mapping[str, int]]]:
    """Flags such as "sex_F" and "sex_M" make one column, and "female" or "is_female" is its own."""
    families: dict[str, dict[str, int]] = defaultdict(dict)
    for name, column in table.select_dtypes(["number", "bool"]).items():
        if isinstance(name, str) and column.isin([0, 1]).all():
            prefix, _, value = name.rpartition("_")
            is_alone = fold(prefix) in ("", "is") and len(value) > 1
            families[name if is_alone else f"{prefix}_*"][value] = int(column.sum())
    yield from families.items()
