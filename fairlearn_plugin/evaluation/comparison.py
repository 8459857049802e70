"""Compare methods on the same splits, with matched bounds."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame
from scipy.stats import beta
from sklearn.utils.parallel import delayed

from ..estimators.base import draw_decisions
from ..exceptions import FairnessWarning
from ..metrics.frames import summed_frame
from ..rules.arrays import Ints, check_count, check_number
from ..rules.diagnostics import warn
from ..rules.groups import label_text
from ..rules.tally import CountedTally, reciprocal
from .displays import EpsilonDisplay, FrontierDisplay, GroupRatesDisplay
from .figures import mean_figures
from .frontier import fit_frontier
from .methods import METHODS, Method, plug_in, read_methods
from .task import Task
from .trials import Trial, run_all, run_trial, run_trials


class _Default(float):
    """A default that can be told from the same number passed on purpose."""


_DEFAULT_TOL = _Default(0.02)


def compare(
    X: Any,
    y: Any,
    *,
    sensitive_features: Any,
    estimator: Any = None,
    constraints: str = "demographic_parity",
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
        The model that the named methods use. It is fitted on 0/1 labels.
    tol, min_ratio : float
        The largest gap between groups, or instead the least ratio of the smallest rate to the
        largest. Pass only one of them.
    methods : list or dict, optional
        By default all of "unmitigated", "plug-in", "plug-in-aware", "private-plug-in",
        "threshold-optimizer", "exponentiated-gradient", "grid-search" and "dp-postprocessing".
        Add your own as unfitted estimators or (name, estimator) pairs. A method that fails is
        listed with its `error`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> group = rng.integers(2, size=2000)
    >>> X = rng.normal(size=(2000, 2)) + np.c_[2 * group, 0 * group]
    >>> y = X @ [1, 3] + rng.normal(size=2000) > 1
    >>> result = compare(X, y, sensitive_features=group, methods=["unmitigated", "plug-in"])
    >>> result.table["gap"].idxmin()
    'plug-in'
    """
    chosen, n_splits = read_methods(methods), check_count(n_splits, "n_splits", 1)
    if tol is None or tol is _DEFAULT_TOL:
        tol = float(_DEFAULT_TOL) if min_ratio is None else None
    settings = constraints, tol, epsilon, random_state, pos_label, min_ratio
    task = Task.read(X, y, sensitive_features, estimator, *settings)
    trials = run_trials(task, chosen, n_splits, n_jobs, verbose)
    result = Comparison(task, chosen, trials, n_jobs, verbose)
    warn(result.warnings)
    return result


class Comparison:
    """What `compare` measured. It keeps the rows, for plots that need more fits.

    Attributes
    ----------
    table : DataFrame
        A row for each method: mean `accuracy`, `balanced_accuracy` and `gap`, each with `_low`
        and `_high` (95%), `fit_seconds`, `needs_group`, `setting` and `error`. With
        `min_ratio` it has `ratio` too.
    splits : DataFrame
        The same figures for each method and split.
    warnings : list of str
    """

    def __init__(
        self,
        task: Task,
        methods: dict[str, Method],
        trials: dict[str, list[Trial]],
        n_jobs: int | None,
        verbose: bool,
    ) -> None:
        self.task, self._n_jobs, self._verbose = task, n_jobs, verbose
        self.n_splits = len(next(iter(trials.values())))
        # A mean over only the splits that worked would not be comparable with the others.
        self._trials = {n: runs for n, runs in trials.items() if not any(r.error for r in runs)}
        self.splits = pd.DataFrame(
            {"method": name, "split": split, **trial.figures}
            for name, runs in trials.items()
            for split, trial in enumerate(runs)
        )
        summaries = [_summarise(name, methods[name], runs) for name, runs in trials.items()]
        self.table = pd.DataFrame(summaries, index=list(trials))
        self.warnings = _distinct_warnings(self._trials)

    @cached_property
    def _tests(self) -> list[Ints]:
        return [self.task.split(number)[1] for number in range(self.n_splits)]

    @cached_property
    def metric_frames(self) -> dict[str, list[MetricFrame]]:
        """For each method that ran, a MetricFrame for each split."""
        rows, groups = self.task.rows, self.task.groups
        return {
            name: [
                summed_frame(rows.positive[test], chance, replace(groups, codes=rows.cells[test]))
                for test, chance in zip(self._tests, self._chances(name), strict=True)
            ]
            for name in self._trials
        }

    def _chances(self, method: str) -> list[Any]:
        return [trial.chance for trial in self._trials[method]]

    @cached_property
    def predictions(self) -> list[dict[str, Any]]:
        """For each split, keywords for fairlearn's `plot_model_comparison`: one 0/1 draw each."""
        rng = np.random.default_rng([self.task.seed, self.n_splits, 1])
        return [
            {
                "y_true": self.task.rows.labels[test],
                "sensitive_features": self.task.sensitive(self.task.rows.cells[test]),
                "y_preds": {
                    name: draw_decisions(self._chances(name)[split], rng).astype(int)
                    for name in self._trials
                },
            }
            for split, test in enumerate(self._tests)
        ]

    @cached_property
    def frontier(self) -> pd.DataFrame | None:
        """The plug-in's mean held-out frontier, or None if it did not run. It fits again."""
        if "plug-in" not in self._trials:
            return None
        ((kind, asked),) = self.task.bound.items()
        bounds = {*np.linspace(*self._span(), 12).tolist(), asked}
        jobs = [
            delayed(held_out_frontier)(self.task, split, bounds) for split in range(self.n_splits)
        ]
        tables = run_all(jobs, "frontier", self._n_jobs, self._verbose)
        return pd.concat(tables).groupby(kind, as_index=False).mean()

    def _span(self) -> tuple[float, float]:
        """From exact parity to a little beyond the least fair method."""
        is_known = "unmitigated" in self._trials
        if self.task.min_ratio is None:
            return 0, np.clip(1.1 * (self.table["gap"].max() if is_known else 0.2), 0.05, 1)
        return 1, np.clip(0.9 * (self.table["ratio"].min() if is_known else 0.5), 0.01, 0.95)

    def group_rates(self, method: str) -> pd.DataFrame:
        """Mean held-out rates by group, with Jeffreys 95% intervals for one test set's size."""
        criterion, rows, labels = self.task.criterion, self.task.rows, self.task.groups.labels
        hits, sizes = np.zeros((2, len(criterion.rates) * len(labels)))
        for test, chance in zip(self._tests, self._chances(method), strict=True):
            tally = CountedTally(criterion, rows.cells[test], len(labels), rows.positive[test])
            hits += tally.mass * tally.measure(chance)[2] / self.n_splits
            sizes += tally.mass / self.n_splits
        rates = np.where(sizes > 0, hits * reciprocal(sizes), np.nan)
        low, high = beta.ppf([[0.025], [0.975]], hits + 0.5, sizes - hits + 0.5)
        names = [label_text(label) for label in labels]
        metrics = np.repeat([rate.name for rate in criterion.rates], len(labels))
        return pd.DataFrame(
            {"method": method, "metric": metrics, "group": names * len(criterion.rates)}
            | {
                "rows": sizes,
                "rate": rates,
                "low": np.fmin(low, rates),
                "high": np.fmax(high, rates),
            }
        )

    def by_epsilon(self, epsilons: Iterable[float] | None = None) -> pd.DataFrame:
        """The private plug-in's mean held-out figures at each epsilon. It fits again."""
        if epsilons is None:
            epsilons = {0.03, 0.1, 0.3, 1.0, 3.0, self.task.epsilon}
        values = sorted(check_number(each, "epsilons", 0, ends="()") for each in epsilons)
        runs = [(epsilon, split) for epsilon in values for split in range(self.n_splits)]
        method = METHODS["private-plug-in"]
        jobs = [delayed(run_trial)(replace(self.task, epsilon=e), method, s) for e, s in runs]
        trials = run_all(jobs, "epsilon", self._n_jobs, self._verbose)
        if error := next((trial.error for trial in trials if trial.error), None):
            raise ValueError(f"The private plug-in could not be fitted. {error}")
        table = pd.DataFrame(trial.figures for trial in trials).assign(epsilon=[e for e, _ in runs])
        return table.groupby("epsilon", as_index=False)[self.task.figure_names].mean()

    def plot(self, ax: Any = None) -> FrontierDisplay:
        """The held-out frontier, with the methods as points."""
        points = self.table.loc[list(self._trials)]
        return FrontierDisplay(self.frontier, points, **self.task.bound).plot(ax)

    def plot_rates(
        self, ax: Any = None, *, method: str = "plug-in", metric: str | None = None
    ) -> GroupRatesDisplay:
        """Each group's rate without mitigation and with `method`."""
        metrics = [rate.name for rate in self.task.criterion.rates]
        metric = metric or metrics[0]
        if method not in self._trials or metric not in metrics:
            raise ValueError(f"Choose method from {list(self._trials)} and metric from {metrics}.")
        shown = dict.fromkeys(name for name in ("unmitigated", method) if name in self._trials)
        rates = pd.concat(map(self.group_rates, shown), ignore_index=True)
        return GroupRatesDisplay(rates[rates["metric"] == metric], metric).plot(ax)

    def plot_epsilon(
        self, ax: Any = None, *, epsilons: Iterable[float] | None = None
    ) -> EpsilonDisplay:
        """Accuracy and gap against epsilon."""
        reference = self.table.loc["plug-in"] if "plug-in" in self._trials else None
        return EpsilonDisplay(self.by_epsilon(epsilons), reference).plot(ax)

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
        from .report import write_report

        write_report(self, path, source, loading_code, list(notes))

    def __repr__(self) -> str:
        from .text import comparison_text

        return comparison_text(self)


def _summarise(name: str, method: Method, runs: list[Trial]) -> dict[str, Any]:
    error = next((trial.error for trial in runs if trial.error), "")
    figures = pd.DataFrame(trial.figures for trial in runs) * (np.nan if error else 1)
    return {
        "method": name,
        **mean_figures(figures.drop(columns="fit_seconds")),
        "fit_seconds": figures["fit_seconds"].mean(),
        "needs_group": method.needs_group,
        "setting": runs[0].setting,
        "error": error,
    }


def _distinct_warnings(trials: dict[str, list[Trial]]) -> list[str]:
    """One of each kind for each method: the splits repeat a warning with other numbers."""
    kinds: dict[tuple[str, str], str] = {}
    for name, runs in trials.items():
        for message in (message for trial in runs for message in trial.warnings):
            wording = "".join(char for char in message if char.isalpha())
            kinds.setdefault((name, wording), f"{name}: {message}")
    return list(kinds.values())


def held_out_frontier(task: Task, split: int, bounds: Iterable[float]) -> pd.DataFrame:
    train, test = map(task.rows.take, task.split(split))
    groups = task.sensitive(train.cells)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FairnessWarning)  # `compare` has given them already.
        swept = {"tols" if task.min_ratio is None else "min_ratios": bounds}
        frontier = fit_frontier(
            plug_in(task), train.X, train.labels, sensitive_features=groups, **swept
        )
    return frontier.evaluate(test.X, test.labels, sensitive_features=task.sensitive(test.cells))
