"""Some tuning rows, scored so as to show what a change from the fold models to the refit does."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..counts.arrays import Floats, Ints
from ..counts.probabilities import Probabilities
from ..counts.source import CountSource
from ..policy.policy import Policy
from ..rule.rule import Rule
from ..rule.scores import rule_chance
from ..storage.state import stored
from .models.ensemble import Ensemble, Views
from .models.kinds import is_booster, split_pipeline

# Of each cell and label, this share is scored again, and at least this many rows. A change then
# shows at twice a rate's sampling error or less.
_SHARE, _LEAST_ROWS = 0.2, 10_000
# A booster takes a third as long to score its rows as to train on them.
_LEAST_ROWS_BOOSTED = 1000


@stored("probe")
@dataclass(frozen=True)
class Probe:
    """Rows of one fold, as the refit sees them and as another fold's models do.

    Both have trained on these rows, so their flattery cancels. Each row `stands_for` so many.
    """

    rows: Ints
    stands_for: Floats
    refit: Probabilities
    other_fold: Probabilities

    @classmethod
    def of_each_fold(
        cls,
        source: CountSource,
        policy: Policy,
        fold_of_row: Ints,
        refit: Ensemble,
        folds: Ensemble,
        views: Callable[[Ensemble, Ints], Views],
    ) -> tuple[Self, ...]:
        chance = _chance_of_drawing(source, policy, refit)
        is_drawn = np.random.default_rng(0).random(len(chance)) < chance
        probes = []
        for fold in np.unique(fold_of_row[is_drawn]):
            rows = np.flatnonzero(is_drawn & (fold_of_row == fold))
            both = replace(refit, members=(*refit.members, folds.members[fold - 1]))
            (_, by_refit), (_, by_other) = views(both, rows)
            probes.append(cls(rows, 1 / chance[rows], by_refit, by_other))
        return tuple(probes)

    def change(self, rule: Rule) -> Floats:
        """What the refit adds to each row's chances, for all the rows that it stands for."""
        return (
            self.stands_for * (rule_chance(rule, self.refit) - rule_chance(rule, self.other_fold)).T
        ).T


def _chance_of_drawing(source: CountSource, policy: Policy, refit: Ensemble) -> Floats:
    """It is 0 for a row whose label no constraint looks at."""
    is_dear = is_booster(split_pipeline(refit.estimator)[1])
    least = _LEAST_ROWS_BOOSTED if is_dear else _LEAST_ROWS
    events = [rate.event for each in policy.constraints for rate in each._rates(policy.labels)]
    shares = (least / source.rows.clip(min=1)).clip(_SHARE, 1) * np.any(events, axis=0)
    return source.lookup(shares)
