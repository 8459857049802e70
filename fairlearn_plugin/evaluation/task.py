"""What a comparison holds fixed for every method: the rows, the splits, the model and the aim."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..estimators.cross_fitting import shuffled_rank
from ..estimators.default_model import default_model
from ..estimators.rows import Rows, count_rows
from ..metrics.frames import group_columns
from ..rules.arrays import Ints, check_count, check_number
from ..rules.cells import Layout
from ..rules.criteria import Criterion, read_criterion
from ..rules.diagnostics import require_every_group, warn
from ..rules.groups import MISSING, Groups, read_groups
from ..rules.labels import read_labels
from ..rules.tally import CountedTally
from .figures import TEST_SHARE

_LEAST_ROWS = 10


@dataclass(frozen=True)
class Task:
    """`rows` has 0/1 labels, and its cells are the codes of `groups`."""

    rows: Rows
    groups: Groups
    estimator: Any
    criterion: Criterion
    tol: float
    epsilon: float
    seed: int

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
    ) -> "Task":
        criterion = read_criterion(constraints)
        if not isinstance(constraints, str):
            raise ValueError(
                "compare matches every method to one tol, and a Moment brings another bound; "
                f"pass constraints={criterion.name!r} and tol."
            )
        aim = check_number(tol, "tol", 0, 1), check_number(epsilon, "epsilon", 0, ends="()")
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
        tally = CountedTally(criterion, rows.cells, len(groups.labels), rows.positive)
        require_every_group(criterion, Layout(groups.labels), tally.mass)
        model = seeded(default_model(X) if estimator is None else estimator, seed)
        return cls(rows, groups, model, criterion, *aim, seed)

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
