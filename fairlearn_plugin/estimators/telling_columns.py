"""Columns of X that tell a row's group, though the user may not have meant them to."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import chi2

from ..features.identifiers import why_numbers_identify
from ..features.values import as_frame
from ..preprocessing import TableEncoder
from ..rules.arrays import Floats, Ints
from ..rules.groups import MISSING
from .evidence import Evidence
from .model_input import are_read
from .model_kinds import split_pipeline
from .rows import count_rows, sample_places, take_rows

_BY_CHANCE = 1e-4
# Enough rows, from the top, to show that a column numbers them.
_FIRST_ROWS = 1000


def with_columns_checked(evidence: Evidence, X: Any, cells: Ints | None) -> Evidence:
    """Refuse a row number that stands in for the group, and note a column that is the group.

    A private fit passes no `cells`, so any row number that its model reads is refused.
    """
    evidence = replace(evidence, concerns=(*evidence.concerns, *_left_out(evidence)))
    if isinstance(X, list | tuple) and evidence.inputs.n_features:
        X = np.array(X, dtype=object)
    if len(getattr(X, "shape", ())) != 2 or not evidence.tuning.events:
        return evidence
    places = sample_places(count_rows(X))
    if cells is not None:
        places = places[cells[places] != MISSING]
    sample = take_rows(X, places)
    groups = np.zeros(len(places), int) if cells is None else cells[places]
    groups = groups % len(evidence.inputs.layout.groups)
    numbers, names = _as_numbers(sample)
    shares = _share_between_groups(numbers, groups)

    def scores(rows: Any) -> Floats:
        ((_, view),) = evidence.refit.views_given(rows, groups if evidence.refit.aware else None)
        return np.column_stack([view.outcome, *view.given])

    def read(columns: list[int]) -> list[Any]:
        found = are_read(scores, sample, columns) if columns else []
        return [names[at] for at, is_read in zip(columns, found, strict=True) if is_read]

    n_groups = len(np.unique(groups))
    tells = cells is None or len(places) * shares > chi2.isf(_BY_CHANCE, max(n_groups - 1, 1))
    for name in read(_row_numbers(X, np.flatnonzero(np.broadcast_to(tells, len(names))))):
        raise ValueError(
            f"Column {name!r} of X numbers the rows, and the model reads it. It can tell the group "
            "from the order of these rows and not of new ones, so the bound would not hold. Drop "
            "it, or shuffle the rows if it is a real measurement."
        )
    if evidence.refit.aware or cells is None or len(places) < 2 * n_groups:
        return evidence
    own = tuple(read(np.flatnonzero(shares > 1 - 1e-9).tolist()))
    folds = evidence.folds and replace(evidence.folds, group_columns=own)
    return replace(evidence, refit=replace(evidence.refit, group_columns=own), folds=folds)


def _left_out(evidence: Evidence) -> Iterator[str]:
    for step in split_pipeline(evidence.refit.estimator)[0]:
        found = getattr(step, "left_out_", {}) if isinstance(step, TableEncoder) else {}
        for name, reason in found.items():
            yield f"The model leaves out column {name!r} of X, since {reason}."


def _as_numbers(sample: Any) -> tuple[Any, list[Any]]:
    """Each column's numbers, or codes for any other values, and the columns' names."""
    if sparse.issparse(sample):
        return sparse.csr_array(sample, dtype=float), list(range(sample.shape[1]))
    frame = as_frame(sample).infer_objects()
    numbers = np.empty(frame.shape)
    is_number = np.array(
        [getattr(kind, "kind", "") in tuple("biuf") for kind in frame.dtypes], bool
    )
    numbers[:, is_number] = frame.iloc[:, is_number].to_numpy(dtype=float, na_value=np.nan)
    for at in np.flatnonzero(~is_number):
        numbers[:, at] = pd.factorize(frame.iloc[:, at].astype(str))[0]
    numbers = np.nan_to_num(numbers, posinf=0, neginf=0)
    return numbers - numbers[0], frame.columns.tolist()


def _share_between_groups(numbers: Any, groups: Ints) -> Floats:
    """Of each column's variance. It is 1 for a column that the group alone decides."""
    members = pd.get_dummies(groups).to_numpy(dtype=float).T
    sums = members @ numbers
    around_mean = sums.sum(axis=0) ** 2 / len(groups)
    between = (sums**2 / members.sum(axis=1, keepdims=True)).sum(axis=0) - around_mean
    total = (numbers * numbers).sum(axis=0) - around_mean
    return np.divide(between, total, out=np.zeros(len(total)), where=total > 1e-9 * around_mean)


def _row_numbers(X: Any, columns: Ints) -> list[int]:
    first = take_rows(X, np.arange(min(count_rows(X), _FIRST_ROWS)))
    if sparse.issparse(first):
        columns = columns[(sparse.csr_array(first) != 0).sum(axis=0)[columns] >= first.shape[0] - 1]
        return [
            at
            for at in columns.tolist()
            if why_numbers_identify("", first[:, [at]].toarray().ravel())
        ]
    frame = as_frame(first).infer_objects()
    numeric = (
        at for at in columns.tolist() if getattr(frame.dtypes.iloc[at], "kind", "") in tuple("iuf")
    )
    return [
        at
        for at in numeric
        if why_numbers_identify(
            str(frame.columns[at]), frame.iloc[:, at].dropna().to_numpy(dtype=float)
        )
    ]
