"""Match a data frame's columns by name, since some models read them by position."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from ...counts.groups import table_names

Names = tuple[Hashable, ...]
Result = TypeVar("Result")


def column_names(X: Any) -> Names | None:
    """None unless X is a pandas, polars or Arrow table whose columns have distinct names."""
    names = tuple(table_names(X)) if hasattr(X, "columns") else ()
    return names if len(set(names)) == len(names) > 0 else None


def fitted_order(estimator: Any, X: Any) -> Names | None:
    """X's columns in the order that `estimator` was fitted on, if it tells; else in X's own."""
    names, fitted = column_names(X), getattr(estimator, "feature_names_in_", None)
    if fitted is None and callable(getattr(estimator, "feature_name", None)):
        fitted = estimator.feature_name()
    if names is None or fitted is None:
        return names
    # LightGBM reports a name's spaces as underscores.
    spelled = {str(name).replace(" ", "_"): name for name in names}
    ordered = tuple(spelled.get(str(name).replace(" ", "_")) for name in fitted)
    return ordered if len(ordered) == len(names) and set(ordered) == set(names) else names


def call_by_name(predict: Callable[[Any], Result], X: Any, fitted: Names | None) -> Result:
    """`predict(X)` with the columns in the order of `fitted`.

    A model that picks its own columns may do without some, or ignore new ones. So other columns
    are an error only if the model refuses them, and they never come at the width of the fit,
    which a model that reads by position would accept.
    """
    given = column_names(X)
    if fitted is None or given is None or given == fitted:
        return predict(X)
    in_fit, in_x = set(fitted), set(given)
    shared = [name for name in fitted if name in in_x]
    missing = [name for name in fitted if name not in in_x]
    extra = [name for name in given if name not in in_fit]
    if not missing and not extra:
        return predict(_select(X, shared))
    if not all(isinstance(name, str) for name in (*fitted, *given)):
        return predict(X)
    try:
        return predict(_select(X, shared if missing else shared + extra))
    except Exception as error:
        raise ValueError(_mismatch(missing, extra)) from error


def _select(X: Any, names: Sequence[Hashable]) -> Any:
    return X.loc[:, names] if hasattr(X, "loc") else X.select(names)


def _mismatch(missing: list[Hashable], extra: list[Hashable]) -> str:
    faults = [f"lacks the columns {missing}"] if missing else []
    faults += [f"has the columns {extra}, which fit never saw"] if extra else []
    return f"X {' and '.join(faults)}; pass the columns that fit was given, in any order."
