"""The second step of a fit: score the tuning rows with models that did not train on them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..counts.arrays import Floats, Ints
from ..counts.groups import MISSING
from ..counts.probabilities import Probabilities
from ..counts.source import Counts, TrueCounts
from ..rule.calibration import (
    AnyCalibration,
    curve_directions,
    group_calibration,
    needed_calibration,
)
from ..solver.tuning_set import TuningSet
from ..storage.state import stored
from .diagnostics import require_every_group
from .learning import Models
from .models.aware import indicators
from .models.columns import column_names
from .models.default_groups import share_a_model
from .models.ensemble import Member, Scorer, Views
from .probe import Probe
from .rows import Inputs, Rows, take_rows
from .settings import Settings

# A block of tied scores that holds this share of a fold can move a rate visibly when it flips.
_LARGE_TIE = 0.02
# Enough to tell the share of rows drawn by lot to about a percentage point.
_SAMPLE_ROWS = 1000


@stored("evidence")
@dataclass(frozen=True)
class Evidence:
    """All that is needed to find a rule for any bound, without fitting a model again.

    `folds` is None if the refit scored the tuning rows. Otherwise `sample` holds some of those
    rows as every fold sees them, `probes` show what the refit changes, and if their scores have
    large ties, `refit_probabilities` holds all of them as the refit does. `releases` is set by a
    private fit, and `held_out` by one that is to be certified.
    """

    inputs: Inputs
    tuning: TuningSet
    refit: Scorer
    folds: Scorer | None
    fold_of_row: Ints
    refit_probabilities: Probabilities | None = None
    sample: Views | None = None
    n_model_fits: int | None = None
    concerns: tuple[str, ...] = ()
    releases: Any = None
    held_out: Rows | None = None
    probes: tuple[Probe, ...] = ()


def score(models: Models, rows: Rows, inputs: Inputs, settings: Settings) -> Evidence:
    """The evidence from the true groups."""
    order, n_groups = models.folds.tuning_rows, len(inputs.layout.groups)
    cells, labels = rows.cells[order], rows.codes[order]
    weights = None if rows.weights is None else rows.weights[order]
    counts = TrueCounts(cells, inputs.layout.n_cells, labels, weights, len(inputs.classes))
    require_every_group(settings.aim.by_group, inputs.layout, counts)
    known = np.where(cells == MISSING, MISSING, cells % n_groups) if settings.aware else None
    calibration, scores = None, models.outcome.scores
    if not settings.is_fixed:
        calibration = needed_calibration(scores, models.gives_probabilities, labels, weights)
        if known is not None:
            membership = indicators(known, n_groups)
            given = scores, labels, weights, membership
            calibration = group_calibration(
                calibration, *given, curve_directions(*given, settings.flip)
            )
    return score_with(models, rows.X, inputs, settings, counts, calibration, known)


def score_with(
    models: Models,
    X: Any,
    inputs: Inputs,
    settings: Settings,
    counts: Counts,
    calibration: AnyCalibration | None,
    known: Ints | None,
) -> Evidence:
    """`known` holds an aware rule's groups. If `counts` is longer, the rows repeat to match it."""
    folds, outcome, groups = models.folds, models.outcome, models.groups
    rows = np.resize(np.arange(len(outcome.scores)), len(counts))
    whole = Member(1.0, outcome.refit, {label: part.refit for label, part in groups.items()})
    refit = Scorer(
        (whole,),
        calibration,
        inputs.layout,
        settings.aware,
        column_names(X),
        settings.aim.row_profit,
    )
    cells = {label: part.scores[rows] for label, part in groups.items()}
    probabilities = refit.combine(outcome.scores[rows], cells, known)
    if refit.profit is not None:
        stakes = refit.profit.stakes_in(X, folds.n_rows)[folds.tuning_rows[rows]]
        probabilities = replace(probabilities, stakes=stakes)
    tuning = TuningSet(
        inputs.layout, settings.aim.events, probabilities, counts, bool(settings.flip)
    )
    evidence = Evidence(inputs, tuning, refit, None, 0 * rows, n_model_fits=models.n_fits)
    if all(model is part.refit for part in (outcome, *groups.values()) for model in part.folds):
        return evidence

    members = tuple(
        Member(
            size / sum(folds.sizes),
            outcome.folds[at],
            {label: part.folds[at] for label, part in groups.items()},
        )
        for at, size in enumerate(folds.sizes)
    )
    is_shared = all(share_a_model(member.groups, whole.groups) for member in members)

    def views(scorer: Scorer, at: Any) -> Views:
        given = None if known is None else known[at]
        scored = {label: each[at] for label, each in cells.items()} if is_shared else None
        return scorer.views_given(take_rows(X, folds.tuning_rows[rows[at]]), given, scored)

    by_fold = replace(refit, members=members)
    fold_of_row = np.repeat(np.arange(len(members)), folds.sizes)
    is_tied = has_large_ties(outcome.scores, fold_of_row)
    return replace(
        evidence,
        folds=by_fold,
        fold_of_row=fold_of_row[rows],
        refit_probabilities=views(refit, slice(None))[0][1] if is_tied else None,
        sample=views(by_fold, _sample_rows(counts)),
        probes=Probe.of_each_fold(counts, settings.aim, fold_of_row[rows], refit, by_fold, views),
    )


def _sample_rows(counts: Counts) -> Ints:
    """Evenly spaced by weight."""
    reach, size = np.cumsum(counts.weighted(np.ones(len(counts)))), min(len(counts), _SAMPLE_ROWS)
    return np.searchsorted(reach, (np.arange(size) + 0.5) * reach[-1] / size)


def has_large_ties(scores: Floats, fold_of_row: Ints, among: Any = slice(None)) -> bool:
    if scores.ndim == 2:  # Rows tie if they do for every class, and a weighted sum tells.
        scores = scores @ np.sqrt(np.arange(2, scores.shape[1] + 2))
    fold_size = len(scores) / (fold_of_row.max() + 1)
    blocks = pd.Series(scores[among] + 1j * fold_of_row[among]).value_counts(sort=False)
    return bool(blocks.max() >= max(5, _LARGE_TIE * fold_size))
