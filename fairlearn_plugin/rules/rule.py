"""The fitted rule: small, frozen, printable and serialisable."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..legacy.version_1 import upgrade_rule
from ..state import from_plain, stored, to_plain
from .arrays import Floats, as_tuples
from .bounds import Bound, largest_gap, smallest_ratio
from .cells import Layout
from .criteria import CRITERIA, Rate
from .groups import label_array
from .inputs import Reading, read_probabilities
from .probabilities import Event, Probabilities, decide, linear_score, snap_ties
from .storage import FORMAT_VERSION, check_version, damaged, read_document, write_document


@stored("threshold")
@dataclass(frozen=True)
class Threshold:
    """Decide 1 where `outcome_weight * score - cost - multipliers @ effects` is positive.

    The effects are the signed P(event, cell | x), one for each of the rule's events and each
    cell. `weight` is the chance that a mixture uses this threshold.
    """

    weight: float
    outcome_weight: float
    cost: float
    multipliers: tuple[float, ...]

    @property
    def coefficients(self) -> Floats:
        return np.array([self.outcome_weight, self.cost, *self.multipliers])


@stored("rule")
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
    objective_value, unconstrained_value, constant_value : float
        The objective on the tuning rows: of this rule, with no bound, and with the best decision
        that is the same for everyone.
    table, plain_table : nested tuples
        The tuning rows counted by [cell, label, decision], under this rule and with no bound. The
        last cell holds rows of no known group. A rule saved by version 0.1 has none.
    determinism_loss, duality_gap : float
        How much more of the objective the best mixture found has, and any rule might have.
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
    events: tuple[Event, ...] = ()
    table: tuple = ()
    plain_table: tuple = ()
    constant_value: float | None = None
    determinism_loss: float = 0.0
    duality_gap: float = 0.0
    reading: Reading = field(default_factory=Reading)

    def __post_init__(self) -> None:
        if not self.events and self.thresholds[0].multipliers:
            slopes = as_tuples([rate.slope for rate in CRITERIA[self.criterion].rates])
            object.__setattr__(self, "events", slopes)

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
    def other_ratio(self) -> float:
        """The ratio as it would be with the other label positive; NaN if that is not known."""
        rates = [Rate(rate.name, label=0) for rate in CRITERIA[self.criterion].rates]
        # Estimates of one label's groups say nothing of the other's.
        is_known = not self.estimated or all(self.events[0]) or len(self.events) > 1
        if not (self.table and is_known):
            return np.nan
        by_cell = np.array([rate.of(np.array(self.table)[:-1]) for rate in rates])
        return smallest_ratio(by_cell.reshape(-1, len(self.groups)))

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
        effects = probabilities.effects(self.events)
        for member in self.thresholds:
            yield member.weight, linear_score(member.coefficients, probabilities.outcome, effects)

    def _read(self, scores: Any, group_proba: Any) -> Probabilities:
        outcome, layout = self.reading.outcome(scores), Layout(self.groups, self.strata)
        return read_probabilities(outcome, group_proba, self.events, layout, self.reading.names)

    def to_json(self) -> str:
        """The rule as JSON text, with a format version and a checksum."""
        return write_document(to_plain(self))

    @classmethod
    def from_json(cls, text: str | bytes) -> "Rule":
        """Read what `to_json` wrote. A newer or damaged file raises ValueError."""
        version, body = read_document(text)
        try:
            return _from_body(body, version)
        except (KeyError, TypeError, AttributeError) as error:
            raise damaged(f"a field is missing or wrong ({error})") from None

    def __getstate__(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "rule": to_plain(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.get("format_version", 1)
        check_version(version)
        vars(self).update(vars(_from_body(state.get("rule", state), version)))

    def describe(self) -> list[str]:
        """The aim, the rates and the cost, a line each."""
        aim = f"with {self.bound}" if self.bound else "at a fixed trade-off, with no bound"
        source = "estimates alone, not true groups" if self.estimated else "true groups and labels"
        other = (
            "" if np.isnan(self.other_ratio) else f"; {self.other_ratio:.3f} for the other decision"
        )
        return [
            f"Aim: {self.criterion.replace('_', ' ')}, {aim}.",
            f"Rates on the tuning rows, from {source}:",
            self.rates.to_string(float_format="{:.4f}".format, index_names=False),
            f"Gap between groups: {self.gap:.4f} (ratio {self.ratio:.3f}{other}). "
            f"Gap to the overall rate: {self.gap_to_overall:.4f}.",
            f"Objective ({self.objective}): {self.objective_value:.4f}, against "
            f"{self.unconstrained_value:.4f} with no constraint.",
        ]

    def __str__(self) -> str:
        count = len(self.thresholds)
        kind = "Randomized" if self.randomized else "Deterministic"
        title = f"{kind} rule" + (f": a mixture of {count} thresholds." if count > 1 else ".")
        calibrated = ["The scores are calibrated first."] if self.reading.curve else []
        return "\n".join([title, *calibrated, *self.describe()])


def _from_body(body: dict[str, Any], version: int) -> Rule:
    rule = from_plain(_frozen(upgrade_rule(body) if version == 1 else body))
    if not isinstance(rule, Rule):
        raise TypeError("it holds no rule")
    return rule


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _frozen(part) for name, part in value.items()}
    return tuple(map(_frozen, value)) if type(value) in (list, tuple) else value
