"""What a comparison holds fixed for every method: the rows, the splits, the model and the aim."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ...counts.arrays import Floats, Ints, check_count, check_number
from ...counts.groups import MISSING, Groups, read_groups
from ...counts.labels import read_labels
from ...counts.layout import Layout
from ...counts.rates import CRITERIA, Criterion, Rate, read_criterion, selections
from ...counts.source import TrueCounts
from ...estimators.classifier import PlugInClassifier
from ...fit.diagnostics import require_every_group, warn
from ...fit.folds import shuffled_rank
from ...fit.models.default_model import default_model
from ...fit.rows import Rows, count_rows
from ...metrics.frames import group_columns
from ...policy.constraints import Constraint
from ...policy.limits import Limit, NoHarm
from ...policy.panels import Context
from ...policy.parity import MomentParity, Parity
from ...policy.policy import Aim, read_aim, read_constraints
from ...text.lookalikes import two_spellings
from ..asking import asked_by
from ..judging import Judge
from ..measurements import Measurement, measure
from ..tally import Tally
from .figures import TEST_SHARE
from .recoding import recode_constraints, recode_labels
from .source_code import Source

_LEAST_ROWS = 10
ACCURACY = "accuracy_score"
# It stands in a task whose policy is more than one criterion.
_NO_CRITERION = Criterion("policy", ())


@dataclass(frozen=True)
class Task:
    """`rows` has the labels' codes, and its cells are the codes of `groups`.

    The bound is `tol` or `min_ratio`, and the other is None. `classes` holds the user's own
    labels in the order of their codes. A `policy` is for what one criterion cannot say: it has
    its own bounds, and then `criterion` has no rates and both of those are None.
    `knows_positive` is as in `Labels`, and `names_benefit` says that the user chose that label.
    """

    rows: Rows
    groups: Groups
    estimator: Any
    criterion: Criterion
    tol: float | None
    epsilon: float
    seed: int
    min_ratio: float | None = None
    classes: tuple[Any, ...] = (0, 1)
    policy: tuple[Constraint, ...] | None = None
    objective: Any = ACCURACY
    knows_positive: bool = True
    names_benefit: bool = False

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
        objective: Any = ACCURACY,
        default_tol: float | None = None,
    ) -> "Task":
        _refuse_moments(read_constraints(constraints))
        aim = read_aim(constraints, objective, tol, min_ratio, "auto", None, default_tol)
        epsilon = check_number(epsilon, "epsilon", 0, ends="()")
        if random_state is None:
            random_state = int(np.random.default_rng().integers(2**31))
        seed = check_count(random_state, "random_state", 0)
        labels = read_labels(y, count_rows(X), pos_label, many=True)
        groups = read_groups(sensitive_features, "sensitive_features", len(labels.values))
        rows = Rows(X, labels.codes.astype(int), labels.codes, groups.codes)
        if n_missing := np.count_nonzero(groups.codes == MISSING):
            warn([f"{n_missing} rows with a missing group are left out of the comparison."])
            rows = rows.take(np.flatnonzero(groups.codes != MISSING))
        if len(rows) < _LEAST_ROWS:
            raise ValueError(f"X has {len(rows)} usable rows; a comparison needs {_LEAST_ROWS}.")
        classes = labels.by_code
        counts = TrueCounts(rows.cells, len(groups.labels), rows.codes, n_labels=len(classes))
        layout = Layout(groups.labels, names=groups.names).with_labels(labels)
        aim.on(layout).check_columns(X, layout, len(labels.values))
        require_every_group(aim.by_group, layout, counts)
        model = seeded(default_model(X) if estimator is None else estimator, seed)
        model = recode_labels(model, classes)
        task = cls(rows, groups, model, _NO_CRITERION, None, epsilon, seed, None, classes)
        task = replace(task, policy=aim.constraints, objective=objective or ACCURACY)
        task = replace(
            task, knows_positive=labels.knows_positive, names_benefit=pos_label is not None
        )
        is_simple = aim.is_one_parity and aim.parities[0].criterion in CRITERIA
        return task._under(aim.parities[0]) if is_simple else task

    def _under(self, parity: Parity) -> "Task":
        criterion = read_criterion(parity.criterion)
        return replace(
            self, criterion=criterion, tol=parity.tol, min_ratio=parity.min_ratio, policy=None
        )

    def for_peer(self, peer: str) -> "Task":
        """The same aim as one criterion on one set of groups, which is all that a peer takes."""
        if len(self.classes) > 2:
            raise ValueError(f"{peer} takes two classes, and y has {len(self.classes)}.")
        if self.policy is None:
            return self
        parity = self.policy[0] if len(self.policy) == 1 else None
        if not isinstance(parity, Parity) or parity.min_rows or parity.criterion not in CRITERIA:
            raise ValueError(
                f"{peer} cannot express this policy: it takes a single parity, with no min_rows, "
                "of a rate other than precision."
            )
        ((_, members),) = Layout(self.groups.labels, names=self.groups.names).partition(parity.by)
        places = {cell: at for at, cells in enumerate(members.values()) for cell in cells}
        cells = np.array([places[cell] for cell in sorted(places)])[self.rows.cells]
        labels = tuple(members)
        width = len(labels[0]) if isinstance(labels[0], tuple) else 1
        groups = Groups(cells, labels, (None,) * width)
        return replace(self._under(parity), rows=replace(self.rows, cells=cells), groups=groups)

    def to_plain(self) -> dict[str, Any]:
        """Without X, or a model that could hold any of it."""
        rows = {"X": None, "codes": self.rows.codes, "cells": self.rows.cells}
        groups = {"labels": self.groups.labels, "names": self.groups.names}
        parts = {"estimator": Source.of(self.estimator), "criterion": self.criterion.name}
        return {**vars(self), "rows": rows, "groups": groups, **parts}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Task":
        rows = Rows(labels=plain["rows"]["codes"].astype(int), **plain["rows"])
        groups = Groups(rows.cells, **plain["groups"])
        has_policy = plain.get("policy") is not None
        criterion = _NO_CRITERION if has_policy else read_criterion(plain["criterion"])
        return cls(**{**plain, "rows": rows, "groups": groups, "criterion": criterion})

    @property
    def has_features(self) -> bool:
        return self.rows.X is not None

    @property
    def layout(self) -> Layout:
        return Layout(self.groups.labels, (), self.groups.names, self.classes, self.knows_positive)

    @property
    def bound(self) -> dict[str, Any]:
        """The bound as a classifier's keyword."""
        if self.policy is not None:
            return {}
        return {"tol": self.tol} if self.min_ratio is None else {"min_ratio": self.min_ratio}

    @property
    def arguments(self) -> dict[str, Any]:
        """The whole aim as a classifier's keywords, for a fit on `rows`."""
        constraints = self.criterion.name if self.policy is None else self.policy
        constraints = recode_constraints(constraints, self.classes)
        benefit = {"pos_label": 1} if self.names_benefit else {}
        return {"constraints": constraints, "objective": self.objective, **self.bound, **benefit}

    @property
    def aim(self) -> Aim:
        only = (Parity(self.criterion.name, **self.bound),) if self.policy is None else self.policy
        return Aim(only, self.objective, "auto", labels=self.classes)

    @property
    def rates(self) -> tuple[Rate, ...]:
        return self.aim.rates or selections(len(self.classes))

    @property
    def limits(self) -> list[Limit]:
        """For a fit on `rows`."""
        limits = [each for each in self.policy or () if isinstance(each, Limit)]
        return recode_constraints(limits, self.classes)

    @property
    def forbids_harm(self) -> bool:
        return any(isinstance(each, NoHarm) for each in self.policy or ())

    @property
    def seeks_accuracy(self) -> bool:
        return isinstance(self.objective, str) and self.objective == ACCURACY

    @property
    def moves_cutoff(self) -> bool:
        """Whether the plain rule can differ from a model's own decisions."""
        return bool(self.limits) or self.forbids_harm or not self.seeks_accuracy

    def plain_rule(self, estimator: Any) -> PlugInClassifier:
        return PlugInClassifier(
            estimator, self.limits, objective=self.objective, random_state=self.seed
        )

    @property
    def setting(self) -> str:
        bounds = (f"{name}={value:g}" for name, value in self.bound.items())
        return "".join(bounds) or "the policy"

    @property
    def figure_names(self) -> list[str]:
        parities = self.aim.parities
        has = {
            "gap": bool(parities),
            "ratio": any(each.min_ratio for each in parities),
            "objective": not self.seeks_accuracy,
        }
        return ["accuracy", "balanced_accuracy", *(name for name in has if has[name])]

    def tally(self, rows: Ints, chance: Any, plain: Floats | None = None) -> Tally:
        groups = replace(self.groups, codes=self.rows.cells[rows])
        tally = Tally.count(groups, self.classes, self.rows.codes[rows], chance, plain)
        return replace(tally, knows_positive=self.knows_positive)

    def measure(self, test: Ints, tally: Tally) -> tuple[Measurement, ...]:
        """`tally` is of the `test` rows, and the others are the ones that were fitted on."""
        train = self.others(test)
        fitted = self.tally(train, self.rows.labels[train])
        return measure(asked_by(self.aim.constraints, tally), tally, fitted=fitted)

    def others(self, rows: Ints) -> Ints:
        return np.delete(np.arange(len(self.rows)), rows)

    def judge(self, rows: Ints) -> Judge:
        """For these rows, of a rule that was fitted on the others."""
        taken, profit = self.rows.take(rows), self.aim.row_profit
        stakes = None if profit is None else profit.stakes_in(taken.X, len(taken))
        judge = Judge(self.aim, self.context(rows), taken.codes, stakes, ())
        return judge.as_fitted_on(self.context(self.others(rows)))

    def context(self, rows: Ints) -> Context:
        layout = self.layout
        cells, codes = self.rows.cells[rows], self.rows.codes[rows]
        return Context(layout, TrueCounts(cells, layout.n_cells, codes, n_labels=len(self.classes)))

    def figures(self, rows: Ints, chance: Floats) -> dict[str, float]:
        figures = self.judge(rows).figures(np.asarray(chance, dtype=float))
        return {name: figures[name] for name in self.figure_names}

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
        """The user's labels: bare codes would be refused as continuous beyond 30 groups.

        Labels that look alike were accepted as different groups, so they are declared as such.
        """
        columns = group_columns(self.groups, cells, "sensitive")
        alike = [name for name in columns if two_spellings(columns[name].value_counts().to_dict())]
        return columns.astype(dict.fromkeys(alike, "category")).squeeze(axis="columns")


def _refuse_moments(constraints: tuple[Constraint, ...]) -> None:
    for each in constraints:
        if isinstance(each, MomentParity):
            raise ValueError(
                "compare matches every method to one tol, and a Moment brings another bound; "
                f"pass constraints={each.criterion!r} and tol or min_ratio."
            )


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
