"""Compare methods on the same splits, with matched bounds."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..rules.arrays import check_count
from ..rules.diagnostics import warn
from .findings import Findings
from .methods import read_methods, with_plain_rule
from .report import write_report
from .task import Task
from .text import comparison_html, comparison_text
from .trials import run_trials


class _Default(float):
    """A default that can be told from the same number passed on purpose."""


_DEFAULT_TOL = _Default(0.02)


def compare(
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    estimator: Any = None,
    constraints: Any = "demographic_parity",
    objective: Any = "accuracy_score",
    tol: float | None = _DEFAULT_TOL,
    min_ratio: float | None = None,
    epsilon: float = 1.0,
    methods: Any = None,
    n_splits: int = 3,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    pos_label: Any = None,
    verbose: bool = False,
) -> "Comparison":
    """Run several methods on the same 70/30 splits, each aiming at the same bound.

    The evaluation reads the true groups, so it is not private, even for the private methods.

    Parameters
    ----------
    estimator : classifier, optional
        The model that the named methods use. It is fitted on labels numbered from 0, and its
        `class_weight` is translated to them.
    constraints, objective
        A criterion or a whole policy, as for `PlugInClassifier`, but with no Moment. A method that
        cannot express it is listed with that reason, and is never given a simpler one.
    tol, min_ratio : float
        The largest gap between groups, or instead the least ratio of the smallest rate to the
        largest. Pass only one of them. A `Parity` with a bound of its own keeps that.
    methods : list or dict, optional
        By default all of "unmitigated", "plug-in", "plug-in-aware", "private-plug-in",
        "threshold-optimizer", "exponentiated-gradient", "grid-search" and "dp-postprocessing".
        Add your own as unfitted estimators or (name, estimator) pairs. A method that fails is
        listed with its `error`, as are those that take two classes when y has more.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> group = rng.integers(2, size=2000)
    >>> X = rng.normal(size=(2000, 2)) + np.c_[2 * group, 0 * group]
    >>> y = X @ [1, 3] + rng.normal(size=2000) > 1
    >>> result = compare(X, y, sensitive_features=group, methods=["unmitigated", "plug-in"])
    >>> result.table["gap"].idxmin()
    'plug-in'
    """
    chosen, n_splits = read_methods(methods), check_count(n_splits, "n_splits", 1)
    tol = None if tol is _DEFAULT_TOL else tol
    settings = constraints, tol, epsilon, random_state, pos_label, min_ratio, objective
    task = Task.read(X, y, sensitive_features, estimator, *settings, float(_DEFAULT_TOL))
    if task.forbids_harm:
        chosen = with_plain_rule(chosen)
    trials = run_trials(task, chosen, n_splits, n_jobs, verbose)
    result = Comparison(task, chosen, trials, n_jobs, verbose)
    warn(result.warnings)
    return result


class Comparison(Findings):
    """What `compare` measured. It keeps the rows, for plots that need more fits.

    Attributes
    ----------
    table : DataFrame
        A row for each method: mean `accuracy`, `balanced_accuracy` and `gap`, each with `_low`
        and `_high` (95%), `fit_seconds`, `needs_group`, `setting` and `error`. With
        `min_ratio` it has `ratio` too. `constant_accuracy` is the accuracy of `constant`.
        It has `objective` unless that is accuracy, and no `gap` if no parity was asked.
    checks : DataFrame
        A row for each method that ran and each bound: what was `asked` and `reached` on held-out
        rows, its limits `low` and `high`, and a `verdict`, as in an `Audit`.
    constant : Series
        The same figures for the best constant rule, which gives everyone the commoner label.
    splits : DataFrame
        The same figures for each method and split.
    warnings : list of str
    """

    def to_html(
        self,
        path: str | Path,
        *,
        source: str = "",
        loading_code: str | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        """Write a self-contained report. If that fails, a file already at `path` is kept.

        `source` names the data, `loading_code` defines X, y and sensitive_features in the
        report's code, and `notes` are listed with the warnings.
        """
        write_report(self, path, source, loading_code, list(notes))

    def __repr__(self) -> str:
        return comparison_text(self)

    def _repr_html_(self) -> str:
        return comparison_html(self)
