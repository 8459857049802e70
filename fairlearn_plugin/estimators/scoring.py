"""The fitted models that turn new rows into probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..rules.arrays import Floats, Ints
from ..rules.probabilities import Probabilities
from ..rules.rule import Rule
from .aware import given_group, indicators
from .calibration import Calibration
from .columns import Names, call_by_name
from .outcome_model import GroupwiseModel, OutcomeModel


@dataclass(frozen=True)
class Models:
    """The refit or one fold. `groups` is keyed by the label that each model is conditional on."""

    weight: float
    outcome: OutcomeModel | GroupwiseModel
    groups: Mapping[int | None, Any]


@dataclass(frozen=True)
class Scoring:
    """With several members, each row is decided by one of them drawn by weight."""

    members: tuple[Models, ...]
    calibration: Calibration | None
    n_groups: int
    columns: Names | None = None

    def probabilities(self, X: Any, groups: Ints | None) -> list[tuple[float, Probabilities]]:
        """`groups` is None for a blind rule."""
        return call_by_name(lambda matched: self._probabilities(matched, groups), X, self.columns)

    def _probabilities(self, X: Any, groups: Ints | None) -> list[tuple[float, Probabilities]]:
        weighted, previous = [], None
        for member in self.members:
            # A prefit outcome model is shared by the folds, and may be slow.
            if member.outcome is not previous:
                previous, scores = member.outcome, _outcome_scores(member.outcome, X, groups)
            cells = {label: model.predict(X, scores) for label, model in member.groups.items()}
            weighted.append((member.weight, self.combine(scores, cells, groups)))
        return weighted

    def combine(
        self, scores: Floats, cells: Mapping[int | None, Floats], groups: Ints | None
    ) -> Probabilities:
        outcome = scores if self.calibration is None else self.calibration(scores, groups)
        if groups is not None:
            cells = {label: given_group(p, groups, self.n_groups) for label, p in cells.items()}
            cells = cells or {None: indicators(groups, self.n_groups)}
        return Probabilities.of(outcome, cells)


def _outcome_scores(model: OutcomeModel | GroupwiseModel, X: Any, groups: Any) -> Floats:
    return model.predict_for(X, groups) if isinstance(model, GroupwiseModel) else model.predict(X)


def mean_chance(rule: Rule, weighted: list[tuple[float, Probabilities]]) -> Floats:
    """The chance of deciding 1, over the draw of a fold and of a threshold."""
    chance, total = np.zeros(len(weighted[0][1].outcome)), 0.0
    for weight, probabilities in weighted:
        chance += weight * rule.chance(probabilities)
        total += weight
    return chance / total
