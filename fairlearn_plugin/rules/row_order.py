"""Inputs are paired by position, so pandas inputs must agree on the order of the rows."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from itertools import combinations
from typing import Any, ParamSpec, TypeVar

import pandas as pd

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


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
    return bool(index.isin(other).all() and other.isin(index).all())
