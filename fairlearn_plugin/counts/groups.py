"""Turn sensitive or control features, in any container, into integer codes."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import date
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..text.lookalikes import two_spellings
from .arrays import Ints, check_length

MAX_GROUPS = 100
MAX_NUMERIC_VALUES = 30
MISSING = -1
_DECLARE = "pass the column as a pandas Categorical"


@dataclass(frozen=True)
class Groups:
    """Each row's position in the sorted `labels`, or MISSING. Several columns give tuples."""

    codes: Ints
    labels: tuple[Hashable, ...]
    names: tuple[Any, ...]

    def recode(self, known: Sequence[Hashable]) -> Ints:
        """Each row's position in `known`; MISSING where it is not there."""
        exact = {label: index for index, label in enumerate(known)}
        keys = [label_key(label) for label in known]
        by_value = {key: index for index, key in enumerate(keys) if keys.count(key) == 1}
        places = [exact.get(each, by_value.get(label_key(each), MISSING)) for each in self.labels]
        return np.array([*places, MISSING])[self.codes]


def label_key(label: Any) -> Hashable:
    """The same for one value in any container: NumPy turns a table's 1 into 1.0 or "1"."""
    label = plain_label(label)
    if isinstance(label, tuple):
        return tuple(map(label_key, label)) if len(label) > 1 else label_key(label[0])
    if isinstance(label, date):
        return str(pd.Timestamp(label)).removesuffix(" 00:00:00")
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    if label is None or not isinstance(label, str):
        return None if label is None else text
    return re.sub(r"^(-?\d+)\.0$|^(\d{4}-\d\d-\d\d)[ T]00:00:00$", r"\1\2", text)


def table_names(table: Any) -> list[Any]:
    """The names in a dict, a structured array, or a pandas, polars or Arrow table; else none."""
    if isinstance(table, dict):
        return list(table)
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or ())
    if isinstance(table, pd.Series):  # whose index may hold a label "columns"
        return []
    return list(
        table.column_names if hasattr(table, "column_names") else getattr(table, "columns", ())
    )


def split_columns(values: Any, name: str, n_rows: int) -> list[tuple[Any, Any]]:
    """Give (name, values) for each column. Only the shape is checked; no value is looked at."""
    if values is None:
        raise ValueError(f"{name} is required: pass each row's group as {name}=...")
    if isinstance(values, pd.DataFrame):
        columns = list(values.items())
    elif isinstance(values, dict) or table_names(values):
        columns = [(key, _as_array(values[key])) for key in table_names(values)]
    else:
        array = _as_array(values)
        if array.ndim == 2:
            columns = [(None, column) for column in array.T]
        else:
            columns = [(getattr(values, "name", None), array)]
    if not columns or any(column.ndim != 1 for _, column in columns):
        raise ValueError(
            f"{name} must be a column or a table of columns with a value for each row, "
            "such as df['sex'], and not a column's name."
        )
    for _, column in columns:
        check_length(len(column), name, n_rows)
    return columns


def _as_array(values: Any) -> Any:
    if isinstance(values, pd.Series | pd.Categorical):
        return values
    if hasattr(values, "to_pylist"):  # Arrow's own conversion fills a category's gaps with values
        return pd.Series(values.to_pylist(), dtype=object).to_numpy()
    # Left to itself, NumPy turns a list of strings and NaN into strings, "nan" included.
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def encode_groups(values: Any, name: str, n_rows: int, *, keep_missing: bool = False) -> Groups:
    """Code the rows. With `keep_missing`, a missing value is the label None."""
    columns = split_columns(values, name, n_rows)
    codes, labels = _encode_column(columns[0][1], keep_missing)
    if len(columns) > 1:
        labels = [(label,) for label in labels]
    for _, column in columns[1:]:
        codes, labels = _intersect(codes, labels, *_encode_column(column, keep_missing))
    return Groups(codes, tuple(labels), tuple(key for key, _ in columns))


def _encode_column(column: Any, keep_missing: bool) -> tuple[Ints, list[Any]]:
    codes, uniques = pd.factorize(column)
    labels = [plain_label(label) for label in uniques]
    order = sorted(range(len(labels)), key=lambda index: sort_key(labels[index]))
    labels = [labels[index] for index in order]
    missing_code = MISSING
    if keep_missing and (codes == MISSING).any():
        missing_code = len(labels)
        labels.append(None)
    return np.append(np.argsort(order), missing_code)[codes], labels


def _intersect(
    codes: Ints, labels: list[Any], other_codes: Ints, other_labels: list[Any]
) -> tuple[Ints, list[Any]]:
    known = (codes != MISSING) & (other_codes != MISSING)
    width = len(other_labels)
    joint = np.full(len(codes), MISSING)
    joint[known], pairs = pd.factorize(codes[known] * width + other_codes[known], sort=True)
    return joint, [(*labels[pair // width], other_labels[pair % width]) for pair in pairs]


def plain_label(label: Any) -> Any:
    """A label in Python's own types, with None for any kind of missing value."""
    if isinstance(label, tuple | list | np.ndarray):
        return tuple(plain_label(part) for part in label)
    if pd.isna(label):
        return None
    if isinstance(label, np.datetime64):
        return pd.Timestamp(label)
    return label.item() if isinstance(label, np.generic) else label


def sort_key(label: Any) -> tuple[Any, ...]:
    """Order labels of mixed types: numbers first, None last."""
    if isinstance(label, tuple):
        return (1, "tuple", [sort_key(part) for part in label])
    if label is None:
        return (2,)
    return (0, "", label) if isinstance(label, Real) else (1, type(label).__name__, label)


def read_groups(values: Any, name: str, n_rows: int, *, least: int = 2) -> Groups:
    """Code the rows, and refuse too few groups, too many, a continuous column or a misspelling."""
    groups = encode_groups(values, name, n_rows)
    count = len(groups.labels)
    is_numeric = all(isinstance(label, Real) for label in groups.labels[: MAX_GROUPS + 1])
    if count > MAX_GROUPS and len(groups.names) > 1:
        raise ValueError(
            f"The {len(groups.names)} columns of {name} make {count} combinations, and the limit "
            f"is {MAX_GROUPS} groups. Each combination is counted apart, even where every "
            "constraint names a single column. Pass fewer columns, or merge or bin their values."
        )
    if count > (MAX_NUMERIC_VALUES if is_numeric else MAX_GROUPS):
        raise ValueError(
            f"{name} has {count} distinct values; the limit is {MAX_GROUPS} groups, or "
            f"{MAX_NUMERIC_VALUES} in a numeric column. Bin a continuous column (pandas.cut or "
            "pandas.qcut), merge rare groups, or pass numeric codes as strings."
        )
    if count < least:
        found = f"only one group, {groups.labels[0]!r}" if count else "only missing values"
        raise ValueError(f"{name} has {found}; pass rows from at least {least} groups.")
    _check_spellings(groups, values, name)
    return groups


def _check_spellings(groups: Groups, values: Any, name: str) -> None:
    """Groups are never merged on a guess, since that would hide a gap between them."""
    sizes = np.bincount(groups.codes + 1, minlength=len(groups.labels) + 1)[1:].tolist()
    for at, (column_name, column) in enumerate(split_columns(values, name, len(groups.codes))):
        rows: Counter[Any] = Counter()
        for label, size in zip(groups.labels, sizes, strict=True):
            rows[label[at] if isinstance(label, tuple) else label] += size
        is_declared = isinstance(getattr(column, "dtype", None), pd.CategoricalDtype)
        texts = {label: size for label, size in rows.items() if isinstance(label, str)}
        if pair := two_spellings(texts, or_alike=not is_declared):
            where = name if column_name is None else f"The column {column_name!r} of {name}"
            both = " and ".join(f"{each!r} in {rows[each]:,}" for each in pair)
            if_distinct = "rename one" if two_spellings(texts, or_alike=False) else _DECLARE
            raise ValueError(
                f"{where} seems to spell one group in two ways: {both} of its rows. Give each "
                f"group one spelling or, if they do differ, {if_distinct}."
            )


def label_text(label: Hashable) -> str:
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def label_array(labels: Sequence[Hashable]) -> np.ndarray:
    """One entry for each label, with no tuple unpacked and no number turned into text."""
    if all(isinstance(label, Real) for label in labels):
        return np.array(labels)
    return np.fromiter(labels, dtype=object, count=len(labels))


def in_column_order(values: Any, names: Sequence[Any]) -> Any:
    """Put a table's columns in the order of `names`, if they are the same columns."""
    columns = table_names(values)
    if len(set(columns)) == len(columns) > 1 and set(columns) == set(names):
        return {name: values[name] for name in names}
    return values
