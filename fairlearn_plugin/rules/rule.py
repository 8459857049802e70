"""The fitted rule: small, frozen, printable and serialisable."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .arrays import Floats
from .bounds import Bound, largest_gap, smallest_ratio
from .criteria import CRITERIA
from .groups import label_array
from .probabilities import Probabilities, decide, linear_score, read_probabilities, snap_ties


@dataclass(frozen=True)
class Threshold:
    """Decide 1 where `outcome_weight * score - cost - multipliers @ effects` is positive.

    The effects are the signed P(event, cell | x), one for each of the criterion's rates and each
    cell. `weight` is the chance that a mixture uses this threshold.
    """

    weight: float
    outcome_weight: float
    cost: float
    multipliers: tuple[float, ...]

    @property
    def coefficients(self) -> Floats:
        return np.array([self.outcome_weight, self.cost, *self.multipliers])


@dataclass(frozen=True)
class Rule:
    """A decision rule on outcome scores and group probabilities, as `fit_rule` returns it.

    Attributes
    ----------
    criterion, objective : str
        What was equalised and what was maximised.
    bound : Bound or None
        None for a fixed trade-off.
    groups, strata : tuple
        The columns of `group_proba` run through the groups, once for each stratum.
    thresholds : tuple of Threshold
        One for a deterministic rule, several for a mixture.
    objective_value, unconstrained_value : float
        The objective on the tuning rows, with and without the bound.
    estimated : bool
        True if the rates come from estimates and not from the true groups.
    """

    criterion: str
    objective: str
    bound: Bound | None
    groups: tuple[Hashable, ...]
    strata: tuple[Hashable, ...]
    thresholds: tuple[Threshold, ...]
    tie_probability: float
    tuning_rates: tuple[tuple[float | None, ...], ...]
    overall_rates: tuple[float, ...]
    objective_value: float
    unconstrained_value: float
    estimated: bool

    @property
    def randomized(self) -> bool:
        return len(self.thresholds) > 1 or 0 < self.tie_probability < 1

    @property
    def gap(self) -> float:
        """Largest minus smallest rate between groups on the tuning rows."""
        return largest_gap(np.array(self.tuning_rates, dtype=float))

    @property
    def ratio(self) -> float:
        """Smallest over largest rate between groups on the tuning rows."""
        return smallest_ratio(np.array(self.tuning_rates, dtype=float))

    @property
    def gap_to_overall(self) -> float:
        """The largest distance of a group's rate from the overall rate, as Moments measure it."""
        rates = np.array(self.tuning_rates, dtype=float)
        return float(np.nanmax(np.abs(rates.T - self.overall_rates)))

    @property
    def rates(self) -> pd.DataFrame:
        """The rates on the tuning rows, with a row for each group."""
        names = [rate.name for rate in CRITERIA[self.criterion].rates]
        if self.strata:
            names = [f"{name} | {stratum}" for name in names for stratum in self.strata]
        index = pd.Index(label_array(self.groups), name="group")
        return pd.DataFrame(np.array(self.tuning_rates, dtype=float).T, index, names)

    def decision_probability(self, scores: Any, group_proba: Any) -> Floats:
        """The chance of deciding 1 for each row, from inputs like those of `fit_rule`."""
        return self.chance(self._read(scores, group_proba))

    def decision_function(self, scores: Any, group_proba: Any) -> Floats:
        """The score s(x). For a mixture it is the weighted mean score, and only ranks."""
        return self.mean_score(self._read(scores, group_proba))

    def chance(self, probabilities: Probabilities) -> Floats:
        """`decision_probability` for inputs that are already checked."""
        chance, total = np.zeros(len(probabilities.outcome)), 0.0
        for weight, score in self._scores(probabilities):
            chance += weight * decide(score, self.tie_probability)
            total += weight
        return chance / total

    def mean_score(self, probabilities: Probabilities) -> Floats:
        """`decision_function` for inputs that are already checked."""
        return snap_ties(np.sum([w * score for w, score in self._scores(probabilities)], axis=0))

    def _scores(self, probabilities: Probabilities) -> Iterator[tuple[float, Floats]]:
        effects = probabilities.effects(CRITERIA[self.criterion])
        for member in self.thresholds:
            yield member.weight, linear_score(member.coefficients, probabilities.outcome, effects)

    def _read(self, scores: Any, group_proba: Any) -> Probabilities:
        probabilities = read_probabilities(scores, group_proba, CRITERIA[self.criterion])
        check_columns(probabilities, self.groups, self.strata)
        return probabilities

    def to_json(self) -> str:
        """The rule as JSON text, with a format version and a checksum."""
        from .storage import write_rule

        return write_rule(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Rule":
        """Read what `to_json` wrote. A newer or damaged file raises ValueError."""
        from .storage import read_rule

        return read_rule(text)

    def describe(self) -> list[str]:
        """The aim, the rates and the cost, a line each."""
        aim = f"with {self.bound}" if self.bound else "at a fixed trade-off, with no bound"
        source = "estimates alone, not true groups" if self.estimated else "true groups and labels"
        return [
            f"Aim: {self.criterion.replace('_', ' ')}, {aim}.",
            f"Rates on the tuning rows, from {source}:",
            self.rates.to_string(float_format="{:.4f}".format, index_names=False),
            f"Gap between groups: {self.gap:.4f} (ratio {self.ratio:.3f}). "
            f"Gap to the overall rate: {self.gap_to_overall:.4f}.",
            f"Objective ({self.objective}): {self.objective_value:.4f}, against "
            f"{self.unconstrained_value:.4f} with no constraint.",
        ]

    def __str__(self) -> str:
        count = len(self.thresholds)
        kind = "Randomized" if self.randomized else "Deterministic"
        title = f"{kind} rule" + (f": a mixture of {count} thresholds." if count > 1 else ".")
        return "\n".join([title, *self.describe()])


def check_columns(probabilities: Probabilities, groups: tuple, strata: tuple) -> None:
    found, expected = probabilities.given_positive.shape[1], len(groups) * max(len(strata), 1)
    if found != expected:
        repeat = f", once for each of the strata {list(strata)}" if strata else ""
        raise ValueError(
            f"group_proba has {found} columns but needs {expected}: one for each of the groups "
            f"{list(groups)}, in that order{repeat}."
        )
