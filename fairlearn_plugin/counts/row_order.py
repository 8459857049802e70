"""Inputs are paired by position, so pandas inputs must agree on the order of the rows."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from itertools import combinations
from typing import Any, ParamSpec, TypeVar

import pandas as pd
from pandas.api.types import is_integer_dtype

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Labels that were reset end well before those of the larger table that the other input is from.
_SAME_END = 0.01


def in_one_row_order(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Refuse a call in which two pandas arguments have the same index in different orders.

    Only the indexes are read, and no value, so a private call may use it.
    """
    positional = list(inspect.signature(function).parameters)

    @wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        named = dict(zip(positional, args, strict=False)) | kwargs
        for (name, index), (other_name, other) in combinations(_indexes(named), 2):
            if _is_reordered(index, other):
                raise ValueError(
                    f"{name} and {other_name} have the same index in different orders, and rows "
                    f"are paired by position. To pair them by index, pass {other_name}.loc["
                    f"{name}.index]. If the positions are right, pass {other_name}.to_numpy(), or "
                    "call reset_index(drop=True) on both."
                )
        return function(*args, **kwargs)

    return checked


def _indexes(named: Mapping[str, Any]) -> Iterator[tuple[str, pd.Index]]:
    for name, value in named.items():
        if isinstance(value, pd.Series | pd.DataFrame):
            yield name, value.index
        elif isinstance(value, Mapping):
            yield from _indexes({f"{name}[{key!r}]": part for key, part in value.items()})


def _is_reordered(index: pd.Index, other: pd.Index) -> bool:
    """Other labels, as after `reset_index` on a part of the rows, leave only the positions."""
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    shared, shared_too = index[index.isin(other)], other[other.isin(index)]
    if len(shared) == len(shared_too) == len(index):
        return True
    # Cross-validation takes a fold of each by position, so then they share only most labels.
    if 2 * len(shared) <= len(index) or shared.equals(shared_too):
        return False
    if not (is_integer_dtype(index) and is_integer_dtype(other)):
        return True
    return bool(abs(int(index.max()) - int(other.max())) <= _SAME_END * len(index))
