"""Score each tuning row with a model that did not train on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils.parallel import delayed

from ..counts.arrays import Bools, Floats, Ints, check_count
from ..counts.layout import MAX_CELLS
from ..features.containers import take_rows
from ..preprocessing import accept_shift
from ..progress import run_jobs
from .overfitting import Support
from .routing import splitter_keywords
from .rows import Rows


@dataclass(frozen=True)
class CrossFitted:
    """A model from all rows, one for each fold, and the scores of the tuning rows."""

    refit: Any
    folds: tuple[Any, ...]
    scores: Floats
    n_fits: int = 0


@dataclass(frozen=True)
class Folds:
    """With no splits, the tuning rows are the training rows.

    `support` is empty unless a model that cannot overfit may do without the splits. If only some
    rows may tune the rule, `tuned` lists them, and the others only train.
    """

    splits: list[tuple[Ints, Ints]]
    n_rows: int
    n_jobs: int | None = None
    verbose: bool = False
    support: Support = field(default_factory=Support)
    tuned: Ints | None = None

    def tuning_on(self, may_tune: Bools) -> "Folds":
        splits = [(train, test[may_tune[test]]) for train, test in self.splits]
        kept = [(train, test) for train, test in splits if len(test)]
        return replace(self, splits=kept, tuned=np.flatnonzero(may_tune))

    @property
    def order(self) -> Ints:
        """The rows that tune the rule, fold by fold."""
        if not self.splits:
            return np.arange(self.n_rows) if self.tuned is None else self.tuned
        return np.concatenate([test for _, test in self.splits])

    @property
    def sizes(self) -> list[int]:
        return [len(test) for _, test in self.splits]

    def reuse(self, model: Any, X: Any) -> CrossFitted:
        """A model that is already fitted serves every fold."""
        return CrossFitted(model, (model,) * len(self.splits), model.predict(X)[self.order])

    def fit(
        self,
        learner: Callable[[Rows], Any],
        rows: Rows,
        title: str,
        is_safe: Callable[[Any], bool] | None = None,
        are_sound: Callable[[Any, Floats], bool] | None = None,
        by_fold: Sequence[Callable[[Rows], Any]] = (),
    ) -> CrossFitted:
        """The model from all rows may score them if it `is_safe` and its scores `are_sound`.

        `by_fold` may give each fold a learner of its own.
        """
        whole = learner(rows) if is_safe or not self.splits else None
        if not self.splits or (is_safe and is_safe(whole)):
            fitted = replace(self.reuse(whole, rows.X), n_fits=1)
            if not self.splits or are_sound is None or are_sound(whole, fitted.scores):
                return fitted
        pairs = zip(by_fold or [learner] * len(self.splits), self.splits, strict=True)
        jobs = [delayed(_fit_fold)(each, rows, *split) for each, split in pairs]
        jobs += [delayed(learner)(rows)] if whole is None else []
        results = run_jobs(jobs, title, self.n_jobs, self.verbose)
        models, scores = zip(*results[: len(self.splits)], strict=True)
        refit = results[-1] if whole is None else whole
        return CrossFitted(refit, models, np.concatenate(scores), len(self.splits) + 1)


@accept_shift()  # A splitter may well put a whole town, or a whole year, in one fold.
def _fit_fold(
    learner: Callable[[Rows], Any], rows: Rows, train: Ints, test: Ints
) -> tuple[Any, Floats]:
    model = learner(rows.take(train))
    return model, model.predict(take_rows(rows.X, test))


def split_rows(cv: Any, rows: Rows, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
    if isinstance(cv, str):
        raise ValueError(f"cv must be 'auto', a number of folds, a splitter or None; got {cv!r}.")
    if isinstance(cv, Integral | float):
        return _deal(check_count(cv, "cv", 2), rows, rng)
    everyone, keywords = np.arange(len(rows)), splitter_keywords(cv, rows.fit_params)
    try:
        given = check_cv(cv).split(rows.X, rows.labels, **keywords)
        splits = [(everyone[train], everyone[test]) for train, test in given]
    except IndexError:
        raise ValueError("cv names rows that do not exist; pass a number or a splitter.") from None
    if rows.originals is not None:
        # Each set of copies goes where one of them does. Always the first, and a table that was
        # stacked on itself would have all its rows in the early folds.
        shuffled = rng.permutation(len(rows))
        leader = shuffled[np.unique(rows.originals[shuffled], return_index=True)[1]][rows.originals]
        splits = [(everyone[np.isin(leader, a)], everyone[np.isin(leader, b)]) for a, b in splits]
    return [(train, test) for train, test in splits if len(test)]


def _deal(n_folds: int, rows: Rows, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
    """Deal each (label, cell) round the folds. StratifiedKFold refuses strata that are small."""
    if rows.originals is None:
        rank = shuffled_rank(rows, rng)
    else:
        rank = shuffled_rank(rows.take(rows.firsts), rng)[rows.originals]
    fold = rank % n_folds
    return [(np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in np.unique(fold)]


def shuffled_rank(rows: Rows, rng: np.random.Generator) -> Ints:
    """Each row's place when sorted by label and cell, in random order within each."""
    order = rng.permutation(len(rows))
    strata = (rows.cells + (MAX_CELLS + 1) * rows.codes).astype(np.int16)
    rank = np.empty(len(rows), dtype=int)
    rank[order[np.argsort(strata[order], kind="stable")]] = np.arange(len(rows))
    return rank
