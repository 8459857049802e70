"""What the private classifiers share: the record of the releases, and how sure the gap is."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from ..counts.arrays import Floats
from ..counts.rates import SELECTION
from ..estimators.plug_in import BasePlugIn
from ..fit.scoring import Evidence
from ..fit.settings import Settings
from ..fit.solving import Solution
from ..policy.bounds import DEFAULT_TOL
from ..policy.constraints import Constraint
from ..policy.panels import Context
from ..policy.parity import Parity
from .record import PrivacyRecord
from .storage import StoresSettings


class BasePrivatePlugIn(StoresSettings, BasePlugIn):
    """The evidence's `releases` have a `record`, and give each constraint's `margins`."""

    privacy_: PrivacyRecord
    gap_uncertainty_: float

    def read_settings(self) -> Settings:
        """For the package's own use: the parameters, checked.

        With no constraint on groups, the releases serve `impact_` alone.
        """
        settings = super().read_settings()
        reported = () if settings.aim.by_group else (SELECTION,)
        return replace(settings, aim=replace(settings.aim, reported=reported))

    def adopt(self, evidence: Evidence, solution: Solution) -> Self:
        tuning, releases, aim = evidence.tuning, evidence.releases, self.read_settings().aim
        chance = solution.rule.chance(tuning.probabilities)
        context, table = Context(tuning.layout, tuning.counts), tuning.counts.table(chance)
        margins = {
            each: releases.margins(each, context, chance) for each in aim.constraints + aim.by_group
        }
        margin, noise = np.fmax.reduce(
            [(np.nan, np.nan), *(margins[each] for each in aim.parities)]
        ).tolist()
        noisy = [(each, n) for each, (_, n) in margins.items() if n > _room(each, table, context)]
        concerns = (*_noise_concerns(noisy), *solution.concerns)
        super().adopt(evidence, replace(solution, concerns=concerns, gap_margin=margin))
        self.privacy_, self.gap_uncertainty_, self._noise_margin = releases.record, margin, noise
        return self


def _room(constraint: Constraint, table: Floats, context: Context) -> float:
    """The noise that a constraint can bear. The margins are for a difference of two groups."""
    if not isinstance(constraint, Parity):
        return 4 * DEFAULT_TOL
    if constraint.bound is None:
        return np.inf
    overall = [p.rate.of(p.tables(table).sum(axis=0)) for p in constraint.panels(context)]
    room = constraint.bound.slack + (1 - constraint.bound.ratio) * min(overall, default=0)
    return float(max(room, DEFAULT_TOL))


def _noise_concerns(noisy: list[tuple[Constraint, float]]) -> Iterator[str]:
    for constraint, noise in noisy:
        yield (
            f"epsilon and the group sizes are too small for this bound, {constraint}: the privacy "
            f"noise leaves the gap uncertain by about ±{noise:.3f}, so the bound may not hold. "
            "Raise epsilon, add rows, merge small groups or loosen the bound."
        )
