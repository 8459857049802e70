"""What a comparison holds fixed for every method: the rows, the splits, the model and the aim."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..estimators.cross_fitting import shuffled_rank
from ..estimators.default_model import default_model
from ..estimators.rows import Rows, count_rows
from ..metrics.frames import group_columns
from ..rules.arrays import Floats, Ints, check_count, check_number
from ..rules.bounds import read_bound
from ..rules.cells import Layout
from ..rules.counts import TrueCounts
from ..rules.criteria import Criterion, read_criterion
from ..rules.diagnostics import require_every_group, warn
from ..rules.groups import MISSING, Groups, read_groups
from ..rules.labels import read_labels
from ..rules.parity import Parity
from .asking import asked_by
from .figures import TEST_SHARE, held_out_figures
from .measurements import Measurement
from .recoding import recode_labels
from .tally import Tally

_LEAST_ROWS = 10


@dataclass(frozen=True)
class Task:
    """`rows` has 0/1 labels, and its cells are the codes of `groups`.

    The bound is `tol` or `min_ratio`, and the other is None. `classes` holds the user's own
    negative and positive label.
    """

    rows: Rows
    groups: Groups
    estimator: Any
    criterion: Criterion
    tol: float | None
    epsilon: float
    seed: int
    min_ratio: float | None = None
    classes: tuple[Any, Any] = (0, 1)

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        sensitive_features: Any,
        estimator: Any,
        constraints: Any,
        tol: Any,
        epsilon: Any,
        random_state: Any,
        pos_label: Any = None,
        min_ratio: Any = None,
    ) -> "Task":
        criterion = read_criterion(constraints)
        if not isinstance(constraints, str):
            raise ValueError(
                "compare matches every method to one tol, and a Moment brings another bound; "
                f"pass constraints={criterion.name!r} and tol or min_ratio."
            )
        bound = read_bound(constraints, tol, min_ratio)
        tol, min_ratio = (bound.tol, None) if min_ratio is None else (None, bound.ratio)
        epsilon = check_number(epsilon, "epsilon", 0, ends="()")
        if random_state is None:
            random_state = int(np.random.default_rng().integers(2**31))
        seed = check_count(random_state, "random_state", 0)
        labels = read_labels(y, count_rows(X), pos_label)
        groups = read_groups(sensitive_features, "sensitive_features", len(labels.values))
        rows = Rows(X, labels.positive.astype(int), labels.positive, groups.codes)
        if n_missing := np.count_nonzero(groups.codes == MISSING):
            warn([f"{n_missing} rows with a missing group are left out of the comparison."])
            rows = rows.take(np.flatnonzero(groups.codes != MISSING))
        if len(rows) < _LEAST_ROWS:
            raise ValueError(f"X has {len(rows)} usable rows; a comparison needs {_LEAST_ROWS}.")
        counts = TrueCounts(rows.cells, len(groups.labels), rows.positive)
        require_every_group([Parity(criterion.name)], Layout(groups.labels), counts)
        model = seeded(default_model(X) if estimator is None else estimator, seed)
        names, at = labels.classes.tolist(), labels.positive_index
        classes = names[1 - at], names[at]
        model = recode_labels(model, classes)
        return cls(rows, groups, model, criterion, tol, epsilon, seed, min_ratio, classes)

    def to_plain(self) -> dict[str, Any]:
        rows = {"X": self.rows.X, "positive": self.rows.positive, "cells": self.rows.cells}
        groups = {"labels": self.groups.labels, "names": self.groups.names}
        return {**vars(self), "rows": rows, "groups": groups, "criterion": self.criterion.name}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Task":
        rows = Rows(labels=plain["rows"]["positive"].astype(int), **plain["rows"])
        groups = Groups(rows.cells, **plain["groups"])
        criterion = read_criterion(plain["criterion"])
        return cls(**{**plain, "rows": rows, "groups": groups, "criterion": criterion})

    @property
    def bound(self) -> dict[str, Any]:
        """The bound as a classifier's keyword."""
        return {"tol": self.tol} if self.min_ratio is None else {"min_ratio": self.min_ratio}

    @property
    def setting(self) -> str:
        return "".join(f"{name}={value:g}" for name, value in self.bound.items())

    @property
    def figure_names(self) -> list[str]:
        return ["accuracy", "balanced_accuracy", "gap", *(["ratio"] if self.min_ratio else [])]

    def asked(self, tally: Tally) -> list[Measurement]:
        return asked_by([Parity(self.criterion.name, **self.bound)], tally)

    def tally(self, rows: Ints, chance: Any, plain: Floats | None = None) -> Tally:
        groups = replace(self.groups, codes=self.rows.cells[rows])
        return Tally.count(groups, self.rows.positive[rows], chance, plain)

    def figures(self, rows: Ints, chance: Floats) -> dict[str, float]:
        positive, groups = self.rows.positive[rows], self.sensitive(self.rows.cells[rows])
        has_ratio = self.min_ratio is not None
        return held_out_figures(self.criterion, positive, chance, groups, with_ratio=has_ratio)

    def shortfall(self, figures: Any) -> float:
        """How far these figures lie outside the bound; 0 within it."""
        if self.min_ratio is None:
            return max(float(figures["gap"] - self.tol), 0.0)
        return max(float(self.min_ratio - figures["ratio"]), 0.0)

    def split(self, number: int) -> tuple[Ints, Ints]:
        """70/30 within each label and group, so that small groups reach both sides."""
        rank = shuffled_rank(self.rows, np.random.default_rng([self.seed, number]))
        in_test = np.floor((rank + 1) * TEST_SHARE) > np.floor(rank * TEST_SHARE)
        return np.flatnonzero(~in_test), np.flatnonzero(in_test)

    def sensitive(self, cells: Ints) -> pd.DataFrame | pd.Series:
        """The user's labels: bare codes would be refused as continuous beyond 30 groups."""
        return group_columns(self.groups, cells, "sensitive").squeeze(axis="columns")


def seeded(estimator: Any, seed: int) -> Any:
    """A clone with every unset `random_state` set, so that equal seeds give equal figures."""
    if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise TypeError(f"Expected a scikit-learn estimator; got {estimator!r}.")
    copy = clone(estimator)
    unset = [
        name
        for name, value in copy.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return copy.set_params(**dict.fromkeys(unset, seed % 2**32)) if unset else copy
