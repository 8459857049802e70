"""The one fit: from any sources to all that it takes to find a rule for any bound."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..counts.arrays import Floats, Ints
from ..counts.probabilities import Probabilities
from ..counts.source import CountSource
from ..features.containers import take_rows
from ..solver.tuning_set import TuningSet
from ..storage.state import stored
from ..text.diagnostic import Message
from .learning import Models
from .models.default_groups import share_a_model
from .models.ensemble import Ensemble, Member, Views
from .probe import Probe
from .rows import Inputs, Rows
from .sources import Releases, Sources
from .telling_columns import left_out_columns

# A block of tied scores that holds this share of a fold can move a rate visibly when it flips.
_LARGE_TIE = 0.02
# Enough to tell the share of rows drawn by lot to about a percentage point.
_SAMPLE_ROWS = 1000


@stored("evidence")
@dataclass(frozen=True)
class Learned:
    """All that is needed to find a rule for any bound, without fitting a model again.

    `folds` is None if the refit scored the tuning rows. Otherwise `sample` holds some of those
    rows as every fold sees them, `probes` show what the refit changes, and if their scores have
    large ties, `refit_probabilities` holds all of them as the refit does. `releases` is set by a
    private fit, and `held_out` by one that is to be certified. `people` is as in `TuningRows`.
    """

    inputs: Inputs
    tuning: TuningSet
    refit: Ensemble
    folds: Ensemble | None
    fold_of_row: Ints
    refit_probabilities: Probabilities | None = None
    sample: Views | None = None
    n_model_fits: int | None = None
    diagnostics: tuple[Message, ...] = ()
    releases: Releases | None = None
    held_out: Rows | None = None
    probes: tuple[Probe, ...] = ()
    people: Ints | None = None


def learn(sources: Sources) -> Learned:
    models = sources.outcome_models()
    if sources.settings.needs_group_model(sources.inputs.layout):
        models = replace(models, groups=sources.group_models(models))
    rows = sources.tuning_rows(models)
    tuning, refit = sources.tuning_set(models, rows)
    refit = replace(refit, group_columns=sources.group_columns(refit))
    learned = Learned(
        sources.inputs,
        tuning,
        refit,
        folds=None,
        fold_of_row=np.zeros(len(tuning), dtype=int),
        n_model_fits=models.n_fits,
        diagnostics=(*sources.diagnostics, *left_out_columns(refit.estimator)),
        releases=rows.releases,
        held_out=sources.held_out,
        people=rows.people,
    )
    return _with_folds(learned, models, sources, rows.known) if models.has_fold_models else learned


def _with_folds(learned: Learned, models: Models, sources: Sources, known: Ints | None) -> Learned:
    folds, refit, source = models.folds, learned.refit, learned.tuning.source
    places = models.places(len(source))
    members = tuple(
        Member(
            size / sum(folds.sizes),
            models.outcome.folds[at],
            {label: part.folds[at] for label, part in models.groups.items()},
        )
        for at, size in enumerate(folds.sizes)
    )
    is_shared = all(share_a_model(member.groups, refit.members[0].groups) for member in members)

    def views(ensemble: Ensemble, at: Any) -> Views:
        X = take_rows(sources.X, folds.order[places[at]])
        cells = models.group_scores(places[at]) if is_shared else None
        return ensemble.views_given(X, None if known is None else known[at], cells)

    by_fold, policy = replace(refit, members=members), sources.settings.policy
    fold_of_row = np.repeat(np.arange(len(members)), folds.sizes)
    is_tied = has_large_ties(models.outcome.scores, fold_of_row)
    return replace(
        learned,
        folds=by_fold,
        fold_of_row=fold_of_row[places],
        refit_probabilities=views(refit, slice(None))[0][1] if is_tied else None,
        sample=views(by_fold, _sample_rows(source)),
        probes=Probe.of_each_fold(source, policy, fold_of_row[places], refit, by_fold, views),
    )


def _sample_rows(source: CountSource) -> Ints:
    """Evenly spaced by weight."""
    running, size = np.cumsum(source.weighted(np.ones(len(source)))), min(len(source), _SAMPLE_ROWS)
    return np.searchsorted(running, (np.arange(size) + 0.5) * running[-1] / size)


def has_large_ties(scores: Floats, fold_of_row: Ints, among: Any = slice(None)) -> bool:
    if scores.ndim == 2:  # Rows tie if they do for every class, and a weighted sum tells.
        scores = scores @ np.sqrt(np.arange(2, scores.shape[1] + 2))
    fold_size = len(scores) / (fold_of_row.max() + 1)
    blocks = pd.Series(scores[among] + 1j * fold_of_row[among]).value_counts(sort=False)
    return bool(blocks.max() >= max(5, _LARGE_TIE * fold_size))
